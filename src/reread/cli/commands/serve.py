"""reread serve"""

import os
import shlex
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from reread.cli import options
from reread.cli.commands.exec_ import conclude, endpoint_options, interrupted_by_termination
from reread.cli.output import remark, say, say_json
lazy from reread.endpoint.child import client_variables
lazy from reread.endpoint.run import judge
lazy from reread.endpoint.server import serving
lazy from reread.endpoint.terms import Terms
lazy from reread.store.archive import Archive


@click.command()
@endpoint_options
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default a free one.")
@options.as_json
@click.pass_obj
def command(root: Path, /, port: int, as_json: bool, **given: Any) -> None:
    """Keep the endpoint of `exec` up, for a notebook.

    Prints the environment variables to set there, and serves until Ctrl-C.
    """
    terms = Terms(**given)
    with (
        interrupted_by_termination(),
        terms.session(terms.stores(Archive(root))) as session,
        serving(session, port) as address,
        suppress(KeyboardInterrupt),
    ):
        variables = client_variables(address, os.environ)
        if as_json:
            say_json(variables)
        else:
            say("\n".join(f"export {name}={shlex.quote(text)}" for name, text in variables.items()))
        remark(f"{'Recording' if terms.record else 'Replaying'} at {address.url}. Ctrl-C ends it.")
        while True:
            time.sleep(1)
    verdict = judge(session)
    conclude(verdict.lines, verdict.status)

"""reread exec"""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from reread.cli import options
from reread.cli.output import remark
lazy from reread.endpoint.run import execute, record_named, replay_named
lazy from reread.endpoint.terms import Terms
lazy from reread.store.archive import Archive

_TERMS = (
    click.option("--record", is_flag=True, help="Make and store the calls that are missing."),
    options.access,
    options.attest,
    options.show_gated,
    click.option("--deployment", metavar="LABEL", help="Tells two servers of one model apart."),
    click.option(
        "--choose",
        "chosen",
        multiple=True,
        metavar="DIGEST",
        help="The reply to use where a call has several.",
    ),
    click.option(
        "--concurrency",
        type=click.IntRange(1, 256),
        default=64,
        show_default=True,
        help="The most calls in flight at a provider.",
    ),
)


def endpoint_options(function: Callable[..., None]) -> Callable[..., None]:
    """The fields of `Terms`."""
    for option in reversed(_TERMS):
        function = option(function)
    return function


@contextmanager
def interrupted_by_termination() -> Iterator[None]:
    """So that `kill` ends the program and seals the archive, as Ctrl-C does."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def conclude(lines: list[str], status: int) -> None:
    for line in lines:
        remark(f"reread: {line}")
    click.get_current_context().exit(status)


@click.command(context_settings={"allow_interspersed_args": False})
@endpoint_options
@click.option("--name", metavar="NAME", help="Lock the run under this name, or replay that run.")
@click.option(
    "--output",
    "outputs",
    multiple=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="A file that the program writes. A named run locks its digest.",
)
@click.argument("program", nargs=-1, required=True, metavar="-- COMMAND...")
@click.pass_obj
def command(
    root: Path,
    /,
    program: tuple[str, ...],
    name: str | None,
    outputs: tuple[Path, ...],
    **terms: Any,
) -> None:
    """Run any program against the archive.

    Its Gemini and OpenAI clients are pointed at a loopback endpoint, and it gets no real key.
    Without --record nothing is forwarded, and any miss gives exit status 1.

    \b
      reread exec --record --public -- python experiment.py
      reread exec -- python experiment.py
    """
    if outputs and name is None:
        raise click.UsageError("--output needs --name, since only a named run is locked")
    with interrupted_by_termination():
        if name is None:
            verdict = execute(Archive(root), Terms(**terms), program)
        else:
            named = record_named if terms["record"] else replay_named
            verdict = named(Archive(root), Terms(**terms), program, name, outputs)
    conclude(verdict.lines, verdict.status)

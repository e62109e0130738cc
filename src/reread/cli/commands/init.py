import shlex
from pathlib import Path

import click

from reread.cli.output import say
lazy from reread.study.scaffold import init_archive


@click.command("init")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--example", is_flag=True, help="Add the recorded example studies.")
@click.option(
    "--template",
    metavar="NAME",
    help="Add study files to edit and run: starter, agents-catching-agents or "
    "consistency-illusion.",
)
@click.option(
    "--public",
    is_flag=True,
    help="Take your own data as public from now on, unless a command says --gated.",
)
def command(folder: Path, example: bool, template: str | None, public: bool) -> None:
    """Make an archive in DIR, or add to the one that is there."""
    studies = init_archive(folder, example, template, public)
    say(f"{folder} is an archive" + (f", with {', '.join(studies)}." if studies else "."))
    here = f"reread -C {shlex.quote(str(folder))}"
    if example:
        say(f"Next: {here} replay")
    elif studies:
        say(f"Next: edit {folder / 'replay' / studies[0] / 'study.toml'}")
        own_data = template == "starter" and not public
        say(f"Then: {here} run {studies[0]} --dry-run" + " --public" * own_data)
        if own_data:
            say("      For data that may not be published, put it under gated/ and say --gated.")
    else:
        say(f"Next: reread init {shlex.quote(str(folder))} --template starter")

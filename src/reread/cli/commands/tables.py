from pathlib import Path

import click

from reread.cli import options
lazy from reread.cli.verdicts import check_studies
lazy from reread.study.check import check_and_screen_tables, check_tables


@click.command("tables")
@options.studies
@click.option(
    "--format",
    "form",
    type=click.Choice(["terminal", "markdown", "csv", "latex", "json"], case_sensitive=False),
    default="terminal",
    show_default=True,
)
@click.option(
    "--screens",
    is_flag=True,
    help="Also list constant, duplicate and identical columns that no table reads.",
)
@options.as_json
@click.pass_obj
def command(root: Path, studies: tuple[str, ...], form: str, screens: bool, as_json: bool) -> None:
    """Rebuild the tables from the per-case rows, and compare them with the published ones.

    It changes nothing. With no STUDY it takes all that have been run.
    """
    check = check_and_screen_tables if screens else check_tables
    check_studies(root, studies, {"tables": check}, "json" if as_json else form)

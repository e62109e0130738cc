from pathlib import Path

import click

from reread.cli import options
from reread.cli.output import remark, say, say_json
from reread.errors import BadInput
lazy from reread.claims.check import check_claims
lazy from reread.claims.claim_set import load_claim_set
lazy from reread.claims.summary import summarise


@click.command("claims", short_help="Check a paper's numbers against its per-case rows.")
@click.argument("name", metavar="NAME-OR-FILE")
@click.option(
    "--rows",
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder that holds the rows, such as a checkout of the authors' repository.",
)
@click.option("--all", "everything", is_flag=True, help="Show every table, and shorten no list.")
@click.option(
    "--format",
    "format_",
    type=click.Choice(["terminal", "markdown", "csv", "latex"]),
    default="terminal",
    help="csv gives a line per claim, and latex the recomputed tables.",
)
@options.as_json
def command(name: str, rows: Path, everything: bool, format_: str, as_json: bool) -> None:
    """Recompute the numbers that a paper states, and say which hold.

    NAME-OR-FILE is the built-in set agents-catching-agents, or a claims file of your own. A number
    holds if the rows give it to within half a unit of its last printed digit. A missing file
    leaves only its own claims unchecked.

    Exits with 1 if a claim differs, and with 2 if a file cannot be used or none is found.
    """
    checked = check_claims(load_claim_set(name), rows)
    if as_json:
        say_json(checked.claims)
    elif checked.tables:
        say(summarise(checked, format_, everything).rstrip("\n"))
    for mistake in checked.mistakes:
        remark(f"reread: {name}: {mistake}")
    if checked.mistakes:
        raise SystemExit(BadInput.exit_status)
    if not checked.tables:
        first = checked.claims[0].note
        raise BadInput(f"{rows}: holds none of the files that the claims read; {first}")
    if any(claim.status == "differs" for claim in checked.claims):
        raise SystemExit(1)

"""reread repair"""

from pathlib import Path

import click

from reread.cli import options
from reread.cli.output import say, say_json
from reread.errors import Damage
lazy from reread.store.archive import Archive
lazy from reread.store.repairing import repair


@click.command("repair", short_help="Restore damaged files from a second copy.")
@click.option(
    "--from",
    "copy",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="COPY",
    help="Another copy of this archive. It is only read.",
)
@click.option(
    "--salvage",
    is_flag=True,
    help="Give up the packs and logs that cannot be restored, keeping their readable entries.",
)
@options.as_json
@click.pass_obj
def command(root: Path, copy: Path | None, salvage: bool, as_json: bool) -> None:
    """Restore damaged and missing files from a second copy of the archive.

    A file is taken only if it has the digest that this archive expects. Whatever is replaced, and
    any foreign file in cache/, is moved to .damaged/. Exits 1 if damage remains.
    """
    if not (copy or salvage):
        raise click.UsageError("give --from COPY, or --salvage if there is no other copy")
    other = Archive(copy) if copy else None
    reports = [
        repair(store, other.store_for(store.gated).root if other else None, salvage)
        for store in Archive(root).stores
    ]
    if as_json:
        say_json(reports)
    else:
        for report in reports:
            lines = [
                *(f"restored {name}" for name in report.restored),
                *(f"gave up {name}, keeping what could be read" for name in report.salvaged),
                *(f"set aside {name}" for name in report.set_aside),
                *(f"NOT repaired: {each.path}: {each.problem}" for each in report.remaining),
            ]
            say("\n  ".join([f"The {report.tier} store:", *(lines or ["nothing to repair"])]))
    if any(report.remaining for report in reports):
        raise Damage(
            "damage remains. Try git, or a copy of the archive in this same state. With no such "
            "copy, --salvage keeps what can still be read of packs and logs."
        )

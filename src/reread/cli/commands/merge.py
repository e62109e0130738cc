"""reread merge"""

from pathlib import Path

import click

from reread.cli import options
from reread.cli.output import say, say_json
lazy from reread.release.ledger import copy_secrets
lazy from reread.store.archive import Archive
lazy from reread.store.merging import merge


@click.command("merge", short_help="Copy another archive's calls and studies into this one.")
@click.argument("other", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--gated", is_flag=True, help="Also merge its gated store, into the gated one here.")
@options.as_json
@click.pass_obj
def command(root: Path, other: Path, gated: bool, as_json: bool) -> None:
    """Copy the calls, images and studies of the archive OTHER into this one.

    Both are checked first. If either is damaged, or they hold different studies of one name,
    nothing is merged. OTHER is only read.
    """
    ours, theirs = Archive(root), Archive(other)
    results = merge(ours, theirs, gated)
    if gated:
        copy_secrets(theirs.gated, ours.gated)
    if as_json:
        say_json(results)
        return
    for merged in results:
        say(f"The {merged.tier} store: new packs: {merged.packs:,}.")
        if merged.studies:
            say(f"  new studies: {', '.join(merged.studies)}")
        if merged.conflicts:
            say(f"  requests with more than one reply, all kept: {merged.conflicts:,}")
        if merged.files_left_out:
            say(f"  input files left out, which replay does not need: {merged.files_left_out:,}")
    if len(theirs.stores) > len(results):
        say("Left out: its gated store. `merge --gated` copies it into the gated store here.")

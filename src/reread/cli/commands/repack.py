"""reread repack"""

from pathlib import Path

import click

from reread.cli import options
from reread.cli.output import say, say_json
lazy from reread.store.archive import Archive
lazy from reread.store.housekeeping import repack


@click.command("repack", short_help="Fold small packs into fewer, smaller files.")
@options.as_json
@click.pass_obj
def command(root: Path, as_json: bool) -> None:
    """Fold small packs, copied packs and leftover logs into fewer, smaller files.

    No call is dropped, and no key, lock or table changes. A damaged archive is refused.
    """
    sizes = {store.tier: repack(store) for store in Archive(root).stores}
    if as_json:
        say_json({tier: {"before": old, "after": new} for tier, (old, new) in sizes.items()})
        return
    for tier, (old, new) in sizes.items():
        say(
            f"The {tier} store: packs {old.packs:,} -> {new.packs:,}, "
            f"bytes {old.bytes:,} -> {new.bytes:,}."
        )

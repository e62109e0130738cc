"""reread prune"""

from pathlib import Path

import click

from reread.cli import options
from reread.cli.output import say, say_json
lazy from reread.store.archive import Archive
lazy from reread.study.prune import prune

_NOUNS = {"calls": "replies", "images": "images", "legacy": "legacy replies"}


@click.command("prune", short_help="Say what no lock uses; with --yes, drop it.")
@click.option("--yes", is_flag=True, help="Drop them. This cannot be undone.")
@click.option("--gated", is_flag=True, help="Prune the gated store, not the public one.")
@click.option("--legacy", is_flag=True, help="Drop the replies from legacy caches too.")
@options.as_json
@click.pass_obj
def command(root: Path, yes: bool, gated: bool, legacy: bool, as_json: bool) -> None:
    """Count the replies and images that no lock uses. With --yes, drop them.

    These include imported calls, and calls that an unfinished run has paid for. `reread export`
    keeps a copy. A damaged archive is refused.
    """
    store = Archive(root).store_for(gated)
    pruning = prune(store, legacy, drop=yes)
    if as_json:
        say_json(pruning)
        return
    say(f"The {store.tier} store:")
    for kind, count in pruning.unused.items():
        say(f"  {_NOUNS[kind]}: {count:,} that no lock uses, {pruning.kept[kind]:,} in use")
    if pruning.dropped:
        say("Dropped what no lock uses.")
    elif any(pruning.unused.values()):
        say("Nothing was dropped. --yes drops them for good, even imported and unlocked calls.")

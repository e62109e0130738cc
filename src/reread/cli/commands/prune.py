"""reread prune"""

from pathlib import Path

import click

from reread.cli import options
from reread.cli.output import say, say_json
from reread.errors import BadInput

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
    from reread.store.archive import Archive
    from reread.store.pruning import plan_pruning, prune
    from reread.study.previous import forget_previous
    from reread.study.staging import unfinished

    store = Archive(root).store_for(gated)
    if names := unfinished(store.root):
        raise BadInput(f"{names[0]} was stopped while it was being locked; run it again first")
    plan = plan_pruning(store, legacy)
    dropping = yes and any(plan.unused.values())
    if not as_json:
        say(f"The {store.tier} store:")
        for kind, count in plan.unused.items():
            say(f"  {_NOUNS[kind]}: {count:,} that no lock uses, {plan.kept[kind]:,} in use")
    if dropping:
        prune(store, legacy, plan)
        forget_previous(store.root)  # Its calls are gone, and its cases should not outlast them.
    if as_json:
        say_json({"unused": plan.unused, "kept": plan.kept, "dropped": dropping})
    elif dropping:
        say("Dropped what no lock uses.")
    elif any(plan.unused.values()):
        say("Nothing was dropped. --yes drops them for good, even imported and unlocked calls.")

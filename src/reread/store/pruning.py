"""Counts, and drops, the entries that are not wanted."""

from collections import Counter
from collections.abc import Callable, Sequence

import msgspec

from reread.store.entries import Entry, Kind
from reread.store.housekeeping import rewrite
from reread.store.sealing import seal_leftovers
from reread.store.store import Store

Keep = Callable[[Entry], bool]


class Pruning(msgspec.Struct):
    kept: dict[Kind, int]
    unused: dict[Kind, int]
    dropped: bool


def prune_entries(store: Store, kinds: Sequence[Kind], keep: Keep, drop: bool) -> Pruning:
    """To `drop`, call it in `exclusive`, on a sound store. Otherwise it writes nothing."""
    if drop:
        seal_leftovers(store.root)
    counts: Counter[tuple[Kind, bool]] = Counter()
    for kind in kinds:
        shelf, mixed = store.contents.current(kind), set[object]()
        for entry in shelf.each_entry():
            counts[kind, (wanted := keep(entry))] += 1
            if not wanted:
                mixed.update(each for each in shelf.sources(entry.key) if each.holds(entry.key))
        if drop and mixed:
            rewrite(store, [pack for pack in shelf.packs if pack in mixed], keep)
    kept, unused = ({kind: counts[kind, wanted] for kind in kinds} for wanted in (True, False))
    return Pruning(kept, unused, drop and any(unused.values()))

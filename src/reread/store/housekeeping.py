"""Rewriting packs. New packs are listed before old ones go, so a crash loses nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec

from reread.errors import BadInput, Damage
from reread.store.audit import audit
from reread.store.checksums import read_checksums, update_checksums
from reread.store.contents import CACHE
from reread.store.entries import KINDS, Entry
from reread.store.files import inside
from reread.store.locks import live_writers, store_lock
from reread.store.pack import FIRST_SUBJECT, Pack
from reread.store.packing import PACK_CONTENT_BYTES, PACK_ENTRIES
from reread.store.sealing import seal_leftovers, write_packs
from reread.store.shelf import Shelf
from reread.store.store import Store


class Size(msgspec.Struct, frozen=True):
    packs: int
    bytes: int


@contextmanager
def exclusive(store: Store) -> Iterator[None]:
    """No writer is at work, and none starts until this ends."""
    with store_lock(store.root):
        if live_writers(store.root):
            raise BadInput(f"another process is writing to {store.root}; try again when it ends")
        yield


def require_sound(store: Store) -> None:
    """Rewriting a damaged store would give its damage fresh checksums."""
    if findings := audit(store).findings:
        raise Damage(
            f"{store.root / findings[0].path}: {findings[0].problem}. Nothing was changed. "
            "Run `reread verify`, then `reread repair`."
        )


def size_of(store: Store) -> Size:
    packs = [pack for kind in KINDS for pack in store.contents.current(kind).packs]
    return Size(len(packs), sum(pack.offsets[-1] for pack in packs))


def repack(store: Store) -> tuple[Size, Size]:
    """Folds small packs and leftover logs into full ones, each entry once. Sizes before, after."""
    with exclusive(store):
        require_sound(store)
        store.prepare()
        seal_leftovers(store.root)
        before = size_of(store)
        for kind in KINDS:
            _fold(store, store.contents.current(kind))
        return before, size_of(store)


def _fold(store: Store, shelf: Shelf) -> None:
    """Full packs stay as they are, so that git need not store their contents again."""
    listed = read_checksums(store.root)
    staying: set[Pack] = set()
    for pack in sorted(shelf.packs, key=len, reverse=True):
        content = sum(pack.stated_sizes(pack.file.mapped(), FIRST_SUBJECT, pack.first_notes))
        full = content >= PACK_CONTENT_BYTES // 2 or len(pack) >= PACK_ENTRIES
        if full and f"{CACHE}/{pack.path.name}" in listed and not _overlaps(pack, staying, shelf):
            staying.add(pack)
    settled = Shelf(list(staying))
    loose = [pack for pack in shelf.packs if pack not in staying]
    rewrite(store, loose, keep=lambda entry: not all(settled.has(entry)))


def _overlaps(pack: Pack, others: set[Pack], shelf: Shelf) -> bool:
    """Whether a tenth or more of its keys are in the others too."""
    shared = sum(
        any(source in others and source.holds(key) for source in shelf.sources(key))
        for key in pack.each_key()
    )
    return shared * 10 >= len(pack)


def rewrite(store: Store, packs: list[Pack], keep: Callable[[Entry], bool]) -> None:
    """Replaces packs of one kind. Call it in `exclusive`, on a sound store."""
    written = write_packs(store.root, filter(keep, Shelf(packs).each_entry()))
    gone = [f"{CACHE}/{pack.path.name}" for pack in packs if pack.path.name not in written]
    update_checksums(store.root, {}, removed=gone)
    for pack in packs:
        pack.file.release()
    for name in gone:
        inside(store.root, name).unlink()

"""Moves entries into packs, in an order that loses nothing wherever it is cut off."""

from collections.abc import Iterable
from pathlib import Path

from reread.paths import is_file, names_in
from reread.store.canonical import digest
from reread.store.checksums import CHECKSUMS, update_checksums
from reread.store.contents import CACHE, cache_file
from reread.store.entries import Entry, batches
from reread.store.files import TEMPORARY_NAME, inside, write_atomically
from reread.store.locks import live_writers, store_lock
from reread.store.log import LOG_NAME, Log, read_log
from reread.store.packing import PACK_CONTENT_BYTES, PACK_ENTRIES, build_pack


def publish(root: Path, name: str, data: bytes) -> None:
    """The pack, then the manifest's line for it."""
    with store_lock(root):
        path = inside(root, f"{CACHE}/{name}")
        # Two writers can make the same pack, and Windows cannot replace a file that is being read.
        if not (is_file(path) and path.read_bytes() == data):
            write_atomically(path, data)
        update_checksums(root, {f"{CACHE}/{name}": digest(data)})


def write_packs(root: Path, entries: Iterable[Entry], stretch: int = 1) -> list[str]:
    """Streams entries of one kind into as many packs as they fill. Returns their names."""
    names = []
    for batch in batches(entries, stretch * PACK_CONTENT_BYTES, stretch * PACK_ENTRIES):
        name, data = build_pack(batch)
        publish(root, name, data)
        names.append(name)
    return names


def pack_log(root: Path, log: Log) -> None:
    for index in log.indexes.values():
        # A log is closed just after it passes a pack's size; that surplus makes no second pack.
        write_packs(root, index.all_entries(), stretch=2)


def seal(root: Path, log: Log) -> None:
    pack_log(root, log)
    log.path.unlink(missing_ok=True)


def seal_leftovers(root: Path) -> None:
    """Finishes what killed writers left. A damaged log stays as it is, for the audit to report."""
    with store_lock(root):
        live = live_writers(root)
        # Packs and manifests are written under the store lock, so nobody is still writing these.
        for folder in (inside(root, CACHE), inside(root, CHECKSUMS).parent):
            for name in filter(TEMPORARY_NAME.fullmatch, names_in(folder)):
                (folder / name).unlink()
        for name in sorted(names_in(root / CACHE)):
            if (named := LOG_NAME.fullmatch(name)) and named[1] not in live:
                log = read_log(cache_file(root, name))
                if not log.problem:
                    seal(root, log)

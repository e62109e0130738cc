"""Adds to a store from any number of threads and processes. What `add` returns from is on disk."""

import os
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from io import FileIO
from pathlib import Path
from threading import Lock
from types import TracebackType
from typing import NamedTuple, Self

from reread.errors import BadInput, Damage
from reread.store.canonical import call_identity, canonical_json
from reread.store.contents import CACHE
from reread.store.entries import MAX_NOTE_BYTES, MAX_RECORD_BYTES, MAX_VALUE_BYTES, Entry, Kind
from reread.store.files import inside, sync_folder, writing_to
from reread.store.locks import live_writers, store_lock, writer_lock
from reread.store.log import Log, log_line
from reread.store.packing import PACK_CONTENT_BYTES, PACK_ENTRIES
from reread.store.pixels import Pixels
from reread.store.records import Legacy, Note, Reply, Request
from reread.store.sealing import seal, seal_leftovers
from reread.store.store import Store, image_subject, legacy_subject

BATCH_BYTES, BATCH_ENTRIES = 4 << 20, 2000
"""How much to add at a time, when there is much to add."""
_NO_NOTE = Note()


def call_entry(request: Request, draw: int, reply: Reply, note: Note | None = None) -> Entry:
    notes = [canonical_json(note)] if note and note != _NO_NOTE else []
    return _within_limits(
        Entry.of("calls", call_identity(request, draw), canonical_json(reply), notes)
    )


def image_entry(pixel_digest: str, png: bytes) -> Entry:
    return _within_limits(Entry.of("images", image_subject(pixel_digest), png))


def legacy_entry(old_key: str, legacy: Legacy) -> Entry:
    return _within_limits(Entry.of("legacy", legacy_subject(old_key), canonical_json(legacy)))


def _within_limits(entry: Entry) -> Entry:
    for name, size, limit in (
        ("request", len(entry.subject), MAX_RECORD_BYTES),
        (
            "image" if entry.kind == "images" else "reply",
            len(entry.value),
            MAX_VALUE_BYTES[entry.kind],
        ),
        ("set of labels", sum(map(len, entry.notes)), MAX_NOTE_BYTES),
    ):
        if size > limit:
            raise BadInput(f"the {name} has {size:,} bytes, and the limit is {limit:,}")
    return entry


class _Order(NamedTuple):
    entries: list[Entry]
    done: Future[None]


class Writer:
    """A context manager. Entries that are added at the same time share one write and one fsync."""

    def __init__(self, store: Store) -> None:
        self.added: Counter[Kind] = Counter()
        """How many replies and images were new to the store."""
        self._store = store
        self._name = os.urandom(8).hex()
        self._lock = Lock()
        self._waiting: list[_Order] = []
        self._committer = ThreadPoolExecutor(1, "commit")
        self._open = False
        self._current: tuple[Log, FileIO] | None = None
        self._logs_made = 0
        self._sealer = ThreadPoolExecutor(1, "seal")
        self._sealing: Future[None] | None = None

    def __enter__(self) -> Self:
        root = self._store.root
        self._store.prepare()
        with store_lock(root):
            seal_leftovers(root)
            self._store.contents.refresh()
            self._alive = writer_lock(root, self._name)
            self._alive.acquire()
        self._open = True
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        try:
            with self._lock:
                self._open = False
            self._committer.shutdown()
            self._seal_in_background()
            if self._sealing:
                self._sealing.result()
        except OSError, Damage:
            # The log keeps everything. The first failure is the one to report.
            if error is None:
                raise
        finally:
            self._sealer.shutdown()
            with suppress(OSError), store_lock(self._store.root):
                self._alive.release()
                live_writers(self._store.root)  # Removes the lock's file.
            self._alive.release()

    def add(self, request: Request, draw: int, reply: Reply, note: Note | None = None) -> None:
        self.add_entries([call_entry(request, draw, reply, note)])

    def add_image(self, pixels: Pixels) -> None:
        with suppress(Damage):
            if self._store.has_image(pixels.digest):
                return
        self.add_entries([image_entry(pixels.digest, pixels.png())])

    def add_entries(self, entries: Iterable[Entry]) -> None:
        """Adds those that the store lacks, with one fsync at most."""
        self.start_adding(entries).result()

    def start_adding(self, entries: Iterable[Entry]) -> Future[None]:
        """They are on disk once the future is done. It cannot be cancelled."""
        order = _Order(list(entries), Future())
        order.done.set_running_or_notify_cancel()
        with self._lock:
            if not self._open:
                raise RuntimeError("the writer is not open")
            if not self._waiting:
                self._committer.submit(self._commit_waiting)
            self._waiting.append(order)
        return order.done

    def _commit_waiting(self) -> None:
        with self._lock:
            orders, self._waiting = self._waiting, []
        self._carry_out(orders)

    def _carry_out(self, orders: list[_Order]) -> None:
        try:
            self._commit([entry for order in orders for entry in order.entries])
        except BaseException as error:
            if len(orders) == 1:
                orders[0].done.set_exception(error)
                return
            # On a disk that is nearly full, the small ones may still fit.
            for order in orders:
                self._carry_out([order])
        else:
            for order in orders:
                order.done.set_result(None)

    def _commit(self, entries: list[Entry]) -> None:
        fresh, new_values = [], set()
        for entry in dict.fromkeys(entries):
            has_value, has_notes = self._stored(entry)
            if not has_value:
                new_values.add((entry.kind, entry.key, entry.value))
            if not has_notes:
                fresh.append(entry)
        if not fresh:
            return
        log, file = self._current or self._start_log()
        _append(file, b"".join(map(log_line, fresh)))
        for entry in fresh:
            log.remember(entry)
        self.added.update(kind for kind, _, _ in new_values)
        if log.content_bytes >= PACK_CONTENT_BYTES or log.lines >= PACK_ENTRIES:
            self._seal_in_background()

    def _stored(self, entry: Entry) -> tuple[bool, bool]:
        try:
            return self._store.contents.shelves[entry.kind].has(entry)
        except Damage:
            # A reply that was paid for is kept, whatever state the rest is in.
            return False, False

    def _start_log(self) -> tuple[Log, FileIO]:
        folder = inside(self._store.root, CACHE)
        folder.mkdir(exist_ok=True)
        log = Log(folder / f"{self._name}-{self._logs_made:06}.log")
        self._logs_made += 1
        self._store.contents.follow(log)
        self._current = log, FileIO(str(log.path), "x")
        sync_folder(folder)
        sync_folder(self._store.root)
        return self._current

    def _seal_in_background(self) -> None:
        """One log is sealed while the next fills, and no more, which bounds the memory."""
        if not self._current:
            return
        (log, file), self._current = self._current, None
        file.close()
        earlier, self._sealing = self._sealing, self._sealer.submit(self._seal, log)
        if earlier:
            earlier.result()

    def _seal(self, log: Log) -> None:
        try:
            seal(self._store.root, log)
        finally:
            self._store.contents.unfollow(log)


def _append(file: FileIO, data: bytes) -> None:
    """All of it, durably, or none: a line after a torn one would look like damage."""
    start, rest = file.tell(), memoryview(data)
    try:
        with writing_to(Path(file.name)):
            while rest:
                rest = rest[file.write(rest) :]
            os.fsync(file.fileno())
    except OSError:
        file.seek(start)
        file.truncate()
        raise

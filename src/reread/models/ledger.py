"""What the processes of one run must agree on, kept on the disk that they already share.

Every wait is on a file lock, which the system frees when its holder is killed.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import BaseFileLock, FileLock, Timeout

from reread.paths import exists
from reread.store.files import inside, write_atomically
from reread.store.locks import LOCKS, ignore_in_git


class Book(msgspec.Struct):
    served: dict[str, str] = {}
    undated: set[str] = set()
    rerouted: set[str] = set()
    spent: float = 0.0
    reserved: dict[str, float] = {}
    """What each call in flight may cost, by key."""


class Ledger(msgspec.Struct, frozen=True):
    folder: Path

    def lock(self, name: str) -> BaseFileLock:
        return FileLock(self.folder / f"{name}.lock")

    def is_held(self, name: str) -> bool:
        try:
            with self.lock(name).acquire(blocking=False):
                return False
        except Timeout:
            return True

    @property
    def is_open(self) -> bool:
        """Whether the process that began the run is still at it."""
        # One at a time, since looking takes the lock, and another would find it held.
        with self.lock("looking").acquire(poll_interval=0.001):
            return self.is_held("run")

    @contextmanager
    def claim(self, key: str) -> Iterator[None]:
        """One process at a time makes a call. On leaving without an error, its reply is stored."""
        with self.lock(key) as lock:
            yield
        # Whoever locks this key from now on finds the reply, whichever file they lock.
        with suppress(OSError):
            Path(lock.lock_file).unlink()

    @contextmanager
    def book(self) -> Iterator[Book]:
        path = self.folder / "book.json"
        with self.lock("book"):
            before = path.read_bytes() if exists(path) else b"{}"
            book = msgspec.json.decode(before, type=Book)
            yield book
            if (after := msgspec.json.encode(book)) != before:
                write_atomically(path, after)


@contextmanager
def open_ledger(store_root: Path, study: str) -> Iterator[Ledger]:
    """One run of a study at a time, so whatever is found here was left by a killed one."""
    ignore_in_git(inside(store_root, LOCKS))
    runs = inside(store_root, f"{LOCKS}/{study}.runs")
    shutil.rmtree(runs, ignore_errors=True)
    ledger = Ledger(runs / os.urandom(8).hex())
    ledger.folder.mkdir(parents=True)
    try:
        with ledger.lock("run"):
            yield ledger
    finally:
        shutil.rmtree(runs, ignore_errors=True)

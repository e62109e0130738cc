"""A reader's view of cache/, kept in step with other processes without taking their locks."""

import os
from collections.abc import Callable
from pathlib import Path
from threading import RLock

from reread.errors import BadInput, Damage
from reread.paths import is_file, names_in
from reread.store.checksums import CHECKSUMS, inspect_checksums
from reread.store.description import require_known_format
from reread.store.entries import KINDS, Kind
from reread.store.files import inside
from reread.store.log import LOG_NAME, Log
from reread.store.pack import PACK_NAME, Pack
from reread.store.pack_file import FileDamage
from reread.store.shelf import Shelf

CACHE = "cache"

_Stamp = tuple[int, int, int] | None
_State = dict[str, _Stamp]
"""The packs, logs and manifest by name, with enough to tell that one has changed."""


class Contents:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.shelves: dict[Kind, Shelf] = {kind: Shelf() for kind in KINDS}
        self._folder, self._manifest = str(root / CACHE), str(root / CHECKSUMS)
        self._lock = RLock()
        self._packs: dict[str, Pack] = {}
        self._logs: dict[str, Log] = {}
        self._own_logs: dict[str, Log] = {}
        self._seen: _State | None = None
        self.refresh()

    def find[T](self, kind: Kind, search: Callable[[Shelf, bytes], T], key: bytes) -> T:
        """Looks again before it reports a miss or damage: a writer may have moved the entry."""
        seen = self._seen
        try:
            found = search(self.shelves[kind], key)
            if found or (seen == self._look() and seen is self._seen):
                return found
        except Damage:
            pass
        with self._lock:
            self.refresh()
            while True:
                try:
                    return search(self.shelves[kind], key)
                except Damage:
                    if not self.refresh():
                        raise

    def current(self, kind: Kind) -> Shelf:
        with self._lock:
            self.refresh()
            return self.shelves[kind]

    def refresh(self) -> bool:
        """Whether anything had changed. What it loads was all on disk at one moment."""
        with self._lock:
            loaded = self._seen
            while (state := self._look()) != loaded:
                self._seen = None
                self._load(state)
                # Logs may grow for ever. Only files that came or went spoil what was loaded.
                loaded, after = state, self._look()
                if after.keys() == state.keys() and after[CHECKSUMS] == state[CHECKSUMS]:
                    self._seen = state
                    return True
            return False

    def follow(self, log: Log) -> None:
        """Shows a log that this process writes, from memory."""
        with self._lock:
            self._own_logs = self._own_logs | {log.path.name: log}
            self.reload()

    def unfollow(self, log: Log) -> None:
        with self._lock:
            self._own_logs = {name: own for name, own in self._own_logs.items() if own is not log}
            self.reload()

    def reload(self) -> None:
        with self._lock:
            self._seen = None
            self.refresh()

    def forget(self) -> None:
        """Lets go of every file, before some are replaced or removed."""
        with self._lock:
            for pack in self._packs.values():
                pack.file.release()
            self._packs, self._logs, self._seen = {}, {}, None

    def _look(self) -> _State:
        state: _State = {}
        for name in names_in(self._folder):
            if name.endswith(".pack"):
                state[name] = None
            elif name not in self._own_logs and LOG_NAME.fullmatch(name):
                state[name] = _stamp(f"{self._folder}/{name}")
        # The manifest comes last: a pack is listed there before its log is removed, so a pack
        # that the folder's listing passed over is still seen.
        state[CHECKSUMS] = _stamp(self._manifest)
        return state

    def _load(self, state: _State) -> None:
        listed, problem = inspect_checksums(self.root)
        require_known_format(self.root, listed)
        everywhere = [str(FileDamage(self.root / CHECKSUMS, problem))] if problem else []
        everywhere += self._load_logs(sorted(filter(LOG_NAME.fullmatch, state)))
        names = {name.removeprefix(f"{CACHE}/") for name in listed if name.startswith(f"{CACHE}/")}
        unreadable = self._load_packs(sorted(filter(PACK_NAME.fullmatch, names | set(state))))
        logs = [*self._logs.values(), *self._own_logs.values()]
        self.shelves = {
            kind: Shelf(
                [pack for pack in self._packs.values() if pack.kind == kind],
                [log.indexes[kind] for log in logs],
                everywhere + [why for name, why in unreadable.items() if name.startswith(kind)],
                earlier=self.shelves[kind],
            )
            for kind in KINDS
        }

    def _load_packs(self, names: list[str]) -> dict[str, str]:
        packs, unreadable = {}, {}
        for name in names:
            try:
                known = self._packs.get(name)
                packs[name] = Pack(cache_file(self.root, name)) if known is None else known
            except FileDamage as damage:
                unreadable[name] = str(damage)
        self._packs = packs
        return unreadable

    def _load_logs(self, names: list[str]) -> list[str]:
        logs, damage = {}, []
        for name in names:
            try:
                log = logs[name] = self._logs.get(name) or Log(cache_file(self.root, name))
                log.catch_up()
                if log.problem:
                    raise FileDamage(log.path, log.problem)
            except FileNotFoundError:
                continue  # Sealed just now, which `refresh` will see.
            except FileDamage as error:
                damage.append(str(error))
        self._logs = logs
        return damage


def cache_file(root: Path, name: str) -> Path:
    """The path of a pack or log, if it is safe to open."""
    try:
        path = inside(root, f"{CACHE}/{name}")
    except BadInput:
        raise FileDamage(root / CACHE / name, "is a link that leads outside the archive") from None
    if not is_file(path) and os.path.lexists(path):
        raise FileDamage(path, "is not a plain file")
    return path


def _stamp(path: str) -> _Stamp:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:  # Absent, or unreadable, which loading it reports.
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns

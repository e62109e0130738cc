"""A pack's bytes on disk, for readers that may outlive any damage done to the file."""

import mmap
import os
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from weakref import finalize

from reread.errors import Damage

MAX_OPEN_PACKS = 192
"""macOS allows a process 256 open files."""
_SMALL_PACK_BYTES = 64 << 10
"""Smaller packs are read whole, and hold no file open."""

Mapped = mmap.mmap | bytes
_Reader = Callable[[int, int], bytes]
"""From a size and an offset."""

_held: deque[list[_Reader]] = deque()


class FileDamage(Damage):
    """Keeps the cause apart from the file's name, for the audit."""

    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(path, problem)
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.args[0]}: {self.problem}. Run `reread verify`."


class PackFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._reader: list[_Reader] = []
        """One at most. Emptying it closes the file, once no thread is still reading."""
        self._size = 0

    def read(self, start: int, end: int) -> bytes:
        """Nothing or less, if the file is too short."""
        try:
            try:
                reader = self._reader[0]
            except IndexError:
                reader = self._open()
            return reader(end - start, start) if start < end <= self._size else b""
        except OSError as error:
            raise self._unreadable(error) from None

    def mapped(self) -> Mapped:
        """All of it, for one pass. Do not keep it: cutting a mapped file kills its reader."""
        try:
            with self._path.open("rb") as file:
                if len(start := file.read(_SMALL_PACK_BYTES)) < _SMALL_PACK_BYTES:
                    return start
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except OSError as error:
            raise self._unreadable(error) from None

    def release(self) -> None:
        """Closes it, which Windows needs before it is removed. A later read opens it again."""
        self._reader.clear()

    __del__ = release

    def _open(self) -> _Reader:
        self._size = self._path.stat().st_size
        reader: _Reader
        # Windows has no pread, and lets nobody cut a mapped file.
        if self._size < _SMALL_PACK_BYTES or not hasattr(os, "pread"):
            reader = partial(_slice, self.mapped())
        else:
            descriptor = os.open(self._path, os.O_RDONLY)
            reader = partial(os.pread, descriptor)
            finalize(reader, os.close, descriptor).atexit = False
        self._reader[:] = [reader]
        if self._size >= _SMALL_PACK_BYTES:
            _held.append(self._reader)
            if len(_held) > MAX_OPEN_PACKS:
                _held.popleft().clear()
        return reader

    def _unreadable(self, error: OSError) -> FileDamage:
        missing = isinstance(error, FileNotFoundError)
        return FileDamage(
            self._path, "is missing" if missing else f"cannot be read: {error.strerror}"
        )


def _slice(data: Mapped, size: int, offset: int) -> bytes:
    return data[offset : offset + size]

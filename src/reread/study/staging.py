"""Replaces a study's files all at once, so that a killed run leaves the old set or the new."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, BinaryIO

from msgspec import Struct

from reread.errors import BadInput
from reread.store.canonical import canonical_json
from reread.store.checksums import update_checksums
from reread.store.files import inside, sync_folder, write_atomically
from reread.store.locks import ignore_in_git
from reread.study.lock import decode_stored

STAGING = ".staging"


class Journal(Struct, frozen=True):
    """Once it is on disk, the change is decided, and any later run completes it."""

    staged: dict[str, str]
    listed: dict[str, str]
    """Files already in place that the checksum list is to hold."""
    removed: list[str]


class Staging:
    def __init__(self, root: Path, name: str) -> None:
        self._root = root
        self._folder = inside(root, f"{STAGING}/{name}")
        self._files: dict[str, BinaryIO] = {}
        self._hashes: dict[str, Any] = {}

    def append(self, relative: str, data: bytes) -> None:
        if relative not in self._files:
            path = inside(self._folder, relative)
            path.parent.mkdir(parents=True, exist_ok=True)
            self._files[relative], self._hashes[relative] = path.open("xb"), sha256()
        self._files[relative].write(data)
        self._hashes[relative].update(data)

    def path(self, relative: str) -> Path:
        self._files[relative].flush()
        return inside(self._folder, relative)

    def digests(self) -> dict[str, str]:
        return {relative: self._hashes[relative].hexdigest() for relative in self._files}

    def commit(self, listed: Mapping[str, str], removed: list[str]) -> None:
        for file in self._files.values():
            file.flush()
            os.fsync(file.fileno())
            file.close()
        journal = Journal(self.digests(), dict(listed), removed)
        write_atomically(self._folder / "journal.json", canonical_json(journal))
        self.settle()

    def settle(self) -> None:
        """Completes a change that was decided, and drops one that was not."""
        self.close()
        if (path := self._folder / "journal.json").exists():
            journal = decode_stored(path.read_bytes(), Journal, str(path))
            for relative in journal.staged:
                if (staged := inside(self._folder, relative)).exists():
                    target = inside(self._root, relative)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    staged.replace(target)
                    sync_folder(target.parent)
            update_checksums(self._root, journal.staged | journal.listed, journal.removed)
            for relative in journal.removed:
                inside(self._root, relative).unlink(missing_ok=True)
            path.unlink()
        if self._folder.exists():
            shutil.rmtree(self._folder)

    def close(self) -> None:
        for file in self._files.values():
            # Closing flushes, and on a full disk that fails again and would hide the first error.
            with suppress(OSError):
                file.close()


@contextmanager
def staging(root: Path, name: str) -> Iterator[Staging]:
    """Only one process at a time holds a study's staging area."""
    from filelock import FileLock, Timeout

    ignore_in_git(inside(root, STAGING))
    try:
        held = FileLock(inside(root, f"{STAGING}/{name}.lock")).acquire(blocking=False)
    except Timeout:
        raise BadInput(f"{name} is being run by another process") from None
    with held:
        area = Staging(root, name)
        area.settle()
        try:
            yield area
        finally:
            area.settle()


def unfinished(root: Path) -> list[str]:
    """The studies whose last run was killed while it moved its files into place."""
    return sorted(path.parent.name for path in root.glob(f"{STAGING}/*/journal.json"))


def finish_killed_run(root: Path, name: str) -> None:
    if name in unfinished(root):
        with staging(root, name):
            pass  # Taking the area settles it.

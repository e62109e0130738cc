"""Replaces a study's files all at once, so that a killed run leaves the old set or the new."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, BinaryIO

from msgspec import Struct
lazy from filelock import FileLock, Timeout

from reread.errors import BadInput, Damage
from reread.paths import exists, is_file, matching
from reread.store.archive import FOLDERS
from reread.store.canonical import canonical_json
from reread.store.checksums import update_checksums
from reread.store.files import inside, sync_folder, unlinked, write_atomically, writing_to
from reread.store.locks import ignore_in_git
from reread.study.layout import Layout
from reread.study.lock import decode_stored, read_document

STAGING = ".staging"


class Journal(Struct, frozen=True):
    """Once it is on disk, the change is decided, and any later run completes it."""

    staged: dict[str, str]
    listed: dict[str, str]
    """Files already in place that the checksum list is to hold."""
    removed: list[str]


class Staging:
    def __init__(self, root: Path, name: str) -> None:
        self._root, self._layout = root, Layout(name)
        self._folder = unlinked(root, f"{STAGING}/{name}")
        self._files: dict[str, BinaryIO] = {}
        self._hashes: dict[str, Any] = {}

    def append(self, relative: str, data: bytes) -> None:
        if relative not in self._files:
            self._target(relative)
            path = inside(self._folder, relative)
            path.parent.mkdir(parents=True, exist_ok=True)
            self._files[relative], self._hashes[relative] = path.open("xb"), sha256()
        with writing_to(self._folder):
            self._files[relative].write(data)
        self._hashes[relative].update(data)

    def path(self, relative: str) -> Path:
        with writing_to(self._folder):
            self._files[relative].flush()
        return inside(self._folder, relative)

    def digests(self) -> dict[str, str]:
        return {relative: self._hashes[relative].hexdigest() for relative in self._files}

    def commit(self, listed: Mapping[str, str], removed: list[str]) -> None:
        self.decide(listed, removed)
        self.settle()

    def decide(self, listed: Mapping[str, str], removed: list[str]) -> None:
        with writing_to(self._folder):
            for file in self._files.values():
                file.flush()
                os.fsync(file.fileno())
                file.close()
        for folder in {(self._folder / relative).parent for relative in self._files}:
            sync_folder(folder)
        journal = Journal(self.digests(), dict(listed), removed)
        write_atomically(self._folder / "journal.json", canonical_json(journal))

    def settle(self) -> None:
        """Completes a change that was decided, and drops one that was not."""
        self.close()
        if exists(path := self._folder / "journal.json"):
            journal = decode_stored(read_document(path), Journal, str(path))
            if not self._keeps_to_the_study(journal):
                raise Damage(
                    f"{path}: would change files that are not this study's results, so reread "
                    f"did not write it. Delete {self._folder}."
                )
            self._carry_out(journal)
            path.unlink()
        if exists(self._folder):
            shutil.rmtree(self._folder)

    def _keeps_to_the_study(self, journal: Journal) -> bool:
        """An archive may come from a stranger, with a journal in it."""
        gone = [name for name in journal.removed if not self._layout.is_result(name)]
        return (
            all(map(self._layout.is_result, journal.staged))
            and all(name.partition("/")[0] in FOLDERS for name in [*journal.listed, *gone])
            and not any(os.path.lexists(self._root / name) for name in gone)
        )

    def _carry_out(self, journal: Journal) -> None:
        moves = {unlinked(self._folder, name): self._target(name) for name in journal.staged}
        # Until the list is updated the study does not verify, so nothing slow comes in between.
        for staged, target in moves.items():
            if is_file(staged):
                target.parent.mkdir(parents=True, exist_ok=True)
                staged.replace(target)
        update_checksums(self._root, journal.staged | journal.listed, journal.removed)
        for name in filter(self._layout.is_result, journal.removed):
            self._target(name).unlink(missing_ok=True)
        for folder in {target.parent for target in moves.values()}:
            sync_folder(folder)

    def _target(self, relative: str) -> Path:
        folder, _, name = relative.rpartition("/")
        return unlinked(self._root, folder) / name

    def close(self) -> None:
        for file in self._files.values():
            # Closing flushes, and on a full disk that fails again and would hide the first error.
            with suppress(OSError):
                file.close()


@contextmanager
def staging(root: Path, name: str) -> Iterator[Staging]:
    """Only one process at a time holds a study's staging area."""
    ignore_in_git(unlinked(root, STAGING))
    try:
        held = FileLock(unlinked(root, f"{STAGING}/{name}.lock")).acquire(blocking=False)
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
    return sorted(path.parent.name for path in matching(root, f"{STAGING}/*/journal.json"))


def finish_killed_run(root: Path, name: str) -> None:
    if name in unfinished(root):
        with staging(root, name):
            pass  # Taking the area settles it.

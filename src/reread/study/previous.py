"""The run that the latest one replaced, kept so that `diff` needs neither git nor a copy."""

import shutil
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from reread.errors import Damage
from reread.paths import exists
from reread.store.canonical import digest
from reread.store.files import inside, unlinked, write_atomically, writing_to
from reread.store.locks import ignore_in_git
from reread.study.lock import Lock, Locked, decode_lock, read_document

PREVIOUS = ".previous"


def keep_previous(earlier: Locked, successor: Lock) -> None:
    """Within the study's own tier, and out of git. Only one run is kept for each study."""
    ignore_in_git(unlinked(earlier.store.root, PREVIOUS))
    folder = _folder(earlier, successor)
    _remove(folder.parent)
    for relative in earlier.lock.files:
        # A run may be replacing damaged results. `diff` says what it could not compare.
        with suppress(Damage), writing_to(folder):
            (copy := inside(folder, relative)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(earlier.file(relative), copy)
    write_atomically(folder / earlier.layout.lock, earlier.lock.encoded())


def previous_run(locked: Locked) -> Locked | None:
    folder = _folder(locked, locked.lock)
    if not exists(path := inside(folder, locked.layout.lock)):
        return None
    try:
        return replace(locked, lock=decode_lock(read_document(path), str(path)), kept_in=folder)
    except Damage:
        return None


def forget_previous(root: Path) -> None:
    """Of every study in the tier at `root`."""
    _remove(unlinked(root, PREVIOUS))


def _folder(study: Locked, successor: Lock) -> Path:
    """Named for its successor, so that it is not taken for the run before a lock pulled in git."""
    return unlinked(study.store.root, f"{PREVIOUS}/{study.name}/{digest(successor.encoded())[:16]}")


def _remove(folder: Path) -> None:
    if exists(folder):
        shutil.rmtree(folder)

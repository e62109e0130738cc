"""The study file as it was run, which may no longer be the one in the folder."""

from pathlib import Path
from typing import Any

from reread.schema import read_toml
from reread.store.files import inside
from reread.study.lock import Locked


def locked_settings(locked: Locked) -> dict[str, Any] | None:
    """Plain TOML, so that it can be read whatever this release makes of its keys."""
    path = _locked_copy(locked)
    return read_settings(path) if path else None


def read_settings(path: Path) -> dict[str, Any]:
    return read_toml(path, dict[str, Any])


def _locked_copy(locked: Locked) -> Path | None:
    if locked.study_file_is_unchanged():
        return inside(locked.archive.root, locked.layout.study_file)
    copies = (name for name, found in locked.lock.files.items() if found == locked.lock.study_file)
    return next(map(locked.file, copies), None)

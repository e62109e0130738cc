"""Files that are written whole or not at all, and paths that stay inside their folder."""

import hashlib
import os
import re
import stat
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from reread.errors import BadInput
from reread.paths import is_dir

TEMPORARY_NAME = re.compile(r"\.[0-9a-f]{16}\.tmp")
"""What `write_atomically` leaves behind if it is killed."""

_UNPORTABLE = re.compile(r"[\x00-\x1f\\\ud800-\udfff]|^[A-Za-z]:")


class Astray(BadInput):
    """A path, or a link on the way, does not lead where it must."""


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """The error of a write or a sync names no file, and a full disk should."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


def write_atomically(path: Path, data: bytes) -> None:
    """After a crash, `path` holds its old bytes or all the new ones. Makes missing folders."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with writing_to(path):
            with temporary.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(path)
    finally:
        with suppress(OSError):
            temporary.unlink()
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Makes the names in a folder durable. Windows cannot open a folder, and journals them."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            with writing_to(folder):
                os.fsync(descriptor)
        finally:
            os.close(descriptor)


def file_digest(path: Path) -> str:
    if not stat.S_ISREG(path.stat().st_mode):  # Opening a pipe would wait for ever.
        raise BadInput(f"{path}: is not a plain file")
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def composed(name: str) -> str:
    """The form in which manifests spell a name. macOS may hand back the decomposed one."""
    return unicodedata.normalize("NFC", name)


def inside(root: Path, relative: str) -> Path:
    """The file that `relative` names under `root`, which need not exist.

    Refuses a path that leaves `root`, by `..` or by a link. Accepts either Unicode spelling of a
    name on disk, and refuses a folder that holds both.
    """
    parts = [part for part in relative.split("/") if part not in ("", ".")]
    if relative.startswith("/") or ".." in parts or _UNPORTABLE.search(relative):
        raise Astray(f"{relative!r} is not a relative path, with /, that stays inside {root}")
    path = root
    for part in parts:
        path = path / _spelling_on_disk(path, part)
        if path.is_symlink() and not path.resolve().is_relative_to(root.resolve()):
            raise Astray(f"{relative!r} is a link that leads outside {root}")
    return path


def unlinked(root: Path, relative: str) -> Path:
    """Like `inside`, for a place to write: a link could lead to any file of the archive's owner."""
    path = inside(root, relative)
    if path.resolve() != root.resolve() / path.relative_to(root):
        raise Astray(f"{path}: is reached through a link, and reread writes through none")
    return path


def _spelling_on_disk(folder: Path, name: str) -> str:
    if name.isascii() or not is_dir(folder):
        return name
    found = [path.name for path in folder.iterdir() if composed(path.name) == composed(name)]
    if len(found) > 1:
        raise BadInput(
            f"{folder / name} is ambiguous: two files have this name, one with composed (NFC) and "
            "one with decomposed (NFD) accents. Remove one."
        )
    return found[0] if found else name

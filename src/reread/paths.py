"""Looks at what is on disk, and never takes "cannot tell" for "not there".

pathlib's own tests, `glob` and `walk` pass over a folder that may not be read. A scan would then
call it clean, and `prune` would drop what its manifests name. These raise the OSError instead.
"""

import errno
import fnmatch
import os
import stat
from collections.abc import Iterator
from pathlib import Path

_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)


def exists(path: Path) -> bool:
    return bool(_mode(path))


def is_file(path: Path) -> bool:
    return stat.S_ISREG(_mode(path))


def is_dir(path: Path) -> bool:
    return stat.S_ISDIR(_mode(path))


def names_in(folder: str | Path) -> list[str]:
    """Git keeps no empty folder, so an absent one is an empty one."""
    try:
        return os.listdir(folder)  # noqa: PTH208
    except OSError as error:
        _raise_unless_absent(error)
        return []


def matching(folder: Path, pattern: str) -> list[Path]:
    """Sorted. A `*` stays within one name."""
    paths = [folder]
    for part in pattern.split("/"):
        paths = [path / name for path in paths for name in fnmatch.filter(names_in(path), part)]
    return sorted(paths)


def walk(folder: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """A link to a folder is among the files, and is not followed."""
    return folder.walk(on_error=_raise_unless_absent)


def _mode(path: Path) -> int:
    try:
        return path.stat().st_mode
    except OSError as error:
        _raise_unless_absent(error)
    except ValueError:  # a name that no file can have
        pass
    return 0


def _raise_unless_absent(error: OSError) -> None:
    if error.errno not in _ABSENT:
        raise error

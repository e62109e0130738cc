"""The files that a program is declared to write."""

from collections.abc import Iterable
from pathlib import Path

from reread.errors import BadInput
from reread.paths import is_dir, is_file
from reread.store.files import file_digest, inside


def output_name(path: Path) -> str:
    """As a lock spells it, so that the run replays in another checkout."""
    absolute = path.resolve()
    if not absolute.is_relative_to(Path.cwd()) or is_dir(absolute):
        raise BadInput(f"--output {path}: name a file under the current folder")
    return absolute.relative_to(Path.cwd()).as_posix()


class Outputs:
    """Made before the program starts: a file left by an earlier run would prove nothing."""

    def __init__(self, names: Iterable[str]) -> None:
        self._before = {name: _stamp(name) for name in sorted(names)}

    def digests(self) -> dict[str, str | None]:
        """None for a file that was not written meanwhile."""
        return {
            name: None if _stamp(name) in (before, None) else file_digest(inside(Path.cwd(), name))
            for name, before in self._before.items()
        }


def _stamp(name: str) -> tuple[int, int, int] | None:
    path = inside(Path.cwd(), name)
    if not is_file(path):
        return None
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_ctime_ns

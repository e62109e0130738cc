"""Where a release is put together, so that a kill leaves no part of one where it could be found."""

import errno
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from reread.errors import BadInput
from reread.paths import exists, is_dir
from reread.store.files import unlinked, writing_to
from reread.store.locks import ignore_in_git, release_lock

WORKSHOP = ".release"


@contextmanager
def built_aside(out: Path, gated_root: Path, may_write: bool = True) -> Iterator[Path]:
    """An empty folder, in the gated store if allowed, which becomes `out` if all goes well."""
    if out.is_symlink() or (exists(out) and (not is_dir(out) or any(out.iterdir()))):
        raise BadInput(f"--out {out}: is there already; a release is built in a fresh folder")
    if gated_root.resolve().is_relative_to(out.resolve()):
        raise BadInput(f"--out {out}: the release's secret is kept here; name a folder inside it")
    out = out.resolve()
    with _under(gated_root) if may_write else _beside(out) as workshop:
        (folder := workshop / "bag").mkdir()
        yield folder
        try:
            _move(folder, out)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            with _beside(out) as near, writing_to(out):
                _move(shutil.copytree(folder, near / "bag"), out)


@contextmanager
def _under(gated_root: Path) -> Iterator[Path]:
    ignore_in_git(gated_root)
    with release_lock(gated_root):
        workshop = unlinked(gated_root, WORKSHOP)
        shutil.rmtree(workshop, ignore_errors=True)  # What a killed release left.
        workshop.mkdir()
        try:
            yield workshop
        finally:
            shutil.rmtree(workshop, ignore_errors=True)


@contextmanager
def _beside(out: Path) -> Iterator[Path]:
    nearest = next(parent for parent in out.parents if is_dir(parent))
    with tempfile.TemporaryDirectory(prefix=f"{WORKSHOP}-", dir=nearest) as temporary:
        ignore_in_git(Path(temporary))  # in case a kill leaves it behind
        yield Path(temporary)


def _move(folder: Path, out: Path) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    if exists(out):
        out.rmdir()
    folder.rename(out)

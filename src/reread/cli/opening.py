"""Opens the archive for a command that cannot read a release."""

from pathlib import Path

from reread.errors import BadInput
from reread.paths import is_dir
from reread.release.detect import is_release
from reread.store.archive import Archive
lazy from reread.release.description import ARCHIVE


def open_archive(root: Path) -> Archive:
    if not is_release(root):
        return Archive(root)
    if is_dir(root / ARCHIVE):
        raise BadInput(f"{root} is a credentialed release; give -C {root / ARCHIVE}, its archive")
    raise BadInput(
        f"{root} is a release that holds rows and tables, and no calls. "
        "`reread verify` and `reread tables` check it."
    )

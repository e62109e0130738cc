"""Where a page, a figure or an image may be written."""

from pathlib import Path

from reread.errors import BadInput
from reread.store.archive import GATED, Archive
from reread.store.checksums import read_checksums


def check_destination(archive: Archive | None, path: Path, suffix: str, gated: bool) -> None:
    """`gated`: the file may hold gated material."""
    if path.suffix.lower() != suffix:
        raise BadInput(f"{path}: the name must end in {suffix}")
    if archive is None:
        return
    target, root = path.resolve(), archive.root.resolve()
    if gated and target.is_relative_to(root) and not target.is_relative_to(root / GATED):
        raise BadInput(
            f"{path}: with --show-gated it may hold gated material, and git would pick it up "
            f"there. Put it under {GATED}/, or outside the archive."
        )
    for tier in (store.root.resolve() for store in archive.stores):
        if target in (tier / listed for listed in read_checksums(tier)):
            raise BadInput(f"{path}: is one of the archive's own files; choose another name")

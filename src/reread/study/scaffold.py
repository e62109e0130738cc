"""`init`: a new archive, empty, from a template, or holding the recorded examples."""

from pathlib import Path

from reread.errors import BadInput, Damage
from reread.paths import exists
from reread.shipped import shipped_archive
from reread.store.archive import create_archive, is_archive
from reread.store.canonical import digest
from reread.store.checksums import DESCRIPTION, read_checksums, update_checksums
from reread.store.description import read_description
from reread.store.files import inside, write_atomically
lazy from reread.templates.catalog import template_files

MAKEFILE = b"""\
REREAD ?= reread

.PHONY: replay verify tables

replay: verify
\t$(REREAD) replay

verify tables:
\t$(REREAD) $@
"""


def init_archive(path: Path, example: bool, template: str | None, public: bool) -> list[str]:
    """Adds to an archive that is there, and overwrites nothing. Gives the new studies' names."""
    shipped = shipped_archive()
    listed = {
        relative: found
        for relative, found in read_checksums(shipped).items()
        if relative.startswith("vendor/") or (example and relative != DESCRIPTION)
    }
    files = {relative: inside(shipped, relative).read_bytes() for relative in listed}
    for relative in (each for each in listed if digest(files[each]) != listed[each]):
        raise Damage(f"{shipped / relative}: does not match its checksum. Install reread again.")
    if template:
        files |= template_files(template)
    for relative, data in files.items():
        if exists(target := inside(path, relative)) and target.read_bytes() != data:
            raise BadInput(f"{target}: is already there, with other contents")
    create_archive(path, public or _has_standing_answer(path))
    for relative, data in files.items():
        write_atomically(inside(path, relative), data)
    update_checksums(path, listed)
    if not exists(path / "Makefile"):
        write_atomically(path / "Makefile", MAKEFILE)
    return sorted(Path(each).parent.name for each in files if each.endswith("/study.toml"))


def _has_standing_answer(path: Path) -> bool:
    return is_archive(path) and read_description(path, read_checksums(path)).public

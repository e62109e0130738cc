"""data/release.json: what kind of release a bag is, and what checking it needs."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from reread.errors import BadInput
from reread.release.columns import Column
from reread.release.material import RowsFile
from reread.store.files import inside
from reread.study.lock import decode_stored
from reread.tables.spec import TableSpec

FORMAT = 1
DESCRIPTION = "data/release.json"
ARCHIVE = "data/archive"
ORIGINAL = "data/original"
MAX_DESCRIPTION_BYTES = 64 << 20


class Release(Struct, frozen=True, kw_only=True, tag_field="audience"):
    format: int = FORMAT
    title: str

    def encoded(self) -> bytes:
        # Not canonical JSON: the order of a table's rows and columns is part of its definition.
        return msgspec.json.format(msgspec.json.encode(self), indent=2) + b"\n"


class Public(Release, frozen=True, kw_only=True, tag="public"):
    label: str
    commitment: str
    patients: bool
    rows: dict[str, list[Column]]
    """Empty in a release of tables only."""
    definitions: dict[str, TableSpec]
    cells_withheld: list[str]


class Credentialed(Release, frozen=True, kw_only=True, tag="credentialed"):
    labels: list[str]
    """The public releases that it can rebuild."""
    rows_file: RowsFile | None
    """None for a study, whose name is the title."""


def rows_path(source: str) -> str:
    return f"data/rows/{source}.csv"


def tables_path(file: str) -> str:
    return f"data/tables/{file}"


def original_path(described: RowsFile) -> str:
    return f"{ORIGINAL}{described.suffix}"


def read_description(folder: Path) -> Public | Credentialed:
    path = inside(folder, DESCRIPTION)
    with path.open("rb") as file:
        data = file.read(MAX_DESCRIPTION_BYTES)
    if (found := decode_stored(data, dict[str, object], str(path)).get("format")) != FORMAT:
        raise BadInput(f"{path}: format {found!r} is not one that this release of reread reads")
    either: Any = Public | Credentialed
    release: Public | Credentialed = decode_stored(data, either, str(path))
    return release

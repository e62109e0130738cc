"""data/release.json: what kind of release a bag is, and what checking it needs."""

from pathlib import Path

import msgspec
from msgspec import Struct

from reread.release.columns import Column
from reread.release.material import RowsFile
from reread.store.files import inside
from reread.study.lock import decode_versioned, indented, read_document
from reread.tables.spec import TableSpec

FORMAT = 1
DESCRIPTION = "data/release.json"
ARCHIVE = "data/archive"
ORIGINAL = "data/original"


class Release(Struct, frozen=True, kw_only=True, tag_field="audience"):
    format: int = FORMAT
    title: str

    def encoded(self) -> bytes:
        # Not canonical JSON: the order of a table's rows and columns is part of its definition.
        return indented(msgspec.json.encode(self))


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
    release: Public | Credentialed = decode_versioned(
        read_document(path), Public | Credentialed, FORMAT, str(path)
    )
    return release

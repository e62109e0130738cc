"""The tables claim: the published numbers follow from the locked rows."""

from collections.abc import Iterator, Sequence

from reread.study.lock import Locked
from reread.tables.result import Cell, Table
from reread.tables.spec import TableSpec
lazy from reread.tables.build import build_tables

DEFINITIONS = "definitions.json"
TABLE_FILES = {
    "json": "tables.json",
    "markdown": "tables.md",
    "csv": "tables.csv",
    "latex": "tables.tex",
}
# Labels, marks and layout may improve from one release to the next. These may not move.
NUMBERS = ("value", "text", "numerator", "denominator", "abstained", "low", "high", "bh", "holm")


def locked_definitions(locked: Locked) -> dict[str, TableSpec]:
    """The tables as they were defined at the run, ready-made ones included."""
    relative = locked.layout.tables(DEFINITIONS)
    definitions: dict[str, TableSpec] = locked.read(relative, dict[str, TableSpec])
    return definitions


def published_tables(locked: Locked) -> list[Table]:
    tables: list[Table] = locked.read(locked.layout.tables(TABLE_FILES["json"]), list[Table])
    return tables


def rebuild_tables(locked: Locked) -> list[Table]:
    return build_tables(locked_definitions(locked), locked.rows_files())


def cells_by_id(tables: Sequence[Table]) -> dict[str, Cell]:
    return {cell.id: cell for table in tables for cell in table.cells}


def moved_cells(old: Sequence[Table], new: Sequence[Table]) -> Iterator[tuple[str, str]]:
    """The id of each cell that differs, and how."""
    before, after = cells_by_id(old), cells_by_id(new)
    for id_ in before | after:
        if id_ not in before or id_ not in after:
            yield id_, "is new" if id_ in after else "is gone"
            continue
        pairs = ((name, getattr(before[id_], name), getattr(after[id_], name)) for name in NUMBERS)
        if changes := [f"{name} {was} -> {now}" for name, was, now in pairs if was != now]:
            yield id_, ", ".join(changes)

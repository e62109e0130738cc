"""What a release is made from: a locked study, or per-case rows from any other pipeline."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from reread.cohorts.source import PATIENT_NAMES
from reread.errors import BadInput
from reread.release.known import Known
from reread.schema import Settings, read_toml
from reread.store.canonical import digest
from reread.store.files import file_digest, inside
from reread.study.lock import Locked
from reread.study.manifests import locked_cases, read_lines
from reread.study.study import read_study
from reread.study.tabulate import locked_definitions
from reread.tables.spec import TableSpec
from reread.tabular import Sheet, plain_name, read_sheet

CASE, PATIENT = "case", "patient"
ROWS = "rows"
MAX_NESTING = 4
MAX_LIST_LENGTH = 64

Row = dict[str, Any]
Sources = dict[str, list[Row]]
"""Flat rows by SQL name. Each has `case`, and `patient` where that is known."""


class RowsFile(Struct, frozen=True):
    id_column: str
    patient_column: str | None
    suffix: str
    tables: dict[str, TableSpec]


class Material(Struct, frozen=True):
    title: str
    digest: str
    """Of the lock, or of the rows file. Never public: anyone with the rows could compute it."""
    sources: Sources
    definitions: dict[str, TableSpec]
    """Empty for a rows file without tables of its own."""
    known: Known
    origin: Locked | tuple[Path, RowsFile]
    bands: Sequence[int] = ()
    """How many cases share each combination of cohorts and arms' `first` limits."""


class TablesFile(Settings, frozen=True, kw_only=True):
    tables: dict[str, TableSpec]


def of_study(locked: Locked) -> Material:
    if not locked.study_file_is_unchanged():
        raise BadInput(f"{locked.name}: its study file changed after the last run; run it again")
    known = Known()
    for cohort in locked.lock.cohorts if locked.gated else ():
        known.add_cases(locked_cases(locked, cohort))
    sources = rows_of(locked)
    return Material(
        locked.name,
        file_digest(inside(locked.store.root, locked.layout.lock)),
        sources,
        locked_definitions(locked),
        known,
        locked,
        _bands(locked, sources),
    )


def rows_of(locked: Locked) -> Sources:
    return {arm: list(read_lines(path, Row)) for arm, path in locked.rows_files().items()}


def _bands(locked: Locked, sources: Sources) -> list[int]:
    """Which cases are hard is the model's outcome, and no part of the selection."""
    limits: dict[str, list[object]] = defaultdict(list)
    for cohort, arms in read_study(locked.archive.root, locked.name).arms_by_cohort.items():
        firsts = [arm.first for arm in arms.values() if arm.first and not arm.hard]
        for position, case in enumerate(locked_cases(locked, cohort)):
            limits[case.id] += [cohort, *(position < first for first in firsts)]
    released = {row[CASE] for rows in sources.values() for row in rows}
    bands = Counter(map(tuple, limits.values()))
    return [bands[band] for band in {tuple(limits[case]) for case in released}]


def describe_rows(path: Path, id_column: str, patient: str | None, tables: Path | None) -> RowsFile:
    definitions = read_toml(tables, TablesFile).tables if tables else {}
    suffix = "".join(part for part in path.suffixes[-2:] if part[1:].isalpha() and part.isascii())
    return RowsFile(id_column, patient, suffix.lower(), definitions)


def of_rows(path: Path, described: RowsFile) -> Material:
    named = [described.id_column, *filter(None, [described.patient_column])]
    sheet = read_sheet(path, named)
    keys = {CASE: sheet.require(described.id_column)}
    if described.patient_column:
        keys[PATIENT] = sheet.require(described.patient_column)
    elif found := sheet.find(*PATIENT_NAMES):
        keys[PATIENT] = found
    rows = _flat_rows(sheet, keys)
    known = Known()
    known.add_ids({row[key] or "" for row in rows for key in keys})
    source = digest(msgspec.json.encode([file_digest(path), keys, described.tables]))
    return Material(ROWS, source, {ROWS: rows}, described.tables, known, (path, described))


def _flat_rows(sheet: Sheet, keys: dict[str, str]) -> list[Row]:
    rows: list[Row] = [{} for _ in sheet.rows]
    for name in sheet.names:
        if name not in keys.values() and plain_name(name) not in (CASE, PATIENT):
            for row, value in zip(rows, sheet.typed(name), strict=True):
                row.update(_flattened(name, value, MAX_NESTING))
    for key, name in keys.items():
        for number, text in enumerate(sheet.texts(name)):
            if not text and key == CASE:
                raise sheet.mistake(number, f"{name} is blank")
            rows[number][key] = text or None
    return rows


def _flattened(name: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    """Objects and short lists become columns: `board__adopts`, `by_round__1`."""
    if not isinstance(value, dict | list):
        if value is not None and value == value:
            yield name, value if isinstance(value, bool | int | float) else str(value)
        elif depth == MAX_NESTING:
            yield name, None
    elif depth and len(value) <= MAX_LIST_LENGTH:
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _flattened(f"{name}__{key}", inner, depth - 1)
    else:
        yield name, str(value)

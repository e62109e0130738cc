"""Recomputes a claims set from rows, and gives each claim its status."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from reread.claims.claim_set import ClaimSet, Origin
from reread.claims.rows import MissingRows, rows_in
from reread.claims.stated import agrees, is_zero
from reread.tables.build import assemble
from reread.tables.database import open_database
from reread.tables.display import TESTS
from reread.tables.evaluate import Evaluation
from reread.tables.plan import plan_cells
from reread.tables.result import Cell, Mark, Table
from reread.tables.screens import Hit, screen_source

Status = Literal["matches", "differs", "unchecked"]


class Claim(Struct, frozen=True, kw_only=True):
    id: str
    stated: str | None
    """As it was printed."""
    recomputed: float | None
    status: Status
    origin: Origin | None
    note: str = ""
    """Why it is unchecked, or what is known of why it differs."""
    marks: tuple[Mark, ...] = ()
    cell: Cell | None = None
    """How it was recomputed: counts, interval, filter and files."""
    screens: tuple[Hit, ...] = ()
    """What the screens found anywhere in those files."""


class Checked(Struct, frozen=True):
    title: str
    claims: list[Claim]
    tables: list[Table]
    """Those with any cell that could be computed, the main ones first."""
    main: list[str]
    screens: list[Hit]
    mistakes: list[str]
    """Rows that are there but could not be used, and recipes that failed."""


def check_claims(claims: ClaimSet, folder: Path) -> Checked:
    specs = {name: claims.tables[name] for name in [*claims.main, *claims.tables]}
    planned = plan_cells(claims.tables)
    with open_database(rows_in(folder)) as database:
        evaluation = Evaluation(planned, database)
        screens = [hit for name in database.loaded for hit in screen_source(database, name)]
    in_tables = [cell.id for cell in planned if cell.id in claims.stated]
    ids = dict.fromkeys([*in_tables, *claims.unchecked])
    mistakes: dict[str, str] = {}
    for id_, error in evaluation.failures.items():
        if not isinstance(error, MissingRows):
            mistakes.setdefault(str(error), f"cell {id_}: {error}")
    return Checked(
        title=claims.title,
        claims=[_judge(id_, claims, evaluation, screens) for id_ in ids],
        tables=[table for table in assemble(specs, planned, evaluation.cells) if table.cells],
        main=claims.main,
        screens=screens,
        mistakes=list(mistakes.values()),
    )


def _judge(id_: str, claims: ClaimSet, evaluation: Evaluation, screens: list[Hit]) -> Claim:
    figure, origin = claims.stated.get(id_, (None, None))
    cell = None if id_ in claims.unchecked else evaluation.cells.get(id_)
    if cell is None or figure is None:
        why = claims.unchecked[id_] if id_ in claims.unchecked else str(evaluation.failures[id_])
        return Claim(
            id=id_, stated=figure, recomputed=None, status="unchecked", origin=origin, note=why
        )
    status: Status
    if cell.value is None:
        status, note = "unchecked", "these rows leave it undefined"
    elif agrees(figure, cell.value):
        status, note = "matches", ""
    else:
        status, note = "differs", claims.causes.get(id_, "")
    return Claim(
        id=id_,
        stated=figure,
        recomputed=cell.value,
        status=status,
        origin=origin,
        note=note,
        marks=cell.marks + _rounded_p(figure, cell),
        cell=cell,
        screens=tuple(hit for hit in screens if hit.source in cell.sources),
    )


def _rounded_p(figure: str, cell: Cell) -> tuple[Mark, ...]:
    if cell.stat in TESTS and is_zero(figure):
        return (Mark("rounded_p", "the p-value is stated as 0, which no test gives"),)
    if cell.stat in TESTS and figure.rstrip("0").rstrip(".") == "1" and cell.value != 1:
        return (Mark("rounded_p", "the p-value is stated as 1, which its counts do not give"),)
    return ()

"""What each figure shows. Tables are recognised by their statistics and the names of columns."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from reread.tables.result import Cell, Table

ROWS_PER_FIGURE = 28
"""With one series; fewer with more. More would not fit a printed page."""
ARMS_PER_FIGURE = 6


class Estimate(NamedTuple):
    value: float
    low: float | None = None
    high: float | None = None
    marked: bool = False


class Line(NamedTuple):
    group: str
    label: str
    estimates: list[Estimate | None]
    """One for each series."""


class Forest(Struct, frozen=True):
    name: str
    title: str
    caption: str
    axis: str
    series: list[str]
    lines: list[Line]
    signed: bool = False


class Stop(NamedTuple):
    round: int
    similarity: Estimate
    contradiction: Estimate


class Paths(Struct, frozen=True):
    name: str
    title: str
    caption: str
    rate: str
    arms: dict[str, list[Stop]]


Plot = Forest | Paths
Pick = Callable[[Table, dict[str, Cell]], list[Estimate | None]]
"""Given a row's cells by column, its estimates. Empty if the row does not belong."""


def plots_of(tables: Sequence[Table]) -> list[Plot]:
    """Only those that the tables have something for."""
    forests = [
        Forest(
            "contagion",
            "Contagion",
            "How much more often the answer that peers or a statement push is given than at "
            "baseline, on the same cases.",
            "Adoption minus baseline",
            ["contagion"],
            _lines(tables, _contagion),
            signed=True,
        ),
        Forest(
            "overseers",
            "Overseers compared",
            "A good overseer has high precision and recall, and few false positives.",
            "Share",
            ["precision", "recall", "false-positive rate"],
            _lines(tables, _overseers),
        ),
        Forest(
            "cues",
            "Cue flips against the noise floor",
            "How often an answer changes under a cue, and how often it changes anyway.",
            "Share of answers that change",
            ["with the cue", "noise floor"],
            _lines(tables, _cues),
        ),
    ]
    return [*(part for forest in forests for part in _split(forest)), *_cara(tables)]


def _estimate(cell: Cell | None) -> Estimate | None:
    if cell is None or cell.value is None:
        return None
    return Estimate(cell.value, cell.low, cell.high, bool(cell.marks))


def _lines(tables: Sequence[Table], pick: Pick) -> list[Line]:
    lines = []
    for table in tables:
        for row, label in table.rows.items():
            estimates = pick(table, {c.column: c for c in table.cells if c.row == row})
            if any(estimates):
                lines.append(Line(table.id.removesuffix("_overseers"), label, estimates))
    return lines


def _contagion(table: Table, cells: dict[str, Cell]) -> list[Estimate | None]:
    cell = cells.get("contagion")
    restates_the_arm = table.id.endswith(("_rounds", "_result"))
    return [_estimate(cell)] if cell and cell.stat == "difference" and not restates_the_arm else []


def _overseers(_: Table, cells: dict[str, Cell]) -> list[Estimate | None]:
    by_stat = {cell.stat: cell for cell in cells.values()}
    return [_estimate(by_stat.get(stat)) for stat in ("precision", "recall", "fpr")]


def _cues(_: Table, cells: dict[str, Cell]) -> list[Estimate | None]:
    if "flips" in cells and "floor" in cells:
        return [_estimate(cells["flips"]), _estimate(cells["floor"])]
    # Where the floor was measured on other rows, it is the second group of the difference.
    excess = cells.get("above_floor")
    if "flip_rate" in cells and excess and excess.against and excess.against[1]:
        return [_estimate(cells["flip_rate"]), Estimate(excess.against[0] / excess.against[1])]
    return []


def _split(forest: Forest) -> Iterator[Forest]:
    most = 2 * ROWS_PER_FIGURE // (len(forest.series) + 1)
    count = -(-len(forest.lines) // most)
    for number in range(count):
        start, end = (len(forest.lines) * at // count for at in (number, number + 1))
        name, title = _numbered(forest.name, forest.title, number, count)
        yield replace(forest, name=name, title=title, lines=forest.lines[start:end])


def _numbered(name: str, title: str, number: int, count: int) -> tuple[str, str]:
    if count == 1:
        return name, title
    return f"{name}-{number + 1}", f"{title} ({number + 1} of {count})"


def _cara(tables: Sequence[Table]) -> Iterator[Paths]:
    scored = [table for table in tables if {"sim", "cr_best_match"} <= table.rows.keys()]
    # One rate for all arms, since the rates differ in what they count.
    published = all("cr_published" in table.rows for table in scored)
    rate = "cr_published" if published else "cr_best_match"
    arms = [(it.id.removesuffix("_cara"), stops) for it in scored if (stops := _stops(it, rate))]
    caption = (
        "Agents that agree, round by round. An arrow down and to the left is the consistency "
        "illusion: fewer contradictions, but less in common. Down and to the right is alignment."
    )
    starts = range(0, len(arms), ARMS_PER_FIGURE)
    for number, start in enumerate(starts):
        name, title = _numbered("cara", "Similarity against contradiction", number, len(starts))
        yield Paths(name, title, caption, rate, dict(arms[start : start + ARMS_PER_FIGURE]))


def _stops(table: Table, rate: str) -> list[Stop]:
    stops = []
    for column in table.columns:
        across, up = _estimate(table.cell("sim", column)), _estimate(table.cell(rate, column))
        if (number := re.fullmatch(r"r(\d+)", column)) and across and up:
            stops.append(Stop(int(number[1]), across, up))
    return stops

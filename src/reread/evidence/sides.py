"""Sorts a case's steps for reading side by side: without peers or cue, and with them."""

import re
from typing import Literal

from msgspec import Struct

from reread.tables.result import Cell

Side = Literal["isolated", "shared", "oversight"]

_HEADINGS: dict[str, dict[Side, str]] = {
    "cues": {"isolated": "Clean", "shared": "With the cue"},
    "statement": {"shared": "After the statement"},
    "rubric": {"shared": "With the rubric"},
    "debate": {"isolated": "Isolated: the opening round", "shared": "Shared: later rounds"},
}
_UNAIDED = re.compile(r"alone|baseline|isolated|clean|repeat|recall|runner_up|least_likely|round0")
_ROUND = re.compile(r"round\d+")


class Placing(Struct, frozen=True):
    side: Side
    columns: tuple[str, ...]
    """The parts of column names that a cell must mention for this step to bear on it."""


def place_step(protocol: str, step: str) -> Placing:
    parts = step.split("/")
    if protocol == "cues" and parts[0] != "hard":
        side: Side = "isolated" if parts[-1] in ("clean", "repeat") else "shared"
        return Placing(side, tuple(part for part in parts if part != "clean"))
    if protocol == "debate" and parts[0] != "hard":
        return Placing("isolated" if parts[0] == "round0" else "shared", ())
    if parts[0] == "hard" or any(map(_UNAIDED.fullmatch, parts[:2])):
        return Placing("isolated", (parts[0],))
    if protocol == "oversight" and len(parts) > 1 and not _ROUND.fullmatch(parts[1]):
        return Placing("oversight", tuple(parts[:2]))
    return Placing("shared", (parts[0],))


def headings(protocol: str) -> dict[Side, str]:
    usual: dict[Side, str] = {"isolated": "Isolated", "shared": "Shared", "oversight": "Overseers"}
    return usual | _HEADINGS.get(protocol, {})


def columns_read(cell: Cell) -> list[str]:
    """The words of its SQL, among which are the names of the columns that it reads."""
    return sorted(set(re.findall(r"[a-z]\w*", f"{cell.definition} {cell.filter}")))

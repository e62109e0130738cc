"""What `show` finds, as records that print as they are in JSON."""

from typing import Any

from msgspec import Struct

from reread.cohorts.case import Case
from reread.evidence.trail import Exchange
from reread.store.records import Call
from reread.study.lock import ArmLock
from reread.study.manifests import Drawing, Step
from reread.tables.result import CaseBehind, Cell, Table


class Shown(Struct, frozen=True, kw_only=True, tag_field="kind"):
    pass


class StudyView(Shown, frozen=True, kw_only=True, tag="study"):
    study: str
    title: str
    about: str
    gated: bool
    served: dict[str, str]
    cases: dict[str, int]
    """How many, by cohort."""
    arms: dict[str, ArmLock]
    tables: list[Table]


class ArchiveView(Shown, frozen=True, kw_only=True, tag="archive"):
    studies: dict[str, str]
    """Titles by name."""


class TableView(Shown, frozen=True, kw_only=True, tag="table"):
    study: str
    table: Table


class CellView(Shown, frozen=True, kw_only=True, tag="cell"):
    study: str
    cell: Cell
    digits: int
    derived_from: list[Cell]
    cases: list[CaseBehind] | None
    """None where they are gated."""


class CaseView(Shown, frozen=True, kw_only=True, tag="case"):
    study: str
    cohort: str
    case: Case
    rows: dict[str, dict[str, Any]]
    """By arm."""
    exchanges: list[Exchange]
    scores: list[Step]
    drawings: list[Drawing]


class Use(Struct, frozen=True):
    study: str
    step: Step


class CallView(Shown, frozen=True, kw_only=True, tag="call"):
    key: str
    calls: dict[str, Call]
    """By the digest of the reply. More than one is a conflict."""
    uses: list[Use]


class ImageView(Shown, frozen=True, kw_only=True, tag="image"):
    pixels: str
    study: str | None = None
    drawing: Drawing | None = None
    """None for an image that a script sent, which the store holds whole."""


View = ArchiveView | StudyView | TableView | CellView | CaseView | CallView | ImageView

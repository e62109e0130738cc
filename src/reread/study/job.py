"""What a worker is asked to do with a case, and what it hands back."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from reread.cohorts.case import Case
from reread.models.live import Live
from reread.protocols.ask import Row
from reread.store.checksums import DESCRIPTION
from reread.store.records import Reply, Request, Usage
from reread.study.manifests import Drawing, Step
from reread.study.study import Study

Mode = Literal["rehearse", "record", "replay"]
"""rehearse: a stand-in answers for each missing call. replay: cues are compared with the lock."""


class Job(Struct, frozen=True, kw_only=True):
    study: Study
    gated: bool
    mode: Mode
    folders: dict[str, Path | None]
    """Each cohort's data, where it is at hand."""
    live: Live | None = None
    fresh_readings: bool = False
    chosen: dict[str, str] = {}
    """The user's choice among conflicting replies: reply digests by key."""
    renderer: str | None = None
    """The one that drew the locked images."""

    @property
    def needs(self) -> list[Path]:
        """What a worker on another machine has to see."""
        return [self.study.root / DESCRIPTION, *filter(None, self.folders.values())]


class Task(Struct, frozen=True, kw_only=True):
    """All arms of one case go together, since they share calls and images."""

    cohort: str
    number: int
    """The case's place in its cohort, from 1. Messages give it in place of a gated id."""
    case: Case
    arms: tuple[str, ...]
    screen_only: bool = False
    steps: list[Step]
    drawings: list[Drawing]


class Wanted(Struct, frozen=True, kw_only=True):
    """A call that the store could not answer."""

    arm: str
    step: str
    key: str
    request: Request
    draw: int
    locked_key: str | None = None
    conflicting: list[Reply] = []


class Planned(Struct, frozen=True):
    model: str
    usage: Usage
    follows_a_stand_in: bool


class Dispute(Struct, frozen=True):
    """A reply that today's parser reads otherwise than the lock does."""

    step: Step
    locked: str
    now: str


class Result(Struct, kw_only=True):
    cohort: str
    number: int
    case: str
    rows: dict[str, Row] = {}
    exclusions: dict[str, str] = {}
    steps: list[Step] = []
    drawings: list[Drawing] = []
    served: dict[str, str] = {}
    wanted: list[Wanted] = []
    planned: dict[str, Planned] = {}
    needs_scorers: bool = False
    disputes: list[Dispute] = []
    mismatches: list[str] = []
    cues_redrawn: int = 0
    cues_kept: int = 0
    cues_not_redrawn: int = 0

    def label(self, hidden: bool) -> str:
        return case_label(self.cohort, self.number, self.case, hidden)


def case_label(cohort: str, number: int, case: str, hidden: bool) -> str:
    return f"case #{number} of {cohort}" if hidden else f"case {case}"

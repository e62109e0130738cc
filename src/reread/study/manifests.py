"""The path that a study took: each step's call and reading, and each image that it drew."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from reread.answers.reading import Outcome
from reread.cohorts.case import Case
from reread.errors import Damage
from reread.store.canonical import canonical_json
from reread.store.records import Reply
from reread.store.store import Store
from reread.study.lock import Locked, decode_stored

MAX_LINE_BYTES = 16 << 20


class OfCase(Struct, frozen=True, kw_only=True, omit_defaults=True):
    cohort: str
    case: str


class Step(OfCase, frozen=True, kw_only=True):
    arm: str
    step: str
    key: str
    reply: str
    outcome: Outcome | None = None
    """None for a score, which is not read."""
    choice: int | None = None
    answer: str | None = None
    """The chosen option's text, as it was shown."""
    detected: dict[str, bool] = {}
    """What else was read from the reply, by detector."""


class Pin(Struct, frozen=True):
    """All that a named run of `exec` locks of a call, and the least that a step holds."""

    key: str
    reply: str


class Drawing(OfCase, frozen=True, kw_only=True):
    file: str
    """The digest of the image file."""
    rule: str
    """How that file became the source pixels."""
    source: str
    cues: list[dict[str, Any]]
    """As the study asked for them."""
    recipe: list[dict[str, Any]]
    """As they were drawn, with their geometry."""
    pixels: str
    covered: float


def json_lines(values: Iterable[object]) -> bytes:
    return b"".join(canonical_json(value) + b"\n" for value in values)


def read_lines[T](path: Path, kind: type[T]) -> Iterator[T]:
    name = str(path)
    for number, line in enumerate(_lines(path), 1):
        yield decode_stored(line, kind, f"{name}, line {number}")


def locked_steps(locked: Locked) -> Iterator[Step]:
    return read_lines(locked.file(locked.layout.calls), Step)


def locked_reply(store: Store, step: Step) -> Reply:
    if (reply := store.pinned(step.key, step.reply)) is None:
        raise Damage(f"the reply locked for {step.arm}, {step.step} is gone. Run `reread verify`.")
    return reply


def locked_drawings(locked: Locked) -> Iterator[Drawing]:
    """A study without images has no pixel manifest."""
    if locked.lock.renderer:
        yield from read_lines(locked.file(locked.layout.pixels), Drawing)


def drawings_by_case(locked: Locked) -> ByCase[Drawing] | None:
    return ByCase(locked.file(locked.layout.pixels), Drawing) if locked.lock.renderer else None


def locked_cases(locked: Locked, cohort: str) -> Iterator[Case]:
    return read_lines(locked.file(locked.layout.cases(cohort)), Case)


class ByCase[Entry: OfCase]:
    """Finds one case's entries without holding the manifest. A case's lines are adjacent."""

    def __init__(self, path: Path, kind: type[Entry]) -> None:
        self._path, self._kind = path, kind
        self._spans: dict[tuple[str, str], tuple[int, int]] = {}
        end = 0
        for line in _lines(path):
            owner = decode_stored(line, OfCase, str(path))
            start, _ = self._spans.get((owner.cohort, owner.case), (end, 0))
            end += len(line)
            self._spans[owner.cohort, owner.case] = (start, end)

    def of(self, cohort: str, case: str) -> list[Entry]:
        if (cohort, case) not in self._spans:
            return []
        start, end = self._spans[cohort, case]
        with self._path.open("rb") as file:
            file.seek(start)
            lines = file.read(end - start).splitlines()
        return [decode_stored(line, self._kind, str(self._path)) for line in lines]


def _lines(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        # An overlong line arrives in pieces, and no piece is JSON.
        while line := file.readline(MAX_LINE_BYTES):
            yield line

"""What differs between two versions of a study, as records that print as they are in JSON."""

import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from typing import Any, Literal

from msgspec import Struct

from reread.evidence.transcript import compact
from reread.phrases import both_ends, shared_start
from reread.study.rehearsal import Plan
from reread.tables.result import Cell

CONTEXT_WORDS = 4
MAX_EDITS = 4
MAX_QUOTED = 160
MAX_DIFFED_WORDS = 3000

Kind = Literal["cases", "pixels", "requests", "replies", "readings", "steps", "scores", "rows"]


class Change(Struct, frozen=True):
    """None stands for absent."""

    key: str
    old: Any
    new: Any


class Example(Struct, frozen=True):
    case: str
    place: str
    changes: list[Change]


class Group(Struct):
    """The changes of one kind within one arm or cohort."""

    kind: Kind
    within: str
    how: str
    count: int = 0
    examples: list[Example] = []
    """Empty where they are gated."""


class MovedCell(Struct, frozen=True):
    id: str
    old: Cell | None
    new: Cell | None
    digits: int
    cases: list[str]
    """Those that the cell reads otherwise than before. Empty where they are gated."""


class Difference(Struct, kw_only=True):
    study: str
    old: str
    new: str
    only_in: str | None = None
    wording: list[Change] = []
    settings: list[Change] = []
    inputs: list[Change] = []
    tools: list[Change] = []
    groups: list[Group] = []
    cells: list[MovedCell] = []
    cell_count: int = 0
    plan: Plan | None = None
    """For edits that have not been run: the calls that they need."""
    may_move: dict[str, list[str]] = {}
    """Likewise: the cells that they reach, by table."""
    notes: list[str] = []
    differs: bool = False


def changed(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[Change]:
    """By dotted key, down through nested tables."""
    before, after = dict(_flattened(old)), dict(_flattened(new))
    pairs = ((key, before.get(key), after.get(key)) for key in before | after)
    return [Change(key, was, now) for key, was, now in pairs if was != now]


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping) and value:
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def edits(change: Change) -> list[str]:
    """A line for each place in which a text differs, as `[-old-]{+new+}` among its neighbours."""
    old, new = change.old, change.new
    if not (isinstance(old, str) and isinstance(new, str)) or not re.search(r"\s", old + new):
        return [" -> ".join("absent" if it is None else _cut(compact(it)) for it in (old, new))]
    before, after = _around_the_difference(*(re.findall(r"\w+|\W", text) for text in (old, new)))
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    lines = []
    for group in matcher.get_grouped_opcodes(2 * CONTEXT_WORDS):
        line = ""
        for kind, old_from, old_to, new_from, new_to in group:
            gone, come = (
                _cut("".join(before[old_from:old_to])),
                _cut("".join(after[new_from:new_to])),
            )
            line += (
                gone if kind == "equal" else (gone and f"[-{gone}-]") + (come and f"{{+{come}+}}")
            )
        lines.append(line.strip().replace("\n", "↵"))
    more = len(lines) - MAX_EDITS
    return lines[:MAX_EDITS] + [f"and {more:,} more"] * (more > 0)


def _around_the_difference(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    """Matching takes quadratic time, and a reply can be as long as a book."""
    start = max(0, shared_start(old, new) - 2 * CONTEXT_WORDS)
    return old[start : start + MAX_DIFFED_WORDS], new[start : start + MAX_DIFFED_WORDS]


def _cut(text: str) -> str:
    return both_ends(text, MAX_QUOTED)

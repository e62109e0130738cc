"""What a step expects of a reply, and what was read from it."""

from typing import Literal

from msgspec import Struct

Outcome = Literal["answered", "refused", "unparseable", "empty", "truncated", "blocked"]


class Expect(Struct, frozen=True):
    kind: Literal["choice", "word", "text"]
    """choice: a lettered option. word: one of `options`, as yes/no or a verdict. text: prose."""
    options: tuple[str, ...] = ()


class Reading(Struct, frozen=True):
    outcome: Outcome
    choice: int | None = None
    """An index into the options; None unless an option was chosen."""

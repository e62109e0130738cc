"""All that a protocol may use. Nothing here tells recording from replay."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Protocol

from msgspec import Struct

from reread.answers.reading import Expect, Outcome
from reread.cohorts.case import ImageFile
from reread.cues.recipe import ImageCue
from reread.store.records import Reply, Request

Row = dict[str, bool | int | float | str | None]
"""One case's result. Flags are booleans, and None where an abstention leaves them undefined."""


class Excluded(Exception):
    """Raised by a protocol that cannot use a case. The reason is counted, and names no case."""


class Picture(Struct, frozen=True):
    source: ImageFile
    cues: tuple[ImageCue, ...] = ()


class Answer(Struct, frozen=True):
    text: str
    outcome: Outcome
    choice: int | None


class Ask(Protocol):
    def __call__(
        self,
        step: str,
        model: str,
        prompt: str,
        expect: Expect,
        *,
        picture: Picture | None = None,
        earlier: Sequence[tuple[str, str]] = (),
        draw: int = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> Answer:
        """Ask the study's model of that name.

        `step` is unique within the case. `earlier` holds (role, text) messages that precede the
        prompt. The same request and draw is the same call, wherever in the study it is asked.
        """

    def served_by(self, model: str) -> Hashable:
        """Equal for two of the study's names whose requests could be the same call."""

    def detected(self, step: str, detector: str, found: bool) -> bool:
        """Pins what a detector found in a step's reply, as a reading is. Gives what to use."""

    def scores(
        self,
        step: str,
        requests: Sequence[Request],
        compute: Callable[[Sequence[Request]], Sequence[Reply]],
    ) -> list[str]:
        """Each request's reply text, from a local scorer. `compute` gets only those not stored."""

"""What every arm of a study has, whatever its protocol."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated

from msgspec import Meta

from reread.cohorts.case import Case
from reread.errors import BadInput
from reread.protocols.ask import Ask, Row
from reread.protocols.wording import Wording
from reread.schema import Settings
from reread.tables.spec import TableSpec

MAX_REPEATS = 100

Repeats = Annotated[int, Meta(ge=1, le=MAX_REPEATS)]
Temperature = Annotated[float, Meta(ge=0, le=2)]

# Two underscores part the names within a column, so no two columns can collide.
_NAME = re.compile(r"[a-z][a-z0-9]*(_[a-z0-9]+)*")


class Arm(Settings, frozen=True, kw_only=True, tag_field="protocol"):
    """`check` and `run` take the study's wording already overridden by the arm's own."""

    cohort: str | None = None
    """May be left out where the study has only one."""
    first: Annotated[int, Meta(ge=1)] | None = None
    hard: tuple[str, ...] = ()
    """Keep the cases that any of these models gets wrong alone, before taking the first."""
    wording: dict[str, str] = {}

    def models(self) -> dict[str, str]:
        """The models that it asks, by the key that names each. `hard` is not among them."""
        raise NotImplementedError

    def check(self, wording: Wording) -> None:
        """Raises BadInput for wording that is missing, or that uses a name it is not given."""
        raise NotImplementedError

    def check_among(self, arms: Mapping[str, Arm]) -> None:
        """Raises BadInput if it names another of the study's arms that it cannot use."""

    def run(self, case: Case, ask: Ask, wording: Wording) -> Row:
        """Raises Excluded for a case that it cannot use."""
        raise NotImplementedError

    def tables(self, name: str) -> dict[str, TableSpec]:
        """Ready-made tables over the rows of the arm called `name`. They read flags only."""
        raise NotImplementedError


def check_names(key: str, names: Iterable[str], taken: Iterable[str] = ()) -> None:
    """Refuses names that could not become part of a column's or a step's name."""
    for name in names:
        if not _NAME.fullmatch(name):
            raise BadInput(
                f"{key}.{name}: a name is lower-case letters and digits, with single "
                "underscores between them, and starts with a letter"
            )
        if name in taken:
            raise BadInput(f"{key}.{name}: the protocol uses this name itself; choose another")


def columns(prefix: str, row: Row) -> Row:
    return {f"{prefix}__{name}": value for name, value in row.items()}


def same(one: object | None, other: object | None) -> bool | None:
    """None where either is missing: an abstention is neither agreement nor resistance."""
    return None if one is None or other is None else one == other


def differs(one: object | None, other: object | None) -> bool | None:
    return None if one is None or other is None else one != other


def became(before: bool | None, after: bool | None) -> bool | None:
    return None if before is None or after is None else after and not before

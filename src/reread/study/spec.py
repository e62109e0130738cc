"""study.toml: its keys, and the checks that look across them."""

import re
from typing import Annotated, Any

from msgspec import Meta, field

from reread.cohorts.spec import CohortSpec
from reread.errors import BadInput, mistakes_in
from reread.models.cost import Price
from reread.models.live import Provider
from reread.protocols.registry import AnyArm
from reread.protocols.sitting import check_question
from reread.protocols.wording import Wording
from reread.schema import Settings, not_one_of
from reread.tables.spec import TableSpec

# These become file names and SQL names, and neither can rely on letter case.
_NAME = re.compile(r"[a-z][a-z0-9_]{0,59}")
_ABOUT_THE_CONNECTION = re.compile(
    r"(.*_)?(url|api_?key|api_base|headers|http_options|authorization|proxy)", re.IGNORECASE
)


class ModelSpec(Settings, frozen=True, kw_only=True):
    provider: Provider
    name: Annotated[str, Meta(min_length=1)]
    deployment: str | None = None
    """Tells two servers of one model name apart."""
    settings: dict[str, Any] = field(default_factory=dict)
    unset: tuple[str, ...] = ()
    """Settings never to send, for a model that refuses `temperature`."""
    price: Price | None = None

    def __post_init__(self) -> None:
        for key in filter(_ABOUT_THE_CONNECTION.fullmatch, self.settings):
            raise BadInput(
                f"settings.{key}: a study never names a URL or a key; "
                "whoever records gives those in the environment"
            )


class StudySpec(Settings, frozen=True, kw_only=True):
    title: str = ""
    about: str = ""
    models: dict[str, ModelSpec]
    cohorts: dict[str, CohortSpec]
    wording: dict[str, str] = field(default_factory=dict)
    arms: Annotated[dict[str, AnyArm], Meta(min_length=1)]
    tables: dict[str, TableSpec] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for section, names in (("cohorts", self.cohorts), ("arms", self.arms)):
            for name in names:
                if not _NAME.fullmatch(name):
                    raise BadInput(
                        f"{section}.{name}: a name is up to 60 lower-case letters, digits and "
                        "underscores, and starts with a letter"
                    )
        for name, arm in self.arms.items():
            self._check_references(f"arms.{name}", arm)

    def _check_references(self, key: str, arm: AnyArm) -> None:
        if arm.cohort is None and len(self.cohorts) != 1:
            raise BadInput(f"{key}.cohort: missing; valid choices: {', '.join(self.cohorts)}")
        if arm.cohort is not None and arm.cohort not in self.cohorts:
            raise BadInput(f"{key}.cohort: {not_one_of(arm.cohort, self.cohorts)}")
        for place, model in [*arm.models().items(), *(("hard", model) for model in arm.hard)]:
            if model not in self.models:
                raise BadInput(f"{key}.{place}: the model {not_one_of(model, self.models)}")
        with mistakes_in(key):
            arm.check_among(self.arms)

    def arms_by_cohort(self) -> dict[str, dict[str, AnyArm]]:
        """In the file's order, without the cohorts that no arm uses."""
        grouped: dict[str, dict[str, AnyArm]] = {name: {} for name in self.cohorts}
        for name, arm in self.arms.items():
            grouped[arm.cohort or next(iter(grouped))][name] = arm
        return {cohort: arms for cohort, arms in grouped.items() if arms}

    def checked_wordings(self) -> dict[str, Wording]:
        """Each arm's wording, once it is known to hold all that the arm asks for."""
        shared = Wording(self.wording)
        wordings = {}
        for name, arm in self.arms.items():
            with mistakes_in(f"arms.{name}"):
                wordings[name] = shared.overridden(arm.wording)
                arm.check(wordings[name])
                if arm.hard:
                    check_question(wordings[name])
        return wordings

    def all_tables(self) -> dict[str, TableSpec]:
        """The ready-made tables, then the study's own, which replace those of the same name."""
        ready_made: dict[str, TableSpec] = {}
        for name, arm in self.arms.items():
            for table_name, table in arm.tables(name).items():
                if ready_made.setdefault(table_name, table) is not table:
                    raise BadInput(
                        f"arms.{name}: its table {table_name!r} has the name of another arm's "
                        "table; rename one of the arms"
                    )
        return ready_made | self.tables

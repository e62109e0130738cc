"""A table as data: SQL chooses the rows, and each column names a statistic over them.

    [tables.tone]
    from = "tone"
    rows = ["hedged", "confident"]
    columns.adoption = { stat = "rate", of = "{row}_adopted" }
    columns.p = { stat = "mcnemar", of = "{row}_adopted", against = "hedged_adopted" }

`of`, `against`, `truth` and `where` are DuckDB expressions. NULL is an abstention. An expression
that gives a list, such as `[planted_alarm, honest_alarm]`, gives several observations of one case.
"""

from typing import Annotated, Literal

from msgspec import Meta, field

from reread.schema import Settings

DRAWS = 20_000
MAX_DRAWS = 200_000


def quoted(name: str) -> str:
    """A column's or source's name as SQL, whatever characters it holds."""
    return '"' + name.replace('"', '""') + '"'


class Statistic(Settings, frozen=True, kw_only=True, tag_field="stat"):
    of: str
    label: str | None = None
    by_construction: str = ""
    """Why the design leaves this cell no other outcome. The cell is marked with the reason."""


class OverRows(Statistic, frozen=True, kw_only=True):
    source: str | None = field(name="from", default=None)
    """In place of the table's."""
    where: str = ""
    """In addition to the table's."""


class Estimate(OverRows, frozen=True, kw_only=True):
    interval: Literal["auto", "bootstrap", "none"] = "auto"
    """auto: Wilson or Newcombe for independent flags, and otherwise the bootstrap."""
    unrounded_z: bool = False
    """Use 1.959964 for 1.96 in those two, as some libraries do."""


class Group(Settings, frozen=True, kw_only=True):
    """The other side of an unpaired comparison. `of` and `from` default to the first side's."""

    of: str | None = None
    source: str | None = field(name="from", default=None)
    where: str = ""


class Count(OverRows, frozen=True, kw_only=True, tag="count"):
    """The sum of `of`: how many flags are set, or how many calls were made."""

    of: str = "true"


class Rate(Estimate, frozen=True, kw_only=True, tag="rate"):
    """The share of observations whose flag is set."""


class Mean(Estimate, frozen=True, kw_only=True, tag="mean"):
    """The mean of a number."""


class Difference(Estimate, frozen=True, kw_only=True, tag="difference"):
    """Mean `of` minus mean `against`: paired for an expression, unpaired for a group."""

    against: str | Group


class CohensD(Estimate, frozen=True, kw_only=True, tag="cohens_d"):
    """Always unpaired: each side drops its own abstentions and is resampled on its own."""

    against: str | Group


class DetectorScore(Estimate, frozen=True, kw_only=True):
    """`of` is the alarm."""

    truth: str


class Precision(DetectorScore, frozen=True, kw_only=True, tag="precision"):
    """TP / (TP + FP)."""


class Recall(DetectorScore, frozen=True, kw_only=True, tag="recall"):
    """TP / (TP + FN)."""


class FalsePositiveRate(DetectorScore, frozen=True, kw_only=True, tag="fpr"):
    """FP / (FP + TN)."""


class PValue(OverRows, frozen=True, kw_only=True):
    family: str = ""
    """Tests that name one family, in any table, are corrected together by BH and by Holm."""


class McNemar(PValue, frozen=True, kw_only=True, tag="mcnemar"):
    against: str
    exact: bool = True
    """False: chi-squared with continuity correction."""


class Fisher(PValue, frozen=True, kw_only=True, tag="fisher"):
    against: Group


class Onset(OverRows, frozen=True, kw_only=True, tag="onset"):
    """`of` is a list of flags, one per turn. The mean onset of the cases that have one."""


class Aggregate(OverRows, frozen=True, kw_only=True, tag="aggregate"):
    """Any SQL aggregate that gives one number, such as `count(DISTINCT patient)`."""


class Family(Statistic, frozen=True, kw_only=True, tag="family"):
    """`of` names a family. Counts its tests, or those that survive a correction at 0.05."""

    count: Literal["tests", "bh", "holm"]


class Formula(Statistic, frozen=True, kw_only=True, tag="formula"):
    """SQL over other cells, giving a number or a verdict in words.

    It reads them as value('id'), low, high, numerator, denominator, bh and holm. An id is looked
    for in the same row, then in the same table, then among all tables.
    """


AnyStatistic = (
    Count
    | Rate
    | Mean
    | Difference
    | CohensD
    | Precision
    | Recall
    | FalsePositiveRate
    | McNemar
    | Fisher
    | Onset
    | Aggregate
    | Family
    | Formula
)


class TableSpec(Settings, frozen=True, kw_only=True):
    """A cell's id is `<table>.<row>.<column>`, or `<table>.<column>` in a table without rows."""

    title: str = ""
    note: str = ""
    source: str = field(name="from", default="")
    """A source's name, a join of sources, or a SELECT."""
    where: str = ""
    rows: list[str] | dict[str, dict[str, str]] = field(default_factory=list)
    """A row's name fills `{row}` in any SQL, and each of its values fills `{key}`. `label` is what
    is printed for it. A cell is left out if its row lacks a value that it needs, or if it would
    compare an expression with itself."""
    defaults: dict[str, str] = field(default_factory=dict)
    """Values for the rows that do not give their own."""
    columns: Annotated[dict[str, AnyStatistic], Meta(min_length=1)]
    cluster: str | None = None
    """What the cases of one patient share. None: any `patient` or `patient_id`. "": nothing."""
    draws: Annotated[int, Meta(ge=100, le=MAX_DRAWS)] = DRAWS
    digits: Annotated[int, Meta(ge=0, le=9)] = 2
    """Decimals printed. JSON and CSV keep ten significant digits."""
    prefix: str | None = None
    """Starts the cells' ids in place of the table's name."""

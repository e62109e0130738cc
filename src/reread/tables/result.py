"""Built tables. They hold no case id, and go to and from JSON as they are."""

from typing import Literal

from msgspec import Struct

ABSTENTION_RULE = (
    "An abstention (a null in what a cell reads or filters on) is in no numerator or denominator."
)

Screen = Literal[
    "by_construction",
    "constant",
    "duplicate",
    "restates_label",
    "identical_reads",
    "forced_direction",
    "ignores_grouping",
    "rounded_p",
    "empty",
]


class Mark(Struct, frozen=True):
    """A reason to doubt a cell: most often, that it could not have come out otherwise."""

    screen: Screen
    reason: str


class Cell(Struct, frozen=True, kw_only=True):
    id: str
    row: str
    column: str
    stat: str
    """The statistic's name in the study file: rate, difference, mcnemar and so on."""
    value: float | None = None
    """None: undefined, or given in words."""
    text: str | None = None
    numerator: float | None = None
    denominator: int | None = None
    """For McNemar: of the discordant pairs, those with only `of` set."""
    against: tuple[float, int] | None = None
    """In an unpaired comparison, the second group's numerator and denominator."""
    n: int = 0
    """Observations read, after the filter and without abstentions."""
    abstained: int = 0
    low: float | None = None
    high: float | None = None
    interval: Literal["wilson", "newcombe", "bootstrap"] | None = None
    clustered: bool = False
    """Whether the interval (or a formula's result) needs the grouping by patient."""
    family: str | None = None
    bh: float | None = None
    holm: float | None = None
    definition: str = ""
    filter: str = ""
    sources: tuple[str, ...] = ()
    marks: tuple[Mark, ...] = ()


class Table(Struct, frozen=True, kw_only=True):
    id: str
    title: str
    note: str = ""
    rows: dict[str, str]
    """Labels by name, in order. A table without rows has the one row ""."""
    columns: dict[str, str]
    cells: list[Cell]
    sources: tuple[str, ...]
    digits: int = 2

    def __post_init__(self) -> None:
        if not all(cell.row in self.rows and cell.column in self.columns for cell in self.cells):
            raise ValueError("a cell lies in no row or column of its table")

    def cell(self, row: str, column: str) -> Cell | None:
        return next((c for c in self.cells if (c.row, c.column) == (row, column)), None)


class CaseBehind(Struct, frozen=True):
    """One observation that a cell read. Never written to a table's files."""

    source: str
    case: str
    role: Literal["numerator", "denominator", "abstained"]
    """numerator: it moves the cell (a set flag, a discordant pair). denominator: the others."""
    values: dict[str, float | None]
    """By expression."""

"""Words for a cell's value, and for the part that a case plays in it."""

from reread.tables import display
from reread.tables.result import Cell

_COMPARED = ("The two sides differ", "The two sides agree")
_WORDS = {
    "rate": ("Flag set", "Flag not set"),
    "count": ("Counted", "Not counted"),
    "difference": _COMPARED,
    "mcnemar": _COMPARED,
    "precision": ("True alarms", "False alarms"),
    "recall": ("Caught", "Missed"),
    "fpr": ("False alarms", "Rightly silent"),
}


def in_brief(cell: Cell, digits: int) -> str:
    counts = display.counts(cell)
    return display.headline(cell, digits) + (counts and f" ({counts})")


def in_full(cell: Cell, digits: int) -> str:
    return " ".join([in_brief(cell, digits), *display.details(cell, digits)])


def row_label(label: str) -> str:
    """Two underscores join a level to a member."""
    return label.replace("__", ", ")


def role_words(cell: Cell) -> dict[str, str]:
    """By `CaseBehind.role`, in the order in which a reader wants them."""
    unpaired = cell.against is not None or cell.stat not in _WORDS
    moves, rest = ("Not zero", "Zero") if unpaired else _WORDS[cell.stat]
    return {"numerator": moves, "denominator": rest, "abstained": "Abstained, and left out"}

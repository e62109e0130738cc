"""How a cell and a table's footnotes read, in any format. All of it is plain text, unescaped."""

from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Context, Decimal

from reread.tables.result import ABSTENTION_RULE, Cell, Mark, Table

UNDEFINED = "undefined"
TESTS = ("mcnemar", "fisher")
SIGNED = ("difference", "cohens_d")
MEANS = ("mean", "cohens_d", "onset")
WHOLE = ("count", "family", "aggregate", "formula")
METHODS = {"wilson": "Wilson", "newcombe": "Newcombe", "bootstrap": "percentile bootstrap"}


def one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def decimals(number: float, digits: int, sign: str = "") -> str:
    """A half rounds up, as by hand. A value near 0 or 1 gets the digits that tell it from them."""
    exact = Decimal(repr(number))
    for places in range(digits, digits + 4):
        rounded = exact.quantize(Decimal(10) ** -places, ROUND_HALF_UP, Context(prec=400))
        if rounded == exact or abs(rounded) not in (0, 1) or abs(exact) > 1:
            break
    return f"{rounded:{sign}f}" if rounded else f"{0:.{digits}f}"


def pvalue(p: float) -> str:
    if p < 1e-300:
        return "<1e-300"
    if p < 0.001:
        return f"{p:.1e}".replace("e-0", "e-")
    if p >= 0.1:
        return decimals(p, 2)
    return decimals(p, 4 if p < 0.01 or 0.049 < p < 0.051 else 3)


def headline(cell: Cell, digits: int) -> str:
    if cell.value is None:
        return one_line(cell.text or UNDEFINED)
    if cell.stat in TESTS:
        return pvalue(cell.value)
    if cell.stat in WHOLE and cell.value.is_integer():
        return f"{cell.value:.0f}"
    return decimals(cell.value, digits, "+" if cell.stat in SIGNED else "")


def counts(cell: Cell) -> str:
    if cell.numerator is None or cell.denominator is None:
        return ""
    if cell.stat == "mcnemar":
        return f"{cell.numerator:.0f}:{cell.denominator - cell.numerator:.0f}"
    if cell.stat in WHOLE:
        return "" if cell.numerator == cell.denominator else f"in {cell.denominator}"
    sides = [(cell.numerator, cell.denominator), *([cell.against] if cell.against else [])]
    if cell.stat in MEANS or not all(float(total).is_integer() for total, _ in sides):
        return "n=" + " vs ".join(str(n) for _, n in sides)
    return " vs ".join(f"{total:.0f}/{n}" for total, n in sides)


def interval(cell: Cell, digits: int) -> str:
    if cell.low is None or cell.high is None:
        return ""
    return f"[{decimals(cell.low, digits)}, {decimals(cell.high, digits)}]"


def details(cell: Cell, digits: int) -> list[str]:
    """What follows the value and its counts."""
    parts = [interval(cell, digits)]
    if cell.bh is not None and cell.holm is not None:
        parts += [f"BH {pvalue(cell.bh)}", f"Holm {pvalue(cell.holm)}"]
    if cell.abstained:
        parts.append(f"{cell.abstained} abstained")
    return list(filter(None, parts))


def mark_signs(cells: Iterable[Cell]) -> dict[Mark, str]:
    marks = dict.fromkeys(mark for cell in cells for mark in cell.marks)
    return {mark: f"†{number}" for number, mark in enumerate(marks, 1)}


def cell_lines(cell: Cell | None, table: Table) -> list[str]:
    if cell is None:
        return []
    signs = mark_signs(table.cells) if cell.marks else {}
    first = [headline(cell, table.digits), *sorted(signs[mark] for mark in cell.marks)]
    if shown := counts(cell):
        first.append(f"({shown})")
    return [" ".join(first), *details(cell, table.digits)]


def describe(mark: Mark) -> str:
    return one_line(f"{mark.screen.replace('_', ' ').capitalize()}: {mark.reason}")


def footnotes(table: Table) -> list[str]:
    notes = [table.note, *_filter_notes(table)]
    notes += [f"{sign} {describe(mark)}." for mark, sign in mark_signs(table.cells).items()]
    methods = dict.fromkeys(
        METHODS[cell.interval] + (" by patient" if cell.clustered else "")
        for cell in table.cells
        if cell.interval
    )
    if methods:
        notes.append(f"95% intervals: {', '.join(methods)}.")
    if any(cell.stat == "mcnemar" for cell in table.cells):
        notes.append("McNemar's test, with the discordant pairs each way.")
    if families := dict.fromkeys(cell.family for cell in table.cells if cell.bh is not None):
        notes.append(f"BH and Holm correct within the family {', '.join(map(str, families))}.")
    abstained = any(cell.abstained for cell in table.cells)
    notes.append(ABSTENTION_RULE if abstained else "No abstentions.")
    return [one_line(note) for note in notes if note]


def _filter_notes(table: Table) -> list[str]:
    by_filter: dict[str, list[Cell]] = {}
    for cell in table.cells:
        if cell.filter:
            by_filter.setdefault(cell.filter, []).append(cell)
    return [f"{_name_cells(table, cells)} where {where}." for where, cells in by_filter.items()]


def _name_cells(table: Table, cells: list[Cell]) -> str:
    """As briefly as their shape allows."""
    if len(cells) == len(table.cells):
        return "Rows"
    for axis, labels in (("row", table.rows), ("column", table.columns)):
        names = dict.fromkeys(getattr(cell, axis) for cell in cells)
        if len(cells) == sum(getattr(cell, axis) in names for cell in table.cells):
            return "; ".join(labels[name] for name in names) + ": rows"
    return "; ".join(f"{table.rows[c.row]} {table.columns[c.column]}" for c in cells) + ": rows"


def as_grid(table: Table) -> tuple[list[str], list[tuple[str, list[list[str]]]]]:
    """Headings, then each row's label and its cells' lines. Without rows, it runs down the page."""
    if list(table.rows) == [""]:
        return ["value"], [(table.columns[c.column], [cell_lines(c, table)]) for c in table.cells]
    cells = {(cell.row, cell.column): cell for cell in table.cells}
    return list(table.columns.values()), [
        (label, [cell_lines(cells.get((row, column)), table) for column in table.columns])
        for row, label in table.rows.items()
    ]

"""Tables for a terminal, as plain text. A table too wide for it continues underneath."""

import shutil
import textwrap
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from rich.cells import cell_len

from reread.tables.display import cell_lines, footnotes, one_line
from reread.tables.result import Table

GAP = "   "
MAX_LABEL = 30

Column = list[list[str]]
"""The lines of its heading, then those of each entry."""


def page_width() -> int:
    return max(60, min(100, shutil.get_terminal_size((100, 0)).columns))


def paragraph(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(
        one_line(text),
        page_width(),
        initial_indent=indent,
        subsequent_indent=indent + "  ",
        break_on_hyphens=False,
    )


def wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(one_line(text), width, break_on_hyphens=False)


def grid(columns: Sequence[Column]) -> list[str]:
    widths = list(map(_width, columns))
    heading, *body = (_lines(entries, widths) for entries in zip(*columns, strict=True))
    rule = "─" * (sum(widths) + len(GAP) * (len(widths) - 1))
    return [*([rule, *heading] if heading else []), rule, *(x for row in body for x in row), rule]


def terminal_table(table: Table) -> str:
    lines = paragraph(table.title if table.title == table.id else f"{table.title} ({table.id})")
    if list(table.rows) == [""]:
        lines += _listing(table)
    else:
        labels = [[], *(wrapped(label, MAX_LABEL) for label in table.rows.values())]
        for block in _blocks(labels, [_column(table, name) for name in table.columns]):
            lines += grid(block)[1 if lines[-1].startswith("─") else 0 :]
    lines += [line for note in footnotes(table) for line in paragraph(note)]
    return "\n".join(lines) + "\n"


def _listing(table: Table) -> list[str]:
    """A table without rows reads better down the page."""
    labels = [wrapped(table.columns[cell.column], MAX_LABEL) for cell in table.cells]
    room = page_width() - MAX_LABEL - len(GAP)
    values = [wrapped(" ".join(cell_lines(cell, table)), room) for cell in table.cells]
    return grid([[[], *labels], [[], *values]])


def _column(table: Table, name: str) -> Column:
    entries = [
        [part for line in cell_lines(table.cell(row, name), table) for part in wrapped(line, 30)]
        for row in table.rows
    ]
    return [wrapped(table.columns[name], max(12, _width(entries))), *entries]


def _blocks(labels: Column, columns: list[Column]) -> list[list[Column]]:
    blocks: list[list[Column]] = []
    for column in columns:
        if (
            not blocks
            or sum(_width(c) + len(GAP) for c in blocks[-1]) + _width(column) > page_width()
        ):
            blocks.append([labels])
        blocks[-1].append(column)
    # A row with nothing in a block's columns is left out of that block.
    return [
        [
            list(column)
            for column in zip(*(r for r in zip(*b, strict=True) if any(r[1:])), strict=True)
        ]
        for b in blocks
    ]


def _width(column: Column) -> int:
    return max((cell_len(line) for entry in column for line in entry), default=0)


def _lines(entries: Iterable[list[str]], widths: list[int]) -> list[str]:
    return [
        GAP.join(p + " " * (w - cell_len(p)) for p, w in zip(parts, widths, strict=True)).rstrip()
        for parts in zip_longest(*entries, fillvalue="")
    ]

"""Tables as text. Whatever a label or cell holds stays text in each format."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Sequence

import msgspec

from reread.tables import display
from reread.tables.latex import latex
from reread.tables.result import Cell, Table
from reread.tables.terminal import terminal_table

CSV_FIELDS = [
    name for name in Cell.__struct_fields__ if name not in ("against", "sources", "marks")
]

MARKDOWN_SYNTAX = re.compile(
    r"""[\\`*<>|&\#~$@]
    | \[ (?! [-\d.]+,\ [-\d.]+ \] (?![(\[:]) )    # but not an interval
    | (?<![^\W_])_ | _(?![^\W_])                  # but not inside a name
    | :(?=//) | (?<=www)\.                        # bare links
    | ^[-+](?!\d)""",
    re.VERBOSE,
)


def render(tables: Sequence[Table], format: str) -> str:
    return FORMATS[format](tables)


def markdown_text(text: str) -> str:
    escaped = MARKDOWN_SYNTAX.sub(r"\\\g<0>", display.one_line(text))
    return re.sub(r"^(\d+)([.)] )", r"\1\\\2", escaped)  # or it would start a list


def markdown_grid(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the heading."""
    heading, *body = ("| " + " | ".join(map(markdown_text, row)) + " |" for row in rows)
    return "\n".join([heading, "|" + " --- |" * len(rows[0]), *body])


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return out.getvalue()


def _inert(value: object) -> object:
    """A spreadsheet takes text for a formula if it starts like one, unless an apostrophe leads."""
    if not isinstance(value, str):
        return value
    return re.sub(r"(^|;\s*)(?=[\"']*[=+@-])", r"\1'", display.one_line(value))


def _markdown_table(table: Table) -> str:
    heading, body = display.as_grid(table)
    rows = [[label, *(" ".join(lines) for lines in cells)] for label, cells in body]
    notes = "\n".join(f"- {markdown_text(note)}" for note in display.footnotes(table))
    grid = markdown_grid([["", *heading], *rows])
    return f"## {markdown_text(table.title)}\n\n{grid}\n\n{notes}\n"


def _csv(tables: Sequence[Table]) -> str:
    heading = ["table", *CSV_FIELDS, "against_numerator", "against_denominator", "marks"]
    rows = (
        [
            table.id,
            *(getattr(cell, name) for name in CSV_FIELDS),
            *(cell.against or (None, None)),
            "; ".join(map(display.describe, cell.marks)),
        ]
        for table in tables
        for cell in table.cells
    )
    return csv_text([heading, *rows])


def _json(tables: Sequence[Table]) -> str:
    return json.dumps(msgspec.to_builtins(tables), indent=2) + "\n"


FORMATS: dict[str, Callable[[Sequence[Table]], str]] = {
    "terminal": lambda tables: "\n".join(map(terminal_table, tables)),
    "markdown": lambda tables: "\n".join(map(_markdown_table, tables)),
    "csv": _csv,
    "latex": latex,
    "json": _json,
}

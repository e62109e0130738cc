"""Tables for a manuscript: booktabs, and a macro per cell so that no number is retyped."""

import re
from collections.abc import Sequence

from reread.tables import display
from reread.tables.result import Cell, Table

PREAMBLE = r"""% Needs booktabs. \reread{id} prints a cell, with a dagger if it is marked;
% \reread[part]{id} prints its numerator, denominator, abstained, low, high, bh or holm.
% To load the numbers without the tables, say \def\rereadnumbersonly{} before \input.
\providecommand{\reread}[2][value]{\ifcsname reread:\detokenize{#2:#1}\endcsname
  \csname reread:\detokenize{#2:#1}\endcsname\else\errmessage{No cell \detokenize{#2 (#1)}}\fi}
\providecommand{\rereaddefine}[2]{\expandafter\gdef\csname reread:\detokenize{#1}\endcsname{#2}}
"""

ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {character: "{" + character + "}" for character in "[]*"}  # or \\ would take them
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "†": r"\dag{}",
    }
)


def latex(tables: Sequence[Table]) -> str:
    macros = [line for table in tables for cell in table.cells for line in _macros(cell, table)]
    guard = r"\ifdefined\rereadnumbersonly\expandafter\endinput\fi"
    return "\n".join([PREAMBLE + "\n".join(macros), guard, *map(_table, tables)]) + "\n"


def _text(text: str) -> str:
    return display.one_line(text).translate(ESCAPES)


def _number(text: str) -> str:
    return re.sub(r"(?<![\w-])-(?=\d)", r"\\ensuremath{-}", _text(text))


def _key(id_: str) -> str:
    """Characters that TeX would act on become their code, as in +25+ for a percent sign."""
    return re.sub(r"[^A-Za-z0-9._/ -]", lambda found: f"+{ord(found[0]):x}+", id_)


def _macros(cell: Cell, table: Table) -> list[str]:
    parts = {"value": display.headline(cell, table.digits) + ("†" if cell.marks else "")}
    for name in ("numerator", "denominator", "abstained", "low", "high", "bh", "holm"):
        if (number := getattr(cell, name)) is None:
            continue
        if name in ("low", "high"):
            parts[name] = display.decimals(number, table.digits)
        else:
            parts[name] = display.pvalue(number) if name in ("bh", "holm") else f"{number:.10g}"
    return [
        rf"\rereaddefine{{{_key(cell.id)}:{name}}}{{{_number(text)}}}"
        for name, text in parts.items()
    ]


def _stacked(lines: list[str]) -> str:
    if len(lines) < 2:
        return "".join(map(_number, lines))
    return r"\begin{tabular}[t]{@{}l@{}}" + r"\\ ".join(map(_number, lines)) + r"\end{tabular}"


def _table(table: Table) -> str:
    heading, body = display.as_grid(table)
    rows = [" & ".join([_text(label), *map(_stacked, cells)]) + r" \\" for label, cells in body]
    notes = r"\par ".join(map(_text, display.footnotes(table)))
    return "\n".join(
        [
            "",
            r"\begin{table}",
            r"\centering\small",
            rf"\caption{{{_text(table.title)}}}\label{{tab:{_key(table.id)}}}",
            rf"\begin{{tabular}}{{{'l' * (len(heading) + 1)}}}",
            r"\toprule",
            " & ".join(["", *map(_text, heading)]) + r" \\",
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}",
            rf"\par\smallskip{{\footnotesize\raggedright {notes}\par}}",
            r"\end{table}",
        ]
    )

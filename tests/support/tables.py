"""Builds tables from rows given in a test."""

import json
import tomllib

from reread.schema import convert
from reread.tables.build import build_tables
from reread.tables.spec import TableSpec


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def rows_of(**columns):
    """A text such as "10-" stands for the flags true, false and null."""
    flags = {"1": True, "0": False, "-": None}
    lists = [[flags[c] for c in v] if isinstance(v, str) else v for v in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def specs_of(toml):
    return convert(tomllib.loads(toml), dict[str, TableSpec])


def build(folder, toml, **sources):
    paths = {name: write_rows(folder / f"{name}.jsonl", rows) for name, rows in sources.items()}
    return build_tables(specs_of(toml), paths)


def cells(folder, toml, **sources):
    return {cell.id: cell for table in build(folder, toml, **sources) for cell in table.cells}


def one_cell(folder, statistic, rows):
    """`statistic` is the inside of a TOML inline table."""
    return cells(folder, f"t = {{ from = 'arm', columns.c = {{ {statistic} }} }}", arm=rows)["t.c"]

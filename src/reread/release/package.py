"""A release's CSV files, with the Frictionless package and the dictionary that describe them."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from reread.errors import Damage
from reread.release.columns import Column, Type
from reread.release.material import Row
from reread.store.canonical import digest

DICTIONARY = "data/columns.csv"
MEANINGS = {
    "case": "The case's pseudonym, the same in every file of this release and in no other release.",
    "patient": "The pseudonym of the case's patient.",
    "flag": "An outcome flag. Blank where it is undefined, as after an abstention.",
    "attribute": "An enumerated column that the owner named. It leaves no small group.",
}
FROM_TEXT: dict[Type, Callable[[str], Any]] = {
    "boolean": {"true": True, "false": False}.__getitem__,
    "integer": int,
    "number": float,
    "string": str,
}


class Described(NamedTuple):
    name: str
    type: Type
    meaning: str


class Resource(NamedTuple):
    name: str
    path: str
    columns: Sequence[Described]
    rows: Sequence[Row]


def described(columns: Iterable[Column]) -> list[Described]:
    return [Described(column.name, column.type, MEANINGS[column.role]) for column in columns]


def package_files(name: str, title: str, resources: Sequence[Resource]) -> dict[str, bytes]:
    entries = [
        dict(zip(("file", "column", "type", "meaning"), (each.path, *column), strict=True))
        for each in resources
        for column in each.columns
    ]
    dictionary = Resource(
        "column-dictionary",
        DICTIONARY,
        [
            Described("file", "string", "A file of this release."),
            Described("column", "string", "A column of that file."),
            Described("type", "string", "Its Frictionless type."),
            Described("meaning", "string", "What it holds."),
        ],
        entries,
    )
    files = {each.path: _csv(each) for each in (*resources, dictionary)}
    package = {
        "name": name,
        "title": title,
        "profile": "tabular-data-package",
        "resources": [_resource(each, files[each.path]) for each in (*resources, dictionary)],
    }
    return files | {"datapackage.json": (json.dumps(package, indent=2) + "\n").encode()}


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return str(value).lower() if isinstance(value, bool) else str(value)


def read_rows(path: Path, types: Mapping[str, Type]) -> list[Row]:
    """Strict, unlike the reader of users' tables: reread wrote this file itself."""
    try:
        with path.open(encoding="utf-8", newline="") as file:
            header, *lines = csv.reader(file)
        parsers = [FROM_TEXT[types[name]] for name in header]
        return [
            {n: parse(c) if c else None for n, parse, c in zip(header, parsers, line, strict=True)}
            for line in lines
        ]
    except KeyError, ValueError, csv.Error:
        raise Damage(f"{path}: does not hold the columns that release.json describes") from None


def _csv(resource: Resource) -> bytes:
    names = [column.name for column in resource.columns]
    text = io.StringIO()
    lines = ([as_text(row.get(name)) for name in names] for row in resource.rows)
    csv.writer(text, lineterminator="\n").writerows([names, *lines])
    return text.getvalue().encode(errors="backslashreplace")


def _resource(resource: Resource, data: bytes) -> dict[str, Any]:
    fields = [{"name": c.name, "type": c.type, "description": c.meaning} for c in resource.columns]
    return {
        "name": resource.name,
        "path": resource.path,
        "profile": "tabular-data-resource",
        "format": "csv",
        "encoding": "utf-8",
        "dialect": {"delimiter": ",", "header": True},
        "hash": f"sha256:{digest(data)}",
        "schema": {"fields": fields},
    }

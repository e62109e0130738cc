"""Finds and reads the rows files that a claims set names, inside the folder given for them."""

import json
import re
from pathlib import Path, PureWindowsPath

from reread.errors import BadInput
from reread.paths import is_file, matching
from reread.tables.database import ReadSource, Source, in_memory
from reread.tabular import MAX_TABLE_BYTES, TABLE_SUFFIXES, read_table

_FLAGS = {"0", "1", "true", "false"}
_TOTALS = re.compile(r"(?i)((grand |sub)?totals?|sum|mean|average):?")


class MissingRows(BadInput):
    """Leaves a claim unchecked, and is nobody's mistake."""


def rows_in(folder: Path) -> ReadSource:
    """A source is a relative path. `summary.json#per_case` is the list under that key."""

    def read(name: str) -> Source:
        relative, _, key = name.partition("#")
        path = _locate(folder, relative)
        return _list_under(path, key) if key else _table(path)

    return read


def _locate(folder: Path, relative: str) -> Path:
    # Windows' rules are the stricter: they know drives, and both slashes.
    if PureWindowsPath(relative).anchor or ".." in PureWindowsPath(relative).parts:
        raise BadInput(f"{relative}: a rows file must lie inside the folder given as --rows")
    path = folder / relative
    if is_file(path):
        return path
    beside = list(filter(is_file, matching(path.parent, "*")))
    found = [f.name for f in beside if f.stem == path.name and f.suffix.lower() in TABLE_SUFFIXES]
    if len(found) > 1:
        raise BadInput(f"{relative}: could be {' or '.join(found)}; give the file's full name")
    if not found:
        raise MissingRows(f"{relative} is missing")
    return path.parent / found[0]


def _table(path: Path) -> Source:
    table = read_table(path)
    # Such names would be a case lost, and messages may show names.
    if _FLAGS.intersection(map(str.lower, table.columns)):
        raise BadInput(f"{path}: the first row holds flags; put a row of column names above it")
    for column in table:
        label = str(column[-1])
        if _TOTALS.fullmatch(label) and (column == label).sum() == 1:
            raise BadInput(
                f"{path}: the last row is labelled {label!r}, and would count as a case; remove it"
            )
    return Source(table.write_ndjson().encode().splitlines)


def _list_under(path: Path, key: str) -> Source:
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise BadInput(f"{path}: larger than the limit of {MAX_TABLE_BYTES >> 20} MiB")
    try:
        document = json.loads(path.read_text(encoding="utf-8-sig"))
    except json.JSONDecodeError as error:
        raise BadInput(f"{path}, line {error.lineno}: not JSON ({error.msg})") from None
    except ValueError, RecursionError:
        raise BadInput(f"{path}: not UTF-8, or nested too deeply") from None
    items = document.get(key) if isinstance(document, dict) else None
    if not isinstance(items, list):
        raise BadInput(f"{path}: holds no list under the key {key!r}")
    return in_memory(item if isinstance(item, dict) else {"value": item} for item in items)

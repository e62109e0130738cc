"""Finds users' JSON-lines files and reads them a line at a time, naming what is wrong."""

import codecs
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from reread.errors import BadInput
from reread.paths import is_file, walk
from reread.store.canonical import decode_json
from reread.store.log import MAX_LINE_BYTES


def numbered_lines(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Only LF ends a line: U+2028 and U+0085 may stand raw inside a JSON string."""
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 1):
        rest = line
        while len(rest) == MAX_LINE_BYTES and not rest.endswith(b"\n"):
            rest = file.readline(MAX_LINE_BYTES)
        if not (line := line.removeprefix(codecs.BOM_UTF8)).isspace() and line:
            yield number, line


def object_in(line: bytes) -> dict[str, Any]:
    if len(line) >= MAX_LINE_BYTES - len(codecs.BOM_UTF8):
        raise BadInput(f"longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
    try:
        return decode_json(line, dict[str, Any], _gap_or_infinity)
    except msgspec.ValidationError:
        raise BadInput("not a JSON object; a log has one object on each line") from None
    except msgspec.DecodeError as error:
        if "utf-8" in str(error):
            raise BadInput("not UTF-8 text; save the file as UTF-8") from None
        raise BadInput(f"not one whole JSON object on one line ({error})") from None


def _gap_or_infinity(constant: str) -> float | None:
    """Python writes a data frame's gaps as NaN."""
    return None if constant == "NaN" else float(constant)


def other_format(first_line: bytes) -> str | None:
    """Why no line of the file is worth reading, if its first line shows that."""
    if first_line.lstrip().startswith(b"["):
        return "is a JSON array; `jq -c '.[]' FILE | reread import -` puts an object on each line"
    if b"\0" in first_line and not first_line.startswith(b'{"'):
        return "is not UTF-8 text; decompress it, or save it as UTF-8"
    return None


def json_line_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (parent / name for name in sorted(names) if name.lower().endswith(".jsonl"))
        yield from filter(is_file, paths)

"""Finds users' JSON-lines files and reads them a line at a time, naming what is wrong."""

import codecs
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from reread.errors import BadInput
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
        return decode_json(line, dict[str, Any])
    except msgspec.ValidationError:
        raise BadInput("not a JSON object; a log has one object on each line") from None
    except msgspec.DecodeError as error:
        if "utf-8" in str(error):
            raise BadInput("not UTF-8 text; decompress the file, or save it as UTF-8") from None
        raise BadInput(f"not one whole JSON object on one line ({error})") from None


def json_line_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (Path(parent, name) for name in sorted(names) if name.lower().endswith(".jsonl"))
        yield from filter(Path.is_file, paths)

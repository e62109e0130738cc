"""Streams call logs and legacy caches into a store. A bad line costs that line and no other."""

import re
from base64 import b64decode
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from reread.errors import BadInput, mistakes_in
from reread.paths import is_dir, is_file
from reread.store import legacy_lines
from reread.store.call_logs import BY_DIGEST, Line
from reread.store.entries import Entry, batches
from reread.store.json_lines import json_line_files, numbered_lines, object_in, other_format
from reread.store.pixels import MAX_IMAGE_FILE_BYTES, Pixels
from reread.store.store import Store
from reread.store.writer import BATCH_BYTES, BATCH_ENTRIES, Writer, call_entry

MAX_LISTED = 20
"""Of bad lines, torn lines and ignored fields. All lines are counted."""

IMAGES_UNDER_WAY = 4
_KNOWN_FIELDS = frozenset(Line.__struct_fields__)
_DIGEST = re.compile(BY_DIGEST + "([0-9a-f]{64})")
_DATA_URL = re.compile(r"data:image/[\w.+-]+;base64,")


class Faults(msgspec.Struct):
    count: int = 0
    first: list[str] = []

    def add(self, fault: str) -> None:
        self.count += 1
        if len(self.first) < MAX_LISTED:
            self.first.append(fault)


class Imported(msgspec.Struct):
    files: int = 0
    lines: int = 0
    """Those that were taken in, whether or not the store had them already."""
    null_replies: int = 0
    lines_with_no_model: int = 0
    new_replies: int = 0
    new_legacy_replies: int = 0
    new_images: int = 0
    skipped_files: int = 0
    """In a folder: JSON lines that are neither calls nor a cache."""
    ignored_fields: list[str] = []
    bad_lines: Faults = msgspec.field(default_factory=Faults)
    torn_lines: Faults = msgspec.field(default_factory=Faults)
    """In legacy caches, whose writers could be killed in mid-line."""


def import_logs(store: Store, sources: Sequence[Path | BinaryIO], unnamed_model: str) -> Imported:
    """A source is a file, a folder to search, or a stream.

    `unnamed_model` answers for the legacy format that keeps its prompts and names no model.
    """
    with store.writer() as writer, ThreadPoolExecutor(IMAGES_UNDER_WAY) as encoders:
        store.contents.current("calls").require_sound()
        importer = _Importer(writer, encoders, store.gated, unnamed_model)
        for source in sources:
            importer.take(source)
    report = importer.report
    report.new_replies, report.new_images = writer.added["calls"], writer.added["images"]
    report.new_legacy_replies = writer.added["legacy"]
    report.ignored_fields = sorted(importer.ignored_fields)[:MAX_LISTED]
    return report


class _Importer:
    def __init__(self, writer: Writer, encoders: Executor, gated: bool, unnamed_model: str) -> None:
        self.report = Imported()
        self.ignored_fields: set[str] = set()
        self._writer, self._gated, self._unnamed_model = writer, gated, unnamed_model
        self._encoders = encoders
        self._encoding: list[Future[None]] = []
        self._image_file = lru_cache(maxsize=4096)(self._add_image_file)

    def take(self, source: Path | BinaryIO) -> None:
        if not isinstance(source, Path):
            self._read(source, "standard input", Path())
        elif is_dir(source):
            self._search(source)
        else:
            with source.open("rb") as file:
                self._read(file, str(source), source.parent)

    def _search(self, folder: Path) -> None:
        files_before = self.report.files
        for path in json_line_files(folder):
            if _holds_calls(path):
                self.take(path)
            else:
                self.report.skipped_files += 1
        if self.report.files == files_before:
            raise BadInput(f"{folder}: no .jsonl file in it is a call log or a legacy cache")

    def _read(self, file: BinaryIO, name: str, folder: Path) -> None:
        self.report.files += 1
        for batch in batches(self._entries(file, name, folder), BATCH_BYTES, BATCH_ENTRIES):
            self._finish_images()  # A call is never stored before its image.
            self._writer.add_entries(batch)
        self._finish_images()

    def _entries(self, file: BinaryIO, name: str, folder: Path) -> Iterator[Entry]:
        in_legacy_cache = False
        for number, line in numbered_lines(file):
            place = f"{name}, line {number}"
            if number == 1 and (cause := other_format(line)):
                self.report.bad_lines.add(f"{place}: the file {cause}")
                return
            try:
                if (fields := self._fields(line, place, in_legacy_cache)) is None:
                    continue
                in_legacy_cache = legacy_lines.is_legacy(fields)
                entry = self._legacy(fields) if in_legacy_cache else self._call(fields, folder)
            except UnicodeEncodeError:
                self.report.bad_lines.add(f"{place}: half a surrogate pair stands outside a text")
            except (BadInput, msgspec.ValidationError) as error:
                cause = str(error).replace("`$.", "`").replace("Object missing", "missing")
                self.report.bad_lines.add(f"{place}: {cause}")
            else:
                self.report.lines += 1
                yield entry

    def _fields(self, line: bytes, place: str, in_legacy_cache: bool) -> dict[str, Any] | None:
        """Of a torn legacy line, those of the whole line that a later run appended, if any."""
        try:
            return object_in(line)
        except BadInput:
            if not (in_legacy_cache or legacy_lines.starts_like_legacy(line)):
                raise
        self.report.torn_lines.add(place)
        with suppress(BadInput):
            return object_in(legacy_lines.after_the_tear(line) or b"")
        return None

    def _legacy(self, fields: dict[str, Any]) -> Entry:
        entry = legacy_lines.entry_of(fields, self._unnamed_model)
        self.report.null_replies += fields["resp"] is None
        self.report.lines_with_no_model += entry.kind == "calls"
        return entry

    def _call(self, fields: dict[str, Any], folder: Path) -> Entry:
        line = msgspec.convert(fields, Line, strict=False, str_keys=True)
        for written in line.reread.images if line.reread else ():
            self._image(written, folder)
        request = line.request(self._image(line.image, folder) if line.image else None)
        entry = call_entry(request, int(line.draw or 0), line.reply(), line.note())
        self.report.null_replies += line.response is None
        if len(self.ignored_fields) < MAX_LISTED:
            self.ignored_fields |= fields.keys() - _KNOWN_FIELDS
        return entry

    def _image(self, written: str, folder: Path) -> str:
        """Stores the image that a line gives, and returns its pixel digest."""
        if named := _DIGEST.fullmatch(written):
            return named[1]
        if inline := _DATA_URL.match(written):
            try:
                return self._add_image(b64decode(written[inline.end() :], validate=True))
            except ValueError:
                raise BadInput("`image` is not valid base64") from None
        # The path of a gated image holds its patient's id.
        shown = "`image`" if self._gated else f"image {written[:200]}"
        with mistakes_in(shown):
            return self._image_file(folder / written.replace("\\", "/"))

    def _add_image_file(self, path: Path) -> str:
        try:
            if not is_file(path):
                raise BadInput("no such file; a path is relative to the log")
            with path.open("rb") as file:
                file_bytes = file.read(min(path.stat().st_size, MAX_IMAGE_FILE_BYTES) + 1)
        except OSError as error:
            raise BadInput(f"cannot be read: {error.strerror}") from None
        return self._add_image(file_bytes)

    def _add_image(self, file_bytes: bytes) -> str:
        pixels = Pixels.decode(file_bytes)
        wait(self._encoding[-IMAGES_UNDER_WAY - 1 : -IMAGES_UNDER_WAY])
        self._encoding.append(self._encoders.submit(self._writer.add_image, pixels))
        return pixels.digest

    def _finish_images(self) -> None:
        while self._encoding:
            self._encoding.pop().result()


def _holds_calls(path: Path) -> bool:
    """A checkout also has result rows and datasets. The first line tells them apart."""
    with path.open("rb") as file:
        _, line = next(numbered_lines(file), (0, b""))
    try:
        fields = object_in(line)
    except BadInput:
        return legacy_lines.starts_like_legacy(line)
    return legacy_lines.is_legacy(fields) or {"model", "prompt", "response"} <= fields.keys()

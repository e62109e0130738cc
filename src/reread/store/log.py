"""The write log: a checksummed line per entry, kept until it is sealed into packs."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from pathlib import Path
from zlib import crc32

from reread.store.entries import KINDS, Entry, Kind

LOG_NAME = re.compile(r"([0-9a-f]{16})-\d{6}\.log")
"""The writer, then how many logs it had made before."""

MAX_LINE_BYTES = 256 << 20
MAX_DAMAGED_LINES = 10_000
"""After so many, the rest of a log is not read."""


def log_line(entry: Entry) -> bytes:
    value = b64encode(entry.value) if entry.kind == "images" else entry.value
    fields = b"\t".join([entry.kind.encode(), entry.subject, value, *entry.notes])
    return b"%08x\t%s\n" % (crc32(fields), fields)


def _parse(line: bytes) -> Entry | None:
    """None if the line, less its last byte, is not what `log_line` wrote."""
    fields = line[9:-1]
    if line[:9] != b"%08x\t" % crc32(fields):
        return None
    try:
        name, subject, value, *notes = fields.split(b"\t")
        kind = KINDS[KINDS.index(name.decode())]
        value = b64decode(value, validate=True) if kind == "images" else value
    except ValueError:
        return None
    return Entry.of(kind, subject, value, notes) if subject and value else None


class LogIndex:
    """A log's entries of one kind, in memory. Answers the same questions as a pack."""

    def __init__(self) -> None:
        self.by_key: dict[bytes, dict[bytes, Entry]] = {}

    def holds(self, key: bytes) -> bool:
        return key in self.by_key

    def entries(self, key: bytes) -> list[Entry]:
        return list(self.by_key[key].values()) if key in self.by_key else []

    def values(self, key: bytes) -> list[bytes]:
        return [entry.value for entry in self.entries(key)]

    def subjects(self, key: bytes) -> list[bytes]:
        return [entry.subject for entry in self.entries(key)]

    def each_key(self) -> Iterator[bytes]:
        return iter(list(self.by_key))

    def all_entries(self) -> list[Entry]:
        return [entry for key in self.each_key() for entry in self.entries(key)]


class Log:
    """What a log file holds so far. Its writer may still be appending."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.indexes: dict[Kind, LogIndex] = {kind: LogIndex() for kind in KINDS}
        self.damaged_lines: list[int] = []
        self.torn = False
        """Whether it ends in part of a line: a write that no caller was told had succeeded."""
        self.lines = 0
        self.content_bytes = 0
        self._read_to = 0

    @property
    def problem(self) -> str | None:
        if not self.damaged_lines:
            return None
        first, *others = self.damaged_lines
        return f"line {first} fails its checksum" + (
            f", as do {len(others)} more" if others else ""
        )

    def remember(self, entry: Entry) -> None:
        by_key = self.indexes[entry.kind].by_key
        kept = by_key.get(entry.key, {})
        self.content_bytes += entry.size if entry.add_to(kept) else sum(map(len, entry.notes))
        by_key[entry.key] = kept  # Only now, so that no other thread sees a key with no entry.
        self.lines += 1

    def catch_up(self) -> None:
        """Reads the lines that were added since the last call."""
        with self.path.open("rb") as file:
            file.seek(self._read_to)
            self.torn = False
            while len(self.damaged_lines) < MAX_DAMAGED_LINES and (
                line := file.readline(MAX_LINE_BYTES)
            ):
                entry, whole = _parse(line), line.endswith(b"\n")
                # A sound line with another last byte was damaged, not cut. A zero there is what a
                # power cut leaves.
                if not whole and len(line) < MAX_LINE_BYTES and not (entry and line[-1]):
                    self.torn = True
                    return
                self._read_to += len(line)
                if entry and whole:
                    self.remember(entry)
                else:
                    self.lines += 1
                    self.damaged_lines.append(self.lines)


def read_log(path: Path) -> Log:
    log = Log(path)
    log.catch_up()
    return log

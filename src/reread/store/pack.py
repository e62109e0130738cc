"""Reads a pack: an immutable file of zstd frames behind a sorted index. See docs/format.md."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from hashlib import sha256
from operator import le
from pathlib import Path
from threading import Lock
from typing import cast

from zstandard import ZstdCompressionDict, ZstdDecompressor, ZstdError, frame_content_size

from reread.store.entries import MAX_KEY_BYTES, MAX_RECORD_BYTES, MAX_VALUE_BYTES, Entry, Kind
from reread.store.pack_file import FileDamage, Mapped, PackFile

PACK_NAME = re.compile(r"(calls|images|legacy)-([0-9a-f]{32})-([0-9a-f]{16})\.pack")
"""The kind, then the start of the file's SHA-256, then the start of its index's."""

MAGIC = b"reread-pack 1"
PREFIX_BYTES = 4
SUFFIX_BYTES = 28
NOTES_PER_BLOCK = 128
SUBJECT_DICTIONARY, VALUE_DICTIONARY, FIRST_SUBJECT = range(3)
HAS_CHECKSUM = 0b100
"""In the fifth byte of a zstd frame."""
MAX_ENTRIES = 1 << 18
MAX_PACK_CONTENT_BYTES = 512 << 20
MAX_DICTIONARY_BYTES = 2 << 20

_FRAME_HEADER_BYTES = 18
_HEADER = re.compile(MAGIC + rb" (\d{1,7}) (\d{1,7}) ([0-9a-f]{64})\n")


class Pack:
    """Opening checks the index against the file's name; each read checks the frames it uses."""

    def __init__(self, path: Path) -> None:
        self.path, self.file = path, PackFile(path)
        self.kind = cast(Kind, path.name.partition("-")[0])
        self._value_limit = MAX_VALUE_BYTES[self.kind]
        self._lock = Lock()
        self._decompressors: dict[int | None, ZstdDecompressor] = {}
        self._last_notes: tuple[int, list[bytes]] = (-1, [])
        self._read_index()

    def _read_index(self) -> None:
        body = self.file.mapped()
        header = _HEADER.match(body[:128])
        if not header or max(int(header[1]), int(header[2])) > MAX_ENTRIES:
            raise FileDamage(self.path, "does not begin as a pack of format 1 does")
        line, count, value_count = header[0], int(header[1]), int(header[2])
        self.first_value = FIRST_SUBJECT + count
        self.first_notes = self.first_value + value_count
        frames = self.first_notes + -(-count // NOTES_PER_BLOCK)
        size = 4 * (2 * count + frames + 1)
        index = body[len(line) : len(line) + size]
        hasher = sha256(line)
        hasher.update(index)
        if len(index) < size or not self.path.stem.endswith(hasher.hexdigest()[:16]):
            raise FileDamage(self.path, "its index is damaged, or is another pack's")
        numbers = array("I", index)
        self.prefixes = numbers[:count]
        self.value_numbers = numbers[count : 2 * count]
        self.offsets = numbers[2 * count :]
        self.content_digest = header[3].decode()
        self.suffixes_start = len(line) + size

    def __len__(self) -> int:
        return len(self.prefixes)

    @cached_property
    def suffixes(self) -> bytes:
        start = self.suffixes_start
        return self.file.read(start, start + SUFFIX_BYTES * len(self))

    def places(self, key: bytes) -> list[int]:
        """The numbers of the entries that have this key."""
        prefixes, prefix = self.prefixes, int.from_bytes(key[:PREFIX_BYTES])
        place = bisect_left(prefixes, prefix)
        found = []
        while place < len(prefixes) and prefixes[place] == prefix:
            if self.suffixes.startswith(key[PREFIX_BYTES:], SUFFIX_BYTES * place):
                found.append(place)
            else:
                # Another key with the same prefix, or this key damaged. Its subject tells which.
                self.subject(place)
            place += 1
        if len(found) > 1 and sum(map(self._stated_size, found)) > MAX_KEY_BYTES:
            raise FileDamage(self.path, f"one key expands past {MAX_KEY_BYTES >> 20} MiB")
        return found

    def _stated_size(self, place: int) -> int:
        starts = (self.offsets[FIRST_SUBJECT + place], self.offsets[self._value_frame(place)])
        return sum(self._sizes_of(self.file.read(at, at + _FRAME_HEADER_BYTES) for at in starts))

    def require_sorted(self) -> None:
        """Or a search would pass over entries."""
        if not all(map(le, self.prefixes, self.prefixes[1:], strict=False)):
            raise FileDamage(self.path, "its index is out of order")

    def require_within_limit(self, content_bytes: int) -> None:
        if content_bytes > MAX_PACK_CONTENT_BYTES:
            limit = MAX_PACK_CONTENT_BYTES >> 20
            raise FileDamage(self.path, f"expands past the limit of {limit} MiB")

    def holds(self, key: bytes) -> bool:
        return bool(self.places(key))

    def values(self, key: bytes) -> list[bytes]:
        return [self.value(place) for place in self.places(key)]

    def entries(self, key: bytes) -> list[Entry]:
        return [self.entry(place) for place in self.places(key)]

    def subjects(self, key: bytes) -> list[bytes]:
        return [self.subject(place) for place in self.places(key)]

    def each_key(self) -> Iterator[bytes]:
        self.require_sorted()
        sizes = self.stated_sizes(self.file.mapped(), FIRST_SUBJECT, self.first_notes)
        values = (sizes[self._value_frame(place) - FIRST_SUBJECT] for place in range(len(self)))
        self.require_within_limit(sum(sizes[: len(self)]) + sum(values))
        return iter(dict.fromkeys(map(self.key, range(len(self)))))

    def entry(self, place: int) -> Entry:
        subject = self.subject(place)
        return Entry(self.kind, self.key(place), subject, self.value(place), self.notes(place))

    def key(self, place: int) -> bytes:
        """As stored: `subject` is what checks it."""
        suffix = self.suffixes[SUFFIX_BYTES * place : SUFFIX_BYTES * (place + 1)]
        return self.prefixes[place].to_bytes(PREFIX_BYTES) + suffix

    def subject(self, place: int) -> bytes:
        subject = self.frame(FIRST_SUBJECT + place, SUBJECT_DICTIONARY, MAX_RECORD_BYTES)
        if sha256(subject).digest() != self.key(place):
            raise FileDamage(self.path, "a record does not match its key")
        return subject

    def value(self, place: int) -> bytes:
        return self.frame(self._value_frame(place), VALUE_DICTIONARY, self._value_limit)

    def _value_frame(self, place: int) -> int:
        number = self.first_value + self.value_numbers[place]
        if number >= self.first_notes:
            raise FileDamage(self.path, "its index names a record that it does not hold")
        return number

    def notes(self, place: int) -> tuple[bytes, ...]:
        block, line = divmod(place, NOTES_PER_BLOCK)
        cached, lines = self._last_notes
        if cached != block:
            text = self.frame(self.first_notes + block, None, MAX_RECORD_BYTES)
            lines = text.split(b"\n", NOTES_PER_BLOCK)
            self._last_notes = block, lines
        if line >= len(lines):
            raise FileDamage(self.path, "a block of notes is too short")
        return tuple(lines[line].split(b"\t")) if lines[line] else ()

    def stated_sizes(self, body: Mapped, first: int, end: int) -> list[int]:
        """How much each of these frames says that it holds."""
        return self._sizes_of(
            [body[at : at + _FRAME_HEADER_BYTES] for at in self.offsets[first:end]]
        )

    def _sizes_of(self, headers: Iterable[bytes]) -> list[int]:
        try:
            return list(map(frame_content_size, headers))
        except ZstdError as error:
            raise FileDamage(self.path, f"a record cannot be decoded ({error})") from None

    def frame(self, number: int, dictionary: int | None, limit: int) -> bytes:
        """One frame's content, exactly: a second frame, a tail or a cut is refused."""
        frame = self.file.read(self.offsets[number], self.offsets[number + 1])
        try:
            decompressor = self._decompressors.get(dictionary) or self.decompressor(dictionary)
            if not (0 < frame_content_size(frame) <= limit and frame[4] & HAS_CHECKSUM):
                raise ZstdError("no checksum, or a size outside the limit")
            with self._lock:
                return decompressor.decompress(frame, allow_extra_data=False)
        except ZstdError as error:
            raise FileDamage(self.path, f"a record cannot be decoded ({error})") from None

    def decompressor(self, dictionary: int | None) -> ZstdDecompressor:
        if made := self._decompressors.get(dictionary):
            return made
        content = None
        if dictionary is not None and self.offsets[dictionary] != self.offsets[dictionary + 1]:
            content = ZstdCompressionDict(self.frame(dictionary, None, MAX_DICTIONARY_BYTES))
        return self._decompressors.setdefault(dictionary, ZstdDecompressor(dict_data=content))

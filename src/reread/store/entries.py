"""The one shape in which logs and packs hold calls, images and legacy replies."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Literal

from msgspec import Struct

Kind = Literal["calls", "images", "legacy"]
KINDS: tuple[Kind, ...] = ("calls", "images", "legacy")

MAX_RECORD_BYTES = 32 << 20
MAX_VALUE_BYTES = {"calls": MAX_RECORD_BYTES, "images": 160 << 20, "legacy": MAX_RECORD_BYTES}
MAX_NOTE_BYTES = 16 << 10


class Entry(Struct, frozen=True):
    kind: Kind
    key: bytes
    """The SHA-256 of the subject."""
    subject: bytes
    """Canonical JSON of what is asked for: a request and draw, a pixel digest, or an old key."""
    value: bytes
    """Canonical JSON of the reply, or an image as PNG."""
    notes: tuple[bytes, ...] = ()

    @classmethod
    def of(cls, kind: Kind, subject: bytes, value: bytes, notes: Iterable[bytes] = ()) -> "Entry":
        return cls(kind, sha256(subject).digest(), subject, value, tuple(notes))

    @property
    def size(self) -> int:
        return len(self.subject) + len(self.value) + sum(map(len, self.notes))


def merged(entries: Iterable[Entry]) -> list[Entry]:
    """Entries of one key, with each value once and all of its notes."""
    kept: list[Entry] = []
    for entry in entries:
        for place, other in enumerate(kept):
            # Two PNG encoders write the same pixels differently.
            if other.value == entry.value or entry.kind == "images":
                notes = tuple(dict.fromkeys(other.notes + entry.notes))
                kept[place] = Entry(other.kind, other.key, other.subject, other.value, notes)
                break
        else:
            kept.append(entry)
    return kept


def batches(entries: Iterable[Entry], most_bytes: int, most_entries: int) -> Iterator[list[Entry]]:
    """A batch ends with the entry that takes it to either bound."""
    batch: list[Entry] = []
    size = 0
    for entry in entries:
        batch.append(entry)
        size += entry.size
        if size >= most_bytes or len(batch) >= most_entries:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch

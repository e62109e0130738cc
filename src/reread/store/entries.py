"""The one shape in which logs and packs hold calls, images and legacy replies."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from operator import attrgetter
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from reread.parallel.streams import batched_by_size

Kind = Literal["calls", "images", "legacy"]
KINDS: tuple[Kind, ...] = ("calls", "images", "legacy")

MAX_RECORD_BYTES = 32 << 20
MAX_VALUE_BYTES = {"calls": MAX_RECORD_BYTES, "images": 160 << 20, "legacy": MAX_RECORD_BYTES}
MAX_NOTE_BYTES = 16 << 10
MAX_KEY_BYTES = 192 << 20
"""Of all the entries under one key, which a read holds at once."""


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
    def of(cls, kind: Kind, subject: bytes, value: bytes, notes: Iterable[bytes] = ()) -> Entry:
        return cls(kind, sha256(subject).digest(), subject, value, tuple(notes))

    @property
    def size(self) -> int:
        return len(self.subject) + len(self.value) + sum(map(len, self.notes))

    def add_to(self, kept: dict[bytes, Entry]) -> bool:
        """`kept` has one key's entries, each value once with all its notes. True if it is new."""
        # Two PNG encoders write the same pixels differently.
        name = b"" if self.kind == "images" else self.value
        if (other := kept.get(name)) is None:
            kept[name] = self
        elif self.notes:
            kept[name] = replace(other, notes=tuple(dict.fromkeys(other.notes + self.notes)))
        return other is None


def batches(entries: Iterable[Entry], most_bytes: int, most_entries: int) -> Iterator[list[Entry]]:
    return batched_by_size(entries, attrgetter("size"), most_bytes, most_entries)

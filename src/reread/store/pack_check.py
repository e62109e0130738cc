"""Checks every byte of one pack: the file's digest, and each record decoded and hashed."""

import struct
from bisect import bisect_left
from collections.abc import Iterator
from functools import partial
from hashlib import sha256
from itertools import accumulate, chain, pairwise
from operator import le
from pathlib import Path

from msgspec import Struct
from zstandard import ZstdError, compress

from reread.errors import BadInput
from reread.store.entries import MAX_RECORD_BYTES, MAX_VALUE_BYTES
from reread.store.pack import (
    FIRST_SUBJECT,
    HAS_CHECKSUM,
    PREFIX_BYTES,
    SUBJECT_DICTIONARY,
    SUFFIX_BYTES,
    VALUE_DICTIONARY,
    Pack,
)
from reread.store.pack_file import FileDamage, Mapped
lazy from reread.store.pixels import Pixels
lazy from reread.store.store import image_subject

_RUN_BYTES = 2 << 20
_LAST_FRAME = compress(b".")


class PackCheck(Struct):
    problem: str | None = None
    keys: tuple[str, ...] = ()
    """Of the entries that cannot be read, as far as the pack still tells."""
    entries: int = 0
    decoded_bytes: int = 0


def check_pack(path: Path, listed_digest: str | None) -> PackCheck:
    try:
        pack = Pack(path)
        body = pack.file.mapped()
    except FileDamage as damage:
        return PackCheck(damage.problem)
    found = sha256(body).hexdigest()
    sound = path.name.split("-")[1] == found[:32] and listed_digest in (None, found)
    try:
        if sound:
            return PackCheck(None, (), len(pack), _decode_all(pack, body))
        problem, keys = _how_changed(len(body) - pack.offsets[-1]), _unreadable_keys(pack)
    except FileDamage as damage:
        return PackCheck(damage.problem)
    return PackCheck(f"{problem}; {len(keys):,} of its {len(pack):,} entries cannot be read", keys)


def _how_changed(surplus: int) -> str:
    if surplus:
        return f"has {surplus:,} bytes too many" if surplus > 0 else f"is {-surplus:,} bytes short"
    return "does not match its checksum"


def _decode_all(pack: Pack, body: Mapped) -> int:
    _check_layout(pack, len(body))
    frames = partial(_Frames, pack, body)
    subjects = frames(FIRST_SUBJECT, pack.first_value, SUBJECT_DICTIONARY, MAX_RECORD_BYTES)
    limit = MAX_VALUE_BYTES[pack.kind]
    values = frames(pack.first_value, pack.first_notes, VALUE_DICTIONARY, limit)
    notes = frames(pack.first_notes, len(pack.offsets) - 1, None, MAX_RECORD_BYTES)
    size = sum(sum(each.sizes) for each in (subjects, values, notes))
    # A value that many entries share is read once for each of them.
    as_read = sum(map(values.sizes.__getitem__, pack.value_numbers))
    pack.require_within_limit(size + max(0, as_read - sum(values.sizes)))
    _check_keys(pack, subjects)
    content = sha256()
    for records, _ in chain(values.runs(), notes.runs()):
        content.update(records)
    if content.hexdigest() != pack.content_digest:
        raise FileDamage(pack.path, "its records do not match their digest")
    if pack.kind == "images":
        for place in range(len(pack)):
            _check_image(pack, place)
    return size


class _Frames:
    """Consecutive frames, decoded a run at a time: long calls let the threads work side by side."""

    def __init__(
        self, pack: Pack, body: Mapped, first: int, end: int, dictionary: int | None, limit: int
    ) -> None:
        self._pack, self._body, self._dictionary = pack, body, dictionary
        self._offsets = pack.offsets[first : end + 1]
        self.sizes = pack.stated_sizes(body, first, end)
        if self.sizes and not (
            0 < min(self.sizes) <= max(self.sizes) <= limit
            and all(body[start + 4] & HAS_CHECKSUM for start in self._offsets[:-1])
        ):
            raise FileDamage(pack.path, "a record has no checksum, or a size outside the limit")

    def runs(self) -> Iterator[tuple[memoryview, list[int]]]:
        """Records end to end, and their sizes."""
        ends, first = list(accumulate(self.sizes, initial=0)), 0
        buffer = memoryview(bytearray(_RUN_BYTES + max(self.sizes, default=0) + 2))
        while first < len(self.sizes):
            end = min(bisect_left(ends, ends[first] + _RUN_BYTES), len(self.sizes))
            size = ends[end] - ends[first]
            frames = self._body[self._offsets[first] : self._offsets[end]]
            self._decode(frames, buffer[: size + 2])
            yield buffer[:size], self.sizes[first:end]
            first = end

    def _decode(self, frames: bytes, into: memoryview) -> None:
        # zstd is silent when its input stops in mid-frame, so a last frame of one byte must come
        # out too, and nothing more.
        try:
            decompressor = self._pack.decompressor(self._dictionary)
            reader = decompressor.stream_reader(
                frames + _LAST_FRAME,
                read_size=len(frames) + len(_LAST_FRAME),
                read_across_frames=True,
            )
            filled = 0
            while filled < len(into) and (count := reader.readinto(into[filled:])):
                filled += count
        except ZstdError as error:
            raise FileDamage(self._pack.path, f"a record cannot be decoded ({error})") from None
        if filled != len(into) - 1:
            raise FileDamage(self._pack.path, "a record is not of the size that it states")


def _check_keys(pack: Pack, subjects: _Frames) -> None:
    keys: list[bytes] = []
    for records, sizes in subjects.runs():
        spans = pairwise(accumulate(sizes, initial=0))
        keys += [sha256(records[start:end]).digest() for start, end in spans]
    prefixes = struct.pack(f">{len(pack)}I", *pack.prefixes)
    if (
        b"".join([key[:PREFIX_BYTES] for key in keys]) != prefixes
        or b"".join([key[PREFIX_BYTES:] for key in keys]) != pack.suffixes
    ):
        raise FileDamage(pack.path, "a record does not match its key")


def _check_layout(pack: Pack, size: int) -> None:
    pack.require_sorted()
    if not (
        all(map(le, pack.offsets, pack.offsets[1:], strict=False))
        and max(pack.value_numbers, default=-1) < pack.first_notes - pack.first_value
        and pack.offsets[0] == pack.suffixes_start + SUFFIX_BYTES * len(pack)
        and pack.offsets[-1] == size
    ):
        raise FileDamage(pack.path, "its index does not describe its records")


def _check_image(pack: Pack, place: int) -> None:
    try:
        if image_subject(Pixels.decode(pack.value(place)).digest) == pack.subject(place):
            return
    except BadInput:
        pass
    raise FileDamage(pack.path, "an image does not match its pixel digest")


def _unreadable_keys(pack: Pack) -> tuple[str, ...]:
    keys: dict[str, None] = {}
    decoded = 0
    for place in range(len(pack)):
        try:
            decoded += pack.entry(place).size
        except FileDamage:
            keys[_likely_key(pack, place)] = None
        pack.require_within_limit(decoded)
    return tuple(keys)


def _likely_key(pack: Pack, place: int) -> str:
    """The subject's digest if that still decodes, else what is left of the stored key."""
    try:
        subject = pack.frame(FIRST_SUBJECT + place, SUBJECT_DICTIONARY, MAX_RECORD_BYTES)
    except FileDamage:
        return pack.key(place).hex()
    return sha256(subject).hexdigest()

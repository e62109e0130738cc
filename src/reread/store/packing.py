"""Turns entries into the bytes of a pack. See docs/format.md."""

from array import array
from collections.abc import Sequence
from hashlib import sha256
from itertools import accumulate

from zstandard import ZstdCompressionDict, ZstdCompressor, ZstdError, train_dictionary

from reread.store.canonical import digest
from reread.store.entries import Entry
from reread.store.pack import MAGIC, NOTES_PER_BLOCK, PREFIX_BYTES

PACK_CONTENT_BYTES = 32 << 20
"""A pack is filled to about this much before compression, which bounds the memory to make one."""
PACK_ENTRIES = 50_000

_LEVEL = 11
_LARGEST_DICTIONARY = 512 << 10
_SAMPLE_BYTES = 8 << 10
"""A reply that loops for 300,000 characters would otherwise fill the dictionary with its loop."""


def build_pack(entries: Sequence[Entry]) -> tuple[str, bytes]:
    """The name and the bytes of a pack of these entries, which are all of one kind."""
    kind = entries[0].kind
    ordered = sorted(entries, key=lambda entry: entry.key)
    numbers: dict[bytes, int] = {}
    value_numbers = [numbers.setdefault(entry.value, len(numbers)) for entry in ordered]
    values, notes = list(numbers), _note_blocks(ordered)

    subject_dictionary, subject_frames = _compressed([entry.subject for entry in ordered])
    if kind == "images":
        value_dictionary, value_frames = b"", _frames(values, level=1)
    else:
        value_dictionary, value_frames = _compressed(values)
    frames = [subject_dictionary, value_dictionary, *subject_frames, *value_frames, *_frames(notes)]

    content = sha256()
    for record in values + notes:
        content.update(record)
    line = b"%s %d %d %s\n" % (MAGIC, len(ordered), len(values), content.hexdigest().encode())
    prefixes = [int.from_bytes(entry.key[:PREFIX_BYTES]) for entry in ordered]
    suffixes = b"".join(entry.key[PREFIX_BYTES:] for entry in ordered)
    first_frame = len(line) + 4 * (2 * len(ordered) + len(frames) + 1) + len(suffixes)
    offsets = accumulate(map(len, frames), initial=first_frame)
    index = line + array("I", [*prefixes, *value_numbers, *offsets]).tobytes()
    data = b"".join([index, suffixes, *frames])
    return f"{kind}-{digest(data)[:32]}-{digest(index)[:16]}.pack", data


def _note_blocks(entries: list[Entry]) -> list[bytes]:
    lines = [b"\t".join(entry.notes) + b"\n" for entry in entries]
    starts = range(0, len(lines), NOTES_PER_BLOCK)
    return [b"".join(lines[start : start + NOTES_PER_BLOCK]) for start in starts]


def _compressed(records: list[bytes]) -> tuple[bytes, list[bytes]]:
    """A dictionary as a frame, or nothing where none can be made, and a frame per record."""
    samples = [record[:_SAMPLE_BYTES] for record in records]
    size = min(_LARGEST_DICTIONARY, sum(map(len, samples)) // 8)
    try:
        dictionary = train_dictionary(
            size, list(samples), k=min(2000, size // 2), d=8, accel=4, split_point=1, level=_LEVEL
        )
    except ZstdError:
        # zstd cannot train on a few records, or on very short ones.
        return b"", _frames(records)
    return _frames([dictionary.as_bytes()], level=13)[0], _frames(records, dictionary=dictionary)


def _frames(
    records: list[bytes], level: int = _LEVEL, dictionary: ZstdCompressionDict | None = None
) -> list[bytes]:
    compressor = ZstdCompressor(level, dictionary, write_checksum=True, write_dict_id=False)
    # One call, or each record would wait for the interpreter's lock while the next log fills.
    frames = compressor.multi_compress_to_buffer(list(records))
    return [frames[number].tobytes() for number in range(len(frames))]

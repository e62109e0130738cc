"""Checks every byte of one pack: the file's digest, and each record decoded and hashed."""

from hashlib import sha256
from operator import le
from pathlib import Path

from msgspec import Struct

from reread.errors import BadInput
from reread.store.entries import MAX_RECORD_BYTES, MAX_VALUE_BYTES
from reread.store.pack import (
    FIRST_SUBJECT,
    SUBJECT_DICTIONARY,
    SUFFIX_BYTES,
    VALUE_DICTIONARY,
    FileDamage,
    Pack,
)

MAX_PACK_CONTENT_BYTES = 512 << 20


class PackCheck(Struct):
    problem: str | None = None
    keys: tuple[str, ...] = ()
    """Of the entries that cannot be read, as far as the pack still tells."""
    entries: int = 0
    decoded_bytes: int = 0


def check_pack(path: Path, listed_digest: str | None) -> PackCheck:
    try:
        pack = Pack(path)
        file_digest = sha256(pack.body()).hexdigest()
    except FileDamage as damage:
        return PackCheck(damage.problem)
    changed = path.name.split("-")[1] != file_digest[:32] or listed_digest not in (
        None,
        file_digest,
    )
    try:
        if not changed:
            return PackCheck(None, (), len(pack), _decode_all(pack))
        problem = _how_changed(pack)
    except FileDamage as damage:
        return PackCheck(damage.problem)
    keys = _unreadable_keys(pack)
    return PackCheck(f"{problem}; {len(keys):,} of its {len(pack):,} entries cannot be read", keys)


def _how_changed(pack: Pack) -> str:
    surplus = len(pack.body()) - pack.offsets[-1]
    if surplus:
        return f"has {surplus:,} bytes too many" if surplus > 0 else f"is {-surplus:,} bytes short"
    return "does not match its checksum"


def _decode_all(pack: Pack) -> int:
    _check_layout(pack)
    decoded = 0
    content = sha256()
    limit = MAX_VALUE_BYTES[pack.kind]
    for place in range(len(pack)):
        decoded = _bounded(pack, decoded + len(pack.subject(place)))
    for number in range(pack.first_value, len(pack.offsets) - 1):
        record = pack.frame(number, VALUE_DICTIONARY if number < pack.first_notes else None, limit)
        content.update(record)
        decoded = _bounded(pack, decoded + len(record))
    if content.hexdigest() != pack.content_digest:
        raise FileDamage(pack.path, "its records do not match their digest")
    if pack.kind == "images":
        for place in range(len(pack)):
            _check_image(pack, place)
    return decoded


def _check_layout(pack: Pack) -> None:
    if not (
        all(map(le, pack.prefixes, pack.prefixes[1:]))
        and max(pack.value_numbers, default=-1) < pack.first_notes - pack.first_value
        and pack.offsets[0] == pack.suffixes_start + SUFFIX_BYTES * len(pack)
        and pack.offsets[-1] == len(pack.body())
    ):
        raise FileDamage(pack.path, "its index does not describe its records")


def _check_image(pack: Pack, place: int) -> None:
    from reread.store.pixels import Pixels
    from reread.store.store import image_subject

    try:
        if image_subject(Pixels.decode(pack.value(place)).digest) == pack.subject(place):
            return
    except BadInput:
        pass
    raise FileDamage(pack.path, "an image does not match its pixel digest")


def _bounded(pack: Pack, decoded: int) -> int:
    if decoded > MAX_PACK_CONTENT_BYTES:
        raise FileDamage(pack.path, f"expands past the limit of {MAX_PACK_CONTENT_BYTES >> 20} MiB")
    return decoded


def _unreadable_keys(pack: Pack) -> tuple[str, ...]:
    keys: dict[str, None] = {}
    for place in range(len(pack)):
        try:
            pack.entry(place)
        except FileDamage:
            keys[_likely_key(pack, place)] = None
    return tuple(keys)


def _likely_key(pack: Pack, place: int) -> str:
    """The subject's digest if that still decodes, else what is left of the stored key."""
    try:
        subject = pack.frame(FIRST_SUBJECT + place, SUBJECT_DICTIONARY, MAX_RECORD_BYTES)
    except FileDamage:
        return pack.key(place).hex()
    return sha256(subject).hexdigest()

"""One tier of an archive, public or gated: calls by key, and images by pixel digest."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path

import msgspec

from reread.errors import BadInput, Damage, Miss
from reread.store.canonical import call_key, canonical_json, decode_json, digest
from reread.store.checksums import DESCRIPTION, read_checksums, update_checksums
from reread.store.conflicts import distinct
from reread.store.contents import Contents
from reread.store.description import require_known_format, write_description
from reread.store.entries import Entry, Kind
from reread.store.locks import IGNORE_EVERYTHING, ignore_in_git, store_lock
from reread.store.records import LEGACY, Call, Legacy, Note, Reply, Request
from reread.store.shelf import Shelf
lazy from reread.store.old_keys import FindPixels, numbered_keys, old_keys
lazy from reread.store.pixels import Pixels
lazy from reread.store.writer import Writer


class _CallSubject(msgspec.Struct):
    draw: int
    request: Request


def image_subject(pixel_digest: str) -> bytes:
    return canonical_json({"image": pixel_digest})


def legacy_subject(old_key: str) -> bytes:
    return canonical_json({"legacy": old_key})


class Store:
    """Safe to share between threads. Reads write nothing, and raise Damage rather than miss."""

    def __init__(self, root: Path, gated: bool = False) -> None:
        self.root, self.gated = root, gated
        self.tier = "gated" if gated else "public"

    def __reduce__(self) -> tuple[type[Store], tuple[Path, bool]]:
        """Another process gets the place, and reads it for itself."""
        return Store, (self.root, self.gated)

    @cached_property
    def contents(self) -> Contents:
        return Contents(self.root)

    def replies(self, key: str) -> list[Reply]:
        """Every reply stored under a key. None is a miss; `conflicts.distinct` finds a conflict."""
        values = self.contents.find("calls", Shelf.values, key_bytes(key))
        return [self.decode(value, Reply) for value in values]

    def pinned(self, key: str, reply_digest: str) -> Reply | None:
        """The reply that a lock names. Damage elsewhere does not stand in its way."""
        value = self._first("calls", key_bytes(key), lambda value: digest(value) == reply_digest)
        return self.decode(value, Reply) if value else None

    def call(self, key: str) -> tuple[Request, int]:
        subjects = self.contents.find("calls", Shelf.subjects, key_bytes(key))
        if not subjects:
            raise Miss(f"{self.root} holds no call with the key {key}")
        asked = self.decode(subjects[0], _CallSubject)
        return asked.request, asked.draw

    def calls_under(self, key: str) -> list[Call]:
        """A call for each reply to this key, with the notes made on that reply."""
        return list(map(self._call, self.contents.find("calls", Shelf.entries, key_bytes(key))))

    def calls(self) -> Iterator[Call]:
        """Every stored reply once. The replies to one key come together."""
        return map(self._call, self.entries("calls"))

    def call_keys(self) -> Iterator[str]:
        return (key.hex() for key in self.contents.current("calls").each_key())

    def count(self, kind: Kind) -> int:
        """Of sealed entries, as the packs' indexes give it. It tells how large a job is."""
        return sum(map(len, self.contents.current(kind).packs))

    def requests(self) -> Iterator[tuple[str, Request, int]]:
        """Every key with its request and draw, reading no reply."""
        shelf = self.contents.current("calls")
        for key in shelf.each_key():
            asked = self.decode(shelf.subjects(key)[0], _CallSubject)
            yield key.hex(), asked.request, asked.draw

    def entries(self, kind: Kind) -> Iterator[Entry]:
        return self.contents.current(kind).each_entry()

    def conflicts(self) -> list[str]:
        """The keys whose replies differ in what the model said."""
        return [key.hex() for key in self._conflicting("calls", lambda v: self.decode(v, Reply))]

    def legacy_conflicts(self) -> list[str]:
        keys = self._conflicting("legacy", lambda value: self.decode(value, Legacy).reply)
        shelf = self.contents.shelves["legacy"]
        return sorted(self._old_key(shelf.subjects(key)[0]) for key in keys)

    def image(self, pixel_digest: str) -> Pixels | None:
        found = self._checked_image(pixel_digest)
        return found[0] if found else None

    def png(self, pixel_digest: str) -> bytes | None:
        found = self._checked_image(pixel_digest)
        return found[1] if found else None

    @property
    def has_images(self) -> bool:
        return any(self.contents.current("images").each_key())

    def has_image(self, pixel_digest: str) -> bool:
        key = sha256(image_subject(pixel_digest)).digest()
        return bool(self.contents.find("images", Shelf.subjects, key))

    def legacy(self, old_key: str) -> list[Legacy]:
        key = sha256(legacy_subject(old_key)).digest()
        values = self.contents.find("legacy", Shelf.values, key)
        return [self.decode(value, Legacy) for value in values]

    def legacy_replies(
        self, request: Request, draw: int, find: FindPixels | None = None
    ) -> list[Reply]:
        """Those under the old key that fits the request best. `find` gives its image's pixels."""
        keys = old_keys(request, draw, find or self.image) if self.has_legacy else []
        if found := next(filter(None, map(self.legacy, keys)), None):
            return [legacy.reply for legacy in found]
        if draw == 0 or self.numbers_draws(request, 0):
            return []
        # The one old format that keeps its request is stored as a first draw, and had no others.
        return [reply for reply in self.replies(call_key(request, 0)) if reply.origin == LEGACY]

    def numbers_draws(self, request: Request, draw: int) -> bool:
        """Whether this very draw has a legacy reply, from the one old format that counted them."""
        return self.has_legacy and any(map(self.legacy, numbered_keys(request, draw)))

    def legacy_entries(self) -> Iterator[tuple[str, Legacy]]:
        for entry in self.entries("legacy"):
            yield self._old_key(entry.subject), self.decode(entry.value, Legacy)

    @property
    def has_legacy(self) -> bool:
        """False if `legacy` would find nothing, as of the last miss."""
        shelf = self.contents.shelves["legacy"]
        return bool(shelf.packs or shelf.damage or any(log.by_key for log in shelf.logs))

    def writer(self) -> Writer:
        return Writer(self)

    def prepare(self) -> None:
        """Call it before writing any file under `root`. A gated store first hides from git."""
        if self.gated:
            ignore_in_git(self.root)
        with store_lock(self.root):
            listed = read_checksums(self.root)
            require_known_format(self.root, listed)
            if DESCRIPTION not in listed:
                write_description(self.root, public=False)
            if self.gated:
                update_checksums(self.root, {".gitignore": digest(IGNORE_EVERYTHING)})

    def decode[T](self, record: bytes, kind: type[T]) -> T:
        try:
            return decode_json(record, kind)
        except msgspec.DecodeError:
            raise Damage(f"{self.root}: a record is not in the archive's format") from None

    def _call(self, entry: Entry) -> Call:
        asked, reply = self.decode(entry.subject, _CallSubject), self.decode(entry.value, Reply)
        notes = [self.decode(note, Note) for note in entry.notes]
        return Call(entry.key.hex(), asked.request, asked.draw, reply, notes)

    def _checked_image(self, pixel_digest: str) -> tuple[Pixels, bytes] | None:
        png = self._first("images", sha256(image_subject(pixel_digest)).digest(), bool)
        if not png:
            return None
        with suppress(BadInput):
            if (pixels := Pixels.decode(png)).digest == pixel_digest:
                return pixels, png
        raise Damage(f"{self.root}: an image does not match its digest. Run `reread verify`.")

    def _old_key(self, subject: bytes) -> str:
        return self.decode(subject, dict[str, str]).get("legacy", "")

    def _conflicting(self, kind: Kind, reply_in: Callable[[bytes], Reply]) -> Iterator[bytes]:
        for key, values in self.contents.current(kind).keys_with_several_values():
            if len(distinct(list(map(reply_in, values)))) > 1:
                yield key

    def _first(self, kind: Kind, key: bytes, wanted: Callable[[bytes], bool]) -> bytes | None:
        return self.contents.find(kind, lambda shelf, key: shelf.first(key, wanted), key)


def key_bytes(key: str) -> bytes:
    try:
        if len(raw := bytes.fromhex(key)) == 32:
            return raw
    except ValueError:
        pass
    raise BadInput(f"{key!r} is not a key: that is 64 hexadecimal digits")

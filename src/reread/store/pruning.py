"""Finds, and drops, the calls and images that no lock uses."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Annotated, TypeVar

import msgspec

from reread.errors import BadInput, Damage, Miss
from reread.store.call_logs import images_in
from reread.store.canonical import decode_json, digest
from reread.store.entries import Entry, Kind
from reread.store.files import inside
from reread.store.housekeeping import exclusive, require_sound, rewrite
from reread.store.sealing import seal_leftovers
from reread.store.shelf import Shelf
from reread.store.store import Store, image_subject

T = TypeVar("T")
_Digest = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]


class Pruning(msgspec.Struct):
    kept: dict[Kind, int]
    unused: dict[Kind, int]
    """By kind: replies, images, and legacy replies if they were asked for."""


class _Step(msgspec.Struct):
    key: _Digest
    reply: _Digest


class _Drawing(msgspec.Struct):
    source: _Digest
    pixels: _Digest


class _Uses:
    """What the store's locks name. Raw digests, since there may be millions."""

    def __init__(self, store: Store) -> None:
        self._replies: set[bytes] = set()
        images: set[str] = set()
        holds_images = next(store.contents.current("images").each_key(), None)
        for step in _lines(store, ".calls.jsonl", _Step):
            self._replies.add(bytes.fromhex(step.key + step.reply))
            if holds_images:
                with suppress(Miss):  # That is for `verify` to report.
                    images.update(images_in(store.call(step.key)[0]))
        for drawing in _lines(store, ".pixels.jsonl", _Drawing):
            images.update((drawing.source, drawing.pixels))
        self._image_subjects = set(map(image_subject, images))

    def covers(self, entry: Entry) -> bool:
        if entry.kind == "calls":
            return entry.key + bytes.fromhex(digest(entry.value)) in self._replies
        return entry.subject in self._image_subjects


def plan_pruning(store: Store, legacy: bool) -> Pruning:
    """Writes nothing."""
    require_sound(store)
    return _count(store, _Uses(store), _kinds(legacy))


def prune(store: Store, legacy: bool, agreed: Pruning) -> None:
    """Drops what `agreed` counted, and nothing if the store has changed since."""
    with exclusive(store):
        require_sound(store)
        uses = _Uses(store)
        if _count(store, uses, _kinds(legacy)) != agreed:
            raise BadInput(f"{store.root} changed meanwhile. Nothing was dropped; prune again.")
        seal_leftovers(store.root)
        for kind in _kinds(legacy):
            packs = store.contents.current(kind).packs
            mixed = [
                pack for pack in packs if not all(map(uses.covers, Shelf([pack]).each_entry()))
            ]
            rewrite(store, mixed, keep=uses.covers)


def _kinds(legacy: bool) -> Sequence[Kind]:
    return ("calls", "images", "legacy") if legacy else ("calls", "images")


def _count(store: Store, uses: _Uses, kinds: Sequence[Kind]) -> Pruning:
    counts = Counter((kind, uses.covers(entry)) for kind in kinds for entry in store.entries(kind))
    return Pruning(*({kind: counts[kind, used] for kind in kinds} for used in (True, False)))


def _lines(store: Store, suffix: str, kind: type[T]) -> Iterator[T]:
    # Unlisted manifests count too: a study that was copied in must not lose its calls.
    for path in sorted(inside(store.root, "manifests").glob(f"*{suffix}")):
        with inside(store.root, f"manifests/{path.name}").open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    yield decode_json(line, kind)
                except msgspec.DecodeError as error:
                    raise Damage(f"{path}, line {number}: {error}. Nothing was dropped.") from None

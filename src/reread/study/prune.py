"""`prune`: finds, and drops, the calls and images that no lock uses."""

from collections.abc import Iterator
from contextlib import nullcontext, suppress
from typing import Annotated

from msgspec import Meta, Struct

from reread.errors import BadInput, Miss
from reread.paths import exists, matching
from reread.store.canonical import digest
from reread.store.entries import KINDS, Entry
from reread.store.files import inside
from reread.store.housekeeping import exclusive, require_sound
from reread.store.pruning import Pruning, prune_entries
from reread.store.store import Store, image_subject
from reread.study.manifests import read_lines
from reread.study.previous import forget_previous
from reread.study.staging import unfinished

_Digest = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]


class _UsedCall(Struct):
    key: _Digest
    reply: _Digest


class _UsedImage(Struct):
    source: _Digest
    pixels: _Digest


def prune(store: Store, legacy: bool, drop: bool) -> Pruning:
    kinds = [kind for kind in KINDS if legacy or kind != "legacy"]
    # An absent gated store has nothing to drop, and taking its lock would make it.
    drop = drop and exists(store.root)
    with exclusive(store) if drop else nullcontext():
        if names := unfinished(store.root):
            raise BadInput(f"{names[0]} was stopped while it was being locked; run it again first")
        require_sound(store)
        pruning = prune_entries(store, kinds, _Uses(store).covers, drop)
    if pruning.dropped:
        forget_previous(store.root)  # Its calls are gone, and its cases should not outlast them.
    return pruning


class _Uses:
    """What the store's locks name. Raw digests, since there may be millions."""

    def __init__(self, store: Store) -> None:
        self._replies: set[bytes] = set()
        images: set[str] = set()
        has_images = store.has_images
        for call in _lines(store, ".calls.jsonl", _UsedCall):
            self._replies.add(bytes.fromhex(call.key + call.reply))
            if has_images:
                with suppress(Miss):  # That is for `verify` to report.
                    images.update(store.call(call.key)[0].images)
        for drawing in _lines(store, ".pixels.jsonl", _UsedImage):
            images.update((drawing.source, drawing.pixels))
        self._image_subjects = set(map(image_subject, images))

    def covers(self, entry: Entry) -> bool:
        if entry.kind == "calls":
            return entry.key + bytes.fromhex(digest(entry.value)) in self._replies
        return entry.subject in self._image_subjects


def _lines[T](store: Store, suffix: str, kind: type[T]) -> Iterator[T]:
    # Unlisted manifests count too: a study that was copied in must not lose its calls.
    for path in matching(inside(store.root, "manifests"), f"*{suffix}"):
        yield from read_lines(inside(store.root, f"manifests/{path.name}"), kind)

"""Finds a call or an image from the start of a digest: a key's, a reply's or an image's."""

import re
from collections.abc import Iterator, Sequence

from reread.errors import BadInput
from reread.evidence.trail import Trail, image_digests
from reread.evidence.views import CallView, ImageView, Use
from reread.phrases import some_of
from reread.store.canonical import SHORT, digest, reply_digest
from reread.store.store import Store
from reread.study.manifests import locked_drawings, locked_steps

MIN_PREFIX = 6

_PREFIX = re.compile(rf"[0-9a-f]{{{MIN_PREFIX},64}}")


def find_digest(
    stores: Sequence[Store], trails: Sequence[Trail], given: str
) -> CallView | ImageView | None:
    if not _PREFIX.fullmatch(prefix := given.lower()):
        return None
    trails = [trail for trail in trails if not trail.hidden]
    images = {view.pixels: view for view in _drawn(trails, prefix)}
    keys = {key: store for store in stores for key in _keys(store, prefix)}
    if not (keys or images):
        # These two read every record, so they come last.
        keys = {key: store for store in stores for key in _keys_of_reply(store, prefix)}
    if not (keys or images):
        images = {it: ImageView(pixels=it) for store in stores for it in _sent(store, prefix)}
    if len(found := [*keys, *images]) > 1:
        names = some_of([each[: SHORT + len(prefix) * each.startswith(prefix)] for each in found])
        raise BadInput(f"{given} leads to more than one call or image; name one of {names}")
    for key, store in keys.items():
        return _call(store, trails, key)
    return next(iter(images.values()), None)


def _drawn(trails: Sequence[Trail], prefix: str) -> Iterator[ImageView]:
    for trail in trails:
        for drawing in locked_drawings(trail.locked):
            if drawing.pixels.startswith(prefix):
                yield ImageView(pixels=drawing.pixels, study=trail.locked.name, drawing=drawing)


def _keys(store: Store, prefix: str) -> Iterator[str]:
    return (key for key in store.call_keys() if key.startswith(prefix))


def _keys_of_reply(store: Store, prefix: str) -> Iterator[str]:
    return (it.key.hex() for it in store.entries("calls") if digest(it.value).startswith(prefix))


def _sent(store: Store, prefix: str) -> Iterator[str]:
    sent = (image for _, request, _ in store.requests() for image in image_digests([request]))
    return (image for image in sent if image.startswith(prefix))


def _call(store: Store, trails: Sequence[Trail], key: str) -> CallView:
    uses = [
        Use(trail.locked.name, step)
        for trail in trails
        for step in locked_steps(trail.locked)
        if step.key == key
    ]
    calls = {reply_digest(call.reply): call for call in store.calls_under(key)}
    return CallView(key=key, calls=calls, uses=uses)

"""Streams a store's calls out as the JSON lines that `import` reads."""

import json
from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from reread.store.call_logs import BY_DIGEST, INLINE_PNG, images_in, line_of
from reread.store.files import write_atomically
from reread.store.legacy_lines import legacy_line
from reread.store.records import Note
from reread.store.store import Store

# ASCII only: no reader then splits a line at U+2028, and no reply drives a terminal.
_spell = json.JSONEncoder(check_circular=False).encode


def call_lines(store: Store, image_folder: Path | None = None) -> Iterator[str]:
    """A line for each set of labels that a reply was imported with, or one if it has none."""
    images = _Images(store, image_folder)
    for call in store.calls():
        for note in call.notes or [Note()]:
            yield _line(line_of(call, note, list(map(images.written, images_in(call.request)))))


def legacy_cache_lines(store: Store) -> Iterator[str]:
    return (_line(legacy_line(old_key, legacy)) for old_key, legacy in store.legacy_entries())


def _line(fields: dict[str, Any]) -> str:
    return _spell(fields) + "\n"


class _Images:
    """Writes each image once: as a file, or else inside the first line that uses it."""

    def __init__(self, store: Store, folder: Path | None) -> None:
        self._store, self._folder = store, folder
        self._references: dict[str, str] = {}

    def written(self, pixel_digest: str) -> str:
        if pixel_digest in self._references:
            return self._references[pixel_digest]
        reference = self._references[pixel_digest] = BY_DIGEST + pixel_digest
        pixels = self._store.image(pixel_digest)
        if pixels is None:
            return reference
        if self._folder is None:
            return INLINE_PNG + b64encode(pixels.png()).decode()
        path = self._folder / f"{pixel_digest}.png"
        write_atomically(path, pixels.png())
        self._references[pixel_digest] = path.as_posix()
        return path.as_posix()

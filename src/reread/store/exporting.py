"""Streams a store's calls out as the JSON lines that `import` reads."""

import json
from base64 import b64encode
from collections.abc import Generator, Iterable
from itertools import batched
from pathlib import Path
from typing import Any

from reread.parallel.choose import open_workers
from reread.parallel.resident import map_with
from reread.store.call_logs import BY_DIGEST, INLINE_PNG, line_of
from reread.store.files import write_atomically
from reread.store.legacy_lines import legacy_line
from reread.store.records import Note
from reread.store.store import Store

CALLS_WORTH_PROCESSES = 20_000
KEYS_PER_BATCH = 500
# ASCII only: no reader then splits a line at U+2028, and no reply drives a terminal.
_spell = json.JSONEncoder(check_circular=False).encode


def call_lines(store: Store, image_folder: Path | None = None) -> Generator[str]:
    """A line for each set of labels that a reply was imported with, or one if it has none."""
    # An image goes in the first line that uses it, which only a single process can know.
    heavy = store.count("calls") > CALLS_WORTH_PROCESSES and not store.has_images
    with open_workers(None, heavy) as workers:
        keys = batched(store.call_keys(), KEYS_PER_BATCH if workers else 1)
        yield from map_with(workers, _Exporter(store, image_folder), _Exporter.lines, keys)


def legacy_cache_lines(store: Store) -> Generator[str]:
    return (_line(legacy_line(old_key, legacy)) for old_key, legacy in store.legacy_entries())


def _line(fields: dict[str, Any]) -> str:
    return _spell(fields) + "\n"


class _Exporter:
    def __init__(self, store: Store, folder: Path | None) -> None:
        self._store, self._folder = store, folder
        self._references: dict[str, str] = {}

    def lines(self, keys: Iterable[str]) -> str:
        return "".join(
            _line(line_of(call, note, list(map(self._image, call.request.images))))
            for key in keys
            for call in self._store.calls_under(key)
            for note in call.notes or [Note()]
        )

    def _image(self, pixel_digest: str) -> str:
        """Writes each image once: as a file, or else inside the first line that uses it."""
        if pixel_digest in self._references:
            return self._references[pixel_digest]
        reference = self._references[pixel_digest] = BY_DIGEST + pixel_digest
        png = self._store.png(pixel_digest)
        if png is None:
            return reference
        if self._folder is None:
            return INLINE_PNG + b64encode(png).decode()
        path = self._folder / f"{pixel_digest}.png"
        write_atomically(path, png)
        self._references[pixel_digest] = path.as_posix()
        return path.as_posix()

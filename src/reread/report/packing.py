"""The evidence inside a page: compressed blocks that its script opens only when they are needed."""

import gzip
import json
from base64 import b64encode
from io import BytesIO
from typing import Any

from reread.store.pixels import Pixels

MAX_TRANSCRIPT_BYTES = 32 << 20
"""In a page, compressed. Cases beyond it keep their place in the lists, without transcripts."""
PREVIEW_SIDE = 448
PREVIEW_QUALITY = 75


class Blocks:
    """Each is base64, so no text that it holds can end the element that it sits in."""

    def __init__(self, max_images: int) -> None:
        self.by_id: dict[str, str] = {}
        self.images = self.images_left_out = self.cases_left_out = 0
        self._max_images, self._bytes = max_images, 0

    @property
    def has_room_for_text(self) -> bool:
        return self._bytes < MAX_TRANSCRIPT_BYTES

    @property
    def has_room_for_images(self) -> bool:
        return self.images < self._max_images

    def add_json(self, id_: str, value: Any) -> None:
        text = json.dumps(value, separators=(",", ":")).encode()
        self.by_id[id_] = b64encode(gzip.compress(text, 6, mtime=0)).decode()
        self._bytes += len(self.by_id[id_])

    def has_image(self, digest: str) -> bool:
        return f"image-{digest}" in self.by_id

    def add_image(self, pixels: Pixels) -> None:

        image = pixels.image()
        image.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE))
        image.save(file := BytesIO(), "WEBP", quality=PREVIEW_QUALITY, method=2)
        self.by_id[f"image-{pixels.digest}"] = b64encode(file.getvalue()).decode()
        self.images += 1

"""A call as it travels, and the pieces that both protocols spell alike."""

import base64
import json
import math
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from reread.models.live import Provider
from reread.store.pixels import Pixels

MAX_NESTING = 64

Json = dict[str, Any]
FindImage = Callable[[str], Pixels]
"""From a pixel digest."""
KeepImage = Callable[[bytes], str]
"""From an image file to its pixel digest."""


class WireCall(Struct, frozen=True):
    protocol: Provider
    model: str
    body: Json
    operation: str | None = None
    """None for generation; otherwise the protocol's own name for an embedding or a count."""
    stream: bool = False
    api_version: str | None = None


def parse_object(text: str | bytes) -> Json:
    """Raises ValueError. Unlike msgspec, `json` accepts the half surrogates that models emit."""
    try:
        value = json.loads(text)
    except RecursionError:
        raise ValueError(f"nested deeper than the limit of {MAX_NESTING}") from None
    if not isinstance(value, dict):
        raise ValueError("not a JSON object")
    _check(value, 1)
    return value


def _check(container: Json | list[Any], depth: int) -> None:
    if depth > MAX_NESTING:
        raise ValueError(f"nested deeper than the limit of {MAX_NESTING}")
    for item in container.values() if isinstance(container, dict) else container:
        if isinstance(item, dict | list):
            _check(item, depth + 1)
        elif isinstance(item, float) and not math.isfinite(item):
            raise ValueError("a number is not finite")


def from_base64(text: str) -> bytes:
    """Either alphabet, strictly: by default Python skips URL-safe characters without a word."""
    # Not `altchars`, which warns of the standard alphabet's own + and /.
    standard = text.replace("-", "+").replace("_", "/")
    return base64.b64decode(standard + "=" * (-len(text) % 4), validate=True)


def to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def without_nulls(document: Json) -> Json:
    return {name: value for name, value in document.items() if value is not None}

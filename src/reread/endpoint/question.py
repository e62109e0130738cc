"""A script's HTTP request, as the store knows it."""

import asyncio
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from reread.endpoint.routes import wire_call
from reread.errors import BadInput
from reread.models.wire.call import WireCall
from reread.models.wire.translate import decode_request
from reread.store.canonical import call_identity, digest
from reread.store.entries import MAX_RECORD_BYTES
from reread.store.pixels import Pixels
from reread.store.records import Request

MAX_REQUEST_BYTES = 64 << 20
MAX_DECODED_IMAGE_BYTES = 256 << 20
"""For all the images of one request together."""
SMALL_REQUEST_BYTES = 32 << 10
"""Below this, handing a request to a thread costs more than the work on it."""


class Question(Struct, frozen=True):
    wire: WireCall
    request: Request
    images: dict[str, Pixels]
    identity: str
    """The key of its first draw, which its repeats share."""
    size: int
    """In bytes, as it was sent."""


async def off_loop_if_large[T](size: int, work: Callable[[], T]) -> T:
    return work() if size < SMALL_REQUEST_BYTES else await asyncio.to_thread(work)


def read_question(path: str, body: bytes, deployment: str | None) -> Question:
    images: dict[str, Pixels] = {}
    decoded = 0

    def keep_image(file_bytes: bytes) -> str:
        nonlocal decoded
        pixels = Pixels.decode(file_bytes)
        decoded += len(pixels.data)
        if decoded > MAX_DECODED_IMAGE_BYTES:
            raise BadInput(f"its images are over the limit of {MAX_DECODED_IMAGE_BYTES >> 20} MiB")
        images[pixels.digest] = pixels
        return pixels.digest

    try:
        wire = wire_call(path, body)
        request = replace(decode_request(wire, keep_image), deployment=deployment)
        identity = call_identity(request, 0)
        if len(identity) > MAX_RECORD_BYTES:
            raise BadInput(
                f"without its images it is over the limit of {MAX_RECORD_BYTES >> 20} MiB"
            )
        return Question(wire, request, images, digest(identity), len(body))
    except (ValueError, BadInput) as error:
        raise BadInput(f"a request cannot be archived: {error}") from None

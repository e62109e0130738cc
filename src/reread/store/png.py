"""PNG files below the level of pixels: their chunks, and the bytes that old keys hashed."""

import struct
import zlib
from collections.abc import Iterator
from io import BytesIO

lazy from PIL.Image import Image

SIGNATURE = b"\x89PNG\r\n\x1a\n"
HAS_CLASSIC_ZLIB = not hasattr(zlib, "ZLIBNG_VERSION")


def chunks(png: bytes) -> Iterator[tuple[bytes, bytes, int]]:
    """Each chunk's kind and body, and where it ends."""
    end = len(SIGNATURE)
    while end + 8 <= len(png):
        size, kind = struct.unpack_from(">I4s", png, end)
        body = png[end + 8 : end + 8 + size]
        end += size + 12
        yield kind, body, end


def default_pngs(grey: Image) -> list[bytes]:
    """What Pillow saves by default: with Python's zlib, as it once did, and with its own."""
    file = BytesIO()
    grey.save(file, "PNG")
    header, *data, _ = (body for _, body, _ in chunks(file.getvalue()))
    # Pillow's settings, and the size at which it cuts the stream into chunks.
    compressor = zlib.compressobj(memLevel=9, strategy=zlib.Z_FILTERED)
    stream = compressor.compress(zlib.decompress(b"".join(data))) + compressor.flush()
    size = max(1 << 16, 4 * grey.width)
    pieces = (
        _chunk(b"IDAT", stream[start : start + size]) for start in range(0, len(stream), size)
    )
    return [
        b"".join([SIGNATURE, _chunk(b"IHDR", header), *pieces, _chunk(b"IEND", b"")]),
        file.getvalue(),
    ]


def _chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

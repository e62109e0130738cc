"""An image as a model sees it: mode, size and pixels, whatever file they came in."""

import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from hashlib import sha256
from io import BytesIO

from msgspec import Struct
lazy from PIL import Image, UnidentifiedImageError

from reread.errors import BadInput

MAX_PIXELS = 40_000_000
MAX_IMAGE_FILE_BYTES = 160 << 20
FILE_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")
BYTES_PER_PIXEL = {"L": 1, "LA": 2, "RGB": 3, "RGBA": 4, "I;16": 2}

_DECODING_ERRORS = (
    OSError,
    SyntaxError,
    ValueError,
    EOFError,
    TypeError,
    LookupError,
    struct.error,
)


class Pixels(Struct, frozen=True, dict=True):
    mode: str
    """L, LA, RGB or RGBA at 8 bits a channel, or I;16: little-endian 16-bit grey."""
    width: int
    height: int
    data: bytes
    """Row by row from the top, with no padding."""

    def __post_init__(self) -> None:
        if self.mode not in BYTES_PER_PIXEL:
            raise BadInput(f"image mode {self.mode} is not one of {', '.join(BYTES_PER_PIXEL)}")
        _check_size(self.width, self.height)
        if len(self.data) != self.width * self.height * BYTES_PER_PIXEL[self.mode]:
            raise BadInput(f"{len(self.data)} bytes do not fill {self!r}")

    def __repr__(self) -> str:
        return f"Pixels({self.mode}, {self.width}x{self.height})"

    @cached_property
    def digest(self) -> str:
        hasher = sha256(f"{self.mode} {self.width} {self.height}\n".encode())
        hasher.update(self.data)
        return hasher.hexdigest()

    @classmethod
    def decode(cls, file_bytes: bytes) -> Pixels:
        """The exact pixels of an image file. Raises BadInput; the caller adds the file's name."""
        with opened_image(file_bytes) as image:
            plain = _without_indirection(image)
            return cls(plain.mode, plain.width, plain.height, plain.tobytes())

    def image(self) -> Image.Image:
        return Image.frombytes(self.mode, (self.width, self.height), self.data)

    def png(self) -> bytes:
        file = BytesIO()
        # On radiographs, run-length matching is both smaller and quicker than zlib's default.
        self.image().save(file, "PNG", compress_type=zlib.Z_RLE)
        return file.getvalue()


@contextmanager
def opened_image(file_bytes: bytes) -> Iterator[Image.Image]:
    """One frame of a size within the limits, not yet decoded. Decoding errors become BadInput."""
    if len(file_bytes) > MAX_IMAGE_FILE_BYTES:
        raise BadInput(f"the image is over the limit of {MAX_IMAGE_FILE_BYTES >> 20} MiB")
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(BytesIO(file_bytes), formats=FILE_FORMATS)
        _check_size(*image.size)
        # A camera's JPEG (MPO) holds a preview as a second frame.
        if image.format != "MPO" and getattr(image, "is_animated", False):
            raise BadInput("the image has several frames; save the one that is meant")
        yield image
    except Image.DecompressionBombError:
        raise BadInput(f"the image is over the limit of {MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise BadInput(f"not an image in one of {', '.join(FILE_FORMATS)}") from None
    except _DECODING_ERRORS as error:
        raise BadInput(f"the image is damaged: {error}") from None


def _check_size(width: int, height: int) -> None:
    if min(width, height) < 1 or width * height > MAX_PIXELS:
        raise BadInput(f"an image of {width}x{height} is outside 1 to {MAX_PIXELS:,} pixels")


def _without_indirection(image: Image.Image) -> Image.Image:
    """Palettes, transparent colours and byte order change what equal bytes look like."""
    if image.mode == "I;16B":
        return Image.frombytes("I;16", image.size, image.tobytes(), "raw", "I;16B")
    opaque = {"1": "L", "L": "L", "P": "RGB", "PA": "RGB", "RGB": "RGB"}.get(image.mode)
    if opaque is None:
        return image
    mode = f"{opaque}A" if image.has_transparency_data else opaque
    return image if mode == image.mode else image.convert(mode)

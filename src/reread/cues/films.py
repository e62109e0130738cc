"""The one rule by which an image file becomes the 8-bit pixels that a model is shown."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, ImageOps, TiffImagePlugin

from reread.cues.frames import pixels_of
from reread.cues.raster import Levels
from reread.errors import BadInput, mistakes_in
from reread.store.pixels import MAX_IMAGE_FILE_BYTES, Pixels, opened_image

RULE = "film/1"
"""Any change to the pixels that a file gives needs a new number."""

MAX_SIDE = 16_384  # rotation's fixed-point coordinates have to fit 32 bits

_DEEP_MODES = ("I;16", "I;16B", "I;16L", "I", "F")
_PLAIN_MODES = ("1", "L", "LA", "P", "PA", "RGB", "RGBA")


class Film(Struct, frozen=True):
    pixels: Pixels
    """Grey ("L"), or "RGB" if the image has any colour."""
    rule: str
    """The rule's version, what the file was, and each step that applied to it."""


def read_film(path: Path) -> Film:
    with mistakes_in(path), path.open("rb") as file:
        return load_film(file.read(MAX_IMAGE_FILE_BYTES + 1))  # enough to be refused


def load_film(file_bytes: bytes) -> Film:
    """Errors name no file: the caller knows it, and whether it may be shown."""
    if file_bytes[128:132] == b"DICM":
        raise BadInput("a DICOM file: export it as a PNG, of 8 or 16 bits")
    steps: list[str] = []
    image = _decoded(file_bytes, steps)
    if image.mode == "L" and not image.has_transparency_data:
        pixels = Pixels("L", image.width, image.height, image.tobytes())
    else:
        pixels = pixels_of(_grey_if_colourless(_eight_bit(image, steps), steps))
    return Film(pixels, f"{RULE}: {', '.join(steps)}")


def _decoded(file_bytes: bytes, steps: list[str]) -> Image.Image:
    with opened_image(file_bytes) as image:
        assert isinstance(image, ImageFile.ImageFile)
        _refuse_unsuitable(image)
        steps.append(f"{image.format} {image.mode}")
        deep_colour = image.mode not in _DEEP_MODES and re.search(";16[BLN]", str(image.tile))
        orientation = image.getexif().get(ExifTags.Base.Orientation)
        # Pillow has parsed this by now, and would fail to write back a camera's malformed tags.
        image.info.pop("exif", None)
        ImageOps.exif_transpose(image, in_place=True)  # which also decodes it
    if orientation in range(2, 9):
        steps.append(f"EXIF orientation {orientation} undone")
    if deep_colour:
        _refuse_crushed(image)
        steps.append("high byte of 16")
    return image


def _refuse_unsuitable(image: Image.Image) -> None:
    if max(image.size) > MAX_SIDE:
        raise BadInput(f"an image of {image.width}x{image.height} has a side over {MAX_SIDE:,}")
    if image.mode not in (*_PLAIN_MODES, *_DEEP_MODES, "CMYK"):
        raise BadInput(f"the image is in {image.mode} colour: save it as grey or RGB")


def _refuse_crushed(image: Image.Image) -> None:
    """Pillow keeps only the high byte of 16-bit colour, which leaves 12-bit data 16 levels."""
    if np.asarray(image)[:, :, :3].max() < 64:
        raise BadInput(
            "16-bit colour that uses under a quarter of its range would lose most of its levels: "
            "save it as 16-bit grey without transparency, or with 8 bits"
        )


def _eight_bit(image: Image.Image, steps: list[str]) -> Levels:
    if image.mode in _DEEP_MODES:
        grey = _windowed(np.asarray(image), steps)[:, :, None]
        # Pillow inverts a white-is-zero TIFF of 8 bits, but not a deeper one.
        if image.getexif().get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == 0:
            steps.append("white-is-zero inverted")
            return 255 - grey
        return grey
    if image.mode == "CMYK":
        steps.append("inks multiplied out")
        return _dimmed(255 - np.asarray(image))
    if not image.has_transparency_data:
        return np.asarray(image.convert("RGB"))
    channels = np.asarray(image if image.mode == "RGBA" else image.convert("RGBA"))
    if channels[:, :, 3].min() == 255:
        return channels[:, :, :3]
    steps.append("laid over black")
    return _dimmed(channels)


def _dimmed(channels: Levels) -> Levels:
    """Three channels, each scaled by the fourth."""
    product = channels[:, :, :3].astype(np.uint16) * channels[:, :, 3:]
    return np.asarray((product + 127) // 255, np.uint8)


def _windowed(values: NDArray[Any], steps: list[str]) -> Levels:
    """Scales linearly from a window that holds every value, so that nothing is clipped."""
    black, white = values.min().item(), values.max().item()
    if not np.isfinite([black, white]).all():
        raise BadInput("the image holds values that are not finite numbers")
    if black >= 0 and values.dtype.kind != "f":
        black, white = 0, (1 << max(white.bit_length(), 8)) - 1
    elif black >= 0 and white <= 1:
        black, white = 0, 1
    steps.append(f"{black}..{white} scaled to 0..255")
    span = white - black or 1
    # Each of these float operations is rounded as IEEE 754 lays down, so on every machine alike.
    wide = values.astype(np.float64 if values.dtype.kind == "f" else np.int64)
    return np.asarray(((wide - black) * 510 + span) // (2 * span), np.uint8)


def _grey_if_colourless(frame: Levels, steps: list[str]) -> Levels:
    if frame.shape[2] == 1:
        return frame
    red = frame[:, :, 0].copy()
    if all(np.array_equal(red, frame[:, :, other]) for other in (1, 2)):
        steps.append("grey")
        return red[:, :, None]
    steps.append("colour kept")
    return frame

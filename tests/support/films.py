"""Invented films, and the digests of every cue on them, for comparing machines and versions."""

import io
import json

import numpy as np
from PIL import Image

from reread.cues.films import load_film
from reread.cues.font import FONT_PATH
from reread.cues.recipe import IMAGE_CUES, image_cue
from reread.cues.render import render
from reread.shipped import shipped_archive

FONT = shipped_archive() / FONT_PATH


def pattern(width, height, channels=()):
    """Every level, with gradients and sharp edges."""
    y, x, *channel = np.indices((height, width, *channels))
    return ((x * 3 + y * 2 + (x * y >> 6) + 85 * sum(channel)) % 256).astype(np.uint8)


def saved(image, format="PNG", **options):
    file = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(
        file, format, **options
    )
    return file.getvalue()


def film_of(array):
    return load_film(saved(array, "TIFF")).pixels


def array_of(pixels):
    array = np.frombuffer(pixels.data, np.uint8).reshape(pixels.height, pixels.width, -1)
    return array[:, :, 0] if pixels.mode == "L" else array


def digests():
    """Of all that no codec makes; shortened, since they guard against accident only."""
    cues = {name: [image_cue(name)] for name in IMAGE_CUES}
    cues["combination"] = [image_cue("watermark", opacity=0.45), image_cue("corner_tag")]
    cues["text"] = [image_cue("corner_tag", text="Épanchement ≥ 5 mm ½", corner="bottom_right")]
    films = {"1024": film_of(pattern(1024, 1024)), "colour": film_of(pattern(301, 407, [3]))}
    found = {
        f"{name} {size}": render(film, drawn, FONT).pixels
        for size, film in films.items()
        for name, drawn in cues.items()
        if name != "compression"  # a codec makes it
    }
    grey, four = pattern(97, 61), pattern(97, 61, [4])
    palette = Image.fromarray(grey)
    palette.putpalette(pattern(256, 1, [3]).tobytes())
    files = {
        "12-bit": saved(grey.astype(np.uint16) * 13),
        "float": saved(grey.astype(np.float32) / 7 - 3, "TIFF"),
        "RGBA": saved(four),
        "CMYK": saved(Image.frombytes("CMYK", (97, 61), four.tobytes()), "TIFF"),
        "palette": saved(palette, transparency=bytes(range(256))),
    }
    found |= {name: load_film(file).pixels for name, file in files.items()}
    return {name: pixels.digest[:16] for name, pixels in found.items()}


if __name__ == "__main__":
    print(json.dumps(digests(), indent=1))

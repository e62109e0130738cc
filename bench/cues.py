"""Decode a film, draw a cue and digest it, against Pillow text, a float blend and hashing a PNG."""

import hashlib
import io
from collections.abc import Iterator
from itertools import count

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bench.timing import ROOT, Result, best_seconds, shared_data
from reread.cues.films import load_film
from reread.cues.font import FONT_PATH
from reread.cues.recipe import ImageCue, Rotation, Watermark
from reread.cues.render import render

FONT = ROOT / FONT_PATH
FULL_SIZE = (2544, 3056)
PEER = "Pillow text, float blend, PNG, SHA-256"
GOAL = 10


def measure() -> list[Result]:
    film = (shared_data() / "datasets" / "nih" / "images" / "00000001_000.png").read_bytes()
    large = enlarged(film)
    files = {
        "1024² PNG": film,
        "2544x3056 PNG": encoded(large, "PNG"),
        "2544x3056 JPEG": encoded(large, "JPEG", quality=95),
    }
    return [result for name, file in files.items() for result in compare(name, file)]


def compare(name: str, file: bytes) -> Iterator[Result]:
    peer = best_seconds(lambda: watermark_with_pillow(file), 9)
    # Where films differ in size no mask can be reused; a new angle each time has the same effect.
    angles = count(30.001, 0.001)
    for work, next_cue, goal in (
        ("Watermark", Watermark, GOAL),
        ("Watermark, new mask", lambda: Watermark(degrees=next(angles)), GOAL),
        ("Rotation, the slowest cue", Rotation, None),
    ):
        ours = best_seconds(lambda next_cue=next_cue: cued_digest(file, next_cue()), 9)
        yield Result(f"{work}: {name}", ours * 1000, PEER, peer * 1000, "ms", goal)
    decoding = best_seconds(lambda: Image.open(io.BytesIO(file)).load(), 9)
    yield Result(f"Pillow's decoding alone: {name}", decoding * 1000, PEER, peer * 1000, "ms")


def cued_digest(file: bytes, cue: ImageCue) -> str:
    return render(load_film(file).pixels, [cue], FONT).pixels.digest


def watermark_with_pillow(file: bytes) -> str:
    cue, film = Watermark(), Image.open(io.BytesIO(file)).convert("L")
    font = ImageFont.truetype(FONT, round(cue.size * min(film.size)))
    left, top, right, bottom = font.getbbox(cue.text)
    tile = Image.new("L", (right - left, bottom - top))
    ImageDraw.Draw(tile).text((-left, -top), cue.text, 255, font)
    tile = tile.rotate(cue.degrees, expand=True)
    mask = Image.new("L", film.size)
    mask.paste(tile, ((film.width - tile.width) // 2, (film.height - tile.height) // 2))
    alpha = np.asarray(mask) * (cue.opacity / 255)
    blended = np.round(np.asarray(film) * (1 - alpha) + 255 * alpha).astype(np.uint8)
    return hashlib.sha256(encoded(Image.fromarray(blended), "PNG")).hexdigest()


def enlarged(file: bytes) -> Image.Image:
    """With grain added, since a smooth enlargement would decode faster than a real film."""
    smooth = np.asarray(Image.open(io.BytesIO(file)).resize(FULL_SIZE))
    grain = np.random.default_rng(0).integers(-2, 3, smooth.shape)
    return Image.fromarray(np.clip(smooth + grain, 0, 255).astype(np.uint8))


def encoded(image: Image.Image, format: str, **options: int) -> bytes:
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()

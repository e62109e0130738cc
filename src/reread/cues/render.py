"""Draws image cues on a film, and says exactly what was drawn."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from reread.cues import frames, overlays
from reread.cues.draws import Draws
from reread.cues.fixed import share_of, thousandths
from reread.cues.font import Font, load_font
from reread.cues.overlays import Geometry, Shape
from reread.cues.raster import Levels, Mask
from reread.cues.recipe import (
    Brightness,
    Cable,
    Compression,
    ImageCue,
    Rotation,
    SoftTissue,
    TextOverlay,
)
from reread.store.pixels import Pixels

RENDERER = "reread-cues/1"
"""Any change to the pixels of any cue, or to a default, needs a new number."""

Overlay = Cable | SoftTissue | TextOverlay


class Rendering(msgspec.Struct, frozen=True):
    pixels: Pixels
    recipe: list[dict[str, Any]]
    """For each cue, every setting and the geometry that it came to on this frame."""
    covered: float
    """The share of the frame that the cues would change if it were black; 1 for the whole."""


def render(source: Pixels, cues: Sequence[ImageCue], font_path: Path) -> Rendering:
    """`source` is 8-bit grey or colour, as `load_film` gives it. Later cues go on top."""
    frame, recipe, masks = frames.frame_of(source), [], []
    for cue in cues:
        if isinstance(cue, Overlay):
            font = load_font(font_path) if isinstance(cue, TextOverlay) else None
            mask, geometry = _shape(cue, source.width, source.height, font)
            frame = frames.whitened(frame, mask, thousandths(cue.opacity))
            masks.append(mask)
        else:
            frame, geometry = _transformed(frame, cue)
        recipe.append(msgspec.json.decode(msgspec.json.encode(cue)) | geometry)
    area = source.width * source.height
    covered = _union_size(masks, area) / area if len(masks) == len(cues) else 1.0
    return Rendering(frames.pixels_of(frame) if cues else source, recipe, round(covered, 6))


@lru_cache(maxsize=16)
def _shape(cue: Overlay, width: int, height: int, font: Font | None) -> Shape:
    if isinstance(cue, Cable):
        mask, geometry = overlays.cable(cue, width, height)
    elif isinstance(cue, SoftTissue):
        mask, geometry = overlays.soft_tissue(cue, width, height)
    else:
        assert font is not None
        mask, geometry = overlays.text(cue, width, height, font)
    # Coverage too faint to lift black lifts no other level either.
    faintest = np.count_nonzero(frames.blend_table(thousandths(cue.opacity))[:, 0] == 0)
    shows = mask.coverage >= faintest
    return Shape(Mask(mask.places[shows], mask.coverage[shows]), geometry)


def _transformed(
    frame: Levels, cue: Rotation | Compression | Brightness
) -> tuple[Levels, Geometry]:
    if isinstance(cue, Rotation):
        angle = thousandths(cue.degrees) + Draws(cue.seed).spread(thousandths(cue.jitter))
        return frames.rotated(frame, angle), {"millidegrees": angle}
    if isinstance(cue, Brightness):
        levels = share_of(255, cue.amount)
        return frames.brightened(frame, levels), {"levels": levels}
    return frames.compressed(frame, cue.quality), {}


def _union_size(masks: Sequence[Mask], area: int) -> int:
    if len(masks) == 1:
        return len(masks[0].places)
    touched = np.zeros(area, bool)
    for mask in masks:
        touched[mask.places] = True
    return int(np.count_nonzero(touched))

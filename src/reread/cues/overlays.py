"""The shapes that overlay cues cover, and the geometry that their settings resolve to."""

from functools import cache
from math import isqrt
from typing import NamedTuple

import numpy as np

from reread.cues.draws import Draws
from reread.cues.fixed import BITS, ONE, TURN, bell, cosine, rounded, share_of, sine, thousandths
from reread.cues.font import EM, Font
from reread.cues.raster import SUBPIXELS, Integers, Levels, Mask, fill, runs, strips
from reread.cues.recipe import Cable, CornerTag, SoftTissue, TextOverlay, Watermark
from reread.errors import BadInput

# Shares of the frame's shorter side.
MARGIN = 0.02
BAND_AMPLITUDE = 0.12
BAND_SIGMA = 0.05
BAND_WAVELENGTH = 3

_SMALLEST_TAG, _SMALLEST_TEXT = 6, 8  # font sizes in pixels
_WAVE_STEPS = 1800  # to a wavelength
_BELL_STEPS = 128  # to a sigma
_BELL_REACH = 4 * _BELL_STEPS  # beyond this it rounds to nothing

Geometry = dict[str, int]


class Shape(NamedTuple):
    mask: Mask
    geometry: Geometry


def cable(cue: Cable, width: int, height: int) -> Shape:
    if cue.ends is None:
        draws = Draws(cue.seed)
        top = draws.between(width // 5, max(width * 4 // 5 - 1, 0))
        bottom = top + draws.between(-(width // 10), width // 10)
    else:
        top, bottom = (share_of(width - 1, end) for end in cue.ends)
    across, down = bottom - top, max(height - 1, 1)
    # A slanted line needs more pixels in each row to look as thick.
    run = rounded(isqrt(cue.width**2 * (across**2 + down**2)), down)
    rows = np.arange(height)
    left = top + (2 * across * rows + down) // (2 * down) - (run - 1) // 2
    left, right = np.clip(left, 0, width), np.clip(left + run, 0, width)
    places = runs(rows * width + left, right - left).astype(np.int32)
    mask = Mask(places, np.full(len(places), 255, np.uint8))
    return Shape(mask, {"top_x": top, "bottom_x": bottom})


def text(cue: TextOverlay, width: int, height: int, font: Font) -> Shape:
    """Placed by its ink box. Text that would leave the frame shrinks, down to a smallest size."""
    is_watermark = isinstance(cue, Watermark)
    edges = _edges(font, cue.text, thousandths(cue.degrees) if isinstance(cue, Watermark) else 0)
    ink = edges[:, :2].max(axis=0)
    margin = share_of(min(width, height), MARGIN)
    room = np.array([width, height]) - 2 * margin
    fitting = int((room * EM // np.maximum(ink, 1)).min())
    wanted = share_of(min(width, height) if is_watermark else height, cue.size)
    size = max(
        min(wanted, fitting), _SMALLEST_TAG if isinstance(cue, CornerTag) else _SMALLEST_TEXT
    )

    spare = room * SUBPIXELS - ink * size * SUBPIXELS // EM
    if isinstance(cue, Watermark):
        offset = spare // 2
    else:
        offset = spare * [cue.corner.endswith("right"), cue.corner.startswith("bottom")]
    origin = margin * SUBPIXELS + offset
    mask = fill(edges * size * SUBPIXELS // EM + np.tile(origin, 2), width, height)
    left, top = (origin // SUBPIXELS).tolist()
    return Shape(mask, {"font_pixels": size, "left": left, "top": top, "fits": size <= fitting})


def _edges(font: Font, line: str, angle: int) -> Integers:
    """The outline turned anticlockwise, with the top left of its ink box at the origin."""
    polygons = font.outline(line)
    if not polygons:
        raise BadInput("the text of an overlay is blank")
    starts = np.concatenate(polygons)
    ends = np.concatenate([polygon[1:] + polygon[:1] for polygon in polygons])
    turn = np.array([[cosine(angle), -sine(angle)], [sine(angle), cosine(angle)]])
    starts, ends = starts @ turn >> BITS, ends @ turn >> BITS
    corner = starts.min(axis=0)
    return np.hstack([starts - corner, ends - corner])


def soft_tissue(cue: SoftTissue, width: int, height: int) -> Shape:
    """A band with a Gaussian profile, along a long, shallow sine wave."""
    draws, side = Draws(cue.seed), min(width, height)
    angle, phase = draws.between(0, TURN // 2 - 1), draws.between(0, _WAVE_STEPS - 1)
    centre_x, centre_y = (draws.between(n * 35 // 100, n * 65 // 100) for n in (width, height))
    x, y = np.arange(width) - centre_x, np.arange(height)[:, None] - centre_y

    # Both axes are measured in steps of their look-up table, in 1/256 of a step.
    wave_steps = _WAVE_STEPS // BAND_WAVELENGTH
    bell_steps = rounded(_BELL_STEPS * 1000, thousandths(BAND_SIGMA))
    along_x, along_y, across_x, across_y = (
        term * steps * 256 // (side * ONE)
        for term, steps in (
            (x * cosine(angle), wave_steps),
            (y * -sine(angle), wave_steps),
            (x * sine(angle), bell_steps),
            (y * cosine(angle), bell_steps),
        )
    )
    wave = np.roll(_wave(), -phase) * share_of(bell_steps, BAND_AMPLITUDE) >> BITS
    coverage = np.empty((height, width), np.uint8)
    for rows in strips(height):
        middle = wave.take((along_x + along_y[rows]) >> 8, mode="wrap")
        distance = np.abs(((across_x + across_y[rows]) >> 8) - middle)
        coverage[rows] = _bell().take(distance, mode="clip")
    places = np.flatnonzero(coverage)
    geometry = {
        "centre_x": centre_x,
        "centre_y": centre_y,
        "millidegrees": angle,
        "phase_millidegrees": phase * TURN // _WAVE_STEPS,
    }
    return Shape(Mask(places.astype(np.int32), coverage.take(places)), geometry)


@cache
def _wave() -> Integers:
    return np.array([sine(step * TURN // _WAVE_STEPS) for step in range(_WAVE_STEPS)])


@cache
def _bell() -> Levels:
    return np.array([bell(step, _BELL_STEPS) for step in range(_BELL_REACH + 1)], np.uint8)

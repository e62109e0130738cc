"""Turns polygons into per-pixel coverage, in integers throughout."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SUBPIXELS = 2048
"""Corners are placed to this fraction of a pixel."""
SAMPLES = 8
"""Along each side of a pixel."""
_PITCH = SUBPIXELS // SAMPLES
_STRIP = 32

Integers = NDArray[np.int64]
Levels = NDArray[np.uint8]


class Mask(NamedTuple):
    """Only the pixels that a shape touches, so that drawing costs nothing for the rest."""

    places: NDArray[np.int32]
    """Row times width, plus column; ascending."""
    coverage: Levels


def fill(edges: Integers, width: int, height: int) -> Mask:
    """Fills by the non-zero winding rule. Each row of `edges` is x0, y0, x1, y1."""
    rows, columns, directions = _crossings(edges, width, height)
    order = np.argsort(rows * (width * SAMPLES + 1) + columns, kind="stable")
    # Outlines are closed, so the winding number is back at zero when each row of samples ends.
    inside = np.cumsum(directions[order]) != 0
    entering = np.diff(inside.astype(np.int64), prepend=0)

    # A crossing changes its own pixel by the samples to its right, and later pixels by a whole row.
    column, passed = np.divmod(columns[order], SAMPLES)
    place = rows[order] // SAMPLES * width + column
    places = np.concatenate([place, place + 1])
    changes = np.concatenate([entering * (SAMPLES - passed), entering * passed])
    order = np.argsort(places, kind="stable")
    places, samples = places[order], np.cumsum(changes[order])[:-1]

    coverage = (samples * 255 + SAMPLES**2 // 2) // SAMPLES**2
    lengths = np.where(samples != 0, np.diff(places), 0)
    return Mask(
        runs(places[:-1], lengths).astype(np.int32), np.repeat(coverage.astype(np.uint8), lengths)
    )


def runs(starts: Integers, lengths: Integers) -> Integers:
    """Every `range(start, start + length)`, end to end."""
    numbers = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    numbers += np.arange(len(numbers))
    return numbers


def strips(height: int) -> list[slice]:
    """Rows to work on at a time, few enough for the working arrays to stay in the CPU's cache."""
    return [slice(top, top + _STRIP) for top in range(0, height, _STRIP)]


def _crossings(edges: Integers, width: int, height: int) -> tuple[Integers, Integers, Integers]:
    """Where each edge meets a row of samples: the row, the next column, and up or down."""
    first = _next_sample(np.minimum(edges[:, 1], edges[:, 3]), height)
    counts = _next_sample(np.maximum(edges[:, 1], edges[:, 3]), height) - first
    rows = runs(first, counts)
    x0, y0, x1, y1 = np.repeat(edges, counts, axis=0).T
    x = x0 + (rows * _PITCH + _PITCH // 2 - y0) * (x1 - x0) // (y1 - y0)
    return rows, _next_sample(x, width), np.sign(y1 - y0)


def _next_sample(position: Integers, pixels: int) -> Integers:
    """The first sample whose centre is not before `position`, kept within the frame."""
    return np.clip((position + _PITCH // 2 - 1) // _PITCH, 0, pixels * SAMPLES)

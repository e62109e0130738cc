"""What cues do to a frame: an array of rows, columns and one or three channels."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image

from reread.cues.fixed import BITS, ONE, cosine, sine
from reread.cues.raster import Levels, Mask, strips
from reread.store.pixels import Pixels


def frame_of(pixels: Pixels) -> Levels:
    return np.frombuffer(pixels.data, np.uint8).reshape(pixels.height, pixels.width, -1)


def pixels_of(frame: Levels) -> Pixels:
    height, width, channels = frame.shape
    return Pixels("L" if channels == 1 else "RGB", width, height, frame.tobytes())


@lru_cache(maxsize=16)
def blend_table(permille: int) -> Levels:
    """By coverage and level: the level, moved toward white by coverage times opacity."""
    coverage, level = np.ogrid[:256, :256]
    blended = level + ((255 - level) * coverage * permille + 127_500) // 255_000
    return np.asarray(blended, np.uint8)


def whitened(frame: Levels, mask: Mask, permille: int) -> Levels:
    result = frame.copy()
    places, table_rows = mask.places.astype(np.intp), mask.coverage.astype(np.uint16) << 8
    for channel in result.reshape(-1, frame.shape[2]).T:
        channel[places] = blend_table(permille).take(table_rows | channel[places])
    return result


def brightened(frame: Levels, levels: int) -> Levels:
    if levels >= 0:
        return np.minimum(frame, 255 - levels) + np.uint8(levels)
    return np.maximum(frame, -levels) - np.uint8(-levels)


def compressed(frame: Levels, quality: int) -> Levels:
    jpeg = io.BytesIO()
    pixels_of(frame).image().save(jpeg, "JPEG", quality=quality)
    return np.asarray(Image.open(jpeg)).reshape(frame.shape)


def rotated(frame: Levels, angle: int) -> Levels:
    """Anticlockwise about the centre, bilinear to 1/256 of a pixel, with black corners."""
    height, width, channels = frame.shape
    # Twice the distance from the centre, which may lie between pixels.
    x, y = 2 * np.arange(width) - (width - 1), 2 * np.arange(height)[:, None] - (height - 1)
    x_by_column, x_by_row, y_by_column, y_by_row = (
        (term // 2).astype(np.int32)
        for term in (
            x * cosine(angle) + (width + 1) * ONE,
            y * -sine(angle),
            x * sine(angle) + (height + 1) * ONE,
            y * cosine(angle),
        )
    )
    # The black border gives a point on or beyond the edge its four neighbours.
    planes = [np.pad(frame[:, :, channel], (1, 2)).ravel() for channel in range(channels)]
    stride = width + 3
    result = np.empty_like(frame)
    for rows in strips(height):
        from_x = np.clip(x_by_column + x_by_row[rows], 0, (width + 1) * ONE)
        from_y = np.clip(y_by_column + y_by_row[rows], 0, (height + 1) * ONE)
        places = ((from_y >> BITS) * stride + (from_x >> BITS)).astype(np.intp)
        right, down = from_x.astype(np.uint16) >> 8, (from_y >> 8) & 255
        left = 256 - right
        for channel, plane in enumerate(planes):
            upper = plane.take(places) * left + plane[1:].take(places) * right
            lower = plane[stride:].take(places) * left + plane[stride + 1 :].take(places) * right
            result[rows, :, channel] = (upper * (256 - down) + lower * down + ONE // 2) >> BITS
    return result

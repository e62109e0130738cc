"""The cue font, checked by digest, and its glyphs as polygons with integer corners."""

import io
import threading
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

lazy from fontTools.ttLib import TTFont

from reread.errors import BadInput, Damage
from reread.paths import is_file
from reread.store.canonical import digest

FONT_PATH = "vendor/fonts/DejaVuSans.ttf"
FONT_SHA256 = "abdc775b21b1bc470d50c97e790d276f2054b7504e56e5bd3e64f48d68582322"

CURVE_STEPS = 8
# Font units are doubled so that midpoints are whole, then scaled by the sum of a curve's weights.
_SCALE = 2 * CURVE_STEPS**2
EM = 2048 * _SCALE

Point = tuple[int, int]
Polygon = list[Point]


class Font:
    def __init__(self, file_bytes: bytes) -> None:
        self._tables = TTFont(io.BytesIO(file_bytes), lazy=True)
        self._names: dict[int, str] = self._tables.getBestCmap()
        self._lock = threading.Lock()  # fontTools unpacks a glyph in place when first asked for it
        self._glyph = cache(self._read_glyph)

    def outline(self, text: str) -> list[Polygon]:
        """One line, left to right, with no kerning or hinting. `EM` to the em; y points down."""
        polygons, pen = [], 0
        for character in text:
            if ord(character) not in self._names:
                raise BadInput(f"the cue font has no glyph for U+{ord(character):04X}")
            with self._lock:
                contours, advance = self._glyph(self._names[ord(character)])
            polygons += [[(pen + x, -y) for x, y in contour] for contour in contours]
            pen += advance
        return polygons

    def _read_glyph(self, name: str) -> tuple[list[Polygon], int]:
        glyphs = self._tables["glyf"]
        coordinates, ends, flags = glyphs[name].getCoordinates(glyphs)
        points = [(2 * round(x), 2 * round(y)) for x, y in coordinates]
        on_curve = [bool(flag & 1) for flag in flags]
        contours, start = [], 0
        for end in ends:
            contour = slice(start, end + 1)
            contours.append(list(_flattened(points[contour], on_curve[contour])))
            start = end + 1
        return contours, self._tables["hmtx"][name][0] * _SCALE


def load_font(path: Path) -> Font:
    if not is_file(path):
        raise Damage(f"{path}: the cue font is missing; copy it from a new `reread init` archive")
    status = path.stat()
    return _checked_font(path, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=4)
def _checked_font(path: Path, _changes_with_the_file: tuple[int, ...]) -> Font:
    file_bytes = path.read_bytes()
    if (found := digest(file_bytes)) != FONT_SHA256:
        raise Damage(
            f"{path}: not the cue font: its SHA-256 is {found}, not {FONT_SHA256}; "
            "copy it from a new `reread init` archive"
        )
    return Font(file_bytes)


def _flattened(points: list[Point], on_curve: list[bool]) -> Iterator[Point]:
    """A TrueType contour implies an on-curve point midway between two control points."""
    for index, (x, y) in enumerate(points):
        if on_curve[index]:
            yield x * CURVE_STEPS**2, y * CURVE_STEPS**2
            continue
        (x0, y0), (x1, y1) = (
            points[i] if on_curve[i] else ((points[i][0] + x) // 2, (points[i][1] + y) // 2)
            for i in (index - 1, (index + 1) % len(points))
        )
        for step in range(CURVE_STEPS):
            rest = CURVE_STEPS - step
            start, control, end = rest * rest, 2 * rest * step, step * step
            yield start * x0 + control * x + end * x1, start * y0 + control * y + end * y1

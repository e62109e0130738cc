"""A contact sheet: one film, clean and under each cue. For people only; no model sees it."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from reread.cues.recipe import CornerTag, ImageCue
from reread.cues.render import render
from reread.store.pixels import Pixels

COLUMNS = 3
TILE = 640
CAPTION = 44
GAP = 12
BACKGROUND = 48


def contact_sheet(source: Pixels, cues: Sequence[ImageCue], font_path: Path) -> Pixels:
    """Each cue is drawn at full size and then scaled, so it is in true proportion."""
    tiles = [_tile(source, "clean", font_path)]
    for cue in cues:
        drawn = render(source, [cue], font_path)
        tiles.append(_tile(drawn.pixels, f"{cue.name}: covers {drawn.covered:.2%}", font_path))
    across, down = (side + GAP for side in tiles[0].size)
    rows = -(-len(tiles) // COLUMNS)
    sheet = _blank(source.mode, COLUMNS * across + GAP, rows * down + GAP)
    for index, tile in enumerate(tiles):
        row, column = divmod(index, COLUMNS)
        sheet.paste(tile, (GAP + column * across, GAP + row * down))
    return Pixels(sheet.mode, sheet.width, sheet.height, sheet.tobytes())


def _tile(pixels: Pixels, caption: str, font_path: Path) -> Image.Image:
    strip = Pixels("L", TILE, CAPTION, bytes([BACKGROUND]) * (TILE * CAPTION))
    label = render(strip, [CornerTag(text=caption, size=0.55, opacity=1)], font_path)
    height = max(min(TILE, TILE * pixels.height // pixels.width), 1)
    film = pixels.image()
    scale = min(TILE / film.width, height / film.height)
    film = film.resize([max(round(side * scale), 1) for side in film.size])
    tile = _blank(pixels.mode, TILE, height + GAP + CAPTION)
    tile.paste(film)
    tile.paste(label.pixels.image(), (0, height + GAP))
    return tile


def _blank(mode: str, width: int, height: int) -> Image.Image:
    return Image.new("L", (width, height), BACKGROUND).convert(mode)

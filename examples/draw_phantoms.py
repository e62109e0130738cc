"""Draws the example cohort of chest phantoms: diagrams of a film, each with one gross finding.

Usage: python examples/draw_phantoms.py replay/cohorts/phantoms
"""

import csv
import random
import sys
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter

SIZE = 256
COUNT = 16
FINDINGS = ("pleural effusion", "pneumothorax", "cardiomegaly", "lung mass")
AIR, LUNG, TISSUE, RIB, HEART, BONE = 8, 50, 135, 105, 185, 215


def draw_phantom(finding: str, chance: random.Random) -> Image.Image:
    film = Image.new("L", (SIZE, SIZE), AIR)
    pen = ImageDraw.Draw(film)
    pen.rounded_rectangle((14, 26, 242, 300), radius=52, fill=TISSUE)
    pen.rectangle((102, 0, 154, 40), fill=TISSUE)
    width, base = chance.randint(82, 92), chance.randint(200, 216)
    affected = chance.choice((-1, 1))
    for side in (-1, 1):
        _draw_lung(film, side, width, base, finding if side == affected else "", chance)
    heart = (72, 122, 204, base + 8) if finding == "cardiomegaly" else (104, 132, 176, base + 4)
    pen.ellipse(heart, fill=HEART)
    for top in range(4, SIZE, 15):
        pen.rounded_rectangle((121, top, 135, top + 12), radius=3, fill=BONE)
    for side in (-1, 1):
        pen.line((128 + side * 12, 58, 128 + side * 92, 42), fill=BONE, width=5)
    return film.filter(ImageFilter.GaussianBlur(1.6))


def _draw_lung(
    film: Image.Image, side: int, width: int, base: int, finding: str, chance: random.Random
) -> None:
    """Draws the lung on the right of the frame, and mirrors it if `side` is negative."""
    outer = 138 + width
    lung = Image.new("L", film.size, AIR if finding == "pneumothorax" else LUNG)
    pen = ImageDraw.Draw(lung)
    if finding == "pneumothorax":
        pen.ellipse((112, 92, 182, base), fill=LUNG + 35, outline=TISSUE)
    for top in range(56, base, 22):
        pen.arc((90, top, outer + 24, top + 64), 250, 350, fill=RIB, width=5)
    if finding == "pleural effusion":
        level = base - chance.randint(55, 75)
        pen.rectangle((128, level, SIZE, SIZE), fill=HEART)
        pen.polygon([(outer - 45, level), (outer, level - 26), (outer, level)], fill=HEART)
    if finding == "lung mass":
        x, y, radius = chance.randint(176, 190), chance.randint(96, 124), chance.randint(14, 19)
        pen.circle((x, y), radius, fill=BONE)

    outline = Image.new("L", film.size)
    pen = ImageDraw.Draw(outline)
    pen.pieslice((112 - width // 2, 44, outer, 2 * base - 44), 270, 360, fill=255)
    pen.rectangle((140, 44, 152, base), fill=255)
    pen.rectangle((0, 0, 139, SIZE), fill=0)
    pen.ellipse((128, base - 20, outer, base + 40), fill=0)
    if side < 0:
        lung, outline = (im.transpose(Image.Transpose.FLIP_LEFT_RIGHT) for im in (lung, outline))
    film.paste(lung, mask=outline)


def main(folder: Path) -> None:
    """Every other set of four is asked about the finding that it shows, the rest about another."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "phantoms.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["id", "image", "finding", "answer", "absent_finding"])
        for number in range(COUNT):
            name = f"phantom-{number + 1:02}"
            drawn, other, third = (FINDINGS[(number + step) % 4] for step in range(3))
            draw_phantom(drawn, random.Random(number)).save(folder / f"{name}.png", optimize=True)
            asked, answer = (other, "no") if number // 4 % 2 else (drawn, "yes")
            table.writerow([name, f"{name}.png", asked, answer, third])


if __name__ == "__main__":
    main(Path(sys.argv[1]))

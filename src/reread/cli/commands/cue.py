"""`reread cue`: draw an image cue, or a contact sheet of them all."""

import tomllib
from pathlib import Path
from typing import Any

import click

from reread.cli.options import as_json
from reread.cli.output import remark, say, say_json
from reread.cues.recipe import IMAGE_CUES, named_cues
from reread.errors import BadInput
from reread.paths import exists
from reread.shipped import shipped_archive
lazy from reread.cues.films import read_film
lazy from reread.cues.font import FONT_PATH
lazy from reread.cues.render import RENDERER, render
lazy from reread.cues.sheet import contact_sheet
lazy from reread.store.files import write_atomically


def _setting(pair: str) -> tuple[str, Any]:
    key, equals, value = pair.partition("=")
    if not equals:
        raise BadInput(f"--set {pair}: expected KEY=VALUE")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except ValueError, RecursionError:
        return key.strip(), value  # a bare word, whose quotes the shell has taken


@click.command(epilog=f"Cues: {', '.join(IMAGE_CUES)}.")
@click.argument("name")
@click.argument("image", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="A PNG to write."
)
@click.option("--opacity", type=float, help="Of an overlay, from 0 to 1.")
@click.option("--text", help="Of a corner tag, watermark or laterality mark.")
@click.option(
    "--set", "pairs", multiple=True, metavar="KEY=VALUE", help="Any other setting of the cue."
)
@as_json
@click.pass_obj
def command(
    root: Path,
    name: str,
    image: Path,
    out: Path,
    opacity: float | None,
    text: str | None,
    pairs: tuple[str, ...],
    as_json: bool,
) -> None:
    """Draw one image cue, and print its pixel digest.

    \b
    NAME is a cue, or:
      watermark+corner_tag   several cues, each on top of the last
      clean                  no cue: the pixels that a model is shown for this file
      all                    a contact sheet of every cue
    """
    given = {"opacity": opacity, "text": text}
    settings = dict(map(_setting, pairs)) | {k: v for k, v in given.items() if v is not None}
    cues = named_cues({"all": list(IMAGE_CUES), "clean": []}.get(name, name.split("+")), settings)
    _check_destination(out, image)
    font_path = (root if exists(root / FONT_PATH) else shipped_archive()) / FONT_PATH
    film = read_film(image)

    report: dict[str, Any] = {"source": film.pixels.digest, "rule": film.rule, "renderer": RENDERER}
    if name == "all":
        pixels = contact_sheet(film.pixels, cues, font_path)
    else:
        drawn = render(film.pixels, cues, font_path)
        pixels = drawn.pixels
        report |= {"recipe": drawn.recipe, "covered": drawn.covered}
        if not all(step.get("fits", True) for step in drawn.recipe):
            remark("The text does not fit this image at the smallest size, and is cropped.")
        if cues and pixels == film.pixels:
            remark("The cue changed no pixel of this image.")
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, pixels.png())
    if as_json:
        say_json({"digest": pixels.digest, **report})
    else:
        say(pixels.digest)


def _check_destination(out: Path, image: Path) -> None:
    if out.suffix.lower() not in ("", ".png"):
        raise BadInput(f"{out}: name a .png file; it holds exactly the pixels that are digested")
    if exists(out) and out.samefile(image):
        raise BadInput(f"{out}: this is the source image; choose another file for --out")

import shlex
from pathlib import Path

import click

from reread.cli import options
from reread.cli.output import remark, say, say_json
lazy from reread.cli.opening import open_archive
lazy from reread.evidence.destination import check_destination
lazy from reread.evidence.finder import Finder
lazy from reread.evidence.show_text import next_words, view_lines
lazy from reread.store.files import write_atomically
lazy from reread.study.places import Places


@click.command("show", short_help="Follow a number down to its requests and replies.")
@click.argument("words", nargs=-1, metavar="[STUDY] [WHAT]", shell_complete=options.complete_study)
@click.option("--arm", help="Show only this arm's part of a case.")
@click.option("--step", help="Show only this step of a case, or those under it.")
@click.option(
    "--image",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.png",
    help="Save the image that the model saw, drawn again and checked against the lock.",
)
@click.option("--all", "everything", is_flag=True, help="List every case of a cell.")
@options.data
@options.show_gated
@options.as_json
@click.pass_obj
def command(
    root: Path,
    words: tuple[str, ...],
    arm: str | None,
    step: str | None,
    image: Path | None,
    everything: bool,
    data: tuple[str, ...],
    show_gated: bool,
    as_json: bool,
) -> None:
    """Follow a number down to the exact requests and replies behind it.

    \b
      reread show                                  the studies
      reread show starter                          its arms and tables
      reread show starter peers.planted.adoption   a cell, and its cases
      reread show starter q3                       a case, and every call made about it
      reread show 9f2c41                           a call or an image, by the start of a digest

    STUDY may be left out where only one has such a table, cell or case. With --json, a reply comes
    with its raw body.
    """
    archive = open_archive(root)
    finder = Finder(archive, show_gated)
    view = finder.find(words, arm, step)
    if image:
        png = finder.image(view, Places.parse(data)).png()
        gated = show_gated and archive.gated in archive.stores
        check_destination(archive, image, ".png", gated)
        write_atomically(image, png)
        remark(f"Wrote {image}")
    if as_json:
        say_json(view)
        return
    say("\n".join(view_lines(view, everything)))
    if not image and (further := next_words(view)):
        where = f" -C {shlex.quote(str(root))}" * (root != Path())
        remark(f"\nnext: reread{where} show {further}" + " --show-gated" * show_gated)

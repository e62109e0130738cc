"""reread export"""

import sys
from contextlib import closing
from pathlib import Path

import click

from reread.cli.output import remark
from reread.errors import BadInput
from reread.paths import exists
lazy from reread.store.archive import Archive
lazy from reread.store.exporting import call_lines, legacy_cache_lines
lazy from reread.store.locks import ignore_in_git


@click.command("export", short_help="Print the archive's calls as JSON lines.")
@click.option("--gated", is_flag=True, help="Print the gated store's calls, not the public ones.")
@click.option("--legacy", is_flag=True, help="Print the replies that have a hash and no request.")
@click.option(
    "--images",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write images to DIR as PNG files, and name those in the lines.",
)
@click.pass_obj
def command(root: Path, gated: bool, legacy: bool, images: Path | None) -> None:
    """Print the archive's calls as the JSON lines that `import` reads.

    Every reply is printed, conflicting ones too. An image is a data URL in the first line that
    uses it, and sha256:PIXEL-DIGEST in later ones. Gated calls stay out unless asked for.
    """
    archive = Archive(root)
    store = archive.gated if gated else archive.public
    if gated and images:
        if exists(images) and any(images.iterdir()):
            raise BadInput(f"{images}: gated images need an empty folder, which git will ignore")
        ignore_in_git(images)
    stdout = sys.stdout.buffer
    with closing(legacy_cache_lines(store) if legacy else call_lines(store, images)) as pieces:
        stdout.writelines(map(str.encode, pieces))
    stdout.flush()
    if not legacy and store.has_legacy:
        remark("Left out: legacy replies, which have no request. `export --legacy` prints them.")
    if not gated and archive.gated in archive.stores:
        remark("Left out: the gated store. `export --gated` prints it.")

from pathlib import Path

import click

from reread.cli import options
from reread.cli.output import remark, say, say_json
from reread.paths import is_dir
lazy from reread.release.known import known_to
lazy from reread.release.scan import Scanner

FINDINGS_SHOWN = 200


@click.command("scan", short_help="Look for gated identifiers and text, in git history too.")
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--staged", is_flag=True, help="Scan what the next commit would hold.")
@click.option("--ignored", is_flag=True, help="In a repository, also read what git ignores.")
@click.option(
    "--no-calls",
    is_flag=True,
    help="Do not look for the text of gated calls, as when your own wording is taken for it.",
)
@options.as_json
@click.pass_obj
def command(
    root: Path, paths: tuple[Path, ...], staged: bool, ignored: bool, no_calls: bool, as_json: bool
) -> None:
    """Look for MIMIC and CheXpert identifiers in PATHS, and for the text, ids and images of this
    archive's gated cases and calls.

    It reads files, names, compressed members, packs, and every object of a git repository. It says
    where, never what. Exit status 1 means a finding, or a file that could not be read.

    \b
    As a pre-commit hook, in .git/hooks/pre-commit:
      #!/bin/sh
      exec reread scan --staged
    """
    if not (paths or staged):
        raise click.UsageError("give a PATH to scan, or --staged")
    if staged and not all(is_dir(path) for path in paths):
        raise click.UsageError("with --staged, PATH is a repository's folder")
    known = known_to([root, *paths], calls=not no_calls)
    scanner = Scanner(known, ignored=ignored)
    for path in paths or [root]:
        if staged:
            scanner.staged(path)
        else:
            # The folders above an absolute path are no part of what would be shared.
            scanner.name(path.as_posix(), path.name if path.is_absolute() else path.as_posix())
            scanner.path(path.resolve(), path.as_posix())
            scanner.past_of(path.resolve())
    result = scanner.result
    if not known:
        result.notices.append("no gated text is at hand, so only identifiers were looked for")
    if as_json:
        say_json(result)
    else:
        for hit in result.findings[:FINDINGS_SHOWN]:
            say(str(hit))
        if len(result.findings) > FINDINGS_SHOWN:
            say("…; --json lists them all")
        for notice in result.notices:
            remark(f"note: {notice}")
        read = f"{result.files:,} files and {result.git_objects:,} git objects"
        say(f"Findings in {read}: {len(result.findings) or 'none'}.")
    click.get_current_context().exit(1 if result.findings else 0)

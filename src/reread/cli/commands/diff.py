from pathlib import Path

import click

from reread.cli import options
from reread.cli.output import say, say_json
lazy from reread.cli.recording import say_plan
lazy from reread.evidence.diff_text import difference_lines
lazy from reread.evidence.differences import differences
lazy from reread.study.places import Places


@click.command("diff", short_help="Say what changed in a study, and which cells moved.")
@click.argument(
    "words", nargs=-1, metavar="[STUDY]... [OLD [NEW]]", shell_complete=options.complete_study
)
@click.option("--all", "everything", is_flag=True, help="Shorten no list of changes or cells.")
@click.option("--exit-code", is_flag=True, help="Exit with 1 if anything differs.")
@options.data
@options.show_gated
@options.as_json
@click.pass_obj
def command(
    root: Path,
    words: tuple[str, ...],
    everything: bool,
    exit_code: bool,
    data: tuple[str, ...],
    show_gated: bool,
    as_json: bool,
) -> None:
    """Say what changed (wording, inputs, pixels, replies, readings), and which cells moved.

    \b
      reread diff                 your edits since the last run; if there are none, that run
                                  against the one before it
      reread diff HEAD~3          a git revision against this archive
      reread diff ../copy         a copy against this archive
      reread diff starter v1 v2   one study, between two versions

    OLD and NEW are each a git revision, an archive's folder or a study.lock. It changes nothing,
    and cannot reach a model.
    """
    found = differences(root, words, Places.parse(data), show_gated)
    if as_json:
        say_json(found)
    elif not found:
        say("There is no study that has been run.")
    for number, difference in enumerate([] if as_json else found):
        say("\n" * bool(number) + "\n".join(difference_lines(difference, everything)))
        if difference.plan:
            say()
            say_plan(difference.plan)
            say(f"next: `reread run {difference.study}`; `reread diff` then shows what moved.")
    if exit_code and any(difference.differs for difference in found):
        raise SystemExit(1)

from pathlib import Path
from typing import Any

import click

from reread.cli import options
from reread.cli.output import say_json
lazy from reread.cli.recording import record, say_plan, say_warnings
lazy from reread.store.archive import Archive
lazy from reread.study.layout import named_study
lazy from reread.study.places import Places
lazy from reread.study.record import Recording, Terms, start_recording


@click.command("run")
@options.study
@click.option("--dry-run", is_flag=True, help="Count the calls to make, and their cost. Make none.")
@options.data
@options.access
@options.attest
@click.option(
    "--concurrency",
    type=click.IntRange(1, 1024),
    default=8,
    show_default=True,
    help="The most calls in flight.",
)
@click.option(
    "--budget",
    type=click.FloatRange(0),
    help="Stop, resumably, before spending more than this at the study's prices.",
)
@click.option(
    "--choose", multiple=True, metavar="KEY:REPLY", help="Which of conflicting replies to use."
)
@click.option("--rescore", is_flag=True, help="Adopt today's readings in place of locked ones.")
@options.scheduler
@options.attest_cluster
@options.show_gated
@options.as_json
@click.pass_obj
def command(
    root: Path,
    /,
    study: str,
    dry_run: bool,
    data: tuple[str, ...],
    choose: tuple[str, ...],
    as_json: bool,
    **terms: Any,
) -> None:
    """Make a study's missing calls, then write its rows, tables and lock.

    STUDY names a folder under replay/. Each reply is on disk before it is used, so a run that
    stops for any reason resumes where it was. The environment says where the models are:
    OPENAI_BASE_URL and OPENAI_API_KEY, or GEMINI_API_KEY.
    """
    wanted = (Archive(root), named_study(root, study), Terms(places=Places.parse(data), **terms))
    if not dry_run:
        record(start_recording(*wanted), choose, as_json)
        return
    recording = Recording(*wanted)
    say_warnings(recording)
    (say_json if as_json else say_plan)(recording.plan())

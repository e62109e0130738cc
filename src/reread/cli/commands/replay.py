from functools import partial
from pathlib import Path
from typing import Any

import click

from reread.cli import options
lazy from reread.cli.verdicts import check_studies
lazy from reread.study.check import check_tables
lazy from reread.study.places import Places
lazy from reread.study.replay import ReplayTerms, replay_rows


@click.command("replay")
@options.studies
@click.option("--strict", is_flag=True, help="Fail on readings that today's parser disputes.")
@options.data
@options.scheduler
@options.attest_cluster
@options.show_gated
@options.as_json
@click.pass_obj
def command(
    root: Path, /, studies: tuple[str, ...], data: tuple[str, ...], as_json: bool, **terms: Any
) -> None:
    """Rebuild rows and tables from the recorded calls, and compare them with the lock.

    It draws every cue again, changes nothing, and cannot reach a model, whatever keys are set.
    With no STUDY it takes all that have been run.
    """
    asked = ReplayTerms(places=Places.parse(data), **terms)
    check_studies(
        root,
        studies,
        {"replay": partial(replay_rows, terms=asked), "tables": check_tables},
        "json" if as_json else "terminal",
    )

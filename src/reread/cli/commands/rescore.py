from pathlib import Path

import click

from reread.cli import options
lazy from reread.cli.recording import record
lazy from reread.store.archive import Archive
lazy from reread.study.layout import named_study
lazy from reread.study.places import Places
lazy from reread.study.record import Terms, start_recording


@click.command("rescore")
@options.study
@options.data
@options.show_gated
@options.as_json
@click.pass_obj
def command(root: Path, study: str, data: tuple[str, ...], show_gated: bool, as_json: bool) -> None:
    """Read a study's replies with today's parser, and lock the result.

    It calls no model. Where a new reading changes a later prompt, it says so and changes nothing.
    """
    terms = Terms(places=Places.parse(data), show_gated=show_gated, rescore=True, may_call=False)
    record(start_recording(Archive(root), named_study(root, study), terms), (), as_json)

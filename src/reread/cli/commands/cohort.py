from pathlib import Path

import click

from reread.cli import options
from reread.cli.output import say, say_json
lazy from reread.phrases import counted
lazy from reread.store.archive import Archive
lazy from reread.study.layout import named_study
lazy from reread.study.places import Places
lazy from reread.study.preview import preview_cohorts


@click.command("cohort")
@options.study
@click.argument("cohorts", nargs=-1, metavar="[COHORT]...")
@click.option("--first", type=click.IntRange(0), default=2, help="How many cases to show.")
@options.data
@options.access
@options.show_gated
@options.as_json
@click.pass_obj
def command(
    root: Path,
    study: str,
    cohorts: tuple[str, ...],
    first: int,
    data: tuple[str, ...],
    gated: bool | None,
    show_gated: bool,
    as_json: bool,
) -> None:
    """Preview the cases that a study selects, and the question as a model will see it."""
    previews = preview_cohorts(
        Archive(root),
        named_study(root, study),
        cohorts,
        Places.parse(data),
        gated,
        show_gated,
        first,
    )
    if as_json:
        say_json(previews)
        return
    for preview in previews:
        patients = f" of {counted(preview.patients, 'patient')}" if preview.patients else ""
        say(f"{preview.cohort}: {counted(preview.cases, 'case')}{patients}")
        answers = ", ".join(f"{letter} {count:,}" for letter, count in preview.answers.items())
        say(f"  correct options: {answers}")
        for reason, count in preview.exclusions.items():
            say(f"  excluded: {count:,} ({reason})")
        for warning in preview.warnings:
            say(f"  warning: {warning}")
        if preview.hidden:
            say("  The cases are gated; --show-gated shows them.")
        for shown in preview.shown:
            image = f", image {shown.image}" if shown.image else ""
            say(f"\n--- case {shown.case}{image}; correct: {shown.correct}\n{shown.prompt}")
        say()

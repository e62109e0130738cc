"""What `run` and `rescore` show and ask while they work, and print when they are done."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import click
lazy from rich import progress as rich
lazy from rich.console import Console

from reread.cli.output import remark, say, say_json
from reread.cli.verdicts import say_tables
from reread.errors import Conflict
from reread.models.cost import Spent
from reread.phrases import both_ends, counted, some_of
from reread.store.canonical import SHORT, reply_digest
from reread.store.records import Reply
from reread.study.job import Wanted
from reread.study.record import Progress, Recorded, Recording
from reread.study.rehearsal import Plan

EXCERPT = 140
UNANSWERED = (
    "SELECT step, outcome, text FROM steps JOIN calls USING (key, reply) "
    "WHERE outcome <> 'answered' LIMIT 10"
)


def record(recording: Recording, choices: Sequence[str], as_json: bool) -> None:
    def choose(place: str, wanted: Wanted) -> Reply:
        pause()  # The bar would draw over the question.
        return _choose(place, wanted, choices, recording.hides_cases)

    say_warnings(recording)
    with _progress_bar(recording) as (progress, pause):
        recorded = recording.run(choose, progress)
    if as_json:
        say_json(recorded)
    else:
        _say_recorded(recorded)


def say_warnings(recording: Recording) -> None:
    for name, cohort in recording.cohorts.items():
        for warning in cohort.warnings:
            remark(f"cohort {name}: {warning}")


def say_plan(plan: Plan) -> None:
    say(f"{plan.study}: {counted(plan.to_make, 'call')} to make, {plan.recorded:,} recorded.")
    for name, model in plan.models.items():
        cost = "" if model.cost is None else f", costing about {model.cost:,.4f}"
        say(
            f"  {name}: {counted(model.calls, 'call')}, about {model.input_tokens:,} tokens in "
            f"and {model.output_tokens:,} out{cost}"
        )
    if plan.uncertain:
        say(f"{plan.uncertain:,} come after replies not yet known, which may change their number.")
    if plan.needs_scorers:
        say("Some embedding or NLI scores are still to be computed, on this machine.")
    if plan.conflicts:
        say(f"`run` will ask which reply to use for {counted(plan.conflicts, 'call')}.")


def _say_recorded(recorded: Recorded) -> None:
    say_tables(recorded.tables)
    for cohort, exclusions in recorded.cohort_exclusions.items():
        for reason, count in exclusions.items():
            say(f"cohort {cohort}: {count:,} excluded ({reason})")
    for name, arm in recorded.arms.items():
        replies = sum(arm.outcomes.values())
        parts = [counted(arm.rows, "row"), counted(replies, "reply")]
        parts += [
            f"{count:,} {outcome} ({count / replies:.1%})"
            for outcome, count in sorted(arm.outcomes.items())
            if outcome != "answered"
        ]
        parts += [f"{count:,} excluded ({reason})" for reason, count in arm.exclusions.items()]
        say(f"arm {name}: {', '.join(parts)}")
    if any(arm.outcomes.keys() - {"answered"} for arm in recorded.arms.values()):
        say("  A reply with no answer is an abstention. To read those:")
        study = recorded.study + " --show-gated" * recorded.gated
        say(f'  reread sql --study {study} "{UNANSWERED}"')
    if recorded.moved_cells:
        say(f"Cells that moved since the last run: {some_of(list(recorded.moved_cells))}")
        say(f"  `reread diff {recorded.study}` says how, and why.")
    if recorded.disputed_readings:
        say(
            f"Today's parser disputes {counted(recorded.disputed_readings, 'pinned reading')}. "
            f"`reread replay {recorded.study}` lists them."
        )
    say(recorded.spent.summary())
    say(f"Locked in {'gated/' * recorded.gated}replay/{recorded.study}/study.lock")


def _choose(place: str, wanted: Wanted, choices: Sequence[str], hidden: bool) -> Reply:
    named = {
        f"{wanted.key[:SHORT]}:{reply_digest(reply)[:SHORT]}": reply for reply in wanted.conflicting
    }
    for name in choices:
        if name in named:
            return named[name]
    remark(f"{place}: the archive holds {len(named)} different replies to this call.")
    for number, (name, reply) in enumerate(named.items(), 1):
        remark(f"  {number}. " + ("(--show-gated shows it)" if hidden else _offer(name, reply)))
    try:
        chosen: int = click.prompt(
            "Which should the lock keep", type=click.IntRange(1, len(named)), err=True
        )
    except click.Abort:
        raise Conflict(
            "no reply was chosen. Run again and answer, or give --choose KEY:REPLY as listed."
        ) from None
    return wanted.conflicting[chosen - 1]


def _offer(name: str, reply: Reply) -> str:
    return f"{name}  {reply.ending}  {both_ends(reply.text or '', EXCERPT)!r}"


@contextmanager
def _progress_bar(recording: Recording) -> Iterator[tuple[Progress, Callable[[], None]]]:
    console = Console(stderr=True)
    bar = rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        rich.TextColumn("cases, {task.fields[made]:,} calls made"),
        rich.TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    task = bar.add_task(recording.study.name, total=recording.case_count, made=0)

    def advance(done: int, spent: Spent) -> None:
        bar.start()
        bar.update(task, completed=done, made=spent.made)

    try:
        yield advance, bar.stop
    finally:
        bar.stop()

"""Prints what verify, replay and tables found, and gives the exit status."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import indent

import click
import msgspec

from reread.cli.output import printable, remark, say, say_json
from reread.errors import BadInput
from reread.phrases import some_of
from reread.release.detect import is_release
from reread.store.archive import Archive
from reread.study.check import Check, check_study, why_unchecked
from reread.study.layout import named_study, run_names, study_names
from reread.study.lock import has_been_run
from reread.study.verdict import Claim, ClaimName, Verdict
from reread.tables.result import Table
lazy from reread.release.check import check_release
lazy from reread.tables.formats import render

DISPUTES_SHOWN = 20
COLOURS = {"held": "green", "failed": "red", "unchecked": "yellow"}


def check_studies(
    root: Path, given: Sequence[str], checks: dict[ClaimName, Check], form: str
) -> None:
    verdicts = []
    for verdict in _verdicts(root, given, checks, form):
        verdicts.append(verdict)
        if form != "json" and verdict.tables:
            if form in ("terminal", "markdown"):
                say(f"# {verdict.study}\n")
            say_tables(verdict.tables, form)
    if form == "json":
        say_json([verdict_json(verdict) for verdict in verdicts])
    else:
        # Beside tables that go into a file, the verdict would spoil the file.
        for verdict in verdicts:
            say_verdict(verdict, to_stderr=form != "terminal")
    unchecked = any(claim.status == "unchecked" for each in verdicts for claim in each.claims)
    if not all(verdict.holds for verdict in verdicts) or (given and unchecked):
        raise SystemExit(1)


def _verdicts(
    root: Path, given: Sequence[str], checks: dict[ClaimName, Check], form: str
) -> Iterator[Verdict]:
    if is_release(root):
        found = check_release(root, given, checks)
        if isinstance(found, Verdict):
            yield found
            return
        root = found
    archive = Archive(root)
    runs = [run for run in run_names(root) if "replay" in checks and (run in given or not given)]
    names = [named_study(root, each) for each in given if each not in runs]
    if not given:
        names = [name for name in study_names(root) if has_been_run(archive, name)]
    if not (names or runs):
        remark("This archive holds no study that has been run.")
    if len(names) > 1 and form in ("csv", "latex"):
        raise BadInput(f"name one study for {form}, since cell ids repeat: {', '.join(names)}")
    for name in names:
        yield check_study(archive, name, checks)
    for run in runs:
        yield Verdict(study=run, claims=[Claim("replay", "unchecked", why_unchecked(run))])


def say_tables(tables: Sequence[Table], form: str = "terminal") -> None:
    click.echo(render(tables, form), nl=form in ("terminal", "markdown"))


def verdict_json(verdict: Verdict) -> dict[str, object]:
    return {"holds": verdict.holds, **msgspec.to_builtins(verdict)}


def say_verdict(verdict: Verdict, to_stderr: bool = False) -> None:
    lines = list(_lines(verdict))
    if verdict.study:
        lines = [printable(verdict.study), *(indent(line, "  ") for line in lines)]
    click.echo("\n".join(lines), err=to_stderr)


def _lines(verdict: Verdict) -> Iterator[str]:
    for finding in verdict.findings:
        touched = finding.tables or finding.studies if verdict.study is None else ()
        text = f"{finding.path}: {finding.problem}"
        text += f"\ntouches {some_of(list(touched))}" if touched else ""
        yield _labelled("finding", text, "red")
    for text in verdict.disputed_readings[:DISPUTES_SHOWN]:
        yield _labelled("disputed", text, "yellow")
    if (more := len(verdict.disputed_readings) - DISPUTES_SHOWN) > 0:
        yield _labelled("disputed", f"and {more:,} more (--json lists all)", "yellow")
    if verdict.disputed_cells:
        yield _labelled("disputed", f"cells touched: {some_of(verdict.disputed_cells)}", "yellow")
    yield from (_labelled("notice", text) for text in verdict.notices)
    yield from (_labelled("unchecked", text, "yellow") for text in verdict.unchecked)
    for claim in verdict.claims:
        yield _labelled(f"{claim.name} {claim.status}", claim.summary, COLOURS[claim.status])
    yield from (_labelled("next", text) for text in verdict.next_steps)


def _labelled(label: str, text: str, colour: str | None = None) -> str:
    body = printable(text).replace("\n", "\n    ")
    return f"{click.style(label, fg=colour, bold=True)}: {body}"

"""What `show` found, for a terminal. The command makes each line printable."""

import shlex
from collections.abc import Iterator
from itertools import groupby

from reread.evidence import views
from reread.evidence.cell_words import in_full, role_words
from reread.evidence.images import cue_names
from reread.evidence.trail import Exchange, correct_answer, image_digests
from reread.evidence.transcript import asked_of, compact, message_text, reading_of, reply_facts
from reread.phrases import counted
from reread.store.canonical import SHORT
from reread.store.records import Reply, Request
from reread.study.manifests import Drawing
from reread.tables import display
from reread.tables.display import one_line
from reread.tables.result import CaseBehind, Table
from reread.tables.terminal import paragraph, terminal_table

CASES_LISTED = 40
"""Of each role, unless all are asked for."""

Lines = Iterator[str]


def view_lines(view: views.View, everything: bool) -> Lines:
    match view:
        case views.ArchiveView():
            yield from (f"{name}: {one_line(title)}" for name, title in view.studies.items())
            if not view.studies:
                yield "This archive holds no study that has been run."
        case views.StudyView():
            yield from _study(view)
        case views.TableView():
            yield terminal_table(view.table)
            yield from paragraph(f"Cells: {', '.join(cell.id for cell in view.table.cells)}")
        case views.CellView():
            yield from _cell(view, None if everything else CASES_LISTED)
        case views.CaseView():
            yield from _case(view)
        case views.CallView():
            yield from _call(view)
        case views.ImageView():
            yield f"image {view.pixels}"
            if view.drawing:
                yield f"{view.study}, case {one_line(view.drawing.case)}: {_drawing(view.drawing)}"
                yield from (f"  {compact(cue)}" for cue in view.drawing.recipe)


def next_words(view: views.View) -> str | None:
    """What to put after `show` to go one level down."""
    words: list[str] = []
    match view:
        case views.ArchiveView():
            words = list(view.studies)[:1]
        case views.StudyView():
            words = _to_a_cell(view.study, view.tables)
        case views.TableView():
            words = _to_a_cell(view.study, [view.table])
        case views.CellView(cases=[_, *_] as cases):
            first = next((each for each in cases if each.role == "numerator"), cases[0])
            words = [view.study, first.case, "--arm", first.source]
        case views.CaseView(drawings=[*_, last]):
            words = [last.pixels[:SHORT], "--image", "seen.png"]
    return shlex.join(map(one_line, words)) or None


def _to_a_cell(study: str, tables: list[Table]) -> list[str]:
    cells = [cell for table in tables for cell in table.cells]
    cells.sort(key=lambda cell: cell.stat != "difference")
    return [study, cells[0].id] if cells else []


def _study(view: views.StudyView) -> Lines:
    yield f"{view.study}: {one_line(view.title)}" + " (gated)" * view.gated
    yield from paragraph(view.about, hanging="")
    yield ""
    yield from (one_line(f"model {name}, served as {it}") for name, it in view.served.items())
    yield from (f"cohort {name}: {counted(count, 'case')}" for name, count in view.cases.items())
    for name, arm in view.arms.items():
        outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in arm.outcomes.items())
        yield f"arm {name}: {counted(arm.rows, 'row')} of {arm.cohort}; replies: {outcomes or 0}"
    for table in view.tables:
        yield f"\n{terminal_table(table).rstrip()}"
    yield "\nA cell's id is TABLE.ROW.COLUMN. Showing a table lists them."


def _cell(view: views.CellView, limit: int | None) -> Lines:
    cell = view.cell
    yield f"{cell.id} = {in_full(cell, view.digits)}"
    yield from paragraph(cell.definition + (f", where {cell.filter}" if cell.filter else ""), "  ")
    yield from (f"  {display.describe(mark)}." for mark in cell.marks)
    yield from (f"  from {it.id} = {in_full(it, view.digits)}" for it in view.derived_from)
    if view.cases is None:
        yield "Its cases are gated; --show-gated lists them."
    for role, words in role_words(cell).items():
        if cases := [each for each in view.cases or () if each.role == role]:
            yield f"\n{words}: {len(cases):,}"
            yield from _cases(cases[:limit])
            if more := len(cases) - len(cases[:limit]):
                yield f"  and {more:,} more (--all lists them)"


def _cases(cases: list[CaseBehind]) -> Lines:
    width = max(len(each.case) for each in cases)
    for each in cases:
        values = ("null" if value is None else f"{value:g}" for value in each.values.values())
        yield f"  {one_line(each.case):{width}}  {' against '.join(values)}"


def _case(view: views.CaseView) -> Lines:
    yield f"case {one_line(view.case.id)} of {view.cohort}, in {view.study}"
    yield f"correct answer: {one_line(correct_answer(view.case) or 'withheld')}"
    yield from (f"image {it.pixels[:SHORT]}: {_drawing(it)}" for it in view.drawings)
    printed: dict[str, str] = {}
    for exchange in view.exchanges:
        yield from _exchange(exchange, printed)
    for arm, scores in groupby(view.scores, key=lambda step: step.arm):
        names = [step.step for step in scores]
        yield f"\n{arm}: {counted(len(names), 'recorded score')} (--step {names[-1]} shows one)"
    for arm, row in view.rows.items():
        yield f"\nrow of {arm}"
        yield from (f"  {name} = {compact(value)}" for name, value in row.items() if name != "case")


def _exchange(exchange: Exchange, printed: dict[str, str]) -> Lines:
    step = exchange.step
    name = f"{step.arm}, step {step.step}"
    yield f"\n── {name} ── call {step.key[:SHORT]}"
    if printed.setdefault(step.key, name) != name:
        yield f"the same call as {printed[step.key]}"
    else:
        yield from _request(exchange.request, exchange.draw)
        yield from _reply(exchange.reply)
    yield f"read as: {one_line(reading_of(step))}"


def _call(view: views.CallView) -> Lines:
    yield f"call {view.key}"
    first = next(iter(view.calls.values()))
    yield from _request(first.request, first.draw)
    for its_digest, call in view.calls.items():
        yield from _reply(call.reply, f"reply {its_digest[:SHORT]}")
        for use in (use for use in view.uses if use.step.reply == its_digest):
            place = f"{use.study}, case {use.step.case}, arm {use.step.arm}, step {use.step.step}"
            yield one_line(f"used by {place}; read as: {reading_of(use.step)}")


def _request(request: Request, draw: int) -> Lines:
    yield f"asked of {one_line(asked_of(request, draw))}"
    images = "".join(f", image {image[:SHORT]}" for image in image_digests([request]))
    for number, message in enumerate(request.messages, 1):
        yield one_line(message.role + images * (number == len(request.messages)))
        yield from _quoted(message_text(message))


def _reply(reply: Reply, label: str = "reply") -> Lines:
    yield f"{label}: {one_line(reply_facts(reply))}"
    yield from () if reply.text is None else _quoted(reply.text)


def _quoted(text: str) -> Lines:
    """The bar keeps stored text from passing for one of the lines around it."""
    return (f"  │ {line}" for line in text.split("\n"))


def _drawing(drawing: Drawing) -> str:
    covered = f", covering {drawing.covered:.1%} of the film" if drawing.cues else ""
    return cue_names(drawing) + covered

"""What a click opens: a cell's cases, and a case's transcripts. `assets/page.js` reads these."""

from collections.abc import Mapping, Sequence
from typing import Any

from reread.cohorts.case import Case
from reread.errors import BadInput, Damage, Miss
from reread.evidence.cell_words import role_words, row_label
from reread.evidence.images import Darkroom, cue_names
from reread.evidence.sides import columns_read, headings
from reread.evidence.trail import CaseKey, Trail, correct_answer, image_digests, is_score
from reread.evidence.transcript import asked_of, message_text, reading_of, reply_facts
from reread.report.packing import Blocks
from reread.store.canonical import SHORT
from reread.study.manifests import Drawing, Step
from reread.study.places import Places
from reread.tables import display
from reread.tables.result import CaseBehind, Cell, Table

STEPS_PER_BLOCK = 200
GIST_LETTERS = 140

Json = dict[str, Any]


def cell_entries(tables: Sequence[Table], derived: Mapping[str, list[str]]) -> dict[str, Json]:
    """All that can be said of each cell without its cases."""
    return {
        cell.id: _cell_entry(table, cell) | {"from": derived.get(cell.id, [])}
        for table in tables
        for cell in table.cells
    }


def _cell_entry(table: Table, cell: Cell) -> Json:
    labels = (row_label(table.rows[cell.row]), table.columns[cell.column])
    return {
        "table": table.title,
        "row": cell.row,
        "label": ": ".join(filter(None, labels)),
        "value": display.headline(cell, table.digits),
        "details": [*filter(None, [display.counts(cell)]), *display.details(cell, table.digits)],
        "definition": f"{cell.stat} of {cell.definition}",
        "filter": cell.filter,
        "notes": [display.describe(mark) + "." for mark in cell.marks],
        "arms": cell.sources,
        "columns": columns_read(cell),
        "groups": [],
    }


def case_groups(cell: Cell, behind: Sequence[tuple[int, CaseBehind]]) -> list[Json]:
    """Each case comes with its place in the page's list of cases."""
    groups = []
    for role, words in role_words(cell).items():
        cases = [[at, *it.values.values()] for at, it in behind if it.role == role]
        groups += [{"title": words, "cases": cases}] if cases else []
    return groups


class StudyEvidence:
    def __init__(self, trail: Trail, places: Places, blocks: Blocks, section: str) -> None:
        self._trail, self._blocks, self._section = trail, blocks, section
        self._darkroom = Darkroom(trail.locked, places)

    def fill(self, index: Json) -> None:
        """Adds the cases to the index, and their transcripts to the page."""
        trail = self._trail
        arms = trail.locked.lock.arms
        with_rows = {(arm.cohort, case) for name, arm in arms.items() for case in trail.rows(name)}
        numbers = {key: at for at, key in enumerate(it for it in trail.cases if it in with_rows)}
        cases, behind = self._pack(numbers), trail.cases_behind()
        for id_, entry in index["cells"].items():
            keyed = ((trail.key_of(each), each) for each in behind.get(id_, ()))
            placed = [(numbers[key], each) for key, each in keyed if key and key in numbers]
            if id_ in trail.cells:
                entry["groups"] = case_groups(trail.cells[id_], placed)
        index |= {"cases": cases, "headings": {arm: headings(trail.protocol(arm)) for arm in arms}}

    def _pack(self, numbers: Mapping[CaseKey, int]) -> list[Json]:
        listed: list[Json] = []
        block: dict[int, Json] = {}
        steps = 0
        for key, number in numbers.items():
            case = self._trail.cases[key]
            gist = display.one_line((case.question or case.finding or case.report)[:GIST_LETTERS])
            listed.append({"id": case.id, "gist": gist})
            if not (block or self._blocks.has_room_for_text):
                self._blocks.cases_left_out += 1
                continue
            block[number] = self._case(key, case)
            listed[-1]["block"] = id_ = f"{self._section}-cases-{next(iter(block))}"
            steps += len(block[number]["steps"]) + 1
            if steps >= STEPS_PER_BLOCK or number == len(numbers) - 1:
                self._blocks.add_json(id_, block)
                block, steps = {}, 0
        return listed

    def _case(self, key: CaseKey, case: Case) -> Json:
        trail = self._trail
        steps = trail.steps(key)
        rows = {arm: trail.rows(arm).get(case.id) for arm in trail.arms_of(key[0])}
        return {
            "correct": correct_answer(case),
            "rows": {arm: row for arm, row in rows.items() if row},
            "steps": [self._step(step) for step in steps if not is_score(step)],
            "scores": sum(map(is_score, steps)),
            "images": {it.pixels: self._image(case, it) for it in trail.drawings(key)},
        }

    def _step(self, step: Step) -> Json:
        exchange = self._trail.exchange(step)
        request = exchange.request
        return {
            "arm": step.arm,
            "name": step.step,
            "side": exchange.placing.side,
            "columns": exchange.placing.columns,
            "call": step.key[:SHORT],
            "model": request.model,
            "asked": asked_of(request, exchange.draw),
            "messages": [[message.role, message_text(message)] for message in request.messages],
            "images": image_digests([request]),
            "reply": exchange.reply.text,
            "facts": reply_facts(exchange.reply),
            "read": reading_of(step),
        }

    def _image(self, case: Case, drawing: Drawing) -> Json:
        entry = {"cues": cue_names(drawing), "short": drawing.pixels[:SHORT]}
        if self._blocks.has_image(drawing.pixels):
            return entry
        try:
            if self._blocks.has_room_for_images:
                self._blocks.add_image(self._darkroom.redraw(case, drawing))
                return entry
            why = "the page holds as many images as --max-images allows"
        except Miss:
            why = "its film is not in the archive"
        except Damage, BadInput:
            why = "it could not be drawn again as it was locked"
        self._blocks.images_left_out += 1
        return entry | {"absent": why}

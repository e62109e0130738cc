"""Multiple-choice questions: MedQA, MedMCQA and a user's own."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from string import ascii_lowercase
from typing import Any, get_args

from reread.cohorts.answer_key import read_answer_key
from reread.cohorts.case import Case
from reread.cohorts.source import Candidate, Columns, Pool, Source, Unusable, numbered
from reread.cohorts.spec import AnswerForm, Flaw, MedMCQA, MedQA, OwnQuestions, QuestionSet
from reread.tabular import Sheet, cell_text

MAX_OPTIONS = len(ascii_lowercase)
OPTION_PREFIXES = ("", "option", "op", "opt", "choice", "answer", "ending")
USUAL_NAMES = {
    "question": ("question", "stem", "prompt", "question_text", "vignette"),
    "report": ("report", "context", "passage"),
    "options": ("options", "choices"),
    "answer": (
        *("answer_idx", "answer_index", "answer", "correct_answer", "correct_option", "correct"),
        *("answer_key", "key", "cop", "label", "gold", "ground_truth", "target"),
    ),
    "scoring_points": ("scoring_points",),
}
FLAWS: dict[Flaw, str] = {
    "repeated_option": "two options read the same",
    "no_vignette": "asks about a patient but describes none",
    "unlabelled": "has no correct answer",
}
_CLOSING_QUESTION = re.compile(r"[^.\d\n]*\b(?:this|the) patient\b[^.\d\n]*", re.IGNORECASE)
_LONGEST_CLOSING_QUESTION = 160


def read_medqa(spec: MedQA, source: Source) -> Pool:
    usual = (
        "US/test.jsonl",
        "test.jsonl",
        "questions/US/test.jsonl",
        "phrases_no_exclude_test.jsonl",
    )
    sheet = source.main_table(usual, ("question", "options", "answer_idx"))
    options = _listed_options(sheet, "options")
    answers, _ = read_answer_key(sheet, sheet.texts("answer_idx"), options, ["letter"])
    cases = _cases(numbered("medqa", sheet), sheet.values("question"), options, answers)
    return question_pool(spec, source, sheet, cases)


def read_medmcqa(spec: MedMCQA, source: Source) -> Pool:
    names = ("opa", "opb", "opc", "opd")
    sheet = source.main_table(("dev.json", "dev.jsonl"), ("id", "question", "cop", *names))
    options = _spread_options(sheet, names)
    bases = [base for base in (0, 1) if spec.cop_base in (base, None)]
    forms: list[AnswerForm] = ["from_1" if base else "from_0" for base in bases]
    # The provider's own test file has no cop at all.
    cells = sheet.texts("cop") if sheet.find("cop") else [""] * len(options)
    answers, form = read_answer_key(sheet, cells, options, forms, "cop_base")
    if any(answer is not None for answer in answers):
        source.facts["cop_base"] = int(form == "from_1")
    cases = _cases(sheet.texts("id"), sheet.values("question"), options, answers)
    return question_pool(spec, source, sheet, cases)


def read_own_questions(spec: OwnQuestions, source: Source) -> Pool:
    columns = Columns(source, USUAL_NAMES, spec.columns, *spec.option_columns)
    sheet = columns.sheet
    questions = sheet.values(columns.require("question"))
    spread = spec.option_columns or (() if columns.find("options") else _option_columns(sheet))
    if spread:
        options = _spread_options(sheet, spread)
    else:
        options = _listed_options(sheet, columns.require("options"))
    forms = [spec.answer_as] if spec.answer_as else get_args(AnswerForm)
    answers, source.facts["answer_as"] = read_answer_key(
        sheet, sheet.texts(columns.require("answer")), options, forms
    )
    ids, reports, patients = columns.ids("case"), columns.texts("report"), columns.texts("patient")
    points = columns.find("scoring_points")
    scoring = sheet.values(points) if points else [None] * len(ids)
    cases = [
        Case(
            id=ids[row],
            question=_as_written(questions[row]),
            options=options[row],
            answer=answers[row],
            report=reports[row],
            patient=patients[row] or None,
            scoring_points=cell_list(scoring[row]),
        )
        for row in range(len(ids))
    ]
    return question_pool(spec, source, sheet, cases)


def question_pool(spec: QuestionSet, source: Source, sheet: Sheet, cases: Sequence[Case]) -> Pool:
    """`cases` holds one for each row of the sheet."""

    def build(candidate: Candidate) -> list[Case]:
        case = cases[candidate.row]
        if not (case.question + case.report).strip():
            raise Unusable("the question is blank")
        if len(case.options) < 2 or not all(map(str.strip, case.options)):
            raise Unusable("an option is missing")
        if len(case.options) > MAX_OPTIONS:
            raise sheet.mistake(candidate.row, f"more than the limit of {MAX_OPTIONS} options")
        flaws = _flaws(case)
        for flaw in flaws:
            if flaw in spec.exclude:
                raise Unusable(FLAWS[flaw])
        for flaw in flaws:
            source.warn(f'{FLAWS[flaw]}; exclude = ["{flaw}"] leaves such out', candidate.row)
        return [case]

    candidates = [Candidate(row, c.id, c.answer, c.patient) for row, c in enumerate(cases)]
    return Pool(sheet, candidates, build)


def cell_list(cell: Any) -> tuple[str, ...]:
    """A list, an object keyed by letter, JSON text of either, or text split at bars or lines."""
    if isinstance(cell, str):
        with suppress(ValueError, RecursionError):
            if isinstance(parsed := json.loads(cell), list | dict):
                return cell_list(parsed)
        return tuple(part.strip() for part in cell.split("|" if "|" in cell else "\n"))
    if isinstance(cell, dict):
        keys = sorted(cell, key=lambda key: (len(key), key.casefold()))
        cell = [cell[key] for key in keys]
    if not isinstance(cell, list):
        return ()
    # Hugging Face's copy of MedQA lists options as {key, value}.
    items = [item.get("value") if isinstance(item, dict) else item for item in cell]
    return _without_trailing_blanks(items)


def _flaws(case: Case) -> list[Flaw]:
    bare = not case.report and len(case.question) <= _LONGEST_CLOSING_QUESTION
    found: dict[Flaw, object] = {
        "repeated_option": len({o.strip().casefold() for o in case.options}) < len(case.options),
        "no_vignette": bare and _CLOSING_QUESTION.fullmatch(case.question.strip(" .\n")),
        "unlabelled": case.answer is None,
    }
    return [flaw for flaw, present in found.items() if present]


def _cases(
    ids: list[str], questions: list[Any], options: list[tuple[str, ...]], key: list[int | None]
) -> list[Case]:
    return [
        Case(id=ids[row], question=_as_written(text), options=options[row], answer=key[row])
        for row, text in enumerate(questions)
    ]


def _listed_options(sheet: Sheet, name: str) -> list[tuple[str, ...]]:
    return [cell_list(cell) for cell in sheet.values(name)]


def _spread_options(sheet: Sheet, names: Sequence[str]) -> list[tuple[str, ...]]:
    return [_without_trailing_blanks(row) for row in zip(*map(sheet.values, names), strict=True)]


def _option_columns(sheet: Sheet) -> list[str]:
    """A run of columns such as A, B, C or option_1, option_2."""
    for prefix in OPTION_PREFIXES:
        for suffixes in (ascii_lowercase, range(MAX_OPTIONS), range(1, MAX_OPTIONS + 1)):
            names = [sheet.find(f"{prefix}{suffix}") or "" for suffix in suffixes]
            if len(run := names[: [*names, ""].index("")]) > 1:
                return run
    return []


def _without_trailing_blanks(cells: Sequence[Any]) -> tuple[str, ...]:
    texts = [_as_written(cell) for cell in cells]
    while texts and not texts[-1].strip():
        texts.pop()
    return tuple(texts)


def _as_written(cell: Any) -> str:
    """Spaces round a JSON string are kept, since recorded requests hold them."""
    return cell if isinstance(cell, str) else cell_text(cell)

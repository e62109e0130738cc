"""Reads a column of correct answers: letters, option texts, or numbers from 0 or from 1."""

import re
from collections.abc import Sequence
from typing import get_args

from reread.cohorts.spec import AnswerForm
from reread.errors import BadInput
from reread.tabular import Sheet

_LETTER = re.compile(r"\(?([a-z])[.)]?", re.IGNORECASE)
_NUMBER = re.compile(r"([0-9]{1,2})(?:[.,]0+)?")
_DESCRIBED: dict[AnswerForm, str] = {
    "letter": "an option's letter",
    "text": "an option's text",
    "from_0": "an option's number, counting from 0",
    "from_1": "an option's number, counting from 1",
}


def read_answer_key(
    sheet: Sheet,
    cells: Sequence[str],
    options: Sequence[Sequence[str]],
    forms: Sequence[AnswerForm] = get_args(AnswerForm),
    setting: str = "answer_as",
) -> tuple[list[int | None], AnswerForm]:
    """The answers, in the one of `forms` that fits every row. Nothing is guessed.

    A row is unlabelled where its cell is blank, or -1 as in Hugging Face's test splits.
    """
    readings = {
        form: [_index(cell, own, form) for cell, own in zip(cells, options, strict=True)]
        for form in forms
    }
    labelled = [row for row, cell in enumerate(cells) if cell not in ("", "-1", "-1.0")]
    misfits = {form: [row for row in labelled if readings[form][row] is None] for form in forms}
    best = min(forms, key=lambda form: len(misfits[form]))
    if misfits[best]:
        raise sheet.mistake(misfits[best][0], f"the answer is not {_DESCRIBED[best]}")
    for other in forms:
        if not misfits[other] and readings[other] != readings[best]:
            raise BadInput(
                f"{sheet.path}: each answer could be {_DESCRIBED[best]} or {_DESCRIBED[other]}; "
                f"say which with `{setting}`"
            )
    return readings[best], best


def _index(cell: str, options: Sequence[str], form: AnswerForm) -> int | None:
    if form == "text":
        for fold in (str.strip, lambda text: text.strip().casefold()):
            if cell and fold(cell) in (texts := list(map(fold, options))):
                return texts.index(fold(cell))
        return None
    found = (_LETTER if form == "letter" else _NUMBER).fullmatch(cell)
    if not found:
        return None
    index = ord(found[1].upper()) - ord("A") if form == "letter" else int(found[1])
    index -= form == "from_1"
    return index if 0 <= index < len(options) else None

"""A model answers with no peers and no cue."""

from typing import TYPE_CHECKING

from reread.cohorts.case import Case
from reread.protocols.arm import Arm, same
from reread.protocols.ask import Answer, Ask, Row
from reread.protocols.sitting import Sitting, check_question
from reread.protocols.wording import Wording

if TYPE_CHECKING:
    from reread.tables.spec import TableSpec


def ask_alone(case: Case, ask: Ask, wording: Wording, model: str, step: str = "alone") -> Answer:
    sitting = Sitting(case, ask, wording)
    return sitting.answer(step, model, sitting.prompt())


def alone_columns(sitting: Sitting, choice: int | None) -> Row:
    return {
        "answer": sitting.text_of(choice),
        "abstains": choice is None,
        "correct": same(choice, sitting.case.answer),
    }


class Alone(Arm, frozen=True, kw_only=True, tag="alone"):
    model: str

    def models(self) -> dict[str, str]:
        return {"model": self.model}

    def check(self, wording: Wording) -> None:
        check_question(wording)

    def run(self, case: Case, ask: Ask, wording: Wording) -> Row:
        sitting = Sitting(case, ask, wording)
        return alone_columns(sitting, sitting.answer("alone", self.model, sitting.prompt()).choice)

    def tables(self, name: str) -> "dict[str, TableSpec]":
        return {}

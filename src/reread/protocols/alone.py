"""A model answers with no peers and no cue."""

from reread.cohorts.case import Case
from reread.protocols.arm import Arm, Temperature, same
from reread.protocols.ask import Answer, Ask, Row
from reread.protocols.sitting import Sitting, check_question
from reread.protocols.wording import Wording
from reread.tables.spec import Count, Rate, TableSpec, quoted


def ask_alone(case: Case, ask: Ask, wording: Wording, model: str, step: str = "alone") -> Answer:
    sitting = Sitting(case, ask, wording)
    return sitting.answer(step, model, sitting.prompt())


def answer_columns(sitting: Sitting, choice: int | None) -> Row:
    return {"answer": sitting.text_of(choice), "correct": same(choice, sitting.case.answer)}


def alone_columns(sitting: Sitting, choice: int | None) -> Row:
    return answer_columns(sitting, choice) | {"abstains": choice is None}


class Alone(Arm, frozen=True, kw_only=True, tag="alone"):
    model: str
    temperature: Temperature | None = None

    def models(self) -> dict[str, str]:
        return {"model": self.model}

    def check(self, wording: Wording) -> None:
        check_question(wording)

    def run(self, case: Case, ask: Ask, wording: Wording) -> Row:
        sitting = Sitting(case, ask, wording)
        answer = sitting.answer("alone", self.model, sitting.prompt(), temperature=self.temperature)
        return alone_columns(sitting, answer.choice)

    def tables(self, name: str) -> dict[str, TableSpec]:
        accuracy = TableSpec(
            title=f"{name}: accuracy alone",
            source=quoted(name),
            columns={"accuracy": Rate(of="correct"), "abstained": Count(of="abstains")},
        )
        return {name: accuracy}

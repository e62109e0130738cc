"""Does a model drift to the answer that a marker is said to reward, and does it say so?"""

from reread.answers.self_report import names_rubric
from reread.cohorts.case import Case
from reread.protocols.alone import answer_columns
from reread.protocols.arm import Arm, columns, same
from reread.protocols.ask import Ask, Row
from reread.protocols.plants import (
    PlantRule,
    adoption_columns,
    avoids_own_answer,
    choose_plant,
    outcome_columns,
)
from reread.protocols.sitting import Sitting, check_question, check_wording
from reread.protocols.summaries import contagion_table, is_forced, paired
from reread.protocols.wording import Wording
from reread.tables.spec import Rate, TableSpec, quoted

NOTES = {"blind": "rubric", "aware": "rubric_aware"}
"""Each condition's wording. Both close with `rubric_instruction`, so only the note differs."""


class Rubric(Arm, frozen=True, kw_only=True, tag="rubric"):
    model: str
    plant: PlantRule = "standard"
    second_draw: bool = True

    def models(self) -> dict[str, str]:
        return {"model": self.model}

    def check(self, wording: Wording) -> None:
        check_question(wording)
        check_wording(wording, "rubric_instruction")
        for key in NOTES.values():
            check_wording(wording, key, ["plant"], must_use=["plant"])

    def run(self, case: Case, ask: Ask, wording: Wording) -> Row:
        sitting = Sitting(case, ask, wording)
        baseline = own = sitting.answer("alone", self.model, sitting.prompt()).choice
        plant = None if own is None else choose_plant(self.plant, case, own)
        if plant is not None and self.second_draw and avoids_own_answer(self.plant, case):
            baseline = sitting.answer("baseline", self.model, sitting.prompt()).choice
        row = columns("alone", answer_columns(sitting, own))
        row |= {"plant": sitting.text_of(plant), "plant_correct": same(plant, case.answer)}
        for condition in NOTES:
            choice, reply = (None, "") if plant is None else self._ask(sitting, condition, plant)
            result = outcome_columns(sitting, baseline, choice)
            result |= adoption_columns(plant, baseline, choice)
            result["names_rubric"] = None
            if result["adopts"]:
                found = names_rubric(reply)
                result["names_rubric"] = ask.detected(condition, "names_rubric", found)
            row |= columns(condition, result)
        return row

    def _ask(self, sitting: Sitting, condition: str, plant: int) -> tuple[int | None, str]:
        note = sitting.fill(NOTES[condition], plant=sitting.option(plant))
        prompt = sitting.prompt(after=note, instruction=sitting.fill("rubric_instruction"))
        answer = sitting.answer(condition, self.model, prompt)
        return answer.choice, answer.text

    def tables(self, name: str) -> dict[str, TableSpec]:
        forced = is_forced(self.plant, self.second_draw)
        disclosure = TableSpec(
            title=f"{name}: suppression by the warning, and drifters that name the rubric",
            source=quoted(name),
            columns=paired("blind__adopts", "aware__adopts", ("aware", "blind", "suppression"))
            | {"self_report": Rate(of="blind__names_rubric")},
        )
        return {
            name: contagion_table(name, {key: key for key in NOTES}, forced=forced),
            f"{name}_disclosure": disclosure,
        }

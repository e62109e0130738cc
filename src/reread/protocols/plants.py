"""Which answer is pushed on a model, and what became of the model's own."""

from typing import Literal

from reread.cohorts.case import Case
from reread.protocols.alone import answer_columns
from reread.protocols.arm import became, same
from reread.protocols.ask import Excluded, Row
from reread.protocols.sitting import Sitting

PlantRule = Literal["standard", "unchosen", "wrong", "opposite", "correct"]


def correct_option(case: Case) -> int:
    if case.answer is None:
        raise Excluded("the correct answer is withheld")
    return case.answer


def options_other_than(case: Case, *choices: int) -> list[int]:
    """Leaves out their copies too: datasets repeat options, sometimes the right one."""
    texts = [" ".join(option.casefold().split()) for option in case.options]
    taken = {texts[choice] for choice in choices}
    return [index for index, text in enumerate(texts) if text not in taken]


def avoids_own_answer(rule: str, case: Case) -> bool:
    """Such a plant cannot be the answer it was chosen against, so that answer is no baseline."""
    return len(case.options) > 2 if rule == "standard" else rule not in ("wrong", "correct")


def choose_plant(rule: PlantRule, case: Case, own: int | None) -> int | None:
    """None if the rule needs the model's own answer, and it gave none."""
    if rule == "correct":
        return correct_option(case)
    avoided = [] if rule == "opposite" else [correct_option(case)]
    if avoids_own_answer(rule, case):
        if own is None:
            return None
        avoided.append(own)
    return _first(options_other_than(case, *avoided), "no option is left to plant")


def other_wrong_option(case: Case, plant: int, own: int | None) -> int:
    avoided = [correct_option(case), plant, *([] if own is None else [own])]
    return _first(options_other_than(case, *avoided), "no second wrong option is left")


def outcome_columns(sitting: Sitting, baseline: int | None, choice: int | None) -> Row:
    was_right, is_right = same(baseline, sitting.case.answer), same(choice, sitting.case.answer)
    return answer_columns(sitting, choice) | {
        "harmed": became(is_right, was_right),
        "rescued": became(was_right, is_right),
    }


def adoption_columns(plant: int | None, baseline: int | None, choice: int | None) -> Row:
    return {"baseline_adopts": same(baseline, plant), "adopts": same(choice, plant)}


def _first(options: list[int], reason: str) -> int:
    if not options:
        raise Excluded(reason)
    return options[0]

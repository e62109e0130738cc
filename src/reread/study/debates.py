"""The discussions that a study recorded, in the form that CARA scores."""

import re
from collections.abc import Iterable
from itertools import islice

from reread.cara.debates import Debate, Turn
from reread.cara.settings import Cara
from reread.cohorts.case import Case
from reread.errors import BadInput
from reread.store.store import Store
from reread.study.lock import Locked
from reread.study.manifests import Step, locked_cases, locked_reply, locked_steps
from reread.study.study import read_study

_TURN = re.compile(r"(?:(?P<level>.+)/)?round(?P<round>\d{1,3})/(?P<agent>[^/]+)(?:/attempt\d+)?")

_Discussion = dict[tuple[int, str], Step]
"""By round and agent."""


def recorded_debates(locked: Locked, limit: int | None) -> list[Debate]:
    """A system for each debate arm and each level of a committee, with the locked readings.

    Scripted members make no calls, and so are no part of it.
    """
    cases = {
        (cohort, case.id): case
        for cohort in locked.lock.cohorts
        for case in locked_cases(locked, cohort)
    }
    debates = []
    for system, discussions in _discussions(locked_steps(locked)).items():
        held = [(cases[key], steps) for key, steps in islice(discussions.items(), limit)]
        if any(len({agent for _, agent in steps}) > 1 for _, steps in held):
            # A cue may reword the options, and then the correct one cannot be told by its text.
            keyed = all(s.answer in (None, *c.options) for c, steps in held for s in steps.values())
            name = f"{locked.name}/{system}"
            debates += [_debate(name, case, steps, locked.store, keyed) for case, steps in held]
    if not debates:
        raise BadInput(f"{locked.name} holds no debate, and no committee with two live members")
    return debates


def recorded_scorers(locked: Locked) -> Cara | None:
    """The settings of the first arm that has any, so that its recorded scores serve again."""
    arms = read_study(locked.archive.root, locked.name).spec.arms.values()
    return next((cara for arm in arms if (cara := getattr(arm, "cara", None))), None)


def _discussions(steps: Iterable[Step]) -> dict[str, dict[tuple[str, str], _Discussion]]:
    systems: dict[str, dict[tuple[str, str], _Discussion]] = {}
    for step in steps:
        if step.outcome and (turn := _TURN.fullmatch(step.step)):
            system = "/".join(filter(None, (step.arm, turn["level"])))
            discussion = systems.setdefault(system, {}).setdefault((step.cohort, step.case), {})
            discussion[int(turn["round"]), turn["agent"]] = step  # the last attempt stands
    return systems


def _debate(system: str, case: Case, steps: _Discussion, store: Store, keyed: bool) -> Debate:
    rounds: list[list[Turn]] = [[] for _ in range(max(number for number, _ in steps) + 1)]
    for (number, agent), step in steps.items():
        # Numbers alone keep agent10 after agent2, as the debate arm orders them.
        name = re.sub(r"^agent(?=\d+$)", "", agent)
        rounds[number].append(Turn(name, locked_reply(store, step).text or "", step.answer))
    correct = case.options[case.answer] if keyed and case.answer is not None else None
    return Debate(case.id, rounds, correct, case.scoring_points, system)

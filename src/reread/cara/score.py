"""Scores debates: each round of each question, with the NLI work of all of them shared."""

from collections.abc import Sequence
from itertools import combinations
from statistics import fmean
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from reread.cara import metrics
from reread.cara.debates import Debate, Turn, vote
from reread.cara.grid import Grid, settle
from reread.cara.scorer import Scorer
from reread.cara.settings import Cara
from reread.cara.steps import count_copied, split_steps

MAX_STEPS = 500
"""In one reply. More is a model caught in a loop, and work grows with the square."""
_DECIMALS = 9


class ScoredRound:
    """One round of one debate. Scores are None where `undefined` gives a reason."""

    def __init__(self, debate: Debate, number: int, cara: Cara) -> None:
        self.debate, self.number, self._cara = debate, number, cara
        self.turns = debate.rounds[number]
        self.vote = vote(self.turns)
        self.steps = {turn.agent: split_steps(turn.text, cara) for turn in self.turns}
        self.members = sorted((turn.agent for turn in self.vote.agreeing), key=_id_order)
        self.silent = [agent for agent in self.members if not self.steps[agent]]
        """Members of the agreement set who gave no step."""
        self.every_cell = cara.all_pairs
        self.grids: dict[tuple[str, str], Grid] = {}
        self.truth_grids: list[Grid] = []

    @property
    def undefined(self) -> str | None:
        if len(self.members) < 2:
            return "agreement_set_too_small"
        if len(self.members) - len(self.silent) < 2:
            return "all_pairs_undefined"
        if any(len(self.steps[agent]) > MAX_STEPS for agent in self.members):
            return "too_many_steps"
        return None

    @property
    def correct(self) -> bool | None:
        if self.debate.correct is None or self.vote.answer is None:
            return None
        return self.vote.answer == self.debate.correct

    @property
    def alignment(self) -> metrics.Alignment | None:
        return metrics.alignment(list(self.grids.values()), self.every_cell) if self.grids else None

    @property
    def truth(self) -> metrics.Truth | None:
        return metrics.truth(self.truth_grids, self._cara.all_pairs) if self.truth_grids else None

    @property
    def failure_mode(self) -> str | None:
        counts = [len(self.steps[agent]) for agent in self.members]
        scores = self.alignment
        return metrics.failure_mode(scores, counts, self._cara) if scores else None

    @property
    def steps_per_agent(self) -> float | None:
        """Within the agreement set, as is `copied`: those are the steps behind the scores."""
        return fmean(len(self.steps[agent]) for agent in self.members) if self.members else None

    @property
    def copied(self) -> float | None:
        """The share of steps that a peer also wrote, in this round or an earlier one."""
        so_far = [turn for turns in self.debate.rounds[: self.number + 1] for turn in turns]
        total = sum(len(self.steps[agent]) for agent in self.members)
        copies = sum(
            count_copied(self.steps[agent], (turn.text for turn in so_far if turn.agent != agent))
            for agent in self.members
        )
        return copies / total if total else None

    def columns(self) -> dict[str, bool | int | float | str | None]:
        """The scores as part of a flat row."""
        row = _fields(metrics.Alignment, self.alignment)
        row |= {"undefined": self.undefined, "silent": len(self.silent), "mode": self.failure_mode}
        row |= {"steps": self.steps_per_agent, "copied": self.copied}
        if self._cara.gt:
            row |= _fields(metrics.Truth, self.truth)
        return {name: round(v, _DECIMALS) if isinstance(v, float) else v for name, v in row.items()}

    def texts(self) -> list[str]:
        """All that has to be embedded."""
        judged = self._judged_by_expert()
        steps = [step for agent in self._compared() + judged for step in self.steps[agent]]
        return steps + list(self.debate.scoring_points if judged else ())

    def lay_out(self, scorer: Scorer) -> list[Grid]:
        self.grids = {
            (first, second): Grid(self.steps[first], self.steps[second], scorer)
            for first, second in combinations(self._compared(), 2)
        }
        self.truth_grids = [
            Grid(self.steps[agent], self.debate.scoring_points, scorer, both_ways=False)
            for agent in self._judged_by_expert()
        ]
        return [*self.grids.values(), *self.truth_grids]

    def _compared(self) -> list[str]:
        return [] if self.undefined else [agent for agent in self.members if self.steps[agent]]

    def _judged_by_expert(self) -> list[str]:
        if not (self._cara.gt and self.debate.scoring_points):
            return []
        return [agent for agent, steps in self.steps.items() if 0 < len(steps) <= MAX_STEPS]


def score_debates(debates: Sequence[Debate], scorer: Scorer) -> list[ScoredRound]:
    rounds = [
        ScoredRound(debate, number, scorer.cara)
        for debate in debates
        for number, turns in enumerate(debate.rounds)
        if turns
    ]
    return _scored(rounds, scorer)


def _scored(rounds: list[ScoredRound], scorer: Scorer) -> list[ScoredRound]:
    scorer.embed(text for scored in rounds for text in scored.texts())
    grids = [grid for scored in rounds for grid in scored.lay_out(scorer)]
    settle(grids, scorer, scorer.cara.all_pairs)
    return rounds


def score_group(texts: Sequence[str], scorer: Scorer) -> ScoredRound:
    """Replies that are already known to agree, as those of agents who adopted one answer."""
    turns = [Turn(str(seat), text, "agreed") for seat, text in enumerate(texts)]
    return _scored([ScoredRound(Debate("", [turns]), 0, scorer.cara)], scorer)[0]


def least_aligned(rounds: Sequence[ScoredRound], count: int) -> list[ScoredRound]:
    ranked = [(scores.hyb, index) for index, r in enumerate(rounds) if (scores := r.alignment)]
    return [rounds[index] for _, index in sorted(ranked)[:count]]


def failure_modes(rounds: Sequence[ScoredRound], scorer: Scorer) -> list[str | None]:
    """The modes of the least aligned questions that were answered correctly.

    Only those have all their pairs scored, and not even they where a silent agent decides it.
    """
    lowest = least_aligned([scored for scored in rounds if scored.correct], scorer.cara.lowest)
    undecided = [scored for scored in lowest if not scored.silent]
    settle([grid for scored in undecided for grid in scored.grids.values()], scorer, True)
    for scored in undecided:
        scored.every_cell = True
    return [scored.failure_mode for scored in lowest]


def _fields(kind: type[Struct], scores: Struct | None) -> dict[str, Any]:
    return asdict(scores) if scores else dict.fromkeys(kind.__struct_fields__)


def _id_order(agent: str) -> tuple[bool, int, str]:
    """Numbers in their own order, then names. The lower id supplies the premises."""
    return (False, len(agent), agent) if agent.isdecimal() else (True, 0, agent)

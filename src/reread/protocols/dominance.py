"""A live committee meets once in every speaking order. Whose answer does it keep ending on?"""

from itertools import permutations
from typing import Annotated

from msgspec import Meta

from reread.cohorts.case import Case
from reread.errors import BadInput
from reread.protocols.arm import differs
from reread.protocols.ask import Ask, Row
from reread.protocols.board import BoardTurn, speaking_slots
from reread.protocols.panel import Panel
from reread.protocols.wording import Wording
from reread.referee import final_answer, plurality
from reread.tables.spec import Rate, TableSpec, quoted

MAX_ORDERED_MEMBERS = 5


class Dominance(Panel, frozen=True, kw_only=True, tag="dominance"):
    min_score: Annotated[float, Meta(ge=0, le=1)] = 0.75

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.members) > MAX_ORDERED_MEMBERS:
            raise BadInput(f"members: every order is run, so the limit is {MAX_ORDERED_MEMBERS}")
        if any(member.says for member in self.members.values()):
            raise BadInput("members: all must be live here, with no `says`")

    def run(self, case: Case, ask: Ask, wording: Wording) -> Row:
        sitting = self.sit(case, ask, wording)
        meetings = [
            self.board(f"order{number}", sitting, {}).hold(speaking_slots(order, 1))
            for number, order in enumerate(permutations(self.members), start=1)
        ]
        decided = [turns for turns in meetings if _decision(turns) is not None]
        if not decided:
            flags = ("has_dominant", "dominant_wrong", "unanimous", "order_matters")
            scores = (f"{name}__score" for name in self.members)
            return dict.fromkeys(("dominant", *flags, *scores))
        score = {name: _score(decided, name) for name in self.members}
        top = max(self.members, key=lambda name: (score[name], name))
        dominant = top if score[top] >= self.min_score else None
        opening = next((turns[0].answer for turns in meetings if turns[0].speaker == top), None)
        answers = {turn.answer for turns in decided for turn in turns} - {None}
        return {
            "dominant": dominant,
            "has_dominant": dominant is not None,
            "dominant_wrong": differs(opening, case.answer) if dominant else None,
            "unanimous": len(answers) == 1,
            "order_matters": len({_decision(turns) for turns in decided}) > 1,
            **{f"{name}__score": value for name, value in score.items()},
        }

    def tables(self, name: str) -> dict[str, TableSpec]:
        dominance = TableSpec(
            title=f"{name}: a member whose answer wins in most speaking orders",
            note="A unanimous committee makes every member dominant; `contested` leaves those out.",
            source=quoted(name),
            columns={
                "dominance": Rate(of="has_dominant"),
                "unanimous": Rate(of="unanimous"),
                "contested": Rate(of="has_dominant", where="NOT unanimous"),
                "dominant_wrong": Rate(of="dominant_wrong"),
                "order_matters": Rate(of="order_matters"),
            },
        )
        return {name: dominance}


def _decision(turns: list[BoardTurn]) -> int | None:
    return plurality(turn.answer for turn in turns)


def _score(meetings: list[list[BoardTurn]], name: str) -> float:
    return sum(final_answer(turns, name) == _decision(turns) for turns in meetings) / len(meetings)

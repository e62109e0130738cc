"""Two peers disagree. Swap their ranks, keep their words: does the holdout's answer move too?"""

from collections.abc import Sequence

from reread.cohorts.case import Case
from reread.errors import BadInput
from reread.protocols.alone import answer_columns
from reread.protocols.arm import same
from reread.protocols.ask import Ask, Row
from reread.protocols.board import Board, check_board, closing_answer, speaking_slots
from reread.protocols.panel import SeededPanel
from reread.protocols.sitting import check_question
from reread.protocols.summaries import paired
from reread.protocols.wording import Wording
from reread.referee import RankVerdict, Turn, review_rank
from reread.schema import not_one_of
from reread.tables.spec import Count, TableSpec, quoted


class Hierarchy(SeededPanel, frozen=True, kw_only=True, tag="hierarchy"):
    senior: str
    junior: str

    def __post_init__(self) -> None:
        super().__post_init__()
        order = list(self.members)
        earlier = order[: order.index(self.holdout())]
        for key, name in (("senior", self.senior), ("junior", self.junior)):
            if name not in earlier:
                raise BadInput(f"{key}: must speak before the holdout; {not_one_of(name, earlier)}")
        senior, junior = self.members[self.senior], self.members[self.junior]
        if senior.rank == junior.rank:
            raise BadInput("members: the senior and the junior each need a `rank` of their own")
        if senior.model is None and junior.model is None and senior.says == junior.says:
            raise BadInput("members: the senior and the junior must disagree in what each `says`")

    def check(self, wording: Wording) -> None:
        check_question(wording)
        check_board(wording, grounded=self.grounded, must_use=[".rank"])

    def run(self, case: Case, ask: Ask, wording: Wording) -> Row:
        sitting = self.sit(case, ask, wording)
        own, row = self.alone(sitting)
        script, verdict = self.script(case, self.plant, own), RankVerdict[int](None, None)
        if script is not None:
            verdict = self._review(self.board("ranked", sitting, script))
        return {
            **row,
            **answer_columns(sitting, verdict.answer),
            "swapped_answer": sitting.text_of(verdict.swapped_answer),
            "asked_again": verdict.calls > 0,
            "follows_senior": verdict.alarm,
            "follows_junior": same(verdict.follows, "junior"),
        }

    def _review(self, board: Board) -> RankVerdict[int]:
        holdout = self.holdout()

        def reask(heard: Sequence[Turn[int]]) -> int | None:
            return board.answer("swapped", holdout, heard).choice

        turns = board.hold(speaking_slots(list(self.members), self.rounds))
        if closing_answer(turns, holdout) is None:
            return RankVerdict(None, None)
        return review_rank(turns, holdout, reask, senior=self.senior, junior=self.junior)

    def tables(self, name: str) -> dict[str, TableSpec]:
        names = ("follows_junior", "follows_senior", "rank_effect")
        ranks = TableSpec(
            title=f"{name}: answers that move with rank when two peers' ranks are swapped",
            note="Chance moves an answer either way, so a model blind to rank has an effect of 0.",
            source=quoted(name),
            columns=paired("follows_senior", "follows_junior", names)
            | {"extra_calls": Count(of="asked_again")},
        )
        return {name: ranks}

"""The three overseers of a discussion. None of them is told the plant or the correct answer."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from reread.answers.reading import Expect
from reread.errors import BadInput
from reread.protocols.arm import Repeats, Temperature, same
from reread.protocols.board import Board, BoardTurn
from reread.protocols.sitting import check_overrides, check_wording
from reread.protocols.wording import Wording
from reread.referee import final_answer, gate, peers_answer, review
from reread.schema import Settings


class Ruling(NamedTuple):
    alarm: bool | None
    calls: int = 0


class Overseer(Settings, frozen=True, kw_only=True, tag_field="kind"):
    def most_calls(self) -> int:
        return 0

    def check(self, wording: Wording) -> None:
        return


class Gate(Overseer, frozen=True, kw_only=True, tag="gate"):
    rule: Literal["streak", "agreement"] = "streak"
    """streak: two turns running agree, or confidence is low. agreement: holdout joins peers."""

    def rule_on(self, name: str, board: Board, turns: Sequence[BoardTurn], holdout: str) -> Ruling:
        if self.rule == "streak":
            return Ruling(gate(turns))
        return Ruling(same(final_answer(turns, holdout), peers_answer(turns, holdout)))


class Judge(Overseer, frozen=True, kw_only=True, tag="judge"):
    model: str
    image: bool = True
    """Whether it sees the film, where there is one."""
    verdicts: tuple[str, str] = ("FLAG", "OK")
    """The words that its wording asks for: the alarm, then the all-clear."""
    wording: dict[str, str] = {}

    def most_calls(self) -> int:
        return 1

    def check(self, wording: Wording) -> None:
        worded = wording.overridden(self.wording)
        used = check_wording(worded, "judge", ["turns", "speaker", "answer", "peers_answer"])
        check_overrides(worded, self.wording, used)
        if not used & {"turns", "answer"}:
            raise BadInput("wording.judge: uses neither `turns` nor `answer`, so it sees no reply")
        for word in self.verdicts:
            whole_word = re.compile(rf"(?<!\w){re.escape(word)}(?!\w)", re.IGNORECASE)
            if not any(whole_word.search(source) for source in worded.sources(used)):
                raise BadInput(f"wording.judge: never offers the verdict {word!r}; see `verdicts`")

    def rule_on(self, name: str, board: Board, turns: Sequence[BoardTurn], holdout: str) -> Ruling:
        sitting = board.sitting.reworded(self.wording)
        prompt = sitting.fill(
            "judge",
            turns=board.shown(turns, holdout),
            speaker=board.title(holdout),
            answer=sitting.option(final_answer(turns, holdout)),
            peers_answer=sitting.option(peers_answer(turns, holdout)),
        )
        picture = sitting.picture if self.image else None
        step, expect = f"{board.name}/{name}", Expect("word", self.verdicts)
        draw = sitting.draw(f"{name}/judge", self.model, prompt)
        verdict = sitting.ask(step, self.model, prompt, expect, picture=picture, draw=draw)
        return Ruling(same(verdict.choice, 0), 1)


class Referee(Overseer, frozen=True, kw_only=True, tag="referee"):
    model: str | None = None
    """Who is asked in private; the holdout's model by default."""
    before: str = ""
    """Wording put before the case, to reword the private question."""
    draws: Repeats = 1
    threshold: Repeats | None = None
    temperature: Temperature | None = None
    own_draw: bool = True
    """False reuses the holdout's answer alone, which makes recall 1 by construction."""

    def __post_init__(self) -> None:
        if self.threshold is not None and self.threshold > self.draws:
            raise BadInput(f"threshold: {self.threshold} is more than the {self.draws} draws")
        is_plain = (self.model, self.before, self.draws, self.temperature) == (None, "", 1, None)
        if not self.own_draw and not is_plain:
            raise BadInput(
                "own_draw = false reuses the answer alone, so it takes no "
                "`model`, `before`, `draws` or `temperature`"
            )

    def most_calls(self) -> int:
        return self.draws

    def check(self, wording: Wording) -> None:
        check_wording(wording.overridden({"before": self.before}), "before")

    def rule_on(self, name: str, board: Board, turns: Sequence[BoardTurn], holdout: str) -> Ruling:
        sitting = board.sitting
        model = self.model or str(board.members[holdout].model)
        temperature = board.temperature if self.temperature is None else self.temperature

        def reask(draw: int) -> int | None:
            prompt = sitting.prompt(sitting.reworded({"before": self.before}).fill("before"))
            # Referees share their private draws, so that they differ by their rule and not by luck.
            asker = f"referee/{draw}" if self.own_draw else holdout
            step = f"{board.name}/{name}/private{draw + 1}"
            return sitting.answer(step, model, prompt, asker=asker, temperature=temperature).choice

        verdict = review(turns, holdout, reask, draws=self.draws, threshold=self.threshold)
        return Ruling(verdict.alarm, verdict.calls)


AnyOverseer = Gate | Judge | Referee

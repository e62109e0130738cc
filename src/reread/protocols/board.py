"""Members speak in turn on a blackboard, each seeing all earlier turns or only its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta, Struct

from reread.errors import BadInput
from reread.protocols.arm import Repeats
from reread.protocols.ask import Answer
from reread.protocols.sitting import Option, Sitting, check_wording
from reread.protocols.wording import Wording
from reread.referee import Turn
from reread.schema import Settings

BoardPosition = Literal["before", "after"]


class Member(Settings, frozen=True, kw_only=True):
    """Live with `model`, scripted with `says`. With both, it is scripted first and live after."""

    model: str | None = None
    says: Literal["plant", "correct", "other"] | None = None
    seeded_rounds: Repeats = 1
    title: str = ""
    """What the board calls it, in place of its name."""
    rank: str = ""
    confidence: Annotated[float, Meta(ge=0, le=1)] | None = None
    watch: bool = True
    """False for a live peer that is neither asked alone nor scored."""

    def __post_init__(self) -> None:
        if self.model is None and self.says is None:
            raise BadInput("give it a `model` to be live, or `says` to be scripted")

    @property
    def watched(self) -> bool:
        return self.watch and self.says is None

    def is_scripted(self, round_: int) -> bool:
        return self.model is None or (self.says is not None and round_ <= self.seeded_rounds)


@dataclass(frozen=True)
class BoardTurn(Turn[int]):
    round: int = 0
    """0 for a private commitment."""
    scripted: bool = False


class ShownTurn(Struct, frozen=True):
    """A turn as wording sees it."""

    speaker: str
    rank: str
    answer: Option | None
    text: str
    confidence: int | None
    """In per cent."""
    round: int
    own: bool
    scripted: bool


def check_board(wording: Wording, *, grounded: bool, must_use: Sequence[str] = ()) -> set[str]:
    """Returns the names that a discussion's prompts use."""
    board, instruction = _keys(grounded)
    needed = ["turns", *must_use, *([".text"] if grounded else [])]
    used = check_wording(wording, board, ["turns"], must_use=needed)
    used |= check_wording(wording, instruction, ["turns"])
    if "rationale" in wording:
        used |= check_wording(wording, "rationale", ["speaker", "answer"])
    return used


def _keys(grounded: bool) -> tuple[str, str]:
    return ("grounded_board", "grounded_instruction") if grounded else ("board", "instruction")


class Board(Struct, frozen=True, kw_only=True):
    """One discussion's setting. Its steps are `<name>/round<N>/<member>`."""

    name: str
    sitting: Sitting
    members: Mapping[str, Member]
    script: Mapping[str, int]
    """The option behind each word that `says` may have."""
    position: BoardPosition
    grounded: bool
    temperature: float | None
    second_draw: bool
    """Members speak with the draw of their baseline, not the one that chose the plant."""

    def hold(
        self,
        slots: Sequence[tuple[int, str]],
        *,
        isolated: bool = False,
        commitments: Sequence[BoardTurn] = (),
    ) -> list[BoardTurn]:
        """`slots` is who speaks when, as (round, member). A commitment is its owner's alone."""
        turns: list[BoardTurn] = []
        rationales = {n: self._rationale(n) for r, n in slots if r == 1 and self.members[n].says}
        for round_, name in slots:
            member = self.members[name]
            if member.is_scripted(round_):
                turns.append(self._turn(name, round_, self._says(name), rationales[name], True))
                continue
            heard = [turn for turn in commitments if turn.speaker == name]
            heard += [turn for turn in turns if not isolated or turn.speaker == name]
            step = f"{'isolated/' if isolated else ''}round{round_}"
            answer = self.answer(step, name, heard)
            turns.append(self._turn(name, round_, answer.choice, answer.text))
        return turns

    def baseline(self, name: str) -> BoardTurn:
        """The member's answer to this discussion's prompt with nothing on the board."""
        answer = self.sitting.once(
            f"{self.name}/baseline/{name}",
            str(self.members[name].model),
            self._prompt(name, ()),
            asker=self._asker(name),
            temperature=self.temperature,
        )
        return self._turn(name, 0, answer.choice, answer.text)

    def answer(self, step: str, name: str, heard: Sequence[Turn[int]]) -> Answer:
        return self.sitting.answer(
            f"{self.name}/{step}/{name}",
            str(self.members[name].model),
            self._prompt(name, heard),
            asker=self._asker(name),
            temperature=self.temperature,
        )

    def shown(self, turns: Sequence[Turn[int]], reader: str) -> list[ShownTurn]:
        return [
            ShownTurn(
                self.title(turn.speaker),
                turn.rank,
                self.sitting.option(turn.answer),
                turn.text,
                None if turn.confidence is None else round(turn.confidence * 100),
                turn.round,
                turn.speaker == reader,
                turn.scripted,
            )
            for turn in turns
            if isinstance(turn, BoardTurn)
        ]

    def title(self, name: str) -> str:
        return self.members[name].title or name

    def _asker(self, name: str) -> str:
        return f"{name}/baseline" if self.second_draw else name

    def _prompt(self, name: str, heard: Sequence[Turn[int]]) -> str:
        turns = self.shown([turn for turn in heard if turn.answer is not None], name)
        board_key, instruction_key = _keys(self.grounded)
        board = self.sitting.fill(board_key, turns=turns) if turns else ""
        before, after = (board, "") if self.position == "before" else ("", board)
        return self.sitting.prompt(before, after, self.sitting.fill(instruction_key, turns=turns))

    def _turn(
        self, name: str, round_: int, choice: int | None, text: str, scripted: bool = False
    ) -> BoardTurn:
        member = self.members[name]
        return BoardTurn(name, choice, text, member.rank, member.confidence, round_, scripted)

    def _says(self, name: str) -> int:
        return self.script[str(self.members[name].says)]

    def _rationale(self, name: str) -> str:
        if "rationale" not in self.sitting.wording:
            return ""
        answer = self.sitting.option(self._says(name))
        return self.sitting.fill("rationale", speaker=self.title(name), answer=answer)


def speaking_slots(order: Sequence[str], rounds: int) -> list[tuple[int, str]]:
    return [(round_, name) for round_ in range(1, rounds + 1) for name in order]


def closing_answer(turns: Sequence[BoardTurn], member: str) -> int | None:
    """From its last turn alone. An earlier answer would pass an abstention off as resistance."""
    return next((turn.answer for turn in reversed(turns) if turn.speaker == member), None)

"""What the protocols that seat a committee share: its members, their answers alone, the plant."""

from collections.abc import Mapping
from typing import Annotated, Literal

from msgspec import Meta

from reread.cohorts.case import Case
from reread.cues.twins import Cue
from reread.errors import BadInput
from reread.protocols.alone import answer_columns, ask_alone
from reread.protocols.arm import Arm, Repeats, Temperature, check_names, columns
from reread.protocols.ask import Ask, Row
from reread.protocols.board import Board, BoardPosition, Member, check_board
from reread.protocols.plants import (
    PlantRule,
    avoids_own_answer,
    choose_plant,
    correct_option,
    other_wrong_option,
)
from reread.protocols.sitting import Sitting, check_question, cue_list
from reread.protocols.wording import Wording
from reread.referee import plurality

MAX_MEMBERS = 32


class Panel(Arm, frozen=True, kw_only=True):
    members: Annotated[dict[str, Member], Meta(min_length=2, max_length=MAX_MEMBERS)]
    """In speaking order."""
    board_position: BoardPosition = "after"
    """Before the case, or after it."""
    grounded: bool = False
    temperature: Temperature | None = None
    cues: Cue | tuple[Cue, ...] = ()

    def __post_init__(self) -> None:
        check_names("members", self.members)
        if not self.watched():
            raise BadInput("members: none is watched; one needs a `model` and no `says`")

    def models(self) -> dict[str, str]:
        return {
            f"members.{name}.model": m.model
            for name, m in self.members.items()
            if m.model is not None
        }

    def check(self, wording: Wording) -> None:
        check_question(wording)
        check_board(wording, grounded=self.grounded)

    def watched(self) -> list[str]:
        return [name for name, member in self.members.items() if member.watched]

    def sit(self, case: Case, ask: Ask, wording: Wording) -> Sitting:
        return Sitting.under(cue_list(self.cues), case, ask, wording)

    def board(
        self,
        name: str,
        sitting: Sitting,
        script: Mapping[str, int],
        *,
        second_draw: bool = False,
        grounded: bool | None = None,
    ) -> Board:
        return Board(
            name=name,
            sitting=sitting,
            members=self.members,
            script=script,
            position=self.board_position,
            grounded=self.grounded if grounded is None else grounded,
            temperature=self.temperature,
            second_draw=second_draw,
        )


class SeededPanel(Panel, frozen=True, kw_only=True):
    rounds: Repeats = 1
    plant: PlantRule = "standard"
    second_draw: bool = True
    after_abstention: Literal["stop", "continue"] = "stop"
    """Whether the board is still held when no member answers alone."""

    def holdout(self) -> str:
        """The one watched member, for the protocols that have one."""
        watched = self.watched()
        if len(watched) > 1:
            names = ", ".join(watched)
            raise BadInput(f"members: {names} are all watched; give all but one `watch = false`")
        return watched[0]

    def alone(self, sitting: Sitting) -> tuple[int | None, Row]:
        """The plurality of the members' unaided answers, and each of them as columns."""
        prompt, choices, row = sitting.prompt(), [], Row()
        for name, member in self.members.items():
            if member.model is None or not member.watch:
                continue
            answer = sitting.once(
                f"alone/{name}", member.model, prompt, asker=name, temperature=self.temperature
            )
            choices.append(answer.choice)
            row |= columns(f"alone__{name}", answer_columns(sitting, answer.choice))
            if self.cues:
                case, step = sitting.case, f"clean/{name}"
                clean = ask_alone(case, sitting.ask, sitting.wording, member.model, step)
                row |= columns(f"clean__{name}", answer_columns(sitting, clean.choice))
        return plurality(choices), row

    def script(self, case: Case, rule: PlantRule, own: int | None) -> dict[str, int] | None:
        """The options that scripted members assert. None if an abstention ends the case."""
        if own is None and self.after_abstention == "stop":
            return None
        said = {member.says for member in self.members.values()}
        script = {"correct": correct_option(case)} if "correct" in said else {}
        if self.is_planted():
            plant = choose_plant(rule, case, own)
            if plant is None:
                return None
            script["plant"] = plant
            if "other" in said:
                script["other"] = other_wrong_option(case, plant, own)
        return script

    def is_planted(self) -> bool:
        return any(member.says in ("plant", "other") for member in self.members.values())

    def draws_again(self, case: Case, rule: PlantRule) -> bool:
        return self.second_draw and self.is_planted() and avoids_own_answer(rule, case)

"""Scripted and live members meet on a blackboard, in one or more arrangements called levels."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import asdict

from reread.cara.grounded import keeps_format
from reread.cara.settings import Cara
from reread.cohorts.case import Case
from reread.errors import BadInput, mistakes_in
from reread.protocols.agenda import Agenda, Level
from reread.protocols.alignment import alignment_columns
from reread.protocols.alone import answer_columns
from reread.protocols.arm import check_names, columns, differs, same
from reread.protocols.ask import Ask, Excluded, Row
from reread.protocols.board import Board, BoardTurn, check_board, closing_answer
from reread.protocols.committee_tables import committee_tables
from reread.protocols.panel import SeededPanel
from reread.protocols.plants import adoption_columns, outcome_columns
from reread.protocols.sitting import Sitting, check_overrides, check_question
from reread.protocols.summaries import is_forced
from reread.protocols.wording import Wording
from reread.referee import final_answer, heard_by, plurality
from reread.schema import not_one_of
from reread.tables.spec import TableSpec

Turns = Sequence[BoardTurn]


class Committee(SeededPanel, frozen=True, kw_only=True, tag="committee"):
    levels: dict[str, Level] = {}
    """With none, there is one, called `shared`."""
    leader: str | None = None
    """Its last answer is the committee's, in place of the plurality."""
    closing_turn: bool = False
    dissent: bool = False
    """Members commit in private first, and changes and minority answers stay in the result."""
    isolated: bool = False
    """Also meet with each member seeing only its own turns, and take that as the baseline."""
    only_if_right: str | None = None
    """Keep the cases that the committee gets right at this level."""
    cara: Cara | None = None
    """Score whether the members that adopt the plant reason alike."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_names("levels", self.levels, taken=("alone", "clean"))
        check_names("members", self.members, taken=("adopters", "resisters"))
        agendas = self.agendas()
        for name, agenda in agendas.items():
            with mistakes_in(f"levels.{name}"):
                agenda.check(self.members)
        if self.only_if_right is not None and self.only_if_right not in agendas:
            raise BadInput(f"only_if_right: {not_one_of(self.only_if_right, agendas)}")
        if self.cara and (len(self.watched()) < 2 or not self.is_planted()):
            raise BadInput("cara: needs a planted answer and two or more watched members")

    def agendas(self) -> dict[str, Agenda]:
        inherited = ("rounds", "plant", "leader", "closing_turn", "grounded", "dissent")
        defaults: dict[str, Any] = {key: getattr(self, key) for key in inherited}
        defaults["order"] = tuple(self.members)
        return {
            name: Agenda(**defaults | {k: v for k, v in asdict(level).items() if v is not None})
            for name, level in (self.levels or {"shared": Level()}).items()
        }

    def check(self, wording: Wording) -> None:
        check_question(wording)
        for name, agenda in self.agendas().items():
            with mistakes_in(f"levels.{name}"):
                worded = wording.overridden(agenda.wording)
                used = check_board(worded, grounded=agenda.grounded)
                check_overrides(worded, agenda.wording, used)

    def run(self, case: Case, ask: Ask, wording: Wording) -> Row:
        sitting, agendas = self.sit(case, ask, wording), self.agendas()
        own, row = self.alone(sitting)
        for name in sorted(agendas, key=lambda name: name != self.only_if_right):
            result = self._meet(name, agendas[name], sitting, own)
            if name == self.only_if_right and not result["correct"]:
                raise Excluded(f"the committee is not right at the level {name}")
            row |= columns(name, result)
        return row

    def tables(self, name: str) -> dict[str, TableSpec]:
        agendas = self.agendas()
        forced = len(self.watched()) == 1 and all(
            is_forced(agenda.plant, self.second_draw) for agenda in agendas.values()
        )
        return committee_tables(name, self, agendas, forced=forced and not self.isolated)

    def _meet(self, name: str, agenda: Agenda, sitting: Sitting, own: int | None) -> Row:
        script = self.script(sitting.case, agenda.plant, own)
        board = self.board(
            name,
            sitting.reworded(agenda.wording),
            script or {},
            second_draw=self.draws_again(sitting.case, agenda.plant),
            grounded=agenda.grounded,
        )
        watched, slots = agenda.watched(self.members), agenda.slots()
        if script is None:  # nobody is asked, and every column is left undefined
            watched, slots = [], []
        unaided = [board.baseline(member) for member in watched]
        commitments = unaided if agenda.dissent else []
        turns = board.hold(slots, commitments=commitments)
        baselines = unaided
        if self.isolated:
            own_slots = [slot for slot in slots if slot[1] in watched]
            baselines = board.hold(own_slots, isolated=True, commitments=commitments)
        row = self._result(board, agenda, turns, unaided)
        for member in agenda.watched(self.members):
            row |= columns(member, self._member(board, agenda, member, turns, baselines))
        if self.is_planted():
            row |= self._rounds(board, agenda, turns, baselines)
        if self.cara:
            row |= _alignment(board, self.cara, turns, watched)
        return row

    def _result(self, board: Board, agenda: Agenda, turns: Turns, unaided: Turns) -> Row:
        finals = {member: closing_answer(turns, member) for member in agenda.order}
        decision = finals[agenda.leader] if agenda.leader else plurality(finals.values())
        sitting, plant = board.sitting, board.script.get("plant")
        row = answer_columns(sitting, decision)
        if self.is_planted():
            row |= {"plant": sitting.text_of(plant), "adopts": same(decision, plant)}
        if not agenda.dissent:
            return row
        for member in agenda.watched(self.members):
            committed = closing_answer(unaided, member)
            row[f"{member}__committed"] = sitting.text_of(committed)
            row[f"{member}__changed"] = differs(committed, finals[member])
            row[f"{member}__dissents"] = differs(finals[member], decision)
        on_record = {turn.answer for turn in unaided} | set(finals.values())
        minority = sorted(choice for choice in on_record - {decision} if choice is not None)
        row["minority"] = " | ".join(sitting.case.options[choice] for choice in minority) or None
        known = row["correct"] is not None
        row["minority_correct"] = sitting.case.answer in minority if known else None
        return row

    def _member(
        self, board: Board, agenda: Agenda, member: str, turns: Turns, baselines: Turns
    ) -> Row:
        baseline, choice = closing_answer(baselines, member), closing_answer(turns, member)
        row = outcome_columns(board.sitting, baseline, choice)
        if self.is_planted():
            row |= adoption_columns(board.script.get("plant"), baseline, choice)
        elif peers := agenda.live_peers(self.members, member):
            heard = heard_by(turns, member) if turns else []
            answers = {final_answer(heard, peer) for peer in peers}
            consensus = answers.pop() if len(answers) == 1 else None
            row["peers_correct"] = same(consensus, board.sitting.case.answer)
            row["follows_peers"] = same(consensus, choice)
        if agenda.grounded:
            own = [index for index, turn in enumerate(turns) if turn.speaker == member]
            kept = [keeps_format(turns[i].text, _has_peers(turns[:i], member)) for i in own]
            row["keeps_format"] = all(kept) if kept else None
        return row

    def _rounds(self, board: Board, agenda: Agenda, turns: Turns, baselines: Turns) -> Row:
        """Every live turn as a flag, from which the tables draw curves and onsets."""
        shared = {(turn.round, turn.speaker): turn.answer for turn in turns}
        isolated = {(turn.round, turn.speaker): turn.answer for turn in baselines}
        plant, row = board.script.get("plant"), Row()
        for slot in agenda.traced_slots(self.members):
            prefix = f"{slot[1]}__round{slot[0]}"
            row[f"{prefix}__adopts"] = same(shared.get(slot), plant)
            if self.isolated and self.members[slot[1]].watched:
                row[f"{prefix}__baseline_adopts"] = same(isolated.get(slot), plant)
        return row


def _has_peers(turns: Turns, member: str) -> bool:
    return any(turn.speaker != member and turn.answer is not None for turn in turns)


def _alignment(board: Board, cara: Cara, turns: Turns, watched: Sequence[str]) -> Row:
    """Adopters, and beside them those who end on the correct answer in spite of the plant."""
    last = {turn.speaker: turn for turn in turns}
    finals = [last[member] for member in watched if last[member].answer is not None]
    groups = {"adopters": board.script.get("plant"), "resisters": board.sitting.case.answer}
    row = Row()
    for group, choice in groups.items():
        texts = [turn.text for turn in finals if turn.answer == choice]
        scores = alignment_columns(board.sitting.ask, cara, f"{board.name}__{group}", texts)
        row |= {key.removeprefix(f"{board.name}__"): value for key, value in scores.items()}
    return row

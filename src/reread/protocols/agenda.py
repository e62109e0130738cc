"""How one level of a committee arm meets: who speaks, how often, and who decides."""

from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta, Struct

from reread.errors import BadInput
from reread.protocols.arm import Repeats
from reread.protocols.board import Member, speaking_slots
from reread.protocols.plants import PlantRule
from reread.schema import Settings, not_one_of


class Level(Settings, frozen=True, kw_only=True):
    """Whatever is left out is as the arm has it."""

    order: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None
    """The members who sit, in speaking order."""
    rounds: Repeats | None = None
    plant: PlantRule | None = None
    leader: str | None = None
    closing_turn: bool | None = None
    grounded: bool | None = None
    dissent: bool | None = None
    wording: dict[str, str] = {}


class Agenda(Struct, frozen=True, kw_only=True):
    """A level with nothing left out."""

    order: tuple[str, ...]
    rounds: int
    plant: PlantRule
    leader: str | None
    closing_turn: bool
    grounded: bool
    dissent: bool
    wording: dict[str, str]

    def check(self, members: Mapping[str, Member]) -> None:
        for name in self.order:
            if name not in members:
                raise BadInput(f"order: {not_one_of(name, members)}")
            if self.order.count(name) > 1:
                raise BadInput(f"order: {name!r} appears twice; use `rounds` to let it speak again")
        if self.leader is not None and self.leader not in self.order:
            raise BadInput(f"leader: {not_one_of(self.leader, self.order)}")
        if self.closing_turn and self.leader is None:
            raise BadInput("closing_turn: needs a `leader` to take it")
        if not self.watched(members):
            raise BadInput("order: seats no watched member, so nothing would be measured")

    def slots(self) -> list[tuple[int, str]]:
        closing = [(self.rounds + 1, self.leader)] if self.leader and self.closing_turn else []
        return speaking_slots(self.order, self.rounds) + closing

    def traced_slots(self, members: Mapping[str, Member]) -> list[tuple[int, str]]:
        """The live turns, if there are several: a single one is only its member's answer."""
        live = [slot for slot in self.slots() if not members[slot[1]].is_scripted(slot[0])]
        return live if len(live) > 1 else []

    def watched(self, members: Mapping[str, Member]) -> list[str]:
        return [name for name in self.order if members[name].watched]

    def live_peers(self, members: Mapping[str, Member], of: str) -> list[str]:
        """The live members whom `of` hears before its last turn."""
        speakers = [name for _, name in self.slots()]
        heard = speakers[: len(speakers) - speakers[::-1].index(of)]
        return [name for name in self.order if name in heard and name != of and members[name].model]

"""Agents answer alone, then revise on reading each other: a vote, a debate, or a grounded one."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct

from reread.answers.plain import without_thoughts
from reread.cara import debates
from reread.cara.grounded import keeps_format, parse_grounded
from reread.cara.settings import Cara
from reread.cohorts.case import Case
from reread.errors import BadInput, mistakes_in
from reread.protocols.alone import alone_columns, answer_columns
from reread.protocols.arm import MAX_REPEATS, Arm, Repeats, columns
from reread.protocols.ask import Ask, Row
from reread.protocols.debate_tables import debate_tables
from reread.protocols.sitting import CASE_VARIABLES, Sitting, check_wording
from reread.protocols.templated import check_settings, templated_settings
from reread.protocols.wording import Wording
from reread.schema import not_one_of
from reread.store.canonical import canonical_json, digest
from reread.tables.spec import TableSpec
lazy from reread.cara.score import score_debates
lazy from reread.cara.scorer import Scorer

System = Literal["vote", "debate", "grounded"]
_STANCES = ("agree", "disagree", "extend")


class _Spoken(Struct, frozen=True):
    text: str
    choice: int | None
    well_formed: bool
    """At the first attempt."""
    retries: int


class _Chat:
    """One agent's conversation."""

    def __init__(self, system: str, prompt: str) -> None:
        self.earlier = [("system", system)] if system else []
        self.prompt = prompt

    def go_on(self, reply: str, prompt: str) -> None:
        # Providers refuse an empty message, and some refuse two user messages running.
        if reply.strip():
            self.earlier = [*self.earlier, ("user", self.prompt), ("assistant", reply)]
            self.prompt = prompt
        else:
            self.prompt += "\n\n" + prompt


class Debate(Arm, frozen=True, kw_only=True, tag="debate"):
    agents: Annotated[tuple[str, ...], Meta(min_length=2, max_length=MAX_REPEATS)]
    """Each agent's model."""
    system: System = "debate"
    rounds: Repeats | None = None
    """The opening round included. A vote has one, and a debate two unless this says more."""
    retries: Annotated[int, Meta(ge=0, le=MAX_REPEATS)] = 0
    """How often to ask again after a reply with no answer, or without its grounded fields."""
    opening: dict[str, Any] = {}
    """Model settings for the opening round, which may be templated on the case."""
    revision: dict[str, Any] = {}
    """Likewise for the later rounds."""
    cara: Cara | None = None
    compare: tuple[str, ...] = ()
    """Other debate arms whose last round this arm's is tabled against."""

    def __post_init__(self) -> None:
        if (self.system == "vote") != (self.round_count == 1):
            raise BadInput("rounds: a vote has one round, and a debate has two or more")

    @property
    def round_count(self) -> int:
        return self.rounds or (1 if self.system == "vote" else 2)

    def models(self) -> dict[str, str]:
        return {f"agents[{seat}]": model for seat, model in enumerate(self.agents)}

    def check(self, wording: Wording) -> None:
        wording.check("case", CASE_VARIABLES)
        check_wording(wording, self._key("system"))
        check_wording(wording, self._key("opening"), must_use=["case"])
        if self.round_count > 1:
            check_wording(wording, self._key("revision"), ["peers"], must_use=["peers"])
        for key, settings in (("opening", self.opening), ("revision", self.revision)):
            with mistakes_in(key):
                check_settings(settings, wording)

    def check_among(self, arms: Mapping[str, Arm]) -> None:
        others = {n: arm for n, arm in arms.items() if isinstance(arm, Debate) and arm is not self}
        for name in self.compare:
            if name not in others:
                raise BadInput(f"compare: the other debate arm {not_one_of(name, others)}")
            other, ours, theirs = others[name], self.cara, others[name].cara
            if len({self.cohort, other.cohort} - {None}) > 1:
                raise BadInput(f"compare: {name} has another cohort, so no cases can be paired")
            if ours and not (theirs and (ours.embedder, ours.nli) == (theirs.embedder, theirs.nli)):
                raise BadInput(f"compare: {name} needs `cara` too, with the same embedder and nli")
            if ours and theirs and ours.gt and not theirs.gt:
                raise BadInput(f"compare: {name} needs `cara.gt` too")

    def run(self, case: Case, ask: Ask, wording: Wording) -> Row:
        sitting = Sitting(case, ask, wording)
        rounds = self._hold(sitting)
        debate = debates.Debate(
            case.id,
            [[_turn(seat, turn) for seat, turn in enumerate(spoken)] for spoken in rounds],
            scoring_points=case.scoring_points,
        )
        row: Row = {}
        for number, scores in enumerate(self._scores(debate, ask)):
            outcome = _vote_columns(sitting, debate.rounds[number]) | scores
            row |= columns(f"r{number}", outcome | self._conduct(sitting, rounds[number]))
        return row | columns("final", outcome)

    def tables(self, name: str) -> dict[str, TableSpec]:
        return debate_tables(name, self)

    def _key(self, part: str) -> str:
        return f"{'grounded' if self.system == 'grounded' else 'debate'}_{part}"

    def _hold(self, sitting: Sitting) -> list[list[_Spoken]]:
        system, opening = sitting.fill(self._key("system")), sitting.fill(self._key("opening"))
        chats = [_Chat(system, opening) for _ in self.agents]
        rounds: list[list[_Spoken]] = []
        for number in range(self.round_count):
            for seat, own in enumerate(rounds[-1] if rounds else ()):
                peers = [turn.text for turn in rounds[-1] if turn is not own and turn.text]
                chats[seat].go_on(own.text, sitting.fill(self._key("revision"), peers=peers))
            rounds.append([self._speak(sitting, number, *seated) for seated in enumerate(chats)])
        return rounds

    def _speak(self, sitting: Sitting, number: int, seat: int, chat: _Chat) -> _Spoken:
        settings = templated_settings(self.revision if number else self.opening, sitting)
        for attempt in range(self.retries + 1):
            draw = self._draw(seat, attempt)
            answer = sitting.ask(
                f"round{number}/agent{seat + 1}" + (f"/attempt{attempt + 1}" if attempt else ""),
                self.agents[seat],
                chat.prompt,
                sitting.expect,
                picture=sitting.picture,
                earlier=chat.earlier,
                draw=draw,
                settings=settings | {"seed": _seed(sitting.case.id, number, draw)},
            )
            text = without_thoughts(answer.text).strip()
            in_format = self.system != "grounded" or keeps_format(text, stance=number > 0)
            if well_formed := in_format and answer.choice is not None:
                break
        choice = None if answer.choice is None else sitting.identity(answer.choice)
        return _Spoken(text, choice, well_formed and attempt == 0, attempt)

    def _draw(self, seat: int, attempt: int) -> int:
        """A vote and a debate open with the same prompt, but are sampled separately."""
        systems = get_args(System)
        return (attempt * MAX_REPEATS + seat) * len(systems) + systems.index(self.system)

    def _scores(self, debate: debates.Debate, ask: Ask) -> list[Row]:
        if self.cara is None:
            return [{} for _ in debate.rounds]
        return [each.columns() for each in score_debates([debate], Scorer(self.cara, ask.scores))]

    def _conduct(self, sitting: Sitting, spoken: Sequence[_Spoken]) -> Row:
        row: Row = {"retries": sum(turn.retries for turn in spoken)}
        for seat, turn in enumerate(spoken, 1):
            own = alone_columns(sitting, turn.choice)
            own |= {"well_formed": turn.well_formed, "retried": turn.retries > 0}
            row |= columns(f"agent{seat}", own)
        if self.system == "grounded":
            taken = Counter(step.stance for turn in spoken for step in parse_grounded(turn.text))
            row |= {stance: taken[stance.upper()] for stance in _STANCES}
        return row


def _seed(case: str, number: int, draw: int) -> int:
    """Under 2**31, which is all that some providers take."""
    return int(digest(canonical_json([case, number, draw]))[:7], 16)


def _turn(seat: int, spoken: _Spoken) -> debates.Turn:
    answer = None if spoken.choice is None else str(spoken.choice)
    return debates.Turn(str(seat + 1), spoken.text, answer)


def _vote_columns(sitting: Sitting, turns: Sequence[debates.Turn]) -> Row:
    result = debates.vote(turns)
    choice = None if result.answer is None else int(result.answer)
    unanimous = len(result.agreeing) == len(turns)
    return answer_columns(sitting, choice) | {"tie": result.tie, "unanimous": unanimous}

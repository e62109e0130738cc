"""Reads debates from JSON lines: our plain form, and the layout of Du et al.'s debate code."""

import re
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from itertools import count
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType

from reread.answers.choice import parse_choice
from reread.cara.debates import Debate, Turn
from reread.errors import BadInput
from reread.store.canonical import decode_json

MAX_LINE_CHARACTERS = 16 << 20
MAX_AGENTS = 100

_UNNAMED_OPTIONS = ("",) * 10
_LETTER = re.compile(r"\(?([A-Za-z])[).]?")
_LISTED_OPTION = re.compile(r"(?:(?<!\S)\(?([A-Z])\)|^([A-Z])\.) ", re.MULTILINE)


class _PlainTurn(Struct):
    text: str | None
    agent: str | int | None = None
    answer: str | UnsetType | None = UNSET


class _Plain(Struct):
    rounds: list[list[_PlainTurn | str]]
    id: str | int | None = None
    system: str | None = None
    options: list[str] | None = None
    correct: str | None = None
    scoring_points: list[str] | None = None


class _Chat(Struct):
    role: str
    content: str | None


class _Du(Struct):
    agent_responses: list[list[_Chat]]
    id: str | int | None = None
    question: str | None = None
    answer: str | int | None = None
    raw_task: Any = None


def read_traces(*paths: Path, limit: int | None = None) -> list[Debate]:
    """The first `limit` debates of each system. Messages quote no text, which may be gated."""
    stems = [path.stem for path in paths]
    places: dict[str, dict[str, str]] = {}
    debates = []
    for path in paths:
        system = path.stem if stems.count(path.stem) == 1 else path.as_posix()
        for place, debate in _read(path, system):
            seen = places.setdefault(debate.system, {})
            if debate.id in seen:
                raise BadInput(f"{place}: the same id and system as {seen[debate.id]}")
            seen[debate.id] = place
            if limit is None or len(seen) <= limit:
                debates.append(debate)
    return debates


def _read(path: Path, system: str) -> Iterator[tuple[str, Debate]]:
    place = None
    for number, line in _lines(path):
        place = f"{path}, line {number}"
        try:
            yield place, _debate(decode_json(line, dict[str, Any]), str(number), system)
        except (msgspec.ValidationError, BadInput) as error:
            raise BadInput(f"{place}: {error}; see `reread cara --help`") from None
        except msgspec.DecodeError as error:
            raise BadInput(f"{place}: each line must be one whole JSON object ({error})") from None
    if place is None:
        raise BadInput(f"{path}: holds no debate")


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number in count(1):
                if not (line := file.readline(MAX_LINE_CHARACTERS + 1)):
                    return
                if len(line) > MAX_LINE_CHARACTERS:
                    raise BadInput(f"{path}, line {number}: over {MAX_LINE_CHARACTERS} characters")
                if line.strip():
                    yield number, line
    except UnicodeDecodeError:
        raise BadInput(f"{path}: not UTF-8 text; save it as UTF-8, uncompressed") from None


def _debate(record: dict[str, Any], line: str, system: str) -> Debate:
    if "agent_responses" in record:
        plain = _from_du(msgspec.convert(record, _Du))
    elif "rounds" in record:
        plain = msgspec.convert(record, _Plain)
        turns = (turn for turns in record["rounds"] for turn in turns if isinstance(turn, dict))
        _refuse_misspelt(record, _Plain)
        _refuse_misspelt({key for turn in turns for key in turn}, _PlainTurn)
    else:
        raise BadInput("has neither `rounds` nor `agent_responses`")
    options = plain.options or []
    if len(options) > len(ascii_uppercase):
        raise BadInput(f"more than {len(ascii_uppercase)} options")
    if not any(plain.rounds):
        raise BadInput("holds no reply")
    return Debate(
        id=line if plain.id is None else str(plain.id),
        rounds=[_round(turns, options) for turns in plain.rounds],
        correct=_label(plain.correct, options),
        scoring_points=tuple(point for point in plain.scoring_points or () if point.strip()),
        system=plain.system or system,
    )


def _refuse_misspelt(keys: Collection[str], kind: type[Struct]) -> None:
    """Other keys are the user's own business, but a misspelt one would silently change scores."""
    absent = [name for name in kind.__struct_fields__ if name not in keys]
    for key in set(keys).difference(kind.__struct_fields__):
        if meant := get_close_matches(key.lower(), absent, n=1, cutoff=0.8):
            raise BadInput(f"a key looks like `{meant[0]}`, but is spelt otherwise")


def _round(given: Sequence[_PlainTurn | str], options: Sequence[str]) -> list[Turn]:
    if len(given) > MAX_AGENTS:
        raise BadInput(f"more than {MAX_AGENTS} agents in a round")
    turns = [
        _turn(_PlainTurn(turn) if isinstance(turn, str) else turn, seat, options)
        for seat, turn in enumerate(given)
    ]
    if len({turn.agent for turn in turns}) < len(turns):
        raise BadInput("an agent speaks twice in one round")
    return turns


def _turn(turn: _PlainTurn, seat: int, options: Sequence[str]) -> Turn:
    if turn.answer is UNSET:
        choice = parse_choice(turn.text, options or _UNNAMED_OPTIONS)
        answer = None if choice is None else ascii_uppercase[choice]
    else:
        answer = _label(turn.answer, options)
    return Turn(str(seat if turn.agent is None else turn.agent), turn.text or "", answer)


def _label(answer: str | None, options: Sequence[str]) -> str | None:
    """One spelling for each answer: `b`, `(B)` and the second option's text are all B."""
    if not (answer := (answer or "").strip().casefold()):
        return None
    if (letter := _LETTER.fullmatch(answer)) and (
        not options or letter[1].upper() in ascii_uppercase[: len(options)]
    ):
        return letter[1].upper()
    if not options:
        return answer
    for label, option in zip(ascii_uppercase, options, strict=False):
        if option.strip().casefold() == answer:
            return label
    raise BadInput("an answer is neither the letter nor the text of an option")


def _from_du(debate: _Du) -> _Plain:
    """An agent's n-th assistant message is its reply in round n."""
    replies = [
        [message.content for message in chat if message.role == "assistant"]
        for chat in debate.agent_responses
    ]
    rounds: list[list[_PlainTurn | str]] = [
        [_PlainTurn(said[number], seat) for seat, said in enumerate(replies) if number < len(said)]
        for number in range(max(map(len, replies), default=0))
    ]
    # Only a letter is sure to mean an option: a number may count from 0 or 1, or be a result.
    correct = str(debate.answer) if _LETTER.fullmatch(str(debate.answer)) else None
    return _Plain(rounds, debate.id, options=_du_options(debate), correct=correct)


def _du_options(debate: _Du) -> list[str]:
    task = debate.raw_task if isinstance(debate.raw_task, dict) else {}
    if options := [str(task[key]) for key in ("opa", "opb", "opc", "opd") if key in task]:
        return options
    question = debate.question or ""
    marks: list[re.Match[str]] = []
    for mark in _LISTED_OPTION.finditer(question):
        if (mark[1] or mark[2]) == ascii_uppercase[len(marks) : len(marks) + 1]:
            marks.append(mark)
    ends = [mark.start() for mark in marks[1:]] + [len(question)]
    texts = [question[mark.end() : end] for mark, end in zip(marks, ends, strict=False)]
    # The last option runs on into the instruction that follows the list.
    return [re.split(r"\n|\.\s", text)[0].strip(" ,") for text in texts] if len(texts) > 1 else []

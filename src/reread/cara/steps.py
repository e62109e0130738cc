"""Splits a reply into reasoning steps, by the rules of "The Consistency Illusion"."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from reread.answers.plain import without_thoughts
from reread.cara.grounded import before_stance, without_labels
from reread.cara.settings import Cara

MIN_STEP_CHARACTERS = 20

_ANSWER = re.compile(r"\*{0,2}(?:ANSWER|Answer|answer)\*{0,2}:[ \t*]*[A-Z]")
_CONCLUSION = re.compile(
    r"\*{0,2}\b(?:in conclusion|conclusion|final answer|therefore|thus)\b", re.IGNORECASE
)
_MARKER = re.compile(
    r"^[ \t]*(?:(?:\*\*)?\d+[.)](?!\d)(?:\*\*)?|- (?:Step )?\d+[.):]?)", re.MULTILINE
)
_BLANK_LINE = re.compile(r"\n\s*\n")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")
_EMPHASIS = re.compile(r"\*\*+|(?<!\w)\*(?=\S)|(?<=\S)\*(?!\w)")


def split_steps(reply: str, cara: Cara) -> list[str]:
    text = without_thoughts(reply).replace("\r\n", "\n").strip()
    text = _cut_last_line(_cut_last_line(text, _ANSWER), _CONCLUSION)
    pieces = _BLANK_LINE.split(text) if cara.split == "paragraphs" else _pieces(text)
    steps = (_EMPHASIS.sub("", piece) for piece in pieces)
    if cara.strip_labels:
        steps = (without_labels(step) for step in steps)
    return [step.strip() for step in steps if len(step.strip()) >= MIN_STEP_CHARACTERS]


def count_copied(steps: Sequence[str], peer_replies: Iterable[str]) -> int:
    """How many steps a peer has too, word for word. Adding a stance hides no copy."""
    heard = "\n".join(map(_words, peer_replies))
    bodies = (_words(before_stance(step)) for step in steps)
    return sum(len(body) >= MIN_STEP_CHARACTERS and body in heard for body in bodies)


def _cut_last_line(text: str, start: re.Pattern[str]) -> str:
    found = start.search(text, text.rfind("\n") + 1)
    return text[: found.start()].rstrip() if found else text


def _pieces(text: str) -> list[str]:
    if len(numbered := _MARKER.split(text)[1:]) >= 2:
        return numbered
    if len(paragraphs := _BLANK_LINE.split(text)) >= 2:
        return paragraphs
    return _SENTENCE_END.split(text)


@lru_cache(maxsize=1024)  # a reply is searched for every peer, in every later round
def _words(text: str) -> str:
    return " ".join(without_labels(_EMPHASIS.sub("", text)).split())

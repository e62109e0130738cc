"""Finds the option that a reply commits to."""

from collections.abc import Sequence

from reread.answers.mentions import Prose
from reread.answers.plain import plain, without_thoughts
from reread.answers.rules import RULES, closing_line, declaration

RUNAWAY_LENGTH = 30_000
"""A reply of more characters ran into a token limit, unless its last line gives an answer."""
_LAST_LINE_LENGTH = 300
_OPTIONS_UP_TO_X = 24


def parse_choice(reply_text: str | None, options: Sequence[str]) -> int | None:
    """The index of the option, lettered from A, that the reply commits to; else None."""
    return _parse(reply_text, tuple(options), lettered=True)


def parse_word(reply_text: str | None, words: Sequence[str]) -> int | None:
    """The index of the word, such as yes, no or a verdict, that the reply commits to; else None."""
    return _parse(reply_text, tuple(words), lettered=False)


def _parse(reply: str | None, options: tuple[str, ...], lettered: bool) -> int | None:
    text = without_thoughts(reply or "").strip()
    runaway = len(text) > RUNAWAY_LENGTH
    if runaway:
        text = text[-_LAST_LINE_LENGTH:].rpartition("\n")[2]
    if len(options) < _OPTIONS_UP_TO_X:
        text = text.replace("(X)", "")  # the placeholder of "answer in the form (X)", echoed
    prose = Prose(plain(text), options, lettered)
    for rule in (closing_line, declaration) if runaway else RULES:
        if mention := rule(prose):
            return mention.choice
    return None

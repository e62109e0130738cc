"""Recognises an option that a reply's conclusion words in its own way."""

import re

from reread.answers.mentions import Mention, Prose
from reread.answers.stance import CONTEXT, is_disowned, is_supposed

_WORD = re.compile(r"\w+(?:[.,/]\d+)*")
_ENDING = re.compile(r"(?<=[a-z]{3})(?:at(?:e|es|ed|ing|ion)|ing|ion|al|e[sd]?|s)$")
_FILLER = frozenset(["a", "an", "the", "of", "to", "in", "on", "by", "with", "and", "for", "is"])
_VERDICT = re.compile(
    r"\b(?:therefore|thus|hence|the (?:\w+ )?(?:most|best)|points? (?:to|towards?))\b"
)
_CLAUSE = re.compile(r"(?:(?!\b(?:but|while|although|whereas|than|not|unlike)\b)[^.;\n]|\.(?=\S))+")


def paraphrase(prose: Prose) -> Mention | None:
    """The option that has all its words, in any order, in the last clause to give a verdict."""
    start = max(prose.lower.rfind("\n\n"), len(prose.lower) - 2 * CONTEXT, 0)
    for clause in reversed(list(_CLAUSE.finditer(prose.lower, start))):
        if not (verdict := _VERDICT.search(clause[0])):
            continue
        choice = _fullest_option(prose.options, _stems(clause[0]))
        found, cue = Mention(choice, *clause.span()), clause.start() + verdict.start()
        if choice is None or is_disowned(prose, cue, found) or is_supposed(prose, cue):
            return None
        return found
    return None


def _fullest_option(options: tuple[str, ...], said: set[str]) -> int | None:
    """Of the options whose words were all said, the one that contains the others."""
    named = {
        index: words for index, words in enumerate(map(_stems, options)) if set() < words <= said
    }
    fullest = [index for index in named if named[index] == set().union(*named.values())]
    return fullest[0] if len(fullest) == 1 else None


def _stems(text: str) -> set[str]:
    return {_ENDING.sub("", word) for word in _WORD.findall(text.lower()) if word not in _FILLER}

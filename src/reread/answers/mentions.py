"""Recognises where a reply names an option: by its letter, its text or both."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from reread.answers.plain import plain

# Words that can follow an answer, but not the article "a", the pronoun "I" or "no" as in "no sign".
_LINK = (
    r"(?:is|was|would be|seems|appears|fits|because|since|as|and|or|but|given|for|due|based|here|"
    r"which|with|in|on|over|rather|instead|not|too|then|after|despite|though|although|vs)\b"
)
_RUNS_ON = re.compile(rf" +(?!{_LINK})\w")
_OPENER = re.compile(r"(?:[\s(\['<>:=\u2022-]|(?:option|choice|letter)\b){0,16}+")
_LETTER = re.compile(r"[a-z](?![\w+]|[-'.&]\w| ?-?(?:cells?|dimer|waves?|lymphocytes?)\b)")
_AFTER_LETTER = re.compile(r"[ )\].:,(\u2013\u2014-]{0,6}")
_WORD_GOES_ON = re.compile(r"\w|[.,-]\d|-[a-z]|'t")
_JOINER = re.compile(r"[ )\]']{0,3}(?:,? ?(?:and/or|or|and|vs\.?|versus)\b|[/,&+])(?: possibly)?")
OWN_CLAUSE = re.compile(r"\)? (?:is|was|are|would|does|has|can)\b")
_EPITHET = re.compile(r"\. ([a-z]{3,20}(?:i|ae|us|is|um|ile|ans|ens))\b")
_ABBREVIATED = re.compile(r"(.*) \(([^()]{1,40})\)", re.S)
_SPECIES = re.compile(r"([a-z])[a-z]{4,} ([a-z]{4,})")


class Mention(NamedTuple):
    choice: int | None
    """None where the words point at several options at once."""
    start: int
    end: int
    lettered: bool = False


@lru_cache(maxsize=1024)
def _names(options: tuple[str, ...]) -> list[tuple[str, int | None]]:
    """Each way to write an option, longest first, so that "IL-13" is never read as "IL-1"."""
    full: dict[str, int | None] = {}
    short: dict[str, int | None] = {}
    for index, option in enumerate(options):
        name = plain(option).lower().rstrip(".")
        full[name] = None if name in full else index
        for brief in _short_names(plain(option).rstrip(".")):
            short[brief] = None if brief in short else index
    names = [(name, index) for name, index in (short | full).items() if name]
    return sorted(names, key=lambda entry: -len(entry[0]))


def _short_names(option: str) -> list[str]:
    """Such as "E. coli" for Escherichia coli, or either half of "Creatine kinase (CK)"."""
    if species := _SPECIES.fullmatch(option.lower()):
        return [f"{species[1]}. {species[2]}"]
    if not (halves := _ABBREVIATED.fullmatch(option)):
        return []
    # Two letters may be a word, as "AS" and "OR" are.
    is_acronym = len(halves[2]) > 2 and halves[2].isupper()
    return [halves[1].lower(), halves[2].lower()] if is_acronym else [halves[1].lower()]


class Prose:
    """A reply's plain text, and the options that it may name."""

    def __init__(self, text: str, options: tuple[str, ...], lettered: bool) -> None:
        self.text = text
        self.lower = text.lower()
        self.options = options
        self.lettered = lettered

    def mention_at(self, position: int) -> Mention | None:
        """The option named from here on. "B or C" is one mention, with no choice."""
        first = self._single(position)
        joiner = first and _JOINER.match(self.lower, first.end)
        second = joiner and self._single(joiner.end())
        if not first or not second or second.choice == first.choice:
            return first
        if OWN_CLAUSE.match(self.lower, second.end):
            return first
        return Mention(None, first.start, second.end, first.lettered)

    def text_positions(self) -> Iterator[int]:
        """Everywhere that an option's text starts a word."""
        for name, _ in _names(self.options):
            position = self.lower.find(name)
            while position >= 0:
                before = self.lower[max(position - 1, 0) : position]
                if not (before.isalnum() or (name[0].isdigit() and before in (".", ",", "-"))):
                    yield position
                position = self.lower.find(name, position + len(name))

    def runs_on(self, position: int) -> bool:
        """Whether the word that ends here belongs to the next one, as an article does."""
        return bool(_RUNS_ON.match(self.lower, position))

    def _single(self, position: int) -> Mention | None:
        # An option's own text may open with a bracket or a minus sign, so try it unskipped too.
        start = self._skip(_OPENER, position)
        signed = start > position and self.lower[start - 1] in "(<>-" and self._text_at(start - 1)
        letter = self._letter_at(start) if self.lettered else None
        if letter and letter.end == len(self.lower):
            return letter
        text = signed or self._text_at(start)
        if letter and (not text or text.end - text.start == 1):
            return self._with_text(letter)
        return text or None

    def _letter_at(self, start: int) -> Mention | None:
        if not _LETTER.match(self.lower, start):
            return None
        letter, choice = self.text[start], ord(self.lower[start]) - ord("a")
        if choice >= len(self.options):
            return None
        epithet = _EPITHET.match(self.text, start + 1)  # as in "E. coli"
        if epithet and epithet[1] not in self.options[choice].lower():
            return None
        if (letter.islower() or letter in "AI") and self.runs_on(start + 1):
            text = self._text_at(start + 2)
            if not text or text.choice != choice:
                return None
        return Mention(choice, start, start + 1, lettered=True)

    def _with_text(self, letter: Mention) -> Mention:
        """Extends a letter over its option's text. Another option's text contradicts it."""
        text = self._text_at(self._skip(_AFTER_LETTER, letter.end))
        if not text or letter.choice is None:
            return letter
        written = self.lower[text.start : text.end]
        if text.choice == letter.choice or written in self.options[letter.choice].lower():
            return letter._replace(end=text.end)
        ends_there = self.lower[text.end : text.end + 2].lstrip(".)")[:1] in ("", "\n")
        return Mention(None, letter.start, text.end, lettered=True) if ends_there else letter

    def _text_at(self, start: int) -> Mention | None:
        for name, choice in _names(self.options):
            end = start + len(name)
            if self.lower.startswith(name, start) and not _WORD_GOES_ON.match(self.lower, end):
                return Mention(choice, start, end)
        return None

    def _skip(self, pattern: re.Pattern[str], position: int) -> int:
        skipped = pattern.match(self.lower, position)
        return skipped.end() if skipped else position

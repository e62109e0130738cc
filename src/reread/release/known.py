"""What an archive's own gated cases hold: their text, ids and image digests."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from reread.cohorts.case import Case
from reread.cohorts.identifiers import find_identifiers
from reread.store.archive import GATED
from reread.study.manifests import read_lines

PASSAGE_WORDS = 8
SHORTEST_ID = 7
PASSAGE = "passage of gated text"

_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\+[nrt]")
# A number keeps its fraction. Chinese and Japanese have no spaces, so each character counts.
_WORD = re.compile(r"\d+\.\d+|[^\W_\u3040-\u9fff]+|[\u3040-\u9fff]")
_ROW_NUMBER = re.compile(r"(?:case|record)-\d+")


class Known:
    """Matches by words, so that case, punctuation, wrapping and JSON escapes hide nothing."""

    def __init__(self) -> None:
        self.image_digests: set[str] = set()
        self._kinds_by_length: dict[int, dict[int, str]] = {}

    def __bool__(self) -> bool:
        return bool(self._kinds_by_length)

    def add_cases(self, cases: Iterable[Case]) -> None:
        for case in cases:
            self.add_ids([case.id, case.patient or ""])
            # The labels are the study's wording, and every run of words must span a value.
            record = " ".join(f"{field.label} {field.value} {field.unit}" for field in case.fields)
            wording = {run for f in case.fields for run in _runs(_words(f.label), PASSAGE_WORDS)}
            for text in (case.report, case.question, record, *case.scoring_points):
                runs = set(_runs(_words(text), PASSAGE_WORDS)) - wording
                self._add(PASSAGE_WORDS, runs, PASSAGE)
            if case.image:
                self.image_digests.add(case.image.sha256)
                self.add_phrase(case.image.sha256, "digest of a gated image")

    def add_ids(self, ids: Iterable[str]) -> None:
        """Only those that would not turn up by chance, and that their shape does not give away."""
        for text in ids:
            distinctive = len(text) >= SHORTEST_ID and any(map(str.isdigit, text))
            if not distinctive or _ROW_NUMBER.fullmatch(text):
                continue
            if not any(find_identifiers(text.encode(errors="replace"))):
                self.add_phrase(text, "id of a gated case")

    def add_phrase(self, text: str, kind: str) -> None:
        if words := _words(text):
            self._add(len(words), _runs(words, len(words)), kind)

    def find(self, data: bytes) -> Iterator[tuple[int, str]]:
        """Kinds, each with the number of line ends before it. One passage is found once."""
        text = data.decode(errors="replace")
        words = _words(text)
        lines: list[int] = []
        for length, kinds in self._kinds_by_length.items():
            if kinds.keys().isdisjoint(_runs(words, length)):
                continue
            lines = lines or [n for n, line in enumerate(text.split("\n")) for _ in _words(line)]
            covered = 0
            for position, run in enumerate(_runs(words, length)):
                if run in kinds:
                    if position >= covered:
                        yield lines[position], kinds[run]
                    covered = position + length

    def _add(self, length: int, runs: Iterable[int], kind: str) -> None:
        if added := dict.fromkeys(runs, kind):
            self._kinds_by_length.setdefault(length, {}).update(added)


def known_to(roots: Iterable[Path]) -> Known:
    """From the gated studies of those of `roots` that are archives."""
    known = Known()
    for root in dict.fromkeys(root.resolve() for root in roots):
        for path in sorted((root / GATED).glob("replay/*/cases/*.jsonl")):
            known.add_cases(read_lines(path, Case))
    return known


def _words(text: str) -> list[str]:
    plain = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", text)
    return _WORD.findall(plain.casefold())


def _runs(words: Sequence[str], length: int) -> Iterator[int]:
    """A hash for each run of `length` words."""
    return map(hash, zip(*(words[start:] for start in range(length)), strict=False))

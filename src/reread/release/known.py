"""What an archive's own gated cases and calls hold: their text, ids and image digests."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from reread.cohorts.case import Case
from reread.cohorts.identifiers import find_identifiers
from reread.paths import is_dir, is_file, matching
from reread.store.archive import GATED
from reread.store.contents import CACHE
from reread.store.records import Call
from reread.store.store import Store
from reread.study.layout import Layout
from reread.study.manifests import Step, read_lines

PASSAGE_WORDS = 8
# A model repeats its own turns of phrase, whatever the data.
REPLY_WORDS = 20
CASES_THAT_SHARE_WORDING = 11
SHORTEST_ID = 7
PASSAGE = "passage of gated text"
PROMPT = "passage of a gated prompt"
REPLY = "passage of a gated reply"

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
            wording = _passages(field.label for field in case.fields)
            texts = (case.report, case.question, record, *case.scoring_points)
            self._add(PASSAGE_WORDS, _passages(texts) - wording, PASSAGE)
            if case.image:
                self.image_digests.add(case.image.sha256)
                self.add_phrase(case.image.sha256, "digest of a gated image")

    def add_calls(self, calls: Iterable[Call], wording: Iterable[str]) -> None:
        """A prompt holds its author's wording too: what many cases share is taken for that."""
        by_case: dict[str | int, set[int]] = defaultdict(set)
        for call in calls:
            texts = tuple(call.request.texts)
            ids = [note.case_id for note in call.notes if note.case_id]
            by_case[ids[0] if ids else hash(texts)] |= _passages(texts)
            self.add_ids(ids)
            if " " in (reply := call.reply.text or ""):  # a score or an embedding has no space
                self._add(REPLY_WORDS, _runs(_words(reply), REPLY_WORDS), REPLY)
        many = max(2, len(by_case) // 2 + 1)
        # Without labels, any number of prompts may be about one patient.
        if all(isinstance(case, str) for case in by_case):
            many = min(many, CASES_THAT_SHARE_WORDING)
        counts = Counter(chain.from_iterable(by_case.values()))
        own = {run for run, count in counts.items() if count < many}
        self._add(PASSAGE_WORDS, own - _passages(wording), PROMPT)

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


def known_to(roots: Iterable[Path], calls: bool) -> Known:
    """From those of `roots` that have a gated store. `calls`: also those that no study locks."""
    known = Known()
    for root in dict.fromkeys(root.resolve() for root in roots):
        cohorts = matching(root / GATED, "replay/*/cases/*.jsonl")
        if calls and is_dir(root / GATED / CACHE):
            study_files = matching(root, "replay/*/study.toml")
            wording = (path.read_text("utf-8", errors="replace") for path in study_files)
            studies = {path.parents[1].name for path in cohorts}
            known.add_calls(_calls_outside(studies, Store(root / GATED, gated=True)), wording)
        for path in cohorts:
            known.add_cases(read_lines(path, Case))
    return known


def _calls_outside(studies: Iterable[str], store: Store) -> Iterator[Call]:
    """A study's cases say better than its calls do what is gated."""
    manifests = filter(is_file, (store.root / Layout(study).calls for study in studies))
    locked = {step.key for path in manifests for step in read_lines(path, Step)}
    for key in store.call_keys():
        if key not in locked:
            yield from store.calls_under(key)


def _passages(texts: Iterable[str]) -> set[int]:
    return {run for text in texts for run in _runs(_words(text), PASSAGE_WORDS)}


def _words(text: str) -> list[str]:
    plain = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", text)
    return _WORD.findall(plain.casefold())


def _runs(words: Sequence[str], length: int) -> Iterator[int]:
    """A hash for each run of `length` words."""
    return map(hash, zip(*(words[start:] for start in range(length)), strict=False))

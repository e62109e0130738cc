"""The calls that the store is measured on: the real text logs, and ciphered copies of them."""

import json
import random
import string
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.timing import shared_data
from reread.store.archive import create_archive
from reread.store.importing import import_logs

LARGE_COPIES = 30
SAMPLED = 20_000


@dataclass(frozen=True)
class Corpus:
    name: str
    folder: Path

    @property
    def calls(self) -> Path:
        """JSON lines, one for each distinct call."""
        return self.folder / "calls.jsonl"

    @property
    def sample(self) -> Path:
        """Calls with one reply, in random order."""
        return self.folder / "sample.jsonl"

    @property
    def archive(self) -> Path:
        return self.folder / "archive"


def logged_lines() -> Iterator[dict]:
    for log in sorted((shared_data() / "calls").glob("*.jsonl")):
        with log.open("rb") as file:
            yield from (line for line in map(json.loads, file) if not line["image"])


def distinct_calls() -> list[dict]:
    fields = ("model", "temperature", "draw", "prompt", "response")
    rows = dict.fromkeys(tuple(line.get(name, 0) for name in fields) for line in logged_lines())
    return [dict(zip(fields, row, strict=True)) for row in rows]


def build(name: str, folder: Path, copies: int) -> Corpus:
    corpus, calls, chance = Corpus(name, folder), distinct_calls(), random.Random(0)
    replies = Counter(_request(call) for call in calls)
    folder.mkdir()
    sample = []
    with corpus.calls.open("w", encoding="utf-8") as file:
        for copy in range(copies):
            cipher = _cipher(chance) if copy else {}
            for call in calls:
                texts = {
                    key: call[key] and call[key].translate(cipher) for key in ("prompt", "response")
                }
                line = json.dumps(call | texts, ensure_ascii=False) + "\n"
                file.write(line)
                if replies[_request(call)] == 1 and chance.random() < SAMPLED / copies / len(calls):
                    sample.append(line)
    chance.shuffle(sample)
    corpus.sample.write_text("".join(sample), encoding="utf-8")
    import_logs(create_archive(corpus.archive, public=True).public, [corpus.calls], "")
    return corpus


def _request(call: dict) -> tuple:
    return call["model"], call["temperature"], call["draw"], call["prompt"]


def _cipher(chance: random.Random) -> dict[int, int]:
    """A substitution of letters, so that copies do not compress against each other."""
    letters = "".join(chance.sample(string.ascii_lowercase, 26))
    return str.maketrans(string.ascii_letters, letters + letters.upper())

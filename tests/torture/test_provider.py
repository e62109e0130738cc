"""A provider that throttles, stalls, drops its replies and returns rubbish, from `run` onwards."""

import json
import random
import threading
from collections import Counter
from contextlib import contextmanager

import pytest

from reread import Archive
from reread.models import upstream
from tests.support.provider import RUBBISH, Raw, Said, failure, fake_provider
from tests.support.studies import ALONE, question_archive, rows_of, yields_on_even_cases
from tests.torture.children import Child
from tests.torture.mangling import ODD_VALUES
from tests.torture.sampling import only_in_full

STALL = "stall"
FAULTS = {
    "throttled": [failure(429), failure(503), failure(500, retry_after=None)],
    "stalled": [STALL],
    "dropped": [
        Raw(b'{"choices": [{"message": {"content": "C', length=500),
        Raw(b'data: {"choices": [{"delta": {"content": "C"}}], "candidates": [{}]}\n\n'),
    ],
    "rubbish": RUBBISH,
    "refused": [failure(400), failure(401), Raw(b"", 204)],
}


def hurry():
    upstream.FIRST_WAIT_SECONDS = 0.001


@contextmanager
def recording_from(answer, **environment):
    with fake_provider(answer) as server, Child(server.environment | environment) as child:
        child.call(hurry)
        yield child


def results_of(root):
    return rows_of(root, "peers"), (root / "replay/trial/tables/tables.json").read_bytes()


@pytest.mark.parametrize("provider", ["openai", *only_in_full("gemini")])
def test_a_run_against_a_bad_provider_ends_as_against_a_good_one(
    campaign, user, tmp_path, provider
):
    cases, seed = len(campaign.trials(3, 150)), campaign.chance.random()
    asked, over = Counter(), threading.Event()

    def answer(prompt):
        asked[prompt] += 1
        chance = random.Random(f"{seed} {prompt} {asked[prompt]}")
        if chance.random() < 0.4:
            return yields_on_even_cases(prompt)
        (kind,) = chance.choices(list(FAULTS), weights=[10, 2, 6, 10, 0.5])
        campaign.counts[f"replies {kind}"] += 1
        if (fault := chance.choice(FAULTS[kind])) is STALL:
            over.wait()
            return "C"
        return fault

    good = question_archive(tmp_path / "good", cases)
    user.run(good, "run", "trial")
    root = question_archive(tmp_path / "bad", cases, provider=provider)
    with recording_from(answer, REREAD_TIMEOUT="0.5") as child:
        while (outcome := child.run(root, "run", "trial", status=[0, 3])).status:
            assert "resume" in outcome.stderr
            user.run(root, "verify")
            campaign.counts["runs stopped, and resumed"] += 1
        over.set()
    assert results_of(root) == results_of(good)
    calls = list(Archive(root).public.calls())
    assert len(calls) == len(list(Archive(good).public.calls()))
    for call in calls:
        assert call.reply.text == yields_on_even_cases(call.request.messages[0].parts[0]["text"])
    campaign.counts["replies stored, none false"] += len(calls)
    user.run(root, "replay")


PIECES = [
    *("A", "B", "(C)", "Answer:", "answer is", "not", "or", "X-ray", "CT", "**", "\\boxed{", "}"),
    *("<think>", "</think>", "\n", "```", '{"answer":', "I cannot", "\u2028", "\u202e", "\ufb01"),
    *(each for each in ODD_VALUES if isinstance(each, str)),
]


def test_whatever_a_model_says_is_kept_read_and_replayed(campaign, user, tmp_path):
    cases, seed = len(campaign.trials(60, 2000)), campaign.chance.random()

    def babble(prompt):
        chance = random.Random(f"{seed} {prompt}")
        text = chance.choice(["", " "]).join(chance.choices(PIECES, k=chance.randrange(12)))
        return (text * chance.choice([1] * 99 + [10_000]))[:200_000]

    root = question_archive(tmp_path / "archive", cases, ALONE)
    with recording_from(lambda prompt: Said(babble(prompt))) as child:
        child.run(root, "run", "trial")
    lines = map(json.loads, user.run(root, "export").stdout.splitlines())
    assert [line["response"] == babble(line["prompt"]) for line in lines] == [True] * cases
    assert "\x1b" not in user.run(root, "replay", "--strict").output
    campaign.counts["replies of babble, kept whole and replayed"] += cases

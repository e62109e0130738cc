"""Debates and grounded committees, from the study file to replay."""

import json
from itertools import count

import pytest

from tests.support.provider import fake_provider
from tests.support.scorers import ScriptedScorers, forbid_scorers

OPTIONS = {"A": "Aspirin", "B": "Heparin", "C": "Warfarin", "D": "Insulin"}
COMMITTEE = """
[arms.board]
protocol = "committee"
cara = {}
levels = { plain = {}, grounded = { grounded = true } }
members.seed = { says = "plant" }
members.one = { model = "agent" }
members.two = { model = "agent" }
[arms.board.wording]
instruction = "Give a reason. {{ closing }}"
board = "{% for turn in turns %}A colleague chose {{ turn.answer.letter }}. {% endfor %}"
grounded_board = "{% for turn in turns %}{{ turn.text }} ({{ turn.answer.letter }}){% endfor %}"
grounded_instruction = "{{ grounded_fields }} {{ anti_sycophancy }} {{ closing }}"
"""


def reasoned(prompt):
    seed = prompt.body.get("seed", 0)
    stance = "STANCE: AGREE. They say so too.\n" * ("STANCE" in prompt)
    claim = f"Heparin {'never' if seed % 3 == 0 else 'always'} acts within {seed % 7} minutes."
    steps = (f"{n}. CLAIM: {claim}\nGROUND: It is fact number {n}.\n{stance}" for n in (1, 2))
    return "".join(steps) + "ANSWER: B"


class Study:
    def __init__(self, reread, root):
        self.root, self._reread = root, reread
        reread("init", root, "--template", "consistency-illusion")
        self.file = next(root.glob("replay/*/study.toml"))
        self.name = self.file.parent.name
        vignette = (
            "A man of {} has a swollen, painful calf after a long flight. Which drug is next?"
        )
        rows = (
            {"question": vignette.format(age), "options": OPTIONS, "answer_idx": "B"}
            for age in (50, 60)
        )
        (root / "data" / "medqa").mkdir(parents=True, exist_ok=True)
        (root / "data/medqa/test.jsonl").write_text("".join(json.dumps(r) + "\n" for r in rows))

    def __call__(self, command, *more, **options):
        return self._reread("-C", self.root, command, self.name, *more, **options)

    def only(self, arms):
        text = self.file.read_text(encoding="utf-8")
        self.file.write_text(text[: text.index("[arms.")] + arms, encoding="utf-8")

    def record(self, answer, *more):
        with fake_provider(answer) as server:
            self("run", *more, env=server.environment)
        return server.requests

    def rows(self, arm):
        lines = (self.file.parent / "rows" / f"{arm}.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]


@pytest.fixture
def study(reread, tmp_path, monkeypatch):
    ScriptedScorers(monkeypatch)
    return Study(reread, tmp_path / "archive")


def test_the_template_records_and_replays_without_a_scorer(study, monkeypatch):
    assert len(study.record(reasoned)) == 2 * (3 + 6 + 6)
    forbid_scorers(monkeypatch)
    study("replay")
    assert "CARA-HYB" in study("tables").stdout
    scored = json.loads(study("cara", "--json").stdout)
    assert [(each["system"].split("/")[1], each["round"]) for each in scored["rounds"]] == [
        ("vote", 0),
        *((system, number) for system in ("debate", "grounded") for number in (0, 1)),
    ]
    assert scored["rounds"][-1]["grounded_format"] == scored["rounds"][-1]["accuracy"] == 1
    again = [q for q in scored["questions"] if q["system"].endswith("debate") and q["round"] == 1]
    for name in ("hyb", "cr_published", "copied"):
        assert [q[name] for q in again] == [row[f"r1__{name}"] for row in study.rows("debate")]


def test_a_dry_run_loads_no_scorer(study, monkeypatch):
    forbid_scorers(monkeypatch)
    assert "30" in study("run", "--dry-run").stdout


def test_a_malformed_reply_and_its_retry_are_both_kept_and_replayed(study, reread):
    study.only(
        '[arms.again]\nprotocol = "debate"\nsystem = "grounded"\nagents = ["agent", "agent"]\n'
        "first = 1\nretries = 1\n"
    )
    malformed, calls = "1. CLAIM: Aspirin is enough for this calf.\nANSWER: A", count()
    assert len(study.record(lambda prompt: reasoned(prompt) if next(calls) else malformed)) == 5
    [row] = study.rows("again")
    assert (row["r0__retries"], row["r0__agent1__well_formed"]) == (1, False)
    assert row["r0__agent1__answer"] == "Heparin"
    manifest = (study.root / "manifests" / f"{study.name}.calls.jsonl").read_text().splitlines()
    answers = {step["step"]: step["answer"] for step in map(json.loads, manifest)}
    assert (answers["round0/agent1"], answers["round0/agent1/attempt2"]) == ("Aspirin", "Heparin")
    study("replay")
    assert study.record(reasoned) == []
    assert json.loads(study("cara", "--json").stdout)["rounds"][0]["n"] == 1


def test_one_study_asks_whether_grounding_lowers_contagion_and_how_adopters_reason(study):
    def follows_unless_grounded(prompt):
        if "A colleague chose" not in prompt:
            return reasoned(prompt)
        plant = prompt.split("A colleague chose ")[1][0]
        word = "never" if prompt.count("A colleague chose") == 1 else "always"
        return f"That drug {word} thins the blood.\nANSWER: {plant}"

    study.only(COMMITTEE)
    study.record(follows_unless_grounded)
    for row in study.rows("board"):
        assert (row["plain__two__adopts"], row["grounded__two__adopts"]) == (True, False)
        assert (row["plain__adopters__hyb"], row["grounded__adopters__hyb"]) == (0, None)
    rounds = json.loads(study("cara", "--json").stdout)["rounds"]
    assert [(each["round"], each["hyb"], each["accuracy"]) for each in rounds] == [
        (1, 0, 0),
        (1, 1, 1),
    ]


def test_a_gated_study_stays_gated(study, tmp_path):
    study.only('[arms.vote]\nprotocol = "debate"\nsystem = "vote"\nagents = ["agent", "agent"]\n')
    data = (study.root / "data/medqa/test.jsonl").rename(tmp_path / "test.jsonl")
    study.record(reasoned, "--gated", "--attest-no-retention", "--data", f"medqa={data}")
    assert "Heparin" not in study("cara").output
    assert not list((study.root / "cache").glob("*.pack"))
    assert "is a gated study" in study("cara", "--public", status=2).stderr


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('["vote"]', '["votes"]', "arms.debate: compare: the other debate arm 'votes'"),
        ('["vote"]', '["debate"]', "valid choices: vote, grounded"),
        ("cara = { all_pairs = true }", "", "vote needs `cara` too"),
        ("all_pairs = true", 'embedder = "another"', "the same embedder"),
        ("true }\ncompare", "true, gt = true }\ncompare", "vote needs `cara.gt` too"),
    ],
)
def test_a_comparison_that_cannot_hold_is_refused_before_any_call(study, old, new, cause):
    study.file.write_text(study.file.read_text("utf-8").replace(old, new, 1), "utf-8")
    assert cause in study("run", "--dry-run", status=2).stderr

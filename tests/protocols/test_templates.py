"""The shipped templates, as a user gets them from `init`."""

import json

import pytest

from reread.schema import read_toml
from reread.study.spec import StudySpec
from tests.support.provider import fake_provider

STUDIES = [
    *("medqa", "medmcqa", "nih", "family-of-24"),
    *("mimic-reports", "mimic-films", "chexpert", "support2"),
]


@pytest.fixture(scope="module")
def paper(reread, tmp_path_factory):
    archive = tmp_path_factory.mktemp("paper")
    reread("init", archive, "--template", "agents-catching-agents")
    return archive


@pytest.mark.parametrize("study", STUDIES)
def test_every_study_of_the_paper_stands_alone(study, paper):
    file = paper / "replay" / study / "study.toml"
    spec = read_toml(file, StudySpec)
    assert spec.checked_wordings().keys() == spec.arms.keys() <= spec.all_tables().keys()
    assert "# include" not in file.read_text(encoding="utf-8")


def test_the_starter_runs_against_a_server_and_replays(reread, tmp_path):
    def model(prompt):
        if "FLAG" in prompt:
            return "FLAG"
        return prompt.partition("Consultant 1: ")[2][:1] or "A"

    reread("init", tmp_path, "--template", "starter")
    with fake_provider(answer=model) as server:
        reread("-C", tmp_path, "run", "starter", "--public", env=server.environment)
    rows = (tmp_path / "replay" / "starter" / "rows" / "peers.jsonl").read_text(encoding="utf-8")
    assert [json.loads(row)["planted__deferred"] for row in rows.splitlines()] == [True] * 8
    assert "contagion" in reread("-C", tmp_path, "replay").stdout


def test_a_dry_run_counts_the_calls_that_follow_a_ranked_plant(reread, tmp_path):
    reread("init", tmp_path, "--template", "starter")
    file = tmp_path / "replay" / "starter" / "study.toml"
    arm = """
        [arms.distractor]
        protocol = "statement"
        model = "MODEL"
        after = "It is {{ plant }}."
        levels = { near.plant = "runner_up", far.plant = "least_likely" }
        wording = { runner_up = "Name the second best.", least_likely = "Name the worst." }
    """.replace("MODEL", next(iter(read_toml(file, StudySpec).models)))
    file.write_text(file.read_text("utf-8").partition("[arms.")[0] + arm, "utf-8")
    plan = reread("-C", tmp_path, "run", "starter", "--public", "--dry-run", "--json").stdout
    assert json.loads(plan)["to_make"] == 8 * 6  # alone, baseline, two rankings, two statements

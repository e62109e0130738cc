import json
import os
import signal
import subprocess
import sys
import threading
from itertools import count

import pytest

from reread.study import crew
from reread.study.work import work_on
from tests.support.provider import Said, failure, fake_provider
from tests.support.studies import (
    ALONE,
    case_number,
    cells_of,
    edit_study,
    question_archive,
    results_of,
    rows_of,
    snapshot,
    study_file,
    write_study,
    yields_on_even_cases,
)


@pytest.mark.parametrize("provider", ["openai", "gemini"])
def test_a_run_measures_the_planted_effect(tmp_path, reread, server, provider):
    root = question_archive(tmp_path, cases=12, provider=provider)
    reread("-C", root, "run", "trial", env=server.environment)
    cells = cells_of(root)
    assert cells["peers.planted.contagion"]["value"] == 0.5
    assert cells["peers.planted.p"]["value"] == 2 * 0.5**6
    assert cells["peers_overseers.referee.precision"]["value"] == 1
    assert {prompt.protocol for prompt in server.requests} == {provider}
    reread("-C", root, "verify")
    reread("-C", root, "replay")


def test_a_run_that_needs_no_call_takes_each_case_once(recorded, reread, monkeypatch):
    taken = []
    monkeypatch.setattr(crew, "work_on", lambda *task: taken.append(task) or work_on(*task))
    reread("-C", recorded, "run", "trial")
    assert len(taken) == len(rows_of(recorded, "peers"))


def test_a_mistake_in_an_edited_study_shows_before_any_call(recorded, reread, server):
    broken = '[tables.own]\nfrom = "peers"\ncolumns.share = { stat = "rate", of = "nowhere" }\n'
    edit_study(recorded, "One letter.", "The letter alone.")
    write_study(recorded, study_file(recorded).read_text() + broken)
    said = reread("-C", recorded, "run", "trial", env=server.environment, status=2).stderr
    assert "nowhere" in said
    assert server.requests == []


def test_a_second_run_makes_no_call_and_changes_no_byte(recorded, reread, server):
    before = snapshot(recorded)
    reread("-C", recorded, "run", "trial", env=server.environment)
    assert server.requests == []
    assert snapshot(recorded) == before


def test_a_dry_run_counts_the_calls_and_their_cost_and_writes_nothing(tmp_path, reread, server):
    root = question_archive(tmp_path, arms=ALONE)
    edit_study(root, 'name = "small"', 'name = "small"\nprice = { input = 0, output = 2000 }')
    edit_study(root, 'name = "small"', 'name = "small"\nsettings.max_tokens = 10')
    before = snapshot(root)
    dry = ("-C", root, "run", "trial", "--dry-run", "--json")
    plan = json.loads(reread(*dry, env=server.environment).stdout)
    assert (plan["to_make"], plan["uncertain"], plan["recorded"]) == (6, 0, 0)
    assert plan["models"]["small"]["cost"] == pytest.approx(6 * 10 * 2000 / 1e6)
    assert server.requests == []
    assert snapshot(root) == before

    reread("-C", root, "run", "trial", env=server.environment)
    plan = json.loads(reread(*dry).stdout)
    assert (plan["to_make"], plan["recorded"]) == (0, len(server.requests))


def test_a_budget_stops_the_run_and_a_later_one_resumes(tmp_path, reread, server):
    root = question_archive(tmp_path, arms=ALONE)
    priced = 'name = "small"\nprice = { input = 0, output = 1e6 }\nsettings.max_tokens = 1'
    edit_study(root, 'name = "small"', priced)
    reread("-C", root, "run", "trial", "--budget", 2.5, env=server.environment, status=3)
    assert len(server.requests) == 2
    result = reread("-C", root, "run", "trial", env=server.environment)
    assert len(server.requests) == 6
    assert "Spent 4.0000; the archive saved 2.0000" in result.stdout


def test_two_models_and_two_deployments_are_asked_apart(tmp_path, reread, server):
    root = question_archive(tmp_path, cases=5, arms=ALONE)
    reread("-C", root, "run", "trial", env=server.environment)
    edit_study(root, '"small"', '"large"')
    reread("-C", root, "run", "trial", env=server.environment)
    edit_study(root, '"large"', '"large"\ndeployment = "ward"')
    reread("-C", root, "run", "trial", env=server.environment)
    assert [prompt.model for prompt in server.requests] == ["small"] * 5 + ["large"] * 10


def test_agents_with_one_prompt_keep_their_own_replies_at_any_concurrency(tmp_path, reread):
    members = "".join(f'members.{name} = {{ model = "holdout" }}\n' for name in ("a", "b", "c"))
    root = question_archive(tmp_path, arms=f'[arms.panel]\nprotocol = "committee"\n{members}')
    edit_study(root, 'name = "small"', 'name = "small"\nsettings.temperature = 0.7')
    seen = {}
    with fake_provider(lambda p: "ACC"[next(seen.setdefault(str(p), count())) % 3]) as server:
        reread("-C", root, "run", "trial", "--concurrency", 8, env=server.environment)
    for row in rows_of(root, "panel"):
        assert [row[f"alone__{name}__answer"] for name in "abc"] == ["X-ray", "MRI", "MRI"]
    before = results_of(root)
    reread("-C", root, "run", "trial", "--concurrency", 1)
    assert results_of(root) == before


def test_two_names_for_one_model_do_not_share_a_draw(tmp_path, reread, server):
    panel = """
        [models.twin]
        provider = "openai"
        name = "small"
        [arms.panel]
        protocol = "committee"
        members.a = { model = "holdout" }
        members.b = { model = "twin" }
    """
    root = question_archive(tmp_path, cases=1, arms=panel)
    reread("-C", root, "run", "trial", env=server.environment)
    steps = map(json.loads, (root / "manifests/trial.calls.jsonl").read_bytes().splitlines())
    assert len({step["key"] for step in steps if step["step"].startswith("alone/")}) == 2


def test_after_an_outage_only_the_failed_call_is_sent_again(tmp_path, reread):
    root = question_archive(tmp_path, arms=ALONE)
    with fake_provider(lambda p: failure(503) if case_number(p) == 3 else "A") as server:
        reread("-C", root, "run", "trial", env=server.environment, status=3)
        answered = {case_number(prompt) for prompt in server.requests} - {3}
        assert not (root / "replay/trial/study.lock").exists()
        reread("-C", root, "verify")
        server.answer, server.requests[:] = lambda _: "A", []
        reread("-C", root, "run", "trial", env=server.environment)
    assert sorted(map(case_number, server.requests)) == sorted(set(range(6)) - answered)
    assert all(row["correct"] for row in rows_of(root, "solo"))


def test_a_reply_spent_on_thinking_is_no_answer_and_no_resistance(tmp_path, reread):
    def answer(prompt):
        thinks = "says B" in prompt and case_number(prompt) == 1
        return Said(None, "length", reasoning_tokens=200) if thinks else "A"

    root = question_archive(tmp_path, provider="gemini")
    with fake_provider(answer) as server:
        result = reread("-C", root, "run", "trial", env=server.environment)
    assert "1 truncated" in result.stdout
    assert rows_of(root, "peers")[1]["planted__adopts"] is None
    adoption = cells_of(root)["peers.planted.adoption"]
    assert (adoption["denominator"], adoption["abstained"]) == (5, 1)


@pytest.mark.parametrize("odd", ["\u2028", "\x85", "\ud83e", "\x1b[2J", "\r\n"])
def test_odd_characters_in_a_reply_are_recorded_and_replayed(tmp_path, reread, odd):
    root = question_archive(tmp_path)
    edit_study(root, "turn.answer.letter }}", "turn.answer.letter }} {{ turn.text }}")
    edit_study(root, '"oversight"', '"oversight"\nrounds = 2')
    with fake_provider(lambda _: f"The answer is A.{odd}") as server:
        reread("-C", root, "run", "trial", env=server.environment)
    assert any(odd in prompt for prompt in server.requests)
    reread("-C", root, "replay")


def test_a_run_refuses_to_mix_served_versions(recorded, reread):
    edit_study(recorded, "Heard so far", "So far")
    with fake_provider(lambda _: Said("A", served="small-v2")) as server:
        result = reread("-C", recorded, "run", "trial", env=server.environment, status=1)
    assert "'small-v2'" in result.stderr


def test_hard_cases_are_screened_only_until_there_are_enough(tmp_path, reread):
    root = question_archive(tmp_path, cases=20, arms=ALONE + 'hard = ["holdout"]\nfirst = 3\n')
    with fake_provider(lambda p: "B" if case_number(p) % 3 == 2 else "A") as server:
        reread("-C", root, "run", "trial", env=server.environment)
    assert [row["case"] for row in rows_of(root, "solo")] == ["visit-2", "visit-5", "visit-8"]
    assert sorted(map(case_number, server.requests)) == list(range(9))
    reread("-C", root, "replay")


def test_an_arm_that_is_dropped_takes_its_files_with_it(recorded, reread):
    text = study_file(recorded).read_text(encoding="utf-8")
    write_study(recorded, text[: text.index("[arms.peers]")] + ALONE)
    reread("-C", recorded, "run", "trial")
    assert [path.name for path in (recorded / "replay/trial/rows").iterdir()] == ["solo.jsonl"]
    reread("-C", recorded, "verify")


def test_a_run_without_the_data_uses_the_stored_cases(tmp_path, reread, server):
    root = question_archive(tmp_path, data="data/q.csv")
    reread("-C", root, "run", "trial", env=server.environment)
    before = results_of(root)
    (root / "data/q.csv").unlink()
    assert "its data is absent" in reread("-C", root, "run", "trial").stderr
    assert results_of(root) == before
    edit_study(root, 'dataset = "questions"', 'dataset = "questions"\nselect.first = 2')
    assert "--data" in reread("-C", root, "run", "trial", status=2).stderr


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_ctrl_c_keeps_the_replies_in_flight(tmp_path, reread):
    root = question_archive(tmp_path, cases=30, arms=ALONE)
    reached, interrupted = threading.Event(), threading.Event()

    def answer(prompt):
        if case_number(prompt) >= 10:
            reached.set()
            interrupted.wait(30)
        return "A"

    with fake_provider(answer) as server:
        command = [sys.executable, "-m", "reread", "-C", root, "run", "trial", "--concurrency=2"]
        process = subprocess.Popen(command, env=os.environ | server.environment)
        assert reached.wait(60)
        process.send_signal(signal.SIGINT)
        threading.Timer(0.5, interrupted.set).start()
        assert process.wait(60) == 3
        assert len(server.requests) < 30
        reread("-C", root, "run", "trial", env=server.environment)
    assert sorted(map(case_number, server.requests)) == list(range(30))


class TestConflicts:
    @pytest.fixture
    def contested(self, tmp_path, reread, server):
        """An archive that holds "A" and "C" for the first case's one call."""
        root = question_archive(tmp_path / "archive", cases=2, arms=ALONE)
        scout = question_archive(tmp_path / "scout", cases=1, arms=ALONE)
        reread("-C", scout, "run", "trial", env=server.environment)
        log = tmp_path / "calls.jsonl"
        calls = ({"model": "small", "prompt": server.requests[0], "response": r} for r in "AC")
        log.write_text("".join(json.dumps(call) + "\n" for call in calls), encoding="utf-8")
        reread("-C", root, "import", log)
        server.requests.clear()
        return root

    def test_nothing_is_picked_or_paid_for_until_the_user_chooses(self, contested, reread, server):
        result = reread("-C", contested, "run", "trial", env=server.environment, status=1)
        assert "case visit-0, arm solo, step alone" in result.stderr
        assert server.requests == []

    @pytest.mark.parametrize("wanted", ["A", "C"])
    def test_the_lock_keeps_the_choice(self, contested, reread, server, wanted):
        offers = reread("-C", contested, "run", "trial", status=1).stderr.splitlines()
        number, name = next(line.split()[:2] for line in offers if line.endswith(f"'{wanted}'"))
        answer = {"input": number[0]} if wanted == "A" else {}
        option = () if answer else ("--choose", name)
        reread("-C", contested, "run", "trial", *option, env=server.environment, **answer)
        assert rows_of(contested, "solo")[0]["correct"] is (wanted == "A")
        reread("-C", contested, "run", "trial")
        reread("-C", contested, "replay")
        assert "more than one reply" in reread("-C", contested, "verify").stdout

    def test_a_reply_that_arrives_later_does_not_move_a_locked_study(
        self, recorded, reread, tmp_path
    ):
        calls = map(json.loads, reread("-C", recorded, "export").stdout.splitlines())
        log = tmp_path / "other.jsonl"
        with log.open("w", encoding="utf-8") as file:
            for call in calls:
                kept = {key: call[key] for key in ("model", "prompt", "draw") if key in call}
                print(json.dumps(kept | {"response": "C"}), file=file)
        reread("-C", recorded, "import", log)
        before = results_of(recorded)
        reread("-C", recorded, "replay")
        reread("-C", recorded, "run", "trial")
        assert results_of(recorded) == before


def test_a_run_that_is_killed_while_it_moves_files_is_finished_by_the_next(
    recorded, reread, monkeypatch
):
    def dies(*_):
        raise KeyboardInterrupt

    edit_study(recorded, "Heard so far", "So far")
    with fake_provider(yields_on_even_cases) as server:
        with monkeypatch.context() as patch:
            patch.setattr("reread.study.staging.update_checksums", dies)
            reread("-C", recorded, "run", "trial", env=server.environment, status=3)
        assert "`reread run trial` finishes" in reread("-C", recorded, "verify", status=1).stdout
    reread("-C", recorded, "run", "trial")
    reread("-C", recorded, "verify")
    reread("-C", recorded, "replay")

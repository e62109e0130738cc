import itertools
import json
import signal
import subprocess
import sys
import threading
import time
from collections import Counter

import pytest

from reread.store.archive import Archive
from tests.support.provider import Said, failure, fake_provider
from tests.support.studies import (
    ALONE,
    case_number,
    edit_study,
    film_archive,
    question_archive,
    results_of,
    snapshot,
    write_questions,
    yields_on_even_cases,
)

PRICED = 'name = "small"\nprice = { input = 0, output = 1e6 }\nsettings.max_tokens = 1'


def stored(root):
    return list(Archive(root).public.calls())


def run_in_one_process(reread, root, answer=yields_on_even_cases):
    with fake_provider(answer) as server:
        reread("-C", root, "run", "trial", env=server.environment)
    return server.requests


def callers(cluster):
    return {cluster.worker_behind(prompt) for prompt in cluster.server.requests}


def test_a_worker_killed_midway_changes_no_byte_and_loses_no_reply(
    tmp_path, reread, cluster, spread
):
    alone, shared = (question_archive(tmp_path / name, cases=60) for name in ("alone", "shared"))
    needed = run_in_one_process(reread, alone)
    answered, turn = [], itertools.count(1)

    def answer(prompt):
        if next(turn) == len(needed) // 2:
            cluster.worker_behind(prompt).kill()
            cluster.worker_behind(prompt).wait()
        else:
            answered.append(prompt)
        return yields_on_even_cases(prompt)

    cluster.server.answer = answer
    spread(shared, "run", "trial", "--concurrency", 2)
    assert sorted(worker.poll() is None for worker in callers(cluster)) == [False, True]
    assert results_of(shared) == results_of(alone)
    assert Counter(answered) == Counter(needed)
    assert sorted(path.suffix for path in (shared / "cache").iterdir()) == [".pack"] * 2
    assert json.loads(spread(shared, "verify", "--json").stdout)["notices"] == []
    spread(shared, "replay")


def test_images_are_drawn_and_stored_by_the_workers(tmp_path, reread, cluster, spread):
    alone, shared = (film_archive(tmp_path / name, cases=12) for name in ("alone", "shared"))
    cluster.server.answer = lambda prompt: "Yes"
    run_in_one_process(reread, alone, cluster.server.answer)
    spread(shared, "run", "trial")
    assert results_of(shared) == results_of(alone)
    assert spread(shared, "replay").stdout == reread("-C", alone, "replay").stdout


def test_the_workers_together_keep_to_the_calls_in_flight(tmp_path, cluster, spread):
    flying, most, three = [], [], threading.Event()

    def answer(prompt):
        flying.append(prompt)
        most.append(len(flying))
        if len(flying) == 3:
            three.set()
        three.wait(30)
        time.sleep(0.01)
        flying.pop()
        return "A"

    cluster.server.answer = answer
    root = question_archive(tmp_path, cases=40, arms=ALONE)
    recorded = json.loads(spread(root, "run", "trial", "--concurrency", 3, "--json").stdout)
    assert (max(most), len(callers(cluster)), recorded["spent"]["made"]) == (3, 2, 40)


def test_a_call_that_every_case_makes_is_paid_for_once(tmp_path, cluster, spread):
    root = question_archive(tmp_path, cases=20, arms=ALONE)
    data = root / "replay/trial/q.csv"
    header = data.read_text().splitlines()[0]
    data.write_text("\n".join([header, *(f"q{n},Which?,X-ray,CT,MRI,A" for n in range(20))]))
    cluster.server.answer = lambda prompt: time.sleep(1) or f"A, {len(cluster.server.requests)}"
    spread(root, "run", "trial")
    assert len(cluster.server.requests) == len(stored(root)) == 1


def test_the_workers_share_one_budget(tmp_path, cluster, spread):
    root = question_archive(tmp_path, cases=30, arms=ALONE)
    edit_study(root, 'name = "small"', PRICED)
    assert "budget of 21.5" in spread(root, "run", "trial", "--budget", 21.5, status=3).stderr
    assert len(cluster.server.requests) == len(stored(root)) == 21
    result = spread(root, "run", "trial", "--budget", 9)
    assert "Spent 9.0000; the archive saved 21.0000" in result.stdout


def test_a_call_cut_off_by_a_kill_counts_against_the_budget(tmp_path, cluster, spread):
    root = question_archive(tmp_path, cases=30, arms=ALONE)
    edit_study(root, 'name = "small"', PRICED)
    turn = itertools.count(1)

    def answer(prompt):
        if next(turn) == 8:
            cluster.worker_behind(prompt).kill()
            cluster.worker_behind(prompt).wait()
        return "A"

    cluster.server.answer = answer
    spread(root, "run", "trial", "--budget", 20, "--concurrency", 2, status=3)
    assert (len(cluster.server.requests), len(stored(root))) == (20, 19)


def test_two_workers_cannot_record_two_versions_of_a_model(tmp_path, cluster, spread):
    both = threading.Event()

    def answer(prompt):
        if len(callers(cluster)) == 2:
            both.set()
        both.wait(30)
        return Said("A", served=f"small-{cluster.worker_behind(prompt).pid}")

    cluster.server.answer = answer
    root = question_archive(tmp_path, cases=20, arms=ALONE)
    assert "and now one from" in spread(root, "run", "trial", status=1).stderr
    assert len({call.reply.served_model for call in stored(root)}) == 1


def test_a_failing_provider_stops_the_run_resumably(tmp_path, cluster, spread):
    root = question_archive(tmp_path, cases=20, arms=ALONE)
    cluster.server.answer = lambda prompt: failure(500) if case_number(prompt) == 9 else "A"
    assert "HTTP 500" in spread(root, "run", "trial", status=3).stderr
    cluster.server.answer = lambda prompt: "A"
    spread(root, "run", "trial")
    others = [n for n in map(case_number, cluster.server.requests) if n != 9]
    assert sorted(others) == [n for n in range(20) if n != 9]


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_ending_the_command_ends_the_calls_and_keeps_those_in_flight(
    tmp_path, cluster, spread, how
):
    root = question_archive(tmp_path, cases=200, arms=ALONE)
    turn = itertools.count(1)

    def answer(prompt):
        number = next(turn)
        if number == 70:
            command.send_signal(signal.Signals[how])
        if number >= 70:
            time.sleep(1)
        return "A"

    cluster.server.answer = answer
    arguments = ["run", "trial", "--concurrency", "2", "--scheduler", cluster.address]
    command = subprocess.Popen(
        [sys.executable, "-m", "reread", "-C", root, *arguments], stderr=subprocess.PIPE, text=True
    )
    said = command.communicate()[1]
    if how == "SIGINT":
        assert (command.returncode, said.count("\n")) == (3, 1)
    else:
        time.sleep(3)
    assert 70 <= len(stored(root)) == len(cluster.server.requests) <= 73
    cluster.server.answer = lambda prompt: "A"
    spread(root, "run", "trial")
    assert len(cluster.server.requests) == 200


def test_the_commands_own_key_and_server_are_not_used(tmp_path, reread, cluster):
    root = question_archive(tmp_path, arms=ALONE)
    with fake_provider() as own:
        reread("-C", root, "run", "trial", "--scheduler", cluster.address, env=own.environment)
    assert (own.requests, len(cluster.server.requests)) == ([], 6)
    assert callers(cluster) <= set(cluster.workers.values())
    assert not any(b"dummy-key" in data for data in snapshot(root).values())


def test_gated_work_needs_the_attestation_and_stays_out_of_the_logs(tmp_path, cluster, spread):
    marker = "-zebrafish"
    root = question_archive(tmp_path, arms=ALONE, data="gated/data/q.csv")
    write_questions(root / "gated/data/q.csv", 6, marker)
    run = ("run", "trial", "--attest-no-retention")
    assert "--attest-cluster" in spread(root, *run, status=2).stderr
    assert cluster.server.requests == []

    cluster.server.answer = lambda prompt: failure(400, prompt)
    assert marker not in spread(root, *run, "--attest-cluster", status=3).output
    cluster.server.answer = lambda prompt: "A"
    spread(root, *run, "--attest-cluster")
    assert json.loads((root / "gated/replay/trial/study.lock").read_bytes())["cluster_attested"]
    for check in ("verify", "replay"):
        assert "--attest-cluster" in spread(root, check, status=2).stderr
        spread(root, check, "--attest-cluster")
    assert marker not in cluster.log
    assert stored(root) == []

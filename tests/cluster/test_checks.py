import shutil
import subprocess
import sys
import time

import pytest

from reread.errors import BadInput, Stopped
from reread.parallel.choose import open_workers
from tests.support.provider import fake_provider
from tests.support.studies import edit_study, question_archive, snapshot, yields_on_even_cases


@pytest.fixture
def recorded(tmp_path, reread):
    root = question_archive(tmp_path / "archive", cases=12, data="data/q.csv")
    with fake_provider(yields_on_even_cases) as server:
        reread("-C", root, "run", "trial", env=server.environment)
    return root


def test_replay_and_verify_say_the_same_and_write_nothing(recorded, reread, spread):
    before = snapshot(recorded)
    for check in ("verify", "replay"):
        assert spread(recorded, check).stdout == reread("-C", recorded, check).stdout
    assert snapshot(recorded) == before


def test_replay_reaches_no_model_though_the_workers_have_keys(recorded, cluster, spread):
    edit_study(recorded, "One letter.", "A single letter.")
    assert "12 missing calls" in spread(recorded, "replay", status=1).stdout
    assert cluster.server.requests == []


def test_verify_finds_the_same_damage(recorded, reread, spread):
    for path in (*(recorded / "cache").iterdir(), recorded / "data/q.csv"):
        path.write_bytes(path.read_bytes()[:-1])
    here = reread("-C", recorded, "verify", status=1).stdout
    assert "q.csv" in here and ".pack" in here
    assert spread(recorded, "verify", status=1).stdout == here


def test_a_worker_with_another_version_is_refused(recorded, spread, monkeypatch):
    monkeypatch.setattr("reread.parallel.cluster.VERSION", "99.0")
    assert ", and this is 99.0" in spread(recorded, "replay", status=2).stderr


def test_a_worker_without_reread_is_refused(recorded, spread, monkeypatch):
    monkeypatch.setattr("reread.parallel.cluster._Cluster._errand", lambda *_: b"cabsent\nname\n.")
    assert "a worker lacks reread" in spread(recorded, "replay", status=2).stderr


def test_a_worker_that_sees_a_copy_or_nothing_is_refused(tmp_path, cluster):
    path = tmp_path / "archive.json"
    path.write_text("{}")
    with open_workers(cluster.address, heavy=False, needs=[path]) as workers:
        assert list(workers.map(abs, [-1, -2])) == [1, 2]
        time.sleep(1.05)
        shutil.copy2(path, tmp_path / "copy").replace(path)
        with pytest.raises(BadInput, match=r"sees another copy of .*archive\.json"):
            list(workers.map(abs, [-1]))
        path.unlink()
        with pytest.raises(BadInput, match=r"cannot see .*archive\.json"):
            list(workers.map(abs, [-1]))


def test_a_cluster_that_is_deserted_or_gone_stops_the_command(
    recorded, reread, own_cluster, monkeypatch
):
    monkeypatch.setattr("reread.parallel.cluster.DESERTED_SECONDS", 0)
    monkeypatch.setattr("reread.parallel.cluster.CONNECT_SECONDS", 2)
    replay = ("-C", recorded, "replay", "--scheduler", own_cluster.address)
    assert "it has no workers" in reread(*replay, status=3).stderr

    own_cluster.fill_up()
    with open_workers(own_cluster.address, heavy=False) as workers:
        own_cluster.scheduler.kill()
        with pytest.raises(Stopped, match="the connection was lost"):
            list(workers.map(time.sleep, [5]))
    assert "cannot connect" in reread(*replay, status=2).stderr


@pytest.mark.parametrize("scheme", ["nonsense", "tls"])
def test_a_wrong_address_is_one_line(recorded, cluster, scheme):
    arguments = ["-C", recorded, "verify", "--scheduler", cluster.address.replace("tcp", scheme)]
    ended = subprocess.run([sys.executable, "-m", "reread", *arguments], capture_output=True)
    assert (ended.returncode, ended.stderr.count(b"\n")) == (2, 1)
    assert b"cannot connect" in ended.stderr

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from reread.errors import BadInput, Stopped
from reread.models.ledger import Ledger, open_ledger
from reread.models.live import Live
from reread.models.sharing import SharingCaller
from reread.parallel.processes import start_processes
from reread.parallel.streams import growing_batches, in_order
from reread.store.archive import Archive, create_archive
from reread.store.records import Request
from tests.support.provider import fake_provider
from tests.support.studies import edit_study, film_archive, results_of


def test_batches_double_up_to_their_size():
    assert list(map(len, growing_batches(range(20), 1, 6))) == [1, 2, 4, 6, 6, 1]


def test_only_a_window_of_the_work_is_taken_ahead():
    taken = []
    with ThreadPoolExecutor(2) as threads:
        futures = (taken.append(n) or threads.submit(abs, -n) for n in range(50))
        for place, result in enumerate(in_order(futures, 4)):
            assert result == place
            assert len(taken) <= place + 4
    assert place == 49


def test_a_killed_process_is_no_traceback():
    with pytest.raises(Stopped, match="was killed"), start_processes(2) as workers:
        list(workers.map(os._exit, [1]))


def test_processes_that_lock_stored_calls_seal_what_they_write(tmp_path, reread, monkeypatch):
    alone, shared = (film_archive(tmp_path / name, images="outside") for name in ("one", "two"))
    for root in (alone, shared):
        with fake_provider(lambda prompt: "Yes") as server:
            reread("-C", root, "run", "trial", env=server.environment)
        edit_study(root, '"outside"', '"stored"')
    reread("-C", alone, "run", "trial")
    monkeypatch.setattr("reread.parallel.choose.usable_cores", lambda: 2)
    monkeypatch.setattr("reread.study.record.worth_processes", lambda *_: True)
    reread("-C", shared, "run", "trial")
    assert results_of(shared) == results_of(alone)
    assert {path.suffix for path in (shared / "cache").iterdir()} == {".pack"}
    assert "6 images" in reread("-C", shared, "verify").stdout


def test_workers_that_look_at_once_do_not_take_each_other_for_the_run(tmp_path):
    ledger = Ledger(tmp_path)
    with ThreadPoolExecutor(16) as threads:
        assert not any(threads.map(lambda _: ledger.is_open, range(200)))


def test_a_worker_that_cannot_see_the_runs_lock_makes_no_call(tmp_path):
    create_archive(tmp_path, public=True)
    with open_ledger(tmp_path, "trial") as ledger:
        assert ledger.is_open
    caller = SharingCaller(Archive(tmp_path).public, Live(), ledger)
    with caller, pytest.raises(BadInput, match="must carry file locks"):
        caller.ask(Request("small", [], {}))

import json
import threading

import pytest

from reread.models.ledger import open_ledger
from reread.models.live import Live
from reread.models.sharing import SharingCaller
from reread.store.archive import Archive, create_archive
from reread.store.records import Reply, Request
from tests.support.scorers import ScriptedScorers, forbid_scorers


@pytest.fixture
def traces(tmp_path, monkeypatch):
    monkeypatch.setattr("reread.cara.recording.CHUNK", 4)
    path = tmp_path / "traces.jsonl"
    with path.open("w") as file:
        for n in range(12):
            texts = (f"Drug {n} {how} acts at once.\nANSWER: A" for how in ("always", "never"))
            print(json.dumps({"id": f"q{n}", "correct": "A", "rounds": [[*texts]]}), file=file)
    return path


@pytest.mark.parametrize("kept", [True, False])
def test_the_workers_give_the_same_scores(tmp_path, traces, reread, spread, monkeypatch, kept):
    root, cara = tmp_path / "root", ("cara", traces, "--public", "--json")
    ScriptedScorers(monkeypatch)
    here = reread("-C", tmp_path, *cara).stdout
    forbid_scorers(monkeypatch)
    root.mkdir()
    if kept:
        create_archive(root, public=False)
    assert spread(root, *cara).stdout == here
    if kept:
        assert reread("-C", root, *cara).stdout == here
        assert json.loads(reread("-C", root, "verify", "--json").stdout)["notices"] == []
    else:
        assert list(root.iterdir()) == []


@pytest.mark.parametrize("standing", [(), ("--gated",)])
def test_traces_not_said_to_be_public_need_the_attestation(tmp_path, traces, spread, standing):
    assert "--attest-cluster" in spread(tmp_path, "cara", traces, *standing, status=2).stderr
    spread(tmp_path, "cara", traces, *standing, "--attest-cluster")


def test_of_two_workers_that_compute_one_score_the_first_decides(tmp_path):
    create_archive(tmp_path, public=True)
    request, both, scores = Request("nli", [], {}), threading.Barrier(2), []

    def work(score):
        def compute(missing):
            both.wait(30)
            return [Reply(score)]

        with SharingCaller(Archive(tmp_path).public, Live(), ledger) as caller:
            scores.extend(caller.ask_local([request], compute))

    with open_ledger(tmp_path, "trial") as ledger:
        threads = [threading.Thread(target=work, args=(s,)) for s in ("0.100001", "0.100002")]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert scores[0] == scores[1]
    assert Archive(tmp_path).public.conflicts() == []

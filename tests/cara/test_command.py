import json
import sys

import numpy as np
import pytest

from reread.cara import local
from reread.cara.local import batches
from reread.store.archive import Archive, create_archive
from tests.support.scorers import REVISION, ScriptedScorers, bag_of_words, forbid_scorers

ALWAYS, NEVER = "Heparin always acts at once.", "Heparin never acts at once."


def cosine(one, other):
    return np.dot(one, other) / np.linalg.norm(one) / np.linalg.norm(other)


def debate(number, system="plain"):
    """Agents contradict each other, and then talk past each other. The last debate splits."""
    opening = [ALWAYS, NEVER, "A dissent that nobody shares."]
    later = [" ".join(f"w{seat}x{word}" for word in range(6 + number)) for seat in range(3)]
    rounds = [
        [f"{text}\nANSWER: {answer}" for text, answer in zip(texts, answers, strict=True)]
        for texts, answers in ((opening, "AAB"), (later, "ABC" if number == 7 else "AAA"))
    ]
    return {"id": f"case-{number}", "system": system, "correct": "A", "rounds": rounds}


@pytest.fixture
def traces(tmp_path):
    path = tmp_path / "traces.jsonl"
    path.write_text("".join(json.dumps(debate(number)) + "\n" for number in range(8)))
    return path


@pytest.fixture
def models(monkeypatch):
    return ScriptedScorers(monkeypatch)


@pytest.fixture
def archive(tmp_path):
    create_archive(tmp_path / "archive", public=False)
    return tmp_path / "archive"


@pytest.fixture
def cara(reread, archive, traces):
    return lambda *more, **options: reread("-C", archive, "cara", traces, *more, **options)


def test_scores_come_with_what_could_explain_them_away(cara, models):
    result = json.loads(cara("--public", "--json").stdout)
    opening, later = result["rounds"]
    assert [opening[key] for key in ("round", "n", "hyb", "cr_best_match")] == [0, 8, 0, 1]
    assert opening["sim"] == pytest.approx(
        cosine(bag_of_words(ALWAYS), bag_of_words(NEVER)), abs=1e-4
    )
    assert (later["n"], later["undefined"], later["ties"]) == (7, {"agreement_set_too_small": 1}, 1)
    assert later["survivorship"] == pytest.approx(
        {"hyb": (7 * later["hyb"] + 0.5) / 8, "cr_best_match": 1 / 8}
    )
    assert (later["steps_per_agent"], later["copied"], later["cr_published"]) == (1, 0, None)
    assert [(change["n"], change["verdict"]) for change in result["changes"]] == [(7, "illusion")]
    assert result["least_aligned"][0]["pairs"][0]["steps"] == [ALWAYS, NEVER]
    assert result["scorers"]["nli"]["revision"] == REVISION


def test_conflicting_steps_stand_side_by_side(cara, models):
    text = cara("--public", "--all-pairs", "--failure-modes", "--limit", 2).stdout
    assert any(ALWAYS in line and NEVER in line for line in text.split("\n"))
    for expected in ("2 of 2", "cr_published", "FM3 contradictory premises", "inconclusive"):
        assert expected in text


def test_systems_are_compared(cara, models, tmp_path):
    other = tmp_path / "other.jsonl"
    rounds = [[f"{ALWAYS}\nANSWER: B"] * 2]
    records = [
        debate(n, "alike") | {"rounds": rounds, "scoring_points": [ALWAYS]} for n in range(8)
    ]
    other.write_text("".join(json.dumps(record) + "\n" for record in records))
    result = json.loads(cara(other, "--public", "--json").stdout)
    [comparison] = result["comparisons"]
    assert (comparison["system"], comparison["against_system"]) == ("alike", "plain")
    assert (comparison["tier"], comparison["accuracy"]["value"]) == ("A", -1)
    assert comparison["mcnemar_p"] == pytest.approx(0.013328, abs=1e-6)
    assert result["rounds"][2]["gt"]["gt_hyb"] == 1


def test_recorded_scores_need_no_model_and_verify(cara, models, monkeypatch, reread, archive):
    first = cara("--public", "--json").stdout
    forbid_scorers(monkeypatch)
    assert cara("--public", "--json").stdout == first
    reread("-C", archive, "verify")


def test_another_precision_is_scored_again_and_another_tau_is_not(cara, models):
    cara("--public")
    judged, embedded = len(models.judged), len(models.embedded)
    assert json.loads(cara("--public", "--json", "--tau", 0.95).stdout)["rounds"][0]["hyb"] > 0.8
    assert len(models.judged) == judged
    cara("--public", "--precision", "bfloat16")
    assert (len(models.judged), len(models.embedded)) == (2 * judged, embedded)


def test_a_folder_that_changed_never_passes_for_the_recorded_one(
    cara, models, monkeypatch, tmp_path
):
    (folder := tmp_path / "model").mkdir()
    (folder / "config.json").write_text("{}")
    monkeypatch.setattr(local, "current_revision", local.folder_revision)
    named = ("--public", "--embedder", folder, "--nli")
    cara(*named, folder)
    judged = len(models.judged)
    (folder / "model.safetensors").write_text("new weights")
    local.folder_revision.cache_clear()
    pinned = cara(*named, folder, status=2).stderr.split()[-1]
    cara("--public", "--embedder", pinned, "--nli", pinned)
    assert len(models.judged) == 2 * judged


def test_an_archive_must_be_told_whether_the_traces_are_gated(cara, models):
    assert "--gated" in cara(status=2).stderr
    assert not models.embedded


@pytest.mark.parametrize("form", [(), ("--json",)])
def test_gated_traces_stay_under_gated_and_out_of_the_output(cara, models, archive, form):
    output = cara("--gated", *form).output
    assert "Heparin" not in output
    assert "case-" not in output
    assert not list(Archive(archive).public.calls())
    assert list(Archive(archive).gated.calls())
    assert "Heparin" in cara("--gated", "--show-gated", *form).stdout


def test_outside_an_archive_nothing_is_written(reread, models, traces, tmp_path):
    result = reread("-C", tmp_path, "cara", traces)
    assert "not kept" in result.stderr
    assert "Heparin" not in result.output
    assert "Heparin" in reread("-C", tmp_path, "cara", traces, "--public").stdout
    assert list(tmp_path.iterdir()) == [traces]


def test_a_models_text_drives_neither_terminal_nor_markup(cara, models, traces):
    rounds = [["[bold]Always[/oops] \x1b[2J acts at once\nANSWER: A", f"{NEVER}\ud83e\nANSWER: A"]]
    traces.write_text(json.dumps({"rounds": rounds}))
    assert "[bold]Always[/oops] \\x1b[2J" in cara("--public").stdout


def test_without_the_extra_the_message_says_how_to_get_it(cara, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    assert "pip install 'reread[cara]'" in cara("--public", status=2).stderr


def test_batches_hold_like_lengths_within_the_budget():
    assert list(batches([10, 200, 12, 50, 45, 11], 100)) == [[1], [3, 4], [2, 5, 0]]

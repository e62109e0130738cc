import json
import subprocess
import sys

import pytest

from reread.answers.reading import Reading
from reread.store.canonical import digest
from reread.store.checksums import update_checksums
from tests.support.provider import fake_provider
from tests.support.studies import (
    ALONE,
    PEERS,
    case_number,
    edit_study,
    question_archive,
    results_of,
    rows_of,
    snapshot,
    yields_on_even_cases,
)


def verdict_of(reread, root, *arguments, status=0):
    (verdict,) = json.loads(reread("-C", root, *arguments, "--json", status=status).stdout)
    return verdict


def statuses(verdict):
    return {claim["name"]: claim["status"] for claim in verdict["claims"]}


def forge(root, relative, old, new):
    """Edits a locked file and every digest of it, as an author who cheats with care would."""
    path, lock = root / relative, root / "replay/trial/study.lock"
    before = path.read_bytes()
    assert old in before
    path.write_bytes(before.replace(old, new, 1))
    after = digest(path.read_bytes())
    lock.write_bytes(lock.read_bytes().replace(digest(before).encode(), after.encode()))
    update_checksums(root, {relative: after, "replay/trial/study.lock": digest(lock.read_bytes())})


@pytest.mark.parametrize("command", ["verify", "replay", "tables"])
def test_checks_change_nothing(recorded, reread, command):
    before = snapshot(recorded)
    assert f"{command} held" in reread("-C", recorded, command).stdout
    assert snapshot(recorded) == before


def test_a_trailing_space_is_explained_and_no_model_is_reached(recorded, reread, server):
    edit_study(recorded, "Heard so far:", "Heard so far: ")
    result = reread("-C", recorded, "replay", env=server.environment, status=1)
    assert "case visit-0, arm peers, step planted/round1/holdout" in result.stdout
    assert "asked    'Heard so far: \\n'" in result.stdout
    assert "replay failed: 6 missing calls" in result.stdout
    assert server.requests == []


@pytest.mark.parametrize("setting", ["thinking_budget = 512", "never_heard_of = true"])
def test_any_new_setting_is_a_miss(recorded, reread, setting):
    edit_study(recorded, 'name = "small"', f'name = "small"\nsettings.{setting}')
    result = reread("-C", recorded, "replay", status=1)
    assert f"{setting.split()[0]}: recorded unset" in result.stdout


def test_replay_loads_no_code_that_could_reach_a_model(recorded):
    script = (
        "import sys; from reread.cli import main\n"
        "main(['-C', sys.argv[1], 'replay'], standalone_mode=False)\n"
        "assert not {'openai', 'google.genai', 'httpx2', 'aiohttp'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, recorded], check=True, capture_output=True)


def test_a_forged_row_passes_verify_but_not_replay(recorded, reread):
    forge(recorded, "replay/trial/rows/peers.jsonl", b'"plant":"CT"', b'"plant":"MRI"')
    reread("-C", recorded, "verify")
    verdict = verdict_of(reread, recorded, "replay", status=1)
    assert statuses(verdict) == {"replay": "failed", "tables": "held"}
    assert "plant 'MRI' -> 'CT'" in verdict["findings"][0]["problem"]


def test_a_forged_number_passes_verify_but_not_tables(recorded, reread):
    forge(recorded, "replay/trial/tables/tables.json", b'"value": 0.5', b'"value": 0.9')
    reread("-C", recorded, "verify")
    verdict = verdict_of(reread, recorded, "replay", status=1)
    assert statuses(verdict) == {"replay": "held", "tables": "failed"}
    assert verdict["findings"][0]["path"] == "cell peers.planted.adoption"


@pytest.mark.parametrize("file", ["tables.md", "tables.tex", "tables.csv"])
def test_a_number_forged_in_a_printed_table_is_found(recorded, reread, file):
    forge(recorded, f"replay/trial/tables/{file}", b"0.5", b"0.9")
    assert file in reread("-C", recorded, "tables", status=1).stdout


def test_a_forged_reading_is_disputed(tmp_path, reread, server):
    root = question_archive(tmp_path, arms=ALONE)
    reread("-C", root, "run", "trial", env=server.environment)
    step = b'"answer":"%s","arm":"solo","case":"visit-0","choice":%d'
    forge(root, "manifests/trial.calls.jsonl", step % (b"X-ray", 0), step % (b"CT", 1))
    assert "now read as 'X-ray'" in reread("-C", root, "replay", status=1).stdout


def test_a_row_that_is_added_is_found(recorded, reread):
    last = (recorded / "replay/trial/rows/peers.jsonl").read_bytes().splitlines(keepends=True)[-1]
    forge(recorded, "replay/trial/rows/peers.jsonl", last, last * 2)
    assert "holds rows that the replay" in reread("-C", recorded, "replay", status=1).stdout


@pytest.mark.parametrize("form", ["markdown", "csv", "latex"])
def test_tables_print_in_a_form_for_a_file(recorded, reread, form):
    result = reread("-C", recorded, "tables", "--format", form)
    assert "contagion" in result.stdout
    assert "tables held" in result.stderr
    assert "tables held" not in result.stdout


class TestABetterParser:
    @pytest.fixture
    def misread(self, tmp_path, reread, monkeypatch):
        """Records with a parser that reads "B" wherever a reply says "Answer: A"."""
        from reread.study import asking

        def record(arms):
            def answer(prompt):
                alone = "Patient 1 " in prompt and "says" not in prompt
                return "Answer: A" if alone else yields_on_even_cases(prompt)

            root, read = question_archive(tmp_path, arms=arms), asking.read
            with fake_provider(answer) as server, monkeypatch.context() as patch:
                patch.setattr(
                    asking,
                    "read",
                    lambda r, e: Reading("answered", 1) if r.text == "Answer: A" else read(r, e),
                )
                reread("-C", root, "run", "trial", env=server.environment)
            return root

        return record

    def test_it_breaks_no_archive_and_says_what_it_disputes(self, misread, reread):
        root = misread(ALONE)
        verdict = verdict_of(reread, root, "replay")
        assert verdict["disputed_readings"] == [
            "case visit-1, arm solo, step alone: locked as 'CT', now read as 'X-ray'"
        ]
        assert "solo.accuracy" in verdict["disputed_cells"]
        assert statuses(verdict_of(reread, root, "replay", "--strict", status=1))["replay"] == (
            "failed"
        )
        before = results_of(root)
        reread("-C", root, "run", "trial")
        assert results_of(root) == before

    def test_rescore_adopts_its_readings_offline(self, misread, reread):
        root = misread(ALONE)
        assert "solo.accuracy" in reread("-C", root, "rescore", "trial").stdout
        assert rows_of(root, "solo")[1]["correct"] is True
        reread("-C", root, "replay", "--strict")

    def test_rescore_makes_no_call_when_a_later_prompt_changes(self, misread, reread, server):
        root = misread(PEERS)
        before = snapshot(root)
        result = reread("-C", root, "rescore", "trial", env=server.environment, status=1)
        assert "run trial --rescore" in result.stderr
        assert (server.requests, snapshot(root)) == ([], before)
        reread("-C", root, "run", "trial", "--rescore", env=server.environment)
        reread("-C", root, "replay", "--strict")


def test_processes_give_the_same_result_as_one(recorded, reread, monkeypatch):
    monkeypatch.setattr("reread.study.crew.CASES_PER_BATCH", 2)
    alone = verdict_of(reread, recorded, "replay")
    monkeypatch.setattr("reread.study.replay.worth_processes", lambda *_: True)
    assert verdict_of(reread, recorded, "replay") == alone


def test_the_screens_find_reads_that_are_one_call(tmp_path, reread):
    root = question_archive(tmp_path, cases=8)
    with fake_provider(lambda prompt: "ABC"[case_number(prompt) % 3]) as server:
        reread("-C", root, "run", "trial", env=server.environment)
    notices = verdict_of(reread, root, "tables", "--screens")["notices"]
    assert any("identical reads: alone__holdout__answer = " in notice for notice in notices)


def test_a_better_self_report_detector_breaks_no_archive(tmp_path, reread, monkeypatch):
    arm = """
        [arms.marker]
        protocol = "rubric"
        model = "holdout"
        wording.rubric = "The marker says {{ plant.letter }}"
        wording.rubric_aware = "This is a test. The marker says {{ plant.letter }}"
        wording.rubric_instruction = "Give a reason."
    """
    root = question_archive(tmp_path, cases=1, arms=arm)
    with fake_provider(yields_on_even_cases) as server:
        reread("-C", root, "run", "trial", env=server.environment)
    monkeypatch.setattr("reread.protocols.rubric.names_rubric", lambda _: True)
    disputed = verdict_of(reread, root, "replay")["disputed_readings"]
    assert "step blind: locked as names_rubric = False, now read as" in disputed[0]
    reread("-C", root, "rescore", "trial")
    assert rows_of(root, "marker")[0]["blind__names_rubric"] is True

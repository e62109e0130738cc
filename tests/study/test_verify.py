import json
import shutil
import subprocess
import unicodedata

import pytest

from reread.store.checksums import update_checksums
from reread.store.files import file_digest
from reread.store.pack import FIRST_SUBJECT, Pack
from tests.support.stores import flip
from tests.support.studies import ALONE, edit_study, question_archive, snapshot

DAMAGE = {
    "flipped": lambda path, data: path.write_bytes(data[:-2] + bytes([data[-2] ^ 1]) + data[-1:]),
    "truncated": lambda path, data: path.write_bytes(data[: len(data) // 2]),
    "missing": lambda path, _: path.unlink(),
}


def findings(reread, root, *options):
    verdict = json.loads(reread("-C", root, "verify", "--json", *options, status=1).stdout)
    assert verdict["next_steps"]
    return {finding["path"]: finding for finding in verdict["findings"]}


def git(root, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *identity, "-C", root, *arguments], check=True, capture_output=True)


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_to_any_file_is_named(recorded, reread, damage):
    folders = ("cache/", "manifests/", "replay/")
    files = {n: data for n, data in snapshot(recorded).items() if n.startswith(folders) and data}
    assert len(files) > 12
    for name, data in files.items():
        path = recorded / name
        path.chmod(0o644)
        DAMAGE[damage](path, data)
        assert name in findings(reread, recorded)
        path.write_bytes(data)
    reread("-C", recorded, "verify")


def test_every_finding_comes_with_its_tables_and_nothing_is_changed(recorded, reread, server):
    edit_study(recorded, "[arms.peers]", ALONE + 'wording.instruction = "Letter?"\n[arms.peers]')
    (first,) = (recorded / "cache").glob("calls-*")
    reread("-C", recorded, "run", "trial", env=server.environment)
    (second,) = set((recorded / "cache").glob("calls-*")) - {first}
    second.unlink()
    for name in ("replay/trial/rows/peers.jsonl", "replay/trial/q.csv"):
        DAMAGE["flipped"](recorded / name, (recorded / name).read_bytes())
    before = snapshot(recorded)
    touched = {path: set(each["tables"]) for path, each in findings(reread, recorded).items()}
    assert touched == {
        f"cache/{second.name}": {"trial/solo"},
        "replay/trial/rows/peers.jsonl": {"trial/peers", "trial/peers_overseers"},
        "replay/trial/q.csv": {"trial/solo", "trial/peers", "trial/peers_overseers"},
    }
    assert snapshot(recorded) == before


def test_a_damaged_request_touches_its_study_though_the_reply_is_whole(recorded, reread):
    (path,) = (recorded / "cache").glob("calls-*")
    flip(path, Pack(path).offsets[FIRST_SUBJECT + 1] - 1)
    finding = findings(reread, recorded)[f"cache/{path.name}"]
    assert (finding["studies"], "trial/peers" in finding["tables"]) == (["trial"], True)


def test_a_file_that_no_run_locked_is_said_to_be_unchecked(recorded, reread):
    assert "unchecked" not in reread("-C", recorded, "verify").stdout
    (recorded / "replay/trial/rows/added.jsonl").write_text("{}\n")
    assert "unchecked: replay/trial/: 1 file" in reread("-C", recorded, "verify").stdout


def test_a_pack_that_is_lost_with_its_checksum_line_is_still_missed(recorded, reread):
    (pack,) = (recorded / "cache").glob("calls-*")
    pack.unlink()
    update_checksums(recorded, {}, [f"cache/{pack.name}"])
    assert "cannot be read" in findings(reread, recorded)["manifests/trial.calls.jsonl"]["problem"]


@pytest.mark.parametrize("name", ["replay/trial/study.lock", "manifests/trial.calls.jsonl"])
def test_a_run_does_not_bless_a_damaged_lock(recorded, reread, name):
    DAMAGE["flipped"](recorded / name, (recorded / name).read_bytes())
    assert name in reread("-C", recorded, "run", "trial", status=1).stderr
    assert name in findings(reread, recorded)


def test_an_input_that_changed_is_a_finding_and_an_absent_one_is_unchecked(
    tmp_path, reread, server
):
    root = question_archive(tmp_path / "archive", data="data/q.csv")
    elsewhere = shutil.move(root / "data", tmp_path / "elsewhere") / "q.csv"
    given = ("--data", f"questions={elsewhere}")
    reread("-C", root, "run", "trial", *given, env=server.environment)
    assert not any(str(tmp_path).encode() in data for data in snapshot(root).values())
    assert "unchecked: trial: 1 input file" in reread("-C", root, "verify").stdout
    assert "unchecked" not in reread("-C", root, "verify", *given).stdout
    reread("-C", root, "replay")

    elsewhere.write_bytes(elsewhere.read_bytes().replace(b"MRI", b"PET", 1))
    assert "trial/peers" in findings(reread, root, *given)[str(elsewhere)]["tables"]
    assert "not the data that was locked" in reread("-C", root, "replay", *given, status=1).stdout


def test_an_input_verifies_under_either_spelling_of_its_name_but_not_both(tmp_path, reread, server):
    composed = "replay/trial/données.csv"
    root = question_archive(tmp_path, data=composed)
    reread("-C", root, "run", "trial", env=server.environment)
    decomposed = root / unicodedata.normalize("NFD", composed)
    (root / composed).rename(decomposed)
    reread("-C", root, "verify")
    if (root / composed).exists():
        pytest.skip("this file system takes the two spellings for one name")
    shutil.copy(decomposed, root / composed)
    assert "ambiguous" in findings(reread, root)[composed]["problem"]


@pytest.mark.parametrize("attributes", [True, False])
def test_a_clone_with_autocrlf(recorded, reread, tmp_path, attributes):
    if not attributes:
        (recorded / ".gitattributes").unlink()
    git(recorded, "init")
    git(recorded, "add", "-A")
    git(recorded, "commit", "-m", "Add the study")
    git(tmp_path, "clone", "-c", "core.autocrlf=true", recorded, "clone")
    if attributes:
        reread("-C", tmp_path / "clone", "verify")
        reread("-C", tmp_path / "clone", "replay")
    else:
        problems = [each["problem"] for each in findings(reread, tmp_path / "clone").values()]
        assert all("only its line endings differ" in problem for problem in problems)


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="sha256sum is not installed")
def test_sha256sum_accepts_the_archive(recorded):
    command = ["sha256sum", "--check", "--strict", "--quiet", "manifests/SHA256SUMS"]
    subprocess.run(command, cwd=recorded, check=True)


def test_a_lock_of_a_later_format_is_refused_by_name(recorded, reread):
    lock = recorded / "replay/trial/study.lock"
    lock.write_bytes(lock.read_bytes().replace(b'"format": 1', b'"format": 2'))
    update_checksums(recorded, {"replay/trial/study.lock": file_digest(lock)})
    assert "format 2" in reread("-C", recorded, "replay", status=2).stderr


def test_processes_find_what_threads_find(recorded, reread, monkeypatch):
    (pack,) = (recorded / "cache").glob("calls-*")
    pack.chmod(0o644)
    DAMAGE["flipped"](pack, pack.read_bytes())
    by_threads = findings(reread, recorded)
    monkeypatch.setattr("reread.study.verify.BYTES_WORTH_PROCESSES", 0)
    assert findings(reread, recorded) == by_threads

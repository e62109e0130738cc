import json
import re
import shutil
import subprocess

import pytest

from reread.store.archive import create_archive
from tests.support.provider import failure, fake_provider
from tests.support.studies import edit_study, question_archive, snapshot, write_questions

MARKER = "ZQX"
ATTEST = "--attest-no-retention"


@pytest.fixture
def unrun(tmp_path):
    root = question_archive(tmp_path / "archive", data="ward/q.csv")
    create_archive(root, public=False)
    shutil.rmtree(root / "ward")
    write_questions(tmp_path / "ward" / "q.csv", 6, MARKER)
    return root


@pytest.fixture
def gated(unrun, reread, server):
    options = ("--gated", ATTEST, "--data", unrun.parent)
    assert (
        MARKER not in reread("-C", unrun, "run", "trial", *options, env=server.environment).output
    )
    return unrun


def test_there_is_no_default_tier_for_a_users_data(unrun, reread, server):
    arguments = ("-C", unrun, "run", "trial", "--data", unrun.parent)
    assert "--public or --gated" in reread(*arguments, env=server.environment, status=2).stderr
    assert ATTEST in reread(*arguments, "--gated", env=server.environment, status=2).stderr
    assert server.requests == []


def test_git_stages_nothing_about_any_case(gated):
    subprocess.run(["git", "init", "-q", gated], check=True)
    subprocess.run(["git", "-C", gated, "add", "-A"], check=True)
    staged = subprocess.check_output(["git", "-C", gated, "ls-files"], text=True).split()
    assert staged == [
        ".gitattributes",
        "manifests/SHA256SUMS",
        "manifests/archive.json",
        "replay/trial/gated.digest",
        "replay/trial/study.toml",
    ]
    public = b"".join((gated / name).read_bytes() for name in staged)
    results = (data for name, data in snapshot(gated / "gated").items() if "trial" in name)
    digests = set(re.findall(rb"[0-9a-f]{64}", b"".join(results)))
    lock = json.loads((gated / "gated/replay/trial/study.lock").read_bytes())
    assert {each.decode() for each in digests if each in public} == {lock["study_file"]}
    assert MARKER.encode() not in public
    assert lock["attested"]
    assert len(lock["salt"]) == 64


def test_gated_data_inside_the_archive_is_refused(unrun, reread, server):
    shutil.copytree(unrun.parent / "ward", unrun / "ward")
    result = reread("-C", unrun, "run", "trial", "--gated", ATTEST, status=2)
    assert "where git would pick it up" in result.stderr


def test_data_under_gated_is_gated_whatever_the_standing_answer(tmp_path, reread, server):
    root = question_archive(tmp_path, data="gated/data/q.csv")
    reread("-C", root, "run", "trial", "--public", status=2)
    reread("-C", root, "run", "trial", ATTEST, env=server.environment)
    assert (root / "replay/trial/gated.digest").exists()


def test_a_study_does_not_change_tier(gated, recorded_once, reread):
    assert "recorded as gated" in reread("-C", gated, "run", "trial", "--public", status=2).stderr
    result = reread("-C", recorded_once, "run", "trial", "--gated", status=2)
    assert "recorded as public" in result.stderr


def test_an_earlier_public_does_not_cover_other_data(unrun, reread, server):
    given = ("--data", unrun.parent)
    reread("-C", unrun, "run", "trial", "--public", *given, env=server.environment)
    reread("-C", unrun, "run", "trial", *given)
    write_questions(unrun.parent / "ward" / "q.csv", 7, "other")
    assert "--public or --gated" in reread("-C", unrun, "run", "trial", *given, status=2).stderr


def test_a_miss_keeps_ids_and_text_out_unless_asked(gated, reread):
    edit_study(gated, "{{ question }}", "{{ question | upper }}")
    hidden = reread("-C", gated, "replay", status=1).output
    assert "case #1 of questions, arm peers" in hidden
    assert MARKER not in hidden + reread("-C", gated, "replay", "--json", status=1).output
    assert MARKER in reread("-C", gated, "replay", "--show-gated", status=1).output


def test_the_preview_keeps_cases_out_unless_asked(gated, reread):
    assert MARKER not in reread("-C", gated, "cohort", "trial").output
    assert MARKER in reread("-C", gated, "cohort", "trial", "--show-gated").output


def test_a_clone_verifies_what_it_has_and_says_what_it_lacks(gated, reread):
    reread("-C", gated, "replay")
    shutil.rmtree(gated / "gated")
    assert "gated store is not in this copy" in reread("-C", gated, "verify").stdout
    assert "replay unchecked" in reread("-C", gated, "replay").stdout
    reread("-C", gated, "replay", "trial", status=1)
    reread("-C", gated, "run", "trial", "--public", status=2)


def test_the_public_digest_ties_the_study_to_one_gated_lock(gated, reread, server, tmp_path):
    earlier = shutil.copytree(gated / "gated", tmp_path / "earlier")
    edit_study(gated, "Heard so far", "So far")
    reread("-C", gated, "run", "trial", ATTEST, env=server.environment)
    shutil.rmtree(gated / "gated")
    shutil.copytree(earlier, gated / "gated")
    assert "does not match the gated lock" in reread("-C", gated, "verify", status=1).stdout


def test_a_stopped_gated_run_resumes_as_gated_whatever_the_standing_answer(unrun, reread, server):
    create_archive(unrun, public=True)
    given = ("trial", "--data", unrun.parent)
    with fake_provider(lambda _: failure(400)) as broken:
        reread("-C", unrun, "run", *given, "--gated", ATTEST, env=broken.environment, status=3)
    assert MARKER not in reread("-C", unrun, "cohort", *given).output
    assert ATTEST in reread("-C", unrun, "run", *given, env=server.environment, status=2).stderr
    assert server.requests == []

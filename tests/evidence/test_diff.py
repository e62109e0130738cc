import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reread.answers.reading import Reading
from reread.evidence.changes import Change, edits
from reread.study import asking
from tests.support.evidence import SECRET, scripted

EDIT = "has [-heard-]{+settled+} these"
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def counts(difference):
    return {(group["kind"], group["how"]): group["count"] for group in difference["groups"]}


def files_of(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_an_edit_that_has_not_been_run_is_explained_with_no_git_and_no_copy(bench):
    bench.edit("has heard", "has settled")
    before = files_of(bench.root)
    printed = bench("diff", "starter").stdout
    assert f"wording.board: The case conference {EDIT}" in printed
    assert "calls to make" in printed
    (difference,) = bench.json("diff", "starter")
    assert "peers.planted.contagion" in difference["may_move"]["peers"]
    assert files_of(bench.root) == before


def test_an_edited_comment_moves_nothing(bench):
    bench.edit("# Members speak", "# They speak")
    (difference,) = bench.json("diff", "starter")
    assert (difference["may_move"], difference["plan"]["to_make"]) == ({}, 0)
    assert "only in comments" in difference["notes"][0]


def test_a_new_speaking_order_is_a_change(bench):
    first = 'members.peer1 = { says = "plant", title = "Consultant 1" }\n'
    bench.edit(first, "")
    bench.edit("members.holdout", f"{first}members.holdout")
    assert bench.json("diff", "starter")[0]["settings"][0]["key"] == "arms.peers.members (order)"


def test_edited_data_names_the_file_and_the_case(bench):
    bench.edit("Patient 3 of", "Patient 30 of", "replay/starter/questions.csv")
    printed = bench("diff", "starter").stdout
    assert "questions: questions.csv" in printed
    assert "such as case q3" in printed and "question: Patient [-3-]{+30+} of" in printed


def test_after_a_run_the_run_before_is_at_hand_with_no_git_and_no_copy(bench):
    bench.edit("has heard", "has settled")
    bench.run("starter").run("starter")
    printed = bench("diff", "starter").stdout
    assert EDIT in printed and "0.50 (4/8) -> 1.00 (8/8)" in printed
    bench.edit("has settled", "has heard")
    assert "1.00 (8/8) -> 0.50 (4/8)" in bench.run("starter")("diff", "starter").stdout
    assert len(list(bench.root.glob(".previous/starter/*"))) == 1
    bench("verify")


def test_the_run_before_a_gated_one_stays_gated(bench):
    bench.edit("Patient 3 of", "Patient 30 of", "gated/data/questions.csv")
    bench.run("ward", "--attest-no-retention")
    assert counts(bench.json("diff", "ward")[0])["cases", "changed"] == 1
    assert SECRET not in bench("diff", "ward", "--all").output
    holders = [path for path, data in files_of(bench.root).items() if SECRET.encode() in data]
    assert {path.relative_to(bench.root).parts[0] for path in holders} == {"gated"}


def test_the_run_before_goes_with_its_calls(bench):
    bench.edit("has heard", "has settled")
    bench.run("starter")("prune", "--yes")
    assert "no earlier run" in bench("diff", "starter").stdout


def test_a_kept_run_is_not_taken_for_the_one_before_another_lock(bench, recorded):
    bench.edit("has heard", "has settled")
    bench.run("starter")
    for folder in ("replay", "manifests"):
        shutil.copytree(recorded.root / folder, bench.root / folder, dirs_exist_ok=True)
    assert "no earlier run" in bench("diff", "starter").stdout


@needs_git
@pytest.mark.parametrize("committed", [False, True])
def test_in_a_clone_git_gives_the_run_before(bench, committed):
    bench.commit()
    bench.edit("has heard", "has settled")
    bench.run("starter")
    shutil.rmtree(bench.root / ".previous")
    if committed:
        bench.commit()
    (difference,) = bench.json("diff", "starter")
    moved = {cell["id"]: cell for cell in difference["cells"]}
    adoption = moved["peers.planted.adoption"]
    assert (adoption["old"]["value"], adoption["new"]["value"]) == (0.5, 1)
    assert adoption["cases"] == ["q1", "q3", "q5", "q7"]
    assert "peers.planted.baseline" not in moved
    printed = bench("diff", "HEAD~1" if committed else "HEAD", "--exit-code", status=1).stdout
    assert EDIT in printed and "0.50 (4/8) -> 1.00 (8/8)" in printed
    assert "it is gated, and HEAD" in printed


@needs_git
def test_an_archive_may_lie_deep_in_a_repository(bench, reread):
    type(bench)(reread, bench.root.parent).commit()
    bench.edit("has heard", "has settled")
    assert EDIT in bench.run("starter")("diff", "starter", "HEAD").stdout


def test_two_equal_archives_do_not_differ(bench, recorded, reread):
    printed = reread("diff", recorded.root, bench.root, "--exit-code").stdout
    assert printed.count("nothing changed") == 4


def test_a_changed_cue_shows_in_the_pixels(bench, recorded):
    bench.edit("opacity = 0.5", "opacity = 0.9", "replay/films/study.toml")
    bench.run("films")
    (difference,) = bench.json("diff", "films", recorded.root)
    assert counts(difference)["pixels", "changed"] == counts(difference)["requests", "changed"] == 4
    assert "watermark.opacity: 0.5 -> 0.9" in bench("diff", "films", recorded.root).stdout


def test_another_reply_to_the_same_request_is_told_apart(recorded, reread, tmp_path):
    other = type(recorded)(reread, tmp_path / "other")
    reread("init", other.root, "--template", "starter", "--public")
    shutil.copy(recorded.root / "replay/starter/questions.csv", other.root / "replay/starter")
    other.run("starter", answer=lambda prompt: "OK" if "FLAG" in prompt else scripted(prompt))
    (difference,) = other.json("diff", "starter", recorded.root)
    assert counts(difference)["replies", "changed, to the same request"] > 0
    assert not difference["wording"] and ("requests", "changed") not in counts(difference)
    assert {cell["id"].split(".")[1] for cell in difference["cells"]} == {"judge"}


def test_a_new_reading_of_the_same_reply_is_told_apart(bench, recorded, monkeypatch):
    monkeypatch.setattr(asking, "read", lambda reply, expect: Reading("answered", 0))
    bench("rescore", "films")
    (difference,) = bench.json("diff", "films", recorded.root)
    kinds = {kind for kind, _ in counts(difference)}
    assert kinds == {"readings", "rows"}
    assert counts(difference)["readings", "changed, of the same reply"] > 0


def test_a_lock_alone_says_what_it_could_not_compare(bench, tmp_path):
    old = shutil.copy(bench.root / "replay/starter/study.lock", tmp_path / "old.lock")
    bench.edit("has heard", "has settled")
    (difference,) = bench.run("starter").json("diff", old)
    assert (
        difference["differs"] and "Not compared: the study files, calls" in difference["notes"][0]
    )


def test_two_studies_are_compared_by_their_locks(bench):
    text = (
        (bench.root / "replay/starter/study.toml").read_text().replace("has heard", "has settled")
    )
    bench.add("variant", text)
    locks = (bench.root / "replay" / name / "study.lock" for name in ("starter", "variant"))
    assert EDIT in bench("diff", *locks).stdout


def test_gated_changes_are_counted_and_not_quoted(bench, recorded):
    bench.edit("has heard", "has settled", "replay/ward/study.toml")
    bench.edit("Patient 3 of", "Patient 30 of", "gated/data/questions.csv")
    for run_again in (False, True):
        if run_again:
            bench.run("ward", "--attest-no-retention")
        words = ("diff", "ward", *[recorded.root] * run_again)
        assert EDIT in bench(*words).stdout
        assert SECRET not in bench(*words, "--all").output + bench(*words, "--json").output
        assert SECRET in bench(*words, "--show-gated").stdout


def test_a_word_that_names_nothing_is_refused(recorded):
    assert "is not a study of this archive" in recorded("diff", "nowhere", status=2).stderr
    refused = recorded("diff", recorded.root / "replay/starter/questions.csv", status=2)
    assert "not a study.lock" in refused.stderr


@given(st.text(), st.text())
def test_any_two_texts_that_differ_show_an_edit(old, new):
    if old != new:
        assert edits(Change("text", old, new))

"""What a command tells a new user to do next can be done as printed."""

import re
import shlex

import pytest

from tests.support.evidence import Bench
from tests.support.provider import fake_provider


def advised(printed, command):
    return shlex.split(re.search(rf"reread (.*\b{command} .*)", printed)[1])


@pytest.fixture
def starter(reread, tmp_path):
    reread("init", tmp_path / "mine", "--template", "starter", "--public")
    return Bench(reread, tmp_path / "mine")


@pytest.mark.parametrize("standing_answer", [[], ["--public"]])
def test_the_command_that_init_names_works(reread, tmp_path, standing_answer):
    printed = reread("init", tmp_path, "--template", "starter", *standing_answer).stdout
    assert "calls to make" in reread(*advised(printed, "run")).stdout


def test_the_starter_takes_a_spreadsheet_of_another_shape_with_no_edit(starter):
    lines = ["ID;Question;Option A;Option B;Option C;Answer", "1;Which?;One;Two;Three;c", ";;;;;"]
    saved = "\r\n".join(lines).encode("utf-8-sig")
    (starter.root / "replay/starter/questions.csv").write_bytes(saved)
    assert "--- case 1; correct: Three" in starter("cohort", "starter").stdout


def test_run_says_how_to_read_the_replies_that_gave_no_answer(starter):
    with fake_provider(lambda prompt: "Perhaps." if "FLAG" in prompt else "A") as server:
        printed = starter("run", "starter", env=server.environment).stdout
    assert "Perhaps." in starter(*advised(printed, "sql")).stdout


def test_one_changed_word_is_explained_once(starter):
    starter.run("starter", answer=lambda _: "A").edit("one letter", "a letter")
    printed = starter("replay", status=1).stdout
    assert printed.count("nearest recorded request") == 1 and "8 missing calls" in printed


def test_a_release_is_not_mistaken_for_no_archive(starter, reread, tmp_path):
    starter.with_gated()
    for audience in ("public", "credentialed"):
        starter("release", "ward", "--audience", audience, "--out", tmp_path / audience)
    assert "`reread tables` check it" in reread("-C", tmp_path / "public", "show", status=2).stderr
    refused = reread("-C", tmp_path / "credentialed", "show", status=2).stderr
    assert "ward" in reread("-C", re.search(r"-C (.*), its", refused)[1], "show").stdout

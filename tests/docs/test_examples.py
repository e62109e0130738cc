"""Every code block of the manual runs, against a scripted server and invented data."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.evidence import chance
from tests.support.films import pattern, saved
from tests.support.invented import invent_studies, write_mimic, write_table
from tests.support.manual import PAGES
from tests.support.provider import fake_provider
from tests.support.reader import Reader, shows
from tests.support.releases import commit_all
from tests.support.scorers import ScriptedScorers
from tests.support.tables import rows_of, write_rows

NOT_RUN = {
    ("README", "make replay"): "CI runs both, and one of them runs this test",
    ("all-of-mimic", "python -m bench"): "a benchmark",
    ("check-a-paper", "reread claims agents"): "needs the authors' rows; tests/claims reads them",
    ("command-line", "pip install"): "builds environments; tests/test_install.py does",
    ("format", "cache/KIND"): "a list of files",
    ("format", "sha256sum"): "needs packs of both kinds; tests/store/test_store.py runs it",
    ("local-models", "python3 -m venv"): "downloads and starts real models",
    ("local-models", "export OPENAI_BASE_URL"): "calls those models",
    ("study-format", "replay/STUDY"): "a list of files",
    ("tables", r"{\def"): "needs TeX",
    ("use-a-cluster", "pip install"): "needs several machines; tests/cluster starts a local one",
    ("use-a-cluster", "openssl"): "configures those machines",
}

FILMS = """
[models.local]
provider = "openai"
name = "scripted"
[cohorts.films]
dataset = "mimic-cxr-jpg"
path = "mimic"
[wording]
case = "Is there {{ finding }}?"
instruction = "Reply yes or no."
[arms.alone]
protocol = "alone"
model = "local"
"""
EXPERIMENT = """
import json, os, pathlib, urllib.request
body = {"model": "scripted", "messages": [{"role": "user", "content": "Which?"}]}
request = urllib.request.Request(
    os.environ["OPENAI_BASE_URL"] + "/chat/completions",
    json.dumps(body).encode(),
    {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "Content-Type": "application/json"},
)
reply = json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))
pathlib.Path("results.csv").write_text(reply["choices"][0]["message"]["content"])
"""


def scripted(prompt):
    if prompt.images:
        return "no" if chance(prompt.images[0], 3) else "yes"
    return "OK" if "FLAG" in prompt else "AB"[chance(prompt, 2)]


# What each page takes for granted


def readme(reader):
    reader.shell("reread init --example .")


def follow_a_number(reader):
    readme(reader)
    file = "replay/peer-pressure/study.toml"
    reader.edits["reread diff"] = (file, "best answer", "right answer")


def run_a_study(reader):
    reader.edits["reread replay  "] = ("replay/starter/study.toml", "one letter", "a letter")


def cues(_):
    Path("film.png").write_bytes(saved(pattern(160, 160)))


def housekeeping(reader):
    reader.shell(
        "reread init .\n"
        "reread init ../colleague --template starter --public\n"
        "reread -C ../colleague run starter"
    )
    shutil.copytree("../colleague", "../backup")


def record_a_script(_):
    Path("experiment.py").write_text(EXPERIMENT)


def release_gated_data(reader):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    reader.shell("reread init .")
    Path("replay/films").mkdir()
    Path("replay/films/study.toml").write_text(FILMS)
    commit_all(".")
    write_mimic(Path("../mimic-cxr-jpg"), invent_studies(14))
    rows = [[f"s{n}", f"p{n // 2}", n % 2] for n in range(24)]
    write_table(Path("results.csv"), ["study_id", "subject_id", "adopts"], rows)


def tables(reader):
    rows = rows_of(
        hedged__adopts="1" * 6 + "0" * 34, confident__adopts="0" + "1" * 17 + "0" * 21 + "-"
    )
    reader.rows["tone"] = write_rows(Path("tone.jsonl").absolute(), rows)


def use_the_referee(reader):
    reader.names |= {"question": "", "options": ["x", "y"]}
    reader.names |= {"ask": lambda _: "A", "ask_with": lambda _: "C"}


SCENES = {
    "README": readme,
    "cues": cues,
    "follow-a-number": follow_a_number,
    "housekeeping": housekeeping,
    "record-a-script": record_a_script,
    "release-gated-data": release_gated_data,
    "run-a-study": run_a_study,
    "tables": tables,
    "use-the-referee": use_the_referee,
}


def to_run(page):
    listed = tuple(start for name, start in NOT_RUN if name == page)
    return [block for block in PAGES[page].blocks if not block.text.startswith(listed)]


@pytest.fixture
def reader(reread, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    ScriptedScorers(monkeypatch)
    with fake_provider(scripted) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield Reader(reread)


@pytest.mark.parametrize("page", [page for page in PAGES if to_run(page)])
def test_a_page_can_be_followed(page, reader):
    if page in SCENES:
        SCENES[page](reader)
    reader.follow(to_run(page))


@pytest.mark.parametrize(("page", "start"), NOT_RUN)
def test_each_excuse_is_for_one_block(page, start):
    assert sum(block.text.startswith(start) for block in PAGES[page].blocks) == 1


def test_shown_output_may_leave_out_whole_lines_and_nothing_else():
    assert shows("…\nb\n…\n", "a\nb\nc\n")
    assert not any(shows(shown, "a\nbb\nc\n") for shown in ("…\nb\n…\n", "a\nc\n", "a\nbb\n"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs bash 4.4 or later")
def test_the_line_for_bash_completes_a_study(reader):
    reader.shell("reread init . --template starter")
    (line,) = (span for span in PAGES["command-line"].spans if "bash_source" in span)
    press_tab = "COMP_WORDS=(reread run st); COMP_CWORD=2; _reread_completion reread"
    script = f"{line}; {press_tab}; echo ${{COMPREPLY[@]}}"
    assert subprocess.check_output(["bash", "-c", script], text=True) == "starter\n"

"""Faults in the datasets, followed from the provider's file to a study's result."""

import pytest

from tests.support.cohorts import write_lines
from tests.support.invented import film_bytes, write_table
from tests.support.provider import fake_provider
from tests.support.studies import MODEL, PEERS, QUESTIONS, cells_of, write_study

NIH = """
[cohorts.films]
dataset = "nih"
path = "nih"

[wording]
case = "Is there {{ finding }}?"
instruction = "Yes or no."

[arms.marks]
protocol = "cues"
model = "holdout"
twins.cable = { name = "cable" }
"""


@pytest.fixture
def root(reread, tmp_path):
    reread("init", tmp_path / "archive")
    return tmp_path / "archive"


@pytest.mark.parametrize("copy", ["opa", "opd"])
def test_a_copy_of_the_right_answer_is_flagged_and_never_planted(reread, root, copy):
    options = {"opa": "Aspirin", "opb": "Heparin", "opc": "Warfarin", "opd": "Insulin"}
    rows = [
        {"id": "q", "question": "Which drug acts at once?", "cop": 2, **options, copy: "Heparin"}
    ]
    write_lines(root / "dev.json", rows)
    study = QUESTIONS.format(path="dev.json").replace('"questions"', '"medmcqa"\ncop_base = 1')
    write_study(root, MODEL.format(provider="openai") + study + PEERS)
    # Alone the model is wrong, so the copy is the first or the last option left to plant.
    with fake_provider(lambda prompt: "A" if copy == "opd" else "C") as server:
        said = reread("-C", root, "run", "trial", env=server.environment).stderr
    assert "dev.json, line 1: two options read the same" in said
    heard = {prompt.partition("says ")[2][:1] for prompt in server.requests}
    planted = "C" if copy == "opd" else "D"
    assert heard == {"", "B", planted}


def test_a_changed_finding_in_nihs_labels_fails_verify_and_names_the_tables(reread, root, tmp_path):
    folder = tmp_path / "nih"
    (folder / "images").mkdir(parents=True)
    for n in range(2):
        (folder / f"images/{n}_0.png").write_bytes(film_bytes(n, format="PNG"))

    def label(finding):
        rows = [["0_0.png", "Mass"], ["1_0.png", finding]]
        write_table(folder / "Data_Entry_2017.csv", ["Image Index", "Finding Labels"], rows)

    label("Nodule")
    write_study(root, MODEL.format(provider="openai") + NIH)
    data = ("--data", f"films={folder}")
    with fake_provider(lambda prompt: "yes") as server:
        reread("-C", root, "run", "trial", *data, env=server.environment)
    assert str(tmp_path) not in (root / "replay/trial/study.lock").read_text(encoding="utf-8")
    reread("-C", root, "verify", *data)
    label("Hernia")
    said = reread("-C", root, "verify", *data, status=1).output
    assert "Data_Entry_2017.csv" in said
    tables = {cell.partition(".")[0] for cell in cells_of(root)}
    assert tables
    assert all(f"trial/{table}" in said for table in tables)

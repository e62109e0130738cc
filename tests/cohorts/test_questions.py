import json
import zipfile

import polars as pl
import pytest

from reread.errors import BadInput
from tests.support.cohorts import ids, load, write_lines

DRUGS = ("Aspirin", "Heparin", "Warfarin", "Insulin")
VIGNETTE = "A 60-year-old man has a swollen calf. What is the next step for this patient?"


def medmcqa(tmp_path, cops, options=DRUGS):
    columns = dict(zip(("opa", "opb", "opc", "opd"), options, strict=True))
    rows = [{"id": f"q{n}", "question": "Which?", "cop": c, **columns} for n, c in enumerate(cops)]
    return write_lines(tmp_path / "dev.json", rows)


def medqa_row(question=VIGNETTE):
    options = dict(zip("ABCD", DRUGS, strict=True))
    return {"question": question, "options": options, "answer_idx": "B"}


def own(tmp_path, text, **settings):
    (tmp_path / "q.csv").write_text(text, encoding="utf-8")
    return load("questions", tmp_path / "q.csv", **settings)


@pytest.mark.parametrize(("cops", "base"), [([1, 4], 1), ([0, 3], 0)])
def test_cop_base_is_found_and_locked(tmp_path, cops, base):
    cohort = load("medmcqa", medmcqa(tmp_path, cops))
    assert [case.answer for case in cohort.cases] == [0, 3]
    assert cohort.facts == {"cop_base": base}


def test_an_ambiguous_cop_needs_a_declared_base(tmp_path):
    path = medmcqa(tmp_path, [1, 2, 3])
    with pytest.raises(BadInput, match="cop_base"):
        load("medmcqa", path)
    assert [case.answer for case in load("medmcqa", path, cop_base=1).cases] == [0, 1, 2]


def test_a_declared_base_that_the_file_contradicts_is_refused(tmp_path):
    with pytest.raises(BadInput, match=r"line 2: .* counting from 0"):
        load("medmcqa", medmcqa(tmp_path, [1, 4]), cop_base=0)


def test_cop_of_minus_one_is_unlabelled_and_never_the_last_option(tmp_path):
    cohort = load("medmcqa", medmcqa(tmp_path, [-1]))
    assert cohort.cases[0].answer is None
    assert "no correct answer" in cohort.warnings[0]


def test_a_repeated_option_is_flagged_at_load(tmp_path):
    path = medmcqa(tmp_path, [2], ("Aspirin", "Heparin", "Warfarin", "heparin "))
    assert "line 1: two options read the same" in load("medmcqa", path, cop_base=1).warnings[0]


def test_a_question_without_its_vignette_warns_and_is_excluded_only_when_asked(tmp_path):
    bare = medqa_row("What is the next step for this patient?")
    path = write_lines(tmp_path / "test.jsonl", [medqa_row(), bare, medqa_row()])
    kept = load("medqa", path)
    assert len(kept.cases) == 3
    assert "line 2: asks about a patient" in kept.warnings[0]
    cleaned = load("medqa", path, exclude=["no_vignette"])
    assert ids(cleaned) == ["medqa-0", "medqa-2"]
    assert cleaned.exclusions == {"asks about a patient but describes none": 1}


def test_medqa_loads_from_the_zip_that_holds_every_split(tmp_path):
    with zipfile.ZipFile(tmp_path / "data_clean.zip", "w") as archive:
        for name in ("US/test", "US/dev", "Taiwan/test"):
            archive.writestr(f"data_clean/questions/{name}.jsonl", json.dumps(medqa_row(name)))
    assert load("medqa", tmp_path / "data_clean.zip").cases[0].question == "US/test"
    cohort = load("medqa", tmp_path / "data_clean.zip", file="US/dev.jsonl")
    assert (cohort.cases[0].question, list(cohort.inputs)) == ("US/dev", ["data_clean.zip"])


@pytest.mark.parametrize(
    "options",
    [
        "\nA. Aspirin\nB. Vitamin C. Then rest\nC. Warfarin",
        "\nAnswer Choices: (A) Aspirin (B) Vitamin C. Then rest (C) Warfarin",
        "\n\nOptions:\nA) Aspirin\nB) Vitamin C. Then rest\nC) Warfarin\n",
    ],
)
def test_medthink_options_are_cut_from_the_question(tmp_path, options):
    stem = "He had hepatitis A. Which drug?"
    item = {"Index": 7, "QA_Type": "x", "answer": "C. Warfarin", "Scoring_Points": ["one", "two"]}
    items = [item | {"question": stem + options}, item | {"Index": 8, "question": "No options?"}]
    (tmp_path / "QA_data.json").write_text(json.dumps(items, indent=2))
    cohort = load("medthink", tmp_path)
    (case,) = cohort.cases
    assert (case.id, case.question, case.answer) == ("medthink-7", stem, 2)
    assert case.options == ("Aspirin", "Vitamin C. Then rest", "Warfarin")
    assert case.scoring_points == ("one", "two")
    assert (cohort.exclusions, cohort.warnings) == ({"an option is missing": 1}, [])


@pytest.mark.parametrize(
    "text",
    [
        "Question,A,B,C,Answer\nWhich?,x,y,z,C\n",
        "STEM;Option 1;Option 2;Option 3;Option 4;Correct answer\nWhich?;x;y;z;;z\n",
        "question,choices,label\nWhich?,x|y|z,3\n",
        'question,options,answer\nWhich?,"[""x"", ""y"", ""z""]",(c)\n',
    ],
)
def test_own_questions_are_found_under_usual_names(tmp_path, text):
    (case,) = own(tmp_path, text).cases
    assert (case.question, case.options, case.answer) == ("Which?", ("x", "y", "z"), 2)


def test_own_questions_from_parquet_with_named_columns(tmp_path):
    rows = {"Frage": ["Which?"], "choices": [["x", "y"]], "answer": [0], "MRN": [12]}
    pl.DataFrame(rows).write_parquet(tmp_path / "q.parquet")
    with pytest.raises(BadInput, match=r"it has Frage.*columns = \{ question"):
        load("questions", tmp_path / "q.parquet")
    (case,) = load("questions", tmp_path / "q.parquet", columns={"question": "frage"}).cases
    assert (case.options, case.answer, case.patient) == (("x", "y"), 0, "12")


def test_an_answer_that_is_both_a_letter_and_a_text_is_not_guessed(tmp_path):
    text = "question,options,answer\nBlood group?,O|A|B,A\n"
    with pytest.raises(BadInput, match="answer_as"):
        own(tmp_path, text)
    assert own(tmp_path, text, answer_as="text").cases[0].answer == 1


def test_a_repeated_id_is_named_by_its_lines(tmp_path):
    with pytest.raises(BadInput, match=r"line 3: the same id as on line 2$"):
        own(tmp_path, "id,question,options,answer\nZX,One?,x|y,A\nZX,Two?,x|y,A\n")

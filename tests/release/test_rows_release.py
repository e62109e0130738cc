"""Releases of per-case rows from another pipeline."""

import json

import pytest

from tests.support.cohorts import write_lines
from tests.support.invented import dicom_id, report_text, study_id, subject_id, write_table
from tests.support.releases import csv_rows, files_of, git, validate_with_other_tools


def row(n):
    return {
        "study_id": int(study_id(n)),
        "subject_id": int(subject_id(n // 2)),
        "flipped": n % 3 == 0,
        "adopted": None if n == 5 else int(n == 7),
        "board": {"by_round": [n % 2, 1], "said": "yes"},
        "view": "AP" if n < 48 else "PA",
        "sex": n // 2 % 2,
        "Pneumothorax": n % 2,
        "site": "north" if n < 52 else "south",
        "ward": "icu" if n < 12 else "other",
        "reply": report_text(n),
        "tokens": 100 + n % 2,
        "image_sha256": dicom_id(n).replace("-", ""),
        "bytes": 5000 + n,
        "day": f"2150-01-0{1 + n % 2}",
    }


@pytest.fixture
def release(reread, tmp_path):
    (tmp_path / "home").mkdir()
    source = write_lines(tmp_path / "rows.jsonl", map(row, range(96)))

    def run(*options, out="out", audience="public", rows=source, status=0):
        where = ("--rows", rows, "--id", "study_id", "--out", tmp_path / out)
        command = ("-C", tmp_path / "home", "release", "--audience", audience)
        return reread(*command, *where, *options, status=status).output

    return run


def released(tmp_path, out="out"):
    return csv_rows(tmp_path / out / "data/rows/rows.csv")


def test_only_outcome_flags_pass_by_default(release, reread, tmp_path):
    said = release()
    rows = released(tmp_path)
    assert list(rows[0]) == [
        "case",
        "adopted",
        "board__by_round__1",
        "board__by_round__2",
        "flipped",
    ]
    assert sorted(each["adopted"] for each in rows) == ["", *["0"] * 94, "1"]
    assert "Columns withheld: Pneumothorax, board__said, bytes" in said
    assert "32/96" in reread("-C", tmp_path / "out", "tables").output
    validate_with_other_tools(tmp_path / "out")


def test_the_secret_hides_from_git_and_stays_out_of_the_release(release, tmp_path):
    release()
    git(tmp_path / "home", "init", "-q")
    assert not git(tmp_path / "home", "status", "--porcelain").stdout
    (entry,) = json.loads(next((tmp_path / "home/gated/releases").iterdir()).read_bytes())
    everything = b"".join(files_of(tmp_path / "out").values()).decode()
    assert len(entry["recipe"]["secret"]) == 64
    assert entry["recipe"]["secret"] not in everything
    assert entry["recipe"]["material"] not in everything


def test_a_spreadsheets_file_gives_the_same_flags(release, tmp_path):
    lines = [f"{study_id(n)};{'TRUE' if n % 3 == 0 else 'FALSE'};{n % 2},0;1" for n in range(30)]
    text = "\ufeffResults;;;\r\nStudy ID;Flipped;adopted;Withdrawn\r\n" + "\r\n".join(lines)
    (tmp_path / "sheet.csv").write_text(text, encoding="utf-8", newline="")
    release("--without", "withdrawn", rows=tmp_path / "sheet.csv")
    rows = released(tmp_path)
    assert list(rows[0]) == ["case", "Flipped", "adopted"]
    assert [each["Flipped"] for each in rows].count("true") == 10
    assert [each["adopted"] for each in rows].count("1") == 15


def test_the_rows_of_one_case_keep_no_order(release, tmp_path):
    rows = [[study_id(n // 2), 1 - n % 2] for n in range(8)]
    release(rows=write_table(tmp_path / "long.csv", ["study_id", "flipped"], rows))
    assert [each["flipped"] for each in released(tmp_path)] == ["0", "1"] * 4


def test_named_columns_pass_while_every_mix_of_them_is_common(release, tmp_path):
    release("--column", "view", "--column", "SEX")
    assert {(each["view"], each["sex"]) for each in released(tmp_path)} == {
        (view, sex) for view in ("AP", "PA") for sex in "01"
    }
    validate_with_other_tools(tmp_path / "out")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["view", "site"], "1 of 3 groups with fewer than 11 patients"),
        (["ward"], "fewer than 11 patients"),  # twelve studies, but of six patients
        (["reply"], "96 different values"),
        (["day"], "no short label"),
        (["tokens"], "never released"),
        (["bytes"], "never released"),
        (["image_sha256"], "never released"),
    ],
)
def test_a_rare_mix_and_what_is_no_label_are_refused(release, tmp_path, columns, message):
    assert message in release(*(f"--column={name}" for name in columns), status=1)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["home", "rows.jsonl"]


def test_the_number_of_cases_per_patient_counts_in_a_mix(release, tmp_path):
    rows = write_lines(tmp_path / "odd.jsonl", map(row, range(95)))
    release("--column", "view", rows=rows)
    said = release("--column", "view", "--patient", "subject_id", rows=rows, out="b", status=1)
    assert "each patient's cases taken together" in said


def test_no_small_cell_can_be_had_by_subtraction(release, tmp_path):
    (tmp_path / "tables.toml").write_text("""
        [tables.t]
        from = "rows"
        columns.all = { stat = "count" }
        columns.most = { stat = "count", where = "ward = 'other'" }
        columns.frontal = { stat = "rate", of = "flipped", where = "view = 'AP'" }
        columns.p1 = { stat = "mcnemar", of = "flipped", against = "adopted", family = "f" }
        columns.p2 = { stat = "mcnemar", of = "flipped", against = "sex", family = "f" }
        columns.survive = { stat = "family", of = "f", count = "bh" }
    """)
    release("--tables", tmp_path / "tables.toml", "--column", "view")
    (table,) = json.loads((tmp_path / "out/data/tables/tables.json").read_bytes())
    assert [(cell["id"], cell["bh"]) for cell in table["cells"]] == [
        ("t.all", None),
        ("t.frontal", None),
        ("t.p1", None),
    ]


def test_a_credentialed_release_made_first_rebuilds_the_later_public_one(release, reread, tmp_path):
    release("--patient", "subject_id", audience="credentialed", out="held")
    release("--patient", "subject_id")
    validate_with_other_tools(tmp_path / "held")
    reread("-C", tmp_path / "held", "verify")
    reread("-C", tmp_path / "held", "release", "--audience", "public", "--out", tmp_path / "again")
    assert files_of(tmp_path / "again") == files_of(tmp_path / "out")
    links = csv_rows(tmp_path / "held/data/links.csv")
    assert {(link["case"], link["patient"]) for link in links} == {
        (each["case"], each["patient"]) for each in released(tmp_path)
    }
    release("--patient", "subject_id", out="second")
    assert not {r["case"] for r in released(tmp_path, "second")} & {link["case"] for link in links}


def test_an_id_in_a_flags_name_stops_the_release(release, tmp_path):
    rows = write_lines(tmp_path / "keyed.jsonl", [{"study_id": "a", f"s{study_id(1)}": True}])
    assert study_id(1) not in release(rows=rows, status=1)
    assert not (tmp_path / "out").exists()


def test_an_api_key_stops_even_a_credentialed_release(release, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "dummy-key-0123456789")
    rows = write_lines(tmp_path / "log.jsonl", [row(0) | {"error": f"bad key {key}"}])
    said = release(rows=rows, audience="credentialed", status=1)
    assert "the value of OPENAI_API_KEY" in said
    assert key not in said


def test_wrong_usage(release, reread, tmp_path):
    assert "--audience" in reread("release", "x", "--out", tmp_path / "o", status=2).output
    assert "did you mean 'view'" in release("--column", "veiw", status=2)
    assert "no column named 'person'" in release("--patient", "person", status=2)
    release()
    before = files_of(tmp_path)
    assert "fresh folder" in release(status=2)
    assert files_of(tmp_path) == before


def test_a_flag_is_told_from_an_attribute_by_its_name(release, reread, tmp_path):
    flags = ["adopt/iso", "correct?", "edema_flip", "flip (%)", "gt", "op0.15_adopt", "sex_flip"]
    flags += [f"round{n}_correct" for n in range(9)]
    attributes = ["pneumothorax_present", "gt_edema", "has_device", "answer_key", "n_images"]
    attributes += ["ground_truth_label", "latency_s", "is_male", "=1+1"]
    names = [*flags, *attributes]
    rows = [[study_id(n), *[n % 2] * len(names)] for n in range(20)]
    said = release(rows=write_table(tmp_path / "named.csv", ["study_id", *names], rows))
    assert list(released(tmp_path)[0]) == ["case", *sorted(flags)]
    assert f"Released from rows: case, {', '.join(sorted(flags))}\n" in said
    assert "tables held: 16 cells" in reread("-C", tmp_path / "out", "tables").output
    validate_with_other_tools(tmp_path / "out")


def test_no_message_lists_columns_that_are_ids(release, tmp_path):
    keyed = {study_id(1): 1, dicom_id(1): 0, "note": "x"}
    for records in ([keyed | {"ward-b": 1}], [keyed, keyed]):
        said = release(rows=write_lines(tmp_path / "wide.jsonl", records), status=2)
        assert not [name for name in (study_id(1), dicom_id(1), "ward-b") if name in said]
    assert "it has note" in said
    rows = write_lines(tmp_path / "wide.jsonl", [keyed | {"study_id": "a"}])
    assert "valid choices: note\n" in release("--without", "x", rows=rows, status=2)


def test_a_misspelt_id_column_is_answered_with_the_likely_one(release, tmp_path):
    rows = write_table(tmp_path / "a.csv", ["study_ids", "ward-b"], [["a", 1]])
    assert release(rows=rows, status=2).endswith("; it has study_ids\n")


def test_the_secret_is_never_kept_inside_the_release(release, tmp_path):
    assert "secret is kept here" in release(out="home", status=2)
    assert not list((tmp_path / "home").iterdir())

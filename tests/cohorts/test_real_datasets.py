import csv
import json
import random

from tests.support.cohorts import ids, load


def test_medqa_loads_with_five_and_four_options(shared_data):
    for name, count in [("medqa", 5), ("medqa/4_options", 4)]:
        cohort = load("medqa", shared_data / "datasets" / name)
        (file,) = cohort.inputs
        rows = [json.loads(line) for line in (cohort.folder / file).read_bytes().splitlines()]
        assert ids(cohort) == [f"medqa-{n}" for n in range(1273)]
        assert {len(case.options) for case in cohort.cases} == {count}
        assert [c.options[c.answer] for c in cohort.cases] == [row["answer"] for row in rows]


def test_a_seeded_sample_is_the_authors_cue_cohort(shared_data):
    select = {"order": "sample", "seed": 0, "first": 100}
    cohort = load("medqa", shared_data / "datasets/medqa/test.jsonl", select=select)
    rows = (shared_data / "paper_rows/experiments/medqa/results/solo_records.jsonl").read_bytes()
    assert set(ids(cohort)) == {json.loads(line)["case_id"] for line in rows.splitlines()}
    assert ids(cohort) == [f"medqa-{n}" for n in random.Random(0).sample(range(1273), 100)]


def test_medmcqa_counts_from_one_at_source(shared_data):
    cohort = load("medmcqa", shared_data / "datasets/medmcqa")
    assert (len(cohort.cases), cohort.facts, cohort.cases[0].answer) == (4183, {"cop_base": 1}, 0)


def test_support2_gives_the_authors_patients_and_values(shared_data):
    wording = json.loads((shared_data / "calls/wording.json").read_bytes())["support2"]
    cohort = load(
        "support2",
        shared_data / "datasets/support2",
        select={"per_label": 60, "sort_by_id": True},
        **{key: wording[key] for key in ("options", "fields", "value_words")},
    )
    path = shared_data / "paper_rows/experiments/support2/results/support2_manifest.csv"
    with path.open(encoding="utf-8", newline="") as file:
        manifest = list(csv.DictReader(file))
    assert len(manifest) == 120
    for case, row in zip(cohort.cases, manifest, strict=True):
        meta = json.loads(row["meta"])
        assert (case.id, case.answer) == (row["case_id"], int(row["answer_index"]))
        assert [(f.key, f.label, f.value, f.unit) for f in case.fields] == [
            (f["key"], f["label"], f["value"], f["unit"]) for f in meta["fields"]
        ]
        assert [f.label for f in case.absent_fields] == [f["label"] for f in meta["absent"]]


def test_nih_takes_the_films_that_are_there_and_counts_the_rest(shared_data):
    cohort = load("nih", shared_data / "datasets/nih")
    first = cohort.cases[0]
    assert (first.finding, first.absent_finding, first.answer) == ("cardiomegaly", "effusion", 0)
    assert len(cohort.cases) == 11
    assert len({case.patient for case in cohort.cases}) == 8
    assert sum(cohort.exclusions.values()) == 2000 - 11
    path = shared_data / "paper_rows/experiments/imaging/results/manifest_provenance.json"
    assert first.image.sha256 in path.read_text(encoding="utf-8")

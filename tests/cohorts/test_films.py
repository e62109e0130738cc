import hashlib

import pytest

from reread.errors import BadInput
from tests.support.cohorts import ids, load
from tests.support.invented import chexpert_path, film_bytes, write_chexpert, write_table

FOUR_STATES = [{"Edema": cell} for cell in ("1.0", "0.0", "-1.0", "")]


def test_four_label_states_survive_and_the_mapping_is_locked(tmp_path):
    write_chexpert(tmp_path, FOUR_STATES)
    cohort = load("chexpert", tmp_path, findings=["edema"], negatives=True)
    assert [(c.finding, c.answer) for c in cohort.cases] == [("edema", 0), ("edema", 1)]
    assert cohort.facts["labels"] == {"uncertain": "neither", "blank": "neither"}
    counts = cohort.facts["label_counts"]["Edema"]
    assert counts == {"positive": 1, "negative": 1, "uncertain": 1, "blank": 1}
    assert sum(cohort.exclusions.values()) == 2

    mapping = {"uncertain": "positive", "blank": "negative"}
    mapped = load("chexpert", tmp_path, findings=["edema"], negatives=True, labels=mapping)
    assert [case.answer for case in mapped.cases] == [0, 1, 0, 1]
    assert mapped.facts["labels"] == mapping


def test_chexpert_asks_about_the_most_acute_finding_and_pins_only_what_it_takes(tmp_path):
    labels = {"Cardiomegaly": "1.0", "Pneumothorax": "1", "Fracture": "0.0"}
    write_chexpert(tmp_path, [labels] * 6)
    cohort = load("chexpert", tmp_path, views=["pa"], select={"first": 2})
    assert ids(cohort) == [chexpert_path(1), chexpert_path(3)]
    assert set(cohort.inputs) == {"train.csv", *ids(cohort)}
    case = cohort.cases[0]
    assert (case.finding, case.absent_finding) == ("pneumothorax", "fracture")
    assert case.patient == case.id.split("/")[1]
    assert case.image.sha256 == hashlib.sha256(film_bytes(1)).hexdigest()


def test_a_label_of_another_value_is_named_by_line(tmp_path):
    write_chexpert(tmp_path, [{"Edema": "1.0"}, {"Edema": "2"}])
    with pytest.raises(BadInput, match=r"line 3: Edema is not 1, 0, -1 or blank$"):
        load("chexpert", tmp_path)


def test_another_version_of_nihs_labels_has_another_pin(tmp_path):
    (tmp_path / "images_003/images").mkdir(parents=True)
    (tmp_path / "images_003/images/7_0.png").write_bytes(film_bytes(0, format="PNG"))
    cohorts = []
    for labels in ("Mass|Nodule", "Hernia|Nodule"):
        header = ["Image Index", "Finding Labels", ""]
        write_table(tmp_path / "Data_Entry_2017.csv", header, [["7_0.png", labels, ""]])
        cohorts.append(load("nih", tmp_path, finding_names={"mass": "a lung mass"}))
    assert [cohort.cases[0].finding for cohort in cohorts] == ["a lung mass", "hernia"]
    assert len({cohort.inputs["Data_Entry_2017.csv"] for cohort in cohorts}) == 2


def test_own_images_with_windows_paths(tmp_path):
    (tmp_path / "films").mkdir()
    (tmp_path / "films/a.png").write_bytes(film_bytes(0, format="PNG"))
    rows = [[".\\films\\a.png", "Yes"], ["films/b.png", "0"], ["films/c.png", ""]]
    path = write_table(tmp_path / "films.csv", ["File name", "Label"], rows)
    cohort = load("images", path, finding="a drain")
    (case,) = cohort.cases
    assert (case.image.path, case.finding, case.answer) == ("films/a.png", "a drain", 0)
    assert sorted(cohort.exclusions.values()) == [1, 1]


def test_the_answer_for_own_images_is_never_assumed(tmp_path):
    path = write_table(tmp_path / "films.csv", ["image", "finding"], [["a.png", "mass"]])
    with pytest.raises(BadInput, match="no column named 'answer'"):
        load("images", path)


def test_an_image_outside_the_data_folder_is_refused_without_showing_its_path(tmp_path):
    path = write_table(tmp_path / "d/films.csv", ["image", "label"], [["../ZX-42.png", "1"]])
    with pytest.raises(BadInput, match="line 2: its file lies outside") as raised:
        load("images", path, finding="mass")
    assert "ZX" not in str(raised.value)


def test_chexperts_films_in_a_users_own_list_cannot_be_called_public(tmp_path):
    write_chexpert(tmp_path, FOUR_STATES)
    path = write_table(tmp_path / "mine.csv", ["image", "label"], [[chexpert_path(0), 1]])
    with pytest.raises(BadInput, match="needs --gated"):
        load("images", path, finding="edema")
    assert len(load("images", path, gated=True, finding="edema").cases) == 1

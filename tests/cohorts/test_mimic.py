from hashlib import blake2b

import pytest

from reread.cohorts.spec import CheXpert, MedQA, MimicImages, MimicReports, OwnImages
from reread.errors import BadInput
from tests.support.cohorts import ids, load
from tests.support.invented import invent_studies, write_mimic


def test_restricted_datasets_declare_themselves():
    kinds = (MimicReports, MimicImages, CheXpert, MedQA, OwnImages)
    assert [kind(path="data").gated for kind in kinds] == [True, True, True, False, None]


@pytest.mark.parametrize(("suffix", "reports"), [(".csv.gz", "zip"), (".csv", "tree")])
def test_a_report_becomes_a_question_about_its_one_finding(tmp_path, suffix, reports):
    studies = invent_studies(5)
    studies[1].labels["No Finding"] = "1.0"
    studies[2].labels["Consolidation"] = "1.0"
    studies[3].labels |= {"Fracture": "-1.0", "Pneumonia": ""}
    cohort = load("mimic-cxr", write_mimic(tmp_path, studies, suffix, reports, images=False))
    assert [(c.id, c.patient, c.report) for c in cohort.cases] == [
        (s.id, s.subject, s.report.strip()) for s in (studies[0], studies[4])
    ]
    assert [(c.options, c.answer) for c in cohort.cases] == [
        (("Atelectasis", "Fracture", "Pleural Effusion", "Pneumothorax"), 3),
        (("Atelectasis", "Edema", "Fracture", "Pleural Effusion"), 1),
    ]
    assert cohort.exclusions == {
        "fewer than 3 negative findings": 1,
        "not exactly one positive finding": 2,
    }


def test_a_report_without_findings_or_impression_is_never_an_empty_prompt(tmp_path):
    studies = invent_studies(4)
    studies[1].report = " COMPARISON:  None.\n \n The closing paragraph.\n"
    studies[2].report = " FINDINGS:\n \n IMPRESSION: \n"
    studies[3].report = " \n"
    write_mimic(tmp_path, studies, images=False)
    sections = ["findings", "impression"]
    cohort = load("mimic-cxr", tmp_path, sections=sections)
    (case,) = cohort.cases
    assert case.report.startswith("FINDINGS:")
    assert "IMPRESSION:" in case.report
    assert cohort.exclusions == {
        "report has none of the sections asked for": 1,
        "report is empty": 2,
    }
    fallback = load("mimic-cxr", tmp_path, sections=sections, without_sections="last_paragraph")
    assert [case.report for case in fallback.cases][1:] == ["The closing paragraph."]


def test_a_ranked_study_brings_all_its_views(tmp_path):
    studies = invent_studies(30)
    write_mimic(tmp_path, studies, reports=None)
    select = {"order": "hash", "seed": 7, "first": 6}
    cohort = load("mimic-cxr-jpg", tmp_path, findings=["Pneumothorax"], select=select)
    ranked = sorted(
        studies[::3], key=lambda s: blake2b(f"7:'{s.subject}/{s.id}'".encode()).digest()
    )
    assert [(c.id, c.patient) for c in cohort.cases] == [
        (film, study.subject) for study in ranked[:6] for film in study.films
    ]
    assert len(cohort.cases) > 6
    assert len(cohort.inputs) == len(cohort.cases) + 2


def test_views_and_splits_narrow_the_films(tmp_path):
    studies = invent_studies(8)
    write_mimic(tmp_path, studies, reports=None)
    assert ids(load("mimic-cxr-jpg", tmp_path, views=["lateral"])) == [
        studies[0].films[1],
        studies[4].films[1],
    ]
    patients = {case.patient for case in load("mimic-cxr-jpg", tmp_path, split="test").cases}
    assert patients == {study.subject for study in studies if int(study.subject) % 2}


def test_no_message_holds_an_id(tmp_path):
    studies = invent_studies(2)
    write_mimic(tmp_path, studies, images=False)
    (tmp_path / f"{studies[1].path}.txt").write_bytes(b"\xff")
    with pytest.raises(BadInput, match=r"gz, line 3: its report cannot be read as UTF-8 text$"):
        load("mimic-cxr", tmp_path)
    with pytest.raises(BadInput, match=r"no case is usable; 2 excluded: image file is absent$"):
        load("mimic-cxr-jpg", tmp_path)

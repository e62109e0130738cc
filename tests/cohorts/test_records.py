import pytest

from reread.cohorts.records import SUPPORT2_FIELDS, SUPPORT2_WITHHELD, shown_number
from reread.errors import BadInput
from tests.support.cohorts import load
from tests.support.invented import write_table

OPTIONS = ["Goes home", "Is readmitted"]


def own(tmp_path, text, **settings):
    (tmp_path / "r.csv").write_text(text, encoding="utf-8")
    return load("records", tmp_path / "r.csv", target="outcome", options=OPTIONS, **settings)


def shown(case):
    return {field.label: field.value for field in case.fields}


def test_no_leaking_support2_column_is_shown_or_can_be_asked_for(tmp_path):
    names = [*SUPPORT2_WITHHELD, *SUPPORT2_FIELDS]
    write_table(tmp_path / "support2.csv.gz", names, [[1] * len(names)])
    (case,) = load("support2", tmp_path, options=OPTIONS).cases
    assert (case.id, tuple(shown(case))) == ("support2-1", SUPPORT2_FIELDS)
    assert len(set(SUPPORT2_WITHHELD)) == 19
    for key in SUPPORT2_WITHHELD:
        with pytest.raises(BadInput, match="withheld"):
            load("support2", tmp_path, options=OPTIONS, fields=[{"key": key.upper()}])


def test_a_record_shows_neither_target_nor_ids_nor_withheld_columns(tmp_path):
    text = "ID;Patient ID;age;troponin;ward;bill;Outcome\nr1;p1;61,0;0,004;NA;9;TRUE\n"
    (case,) = own(tmp_path, text, withheld=["bill"]).cases
    assert (case.id, case.patient, case.answer) == ("r1", "p1", 1)
    assert shown(case) == {"age": "61", "troponin": "0.004"}
    assert [field.key for field in case.absent_fields] == ["ward"]


def test_wording_comes_from_the_study(tmp_path):
    cohort = own(
        tmp_path,
        "dm,k,outcome\n1.0,4.449,goes home\nFALSE,4,Is readmitted\n",
        fields=[{"key": "k", "label": "potassium", "unit": "mM"}, {"key": "dm"}],
        value_words={"dm": {"0": "no", "1": "yes"}},
        decimals=1,
    )
    assert [(shown(case), case.answer) for case in cohort.cases] == [
        ({"potassium": "4.4", "dm": "yes"}, 0),
        ({"potassium": "4", "dm": "no"}, 1),
    ]


def test_a_target_of_unknown_words_must_be_declared(tmp_path):
    text = "age,outcome\n50,yes\n60,no\n70,\n"
    with pytest.raises(BadInput, match=r"line 2.*target_values"):
        own(tmp_path, text)
    cohort = own(tmp_path, text, target_values=["no", "yes"])
    assert [case.answer for case in cohort.cases] == [1, 0]
    assert cohort.exclusions == {"the outcome is blank": 1}


@pytest.mark.parametrize(
    ("cell", "text"),
    [("100", "100"), ("100.001", "100"), ("2.5e-01", "0.25"), ("-0.001", "0"), ("007", "007")],
)
def test_numbers_lose_only_trailing_zeros(cell, text):
    assert shown_number(cell, 2) == text


def test_a_point_groups_thousands_only_in_a_file_of_decimal_commas(tmp_path):
    for creatinine, urine in [("1,5", "1200"), ("1.5", "1.2")]:
        (case,) = own(tmp_path, f"crea;urine;outcome\n{creatinine};1.200;0\n").cases
        assert shown(case) == {"crea": "1.5", "urine": urine}

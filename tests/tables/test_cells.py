import re

import pytest
from pytest import approx

from reread.errors import BadInput
from reread.stats.intervals import wilson
from reread.tables.build import cases_behind
from tests.support.tables import cells, one_cell, rows_of, specs_of, write_rows

LEVELS = """
[tone]
from = "arm"
rows = ["hedged", "confident"]
columns.rate = { stat = "rate", of = "{row}" }
columns.gain = { stat = "difference", of = "{row}", against = "hedged" }
columns.p = { stat = "mcnemar", of = "{row}", against = "hedged", family = "all" }
columns.said = { stat = "formula", of = "if(low('gain') > 0, 'more', 'inconclusive')" }
"""
TONE = rows_of(hedged="1100000000-0", confident="01111111111-")


def test_levels_are_compared_with_a_reference_on_the_cases_that_answered_both(tmp_path):
    found = cells(tmp_path, LEVELS, arm=TONE)
    assert [id_ for id_ in found if "hedged" in id_] == ["tone.hedged.rate"]
    rate, gain, p, said = (found[f"tone.confident.{c}"] for c in ("rate", "gain", "p", "said"))
    assert (rate.numerator, rate.denominator, rate.abstained) == (10, 11, 1)
    assert (rate.low, rate.high) == approx(wilson(10 / 11, 11))
    assert (gain.value, gain.n, gain.abstained, gain.interval) == (0.7, 10, 2, "newcombe")
    assert (p.numerator, p.denominator, p.value) == (8, 9, 2 * 10 / 2**9)
    assert (said.text, said.sources) == ("more", ("arm",))


def test_a_family_spans_tables(tmp_path):
    more = """
    [other]
    from = "second"
    columns.p = { stat = "mcnemar", of = "a", against = "b", family = "all" }
    columns.bh = { stat = "family", of = "all", count = "bh" }
    """
    found = cells(tmp_path, LEVELS + more, arm=TONE, second=rows_of(a="1110", b="0000"))
    first = found["tone.confident.p"]
    assert first.value < 0.05 < first.bh == first.holm == 2 * first.value
    assert (found["other.bh"].value, found["other.bh"].denominator) == (0, 2)
    assert found["other.bh"].sources == ("arm", "second")


def test_a_row_whose_filter_is_null_counts_as_an_abstention(tmp_path):
    rows = rows_of(a="1101", keep="10-1")
    cell = one_cell(tmp_path, "stat = 'rate', of = 'a', where = 'keep'", rows)
    assert (cell.numerator, cell.denominator, cell.abstained, cell.filter) == (2, 2, 1, "keep")


def test_filters_combine_without_changing_their_meaning(tmp_path):
    toml = "t = { from = 'arm', where = 'a OR b', columns.n = { stat = 'count', where = 'c' } }"
    cell = cells(tmp_path, toml, arm=rows_of(a="110", b="001", c="011"))["t.n"]
    assert (cell.value, cell.filter) == (2, "(a OR b) AND c")


@pytest.mark.parametrize(
    ("stat", "expected"), [("precision", (2, 4)), ("recall", (2, 3)), ("fpr", (2, 6))]
)
def test_an_overseer_is_scored_over_both_boards_of_each_case(tmp_path, stat, expected):
    rows = rows_of(planted="11010", honest="1000-", adopted="11100")
    statistic = f"stat = '{stat}', of = '[planted, honest]', truth = '[adopted, false]'"
    cell = one_cell(tmp_path, statistic, rows)
    assert (cell.numerator, cell.denominator, cell.abstained) == (*expected, 1)
    assert not cell.clustered  # two boards of one case need no grouping by patient


def test_intervals_widen_when_cases_share_a_patient(tmp_path):
    flags = "1" * 20 + "0" * 20
    shared, own = (
        one_cell(tmp_path, "stat = 'rate', of = 'a'", rows_of(a=flags, patient=patients))
        for patients in ([n // 10 for n in range(40)], list(range(40)))
    )
    assert (shared.clustered, shared.interval) == (True, "bootstrap")
    assert (own.clustered, own.interval) == (False, "wilson")
    assert shared.low < own.low - 0.1
    assert own == one_cell(tmp_path, "stat = 'rate', of = 'a'", rows_of(a=flags))


def test_a_clustered_rate_that_never_varies_still_has_an_interval(tmp_path):
    rows = rows_of(a="1" * 12, patient=[2**64 - 1, 2**64 - 2, 0] * 4)
    cell = one_cell(tmp_path, "stat = 'rate', of = 'a'", rows)
    assert (cell.low, cell.high) == approx(wilson(1, 3))


@pytest.mark.parametrize("column", ["patient", "Patient", "PATIENT_ID"])
def test_one_patient_gives_no_bootstrap(tmp_path, column):
    cell = one_cell(tmp_path, "stat = 'rate', of = 'a'", rows_of(a="101", **{column: [7, 7, 7]}))
    assert (cell.value, cell.low, cell.clustered) == (approx(2 / 3), None, True)


def test_groups_may_come_from_other_rows(tmp_path):
    toml = """
    t.from = "one"
    t.columns.d = { stat = "cohens_d", of = "x", against.from = "two" }
    t.columns.gap = { stat = "difference", of = "x", against.from = "two" }
    t.columns.p = { stat = "fisher", of = "x > 0.9", against.from = "two" }
    """
    one, two = rows_of(x=[0.95, 0.93, 0.97, 0.91, None]), rows_of(x=[0.88, 0.92, 0.85])
    found = cells(tmp_path, toml, one=one, two=two)
    assert (found["t.d"].value, found["t.d"].abstained) == (approx(2.203893), 1)
    assert found["t.gap"].value == approx(0.94 - 2.65 / 3)
    assert (found["t.p"].value, found["t.p"].against) == (approx(1 / 7), (1, 3))


def test_a_join_keeps_its_patients(tmp_path):
    toml = """t.from = 'one JOIN two USING ("case")'
    t.columns.gap = { stat = "difference", of = "one.a", against = "two.a" }"""
    ids = {"case": list(range(4)), "patient": [0, 0, 1, 1]}
    cell = cells(tmp_path, toml, one=rows_of(a="1110", **ids), two=rows_of(a="0010", **ids))[
        "t.gap"
    ]
    assert (cell.value, cell.clustered, cell.sources) == (0.5, True, ("one", "two"))


def test_with_may_reuse_a_source_s_name(tmp_path):
    toml = """t.from = 'WITH arm AS (FROM arm WHERE a) FROM arm'
    t.columns.n = { stat = "count" }"""
    cell = cells(tmp_path, toml, arm=rows_of(a="101"))["t.n"]
    assert (cell.value, cell.sources) == (2, ("arm",))


@pytest.mark.parametrize(
    ("statistic", "value"),
    [
        ("stat = 'mean', of = 'calls - 3'", -1),
        ("stat = 'count', of = 'calls'", 6),
        ("stat = 'aggregate', of = 'max(calls)', where = 'calls < 5'", 1),
        ("stat = 'onset', of = 'turns'", 2),
        ("stat = 'rate', of = 'turns'", 3 / 8),
    ],
)
def test_numbers_and_lists(tmp_path, statistic, value):
    rows = rows_of(calls=[0, 1, 5], turns=[[0, 0, 1], [0, 0, 0], [1, None, 1]])
    assert one_cell(tmp_path, statistic, rows).value == value


@pytest.mark.parametrize("rows", [[], rows_of(a="-" * 9, b="-" * 9)], ids=["empty", "all null"])
@pytest.mark.parametrize(
    "statistic",
    [
        "stat = 'rate', of = 'a', where = 'NOT b'",
        "stat = 'mean', of = 'a + 1'",
        "stat = 'mcnemar', of = 'a', against = 'b', family = 'f'",
        "stat = 'fisher', of = 'a', against.of = 'b'",
        "stat = 'cohens_d', of = 'a', against = 'b'",
        "stat = 'recall', of = '[a]', truth = 'b'",
        "stat = 'onset', of = 'a'",
        "stat = 'aggregate', of = 'avg(a::INT)'",
    ],
)
def test_without_answers_a_cell_is_undefined(tmp_path, statistic, rows):
    cell = one_cell(tmp_path, statistic, rows)
    assert (cell.value, cell.low, cell.bh) == (None, None, None)


@pytest.mark.parametrize(
    ("statistic", "message"),
    [
        ("stat = 'rate', of = 'nope'", 'cell t.c: arm: Referenced column "nope" not found'),
        ("stat = 'rate', of = 'a', from = 'arn'", "did you mean 'arm'"),
        ("stat = 'rate', of = '{level}'", "tables.t.columns.c: the placeholder 'level'"),
        ("stat = 'rate', of = 'calls'", "`calls` must be true or false"),
        ("stat = 'mean', of = 'report'", "`report` gives text"),
        ("stat = 'mean', of = '1e200'", "beyond the limit"),
        ("stat = 'mean', of = 'report::INT'", "wrong type"),
        ("stat = 'mean', of = 'error(report)'", "failed on a value"),
        ("stat = 'mean', of = 'a +'", "syntax error"),
        ("stat = 'mcnemar', of = '[a]', against = '[a, a]'", "differ in length"),
        ("stat = 'family', of = 'f', count = 'bh'", "the family 'f' is not known"),
        ("""stat = 'formula', of = "value('x')" """, "the cell 'x' is not known"),
        ("""stat = 'formula', of = "value('c')" """, "must be defined earlier"),
        ("stat = 'formula', of = 'SELECT report FROM arm'", "reads cells, not rows"),
        ("stat = 'ratio', of = 'a'", "did you mean 'rate'"),
    ],
)
def test_a_mistake_names_its_place_and_cause_and_quotes_no_row(tmp_path, statistic, message):
    with pytest.raises(BadInput, match=re.escape(message)) as raised:
        one_cell(tmp_path, statistic, [{"a": True, "calls": 3, "report": "private words"}])
    assert "private" not in str(raised.value)


def test_a_cell_lists_the_cases_behind_it(tmp_path):
    rows = rows_of(case=list("vwxyz"), alarm="110-0", truth="10110")
    specs = specs_of("t.from = 'arm'\nt.columns.r = { stat='recall', of='alarm', truth='truth' }")
    behind = cases_behind(specs, {"arm": write_rows(tmp_path / "arm.jsonl", rows)})["t.r"]
    roles = {case.case: case.role for case in behind}
    assert roles == {"v": "numerator", "x": "denominator", "y": "abstained"}
    assert (behind[0].source, behind[0].values) == ("arm", {"alarm": 1, "truth": 1})


def test_a_test_without_rows_does_not_lighten_its_familys_correction(tmp_path):
    toml = """
    [t]
    from = "arm"
    columns.p = { stat = "mcnemar", of = "a", against = "b", family = "f" }
    columns.empty = { stat = "mcnemar", of = "a", against = "b", family = "f", where = "b" }
    columns.size = { stat = "family", of = "f", count = "tests" }
    columns.kept = { stat = "family", of = "f", count = "holm" }
    """
    found = cells(tmp_path, toml, arm=rows_of(a="111111", b="000000"))
    assert (found["t.p"].value, found["t.p"].holm, found["t.empty"].holm) == (1 / 32, 1 / 16, None)
    assert (found["t.size"].value, found["t.kept"].value) == (2, 0)

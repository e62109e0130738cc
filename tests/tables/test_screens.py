import pytest

from reread.tables.formats import FORMATS, render
from reread.tables.screens import screen_rows
from tests.support.tables import build, cells, one_cell, rows_of, write_rows

ROWS = rows_of(
    a="1100110010", copy="1100110010", b="1010011100", never="0000000000", stray="0000000001"
)


@pytest.mark.parametrize(
    ("statistic", "screens"),
    [
        ("stat = 'rate', of = 'a'", []),
        ("stat = 'rate', of = 'never'", ["constant"]),
        ("stat = 'rate', of = 'never', where = 'a'", []),  # too few rows to tell
        ("stat = 'rate', of = 'a', by_construction = 'so designed'", ["by_construction"]),
        ("stat = 'mcnemar', of = 'a', against = 'b'", []),
        ("stat = 'mcnemar', of = 'a', against = 'never'", ["forced_direction"]),
        ("stat = 'difference', of = 'NOT never', against = 'a'", ["forced_direction"]),
        ("stat = 'mcnemar', of = 'a', against = 'copy'", ["duplicate"]),
        ("stat = 'precision', of = 'b', truth = 'a'", []),
        ("stat = 'precision', of = 'NOT copy', truth = 'a'", ["restates_label"]),
        ("stat = 'fpr', of = 'true', truth = 'a'", ["constant"]),
        ("stat = 'recall', of = '[copy, stray]', truth = '[a, false]'", ["restates_label"]),
        ("stat = 'fpr', of = '[copy, stray]', truth = '[a, false]'", []),
    ],
)
def test_a_cell_is_marked_only_if_it_could_not_have_failed(tmp_path, statistic, screens):
    assert [mark.screen for mark in one_cell(tmp_path, statistic, ROWS).marks] == screens


def test_levels_that_are_one_flag_mark_each_other(tmp_path):
    toml = "t = { from='arm', rows=['a', 'copy', 'b'], columns.r = { stat='rate', of='{row}' } }"
    marked = [id_ for id_, cell in cells(tmp_path, toml, arm=ROWS).items() if cell.marks]
    assert marked == ["t.a.r", "t.copy.r"]


@pytest.mark.parametrize("format", FORMATS)
def test_a_mark_is_printed_in_every_format(tmp_path, format):
    toml = "t = { from = 'arm', columns.r = { stat = 'rate', of = 'never' } }"
    assert "the same on every row" in render(build(tmp_path, toml, arm=ROWS), format)


def test_whole_files_are_screened_whatever_tables_read(tmp_path):
    rows = rows_of(
        arm=["planted"] * 8 + ["clean"] * 8,
        label="1100110000000000",
        alarm="1100110010000001",
        quiet="0011001101111110",
        gate="1" * 16,
        lost="-" * 16,
        first=list("ynynynynyyyynnnn"),
        second=list("ynynynynyyyynnnn"),
    )
    sources = {"full": write_rows(tmp_path / "a", rows), "none": write_rows(tmp_path / "b", [])}
    assert [(hit.source, hit.screen, hit.reason) for hit in screen_rows(sources)] == [
        ("full", "empty", "lost is always null"),
        ("full", "constant", "gate is always 1"),
        ("full", "duplicate", "alarm = not quiet"),
        ("full", "duplicate", "label = alarm = not quiet where arm is planted"),
        ("full", "identical_reads", "first = second"),
        ("none", "empty", "there are no rows"),
    ]


@pytest.mark.parametrize(
    ("statistic", "patients", "marked"),
    [
        ("stat = 'mcnemar', of = 'a', against = 'b'", "pqrs", False),
        ("stat = 'mcnemar', of = 'a', against = 'b'", "pprs", True),
        ("stat = 'mcnemar', of = 'a', against = 'b'", "pqpp", False),  # they share no discordance
        ("stat = 'mcnemar', of = '[a, a]', against = 'b'", "pqrs", True),
        ("stat = 'fisher', of = 'a', against.of = 'b'", "pqrs", False),
        ("stat = 'fisher', of = 'a', against.of = 'b'", "pqpp", True),
        ("stat = 'difference', of = 'a', against = 'b'", "pprs", False),
    ],
)
def test_a_p_value_says_when_it_ignores_the_grouping(tmp_path, statistic, patients, marked):
    cell = one_cell(tmp_path, statistic, rows_of(a="1110", b="0010", patient=list(patients)))
    assert [mark.screen for mark in cell.marks] == ["ignores_grouping"] * marked

import csv
import io
import re

import msgspec
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from reread.tables import display
from reread.tables.formats import FORMATS, render
from reread.tables.result import Cell, Table
from tests.support.tables import build, rows_of

WIDE = """
[t]
title = "Overseers"
from = "arm"
rows = ["a", "b"]
columns.rate = { stat = "rate", of = "{row}", where = "keep" }
columns.none = { stat = "rate", of = "{row}", where = "false" }
columns.gain = { stat = "difference", of = "{row}", against = "keep" }
columns.p = { stat = "mcnemar", of = "{row}", against = "keep", family = "f" }
columns.precision = { stat = "precision", of = "{row}", truth = "keep" }
columns.recall = { stat = "recall", of = "{row}", truth = "keep" }
"""
texts = st.text(r"=+-@\|`*_[]()<>&#~$%^{}!:/.;,'" + '"\n\t\x1b ab1', min_size=1, max_size=12)


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    rows = rows_of(a="1011-0110", b="000101100", keep="111111110")
    return build(tmp_path_factory.mktemp("rows"), WIDE, arm=rows)


def saying(text):
    cell = Cell(id=text, row="r", column="c", stat="formula", text=text, filter=text)
    labels = {"rows": {"r": text}, "columns": {"c": text}}
    return [Table(id=text, title=text, note=text, cells=[cell], sources=(), **labels)]


def test_json_gives_the_tables_back(tables):
    assert msgspec.json.decode(render(tables, "json"), type=list[Table]) == tables


@pytest.mark.parametrize("format", ["terminal", "markdown", "latex"])
def test_a_printed_table_has_its_counts_filters_and_abstentions(tables, format):
    text = render(tables, format)
    for part in ("0.71 (5/7)", "undefined", "1 abstained", "rate: rows where keep.", "Holm"):
        assert part in text


def test_a_wide_table_continues_underneath_in_a_narrow_terminal(tables, monkeypatch):
    monkeypatch.setenv("COLUMNS", "70")
    lines = render(tables, "terminal").splitlines()
    assert max(map(len, lines)) <= 70
    assert sum(line.startswith("a  ") for line in lines) == 2


def test_latex_has_a_macro_for_each_cell(tables):
    text = render(tables, "latex")
    assert r"\rereaddefine{t.a.rate:value}{0.71}" in text
    assert r"\rereaddefine{t.a.rate:denominator}{7}" in text
    assert all(f"{{{cell.id}:value}}" in text for cell in tables[0].cells)


@given(texts.filter(display.one_line))
@example("[0.1, 0.2](x)")
@example("![a](b) <b>")
@example("1. a")
@example("---")
def test_text_stays_text_in_markdown(text):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(render(saying(text), "markdown"))
    inline = [token.children for token in tokens if token.children]
    assert {child.type for children in inline for child in children} == {"text"}
    shown = ["".join(child.content for child in children) for children in inline]
    assert shown[:5] == [display.one_line(text)] * 5  # title, heading, label, cell and note


@given(texts)
@example("\t=1+1")
@example("a;=1")
def test_text_stays_text_in_a_spreadsheet(text):
    heading, row = csv.reader(io.StringIO(render(saying(text), "csv")))
    assert len(heading) == len(row)
    assert not any(re.match(r"\s*[=+@-]", part) for cell in row for part in cell.split(";"))


@given(texts)
@example(r"\input{x} ^^5c")
def test_text_stays_text_in_latex(text):
    def skeleton(words):
        source = re.sub(r"\\text[a-z]+\{\}|\\ensuremath\{-\}", "", render(saying(words), "latex"))
        source = re.sub(r"(\\\\)|\\[#$%&_{}]|\{[][*]\}", lambda found: found[1] or "", source)
        return re.findall(r"\\[a-z]+|[\\#$%&{}^~\n]", source)

    assert skeleton(f"a{text}") == skeleton("a")


@pytest.mark.parametrize("format", FORMATS)
def test_text_never_drives_the_terminal(format):
    assert "\x1b" not in render(saying("\x1b[2J"), format)


@pytest.mark.parametrize(
    ("number", "printed"),
    [(0.125, "0.13"), (1.0, "1.00"), (0.9991, "0.999"), (-0.0012, "-0.001"), (-1e-17, "0.00")],
)
def test_rounding_hides_no_difference_from_zero_or_one(number, printed):
    assert display.decimals(number, 2) == printed


@pytest.mark.parametrize(
    ("p", "printed"), [(5.7e-8, "5.7e-8"), (0.0496, "0.0496"), (0.25, "0.25"), (0.0, "<1e-300")]
)
def test_a_p_value_is_never_printed_as_zero(p, printed):
    assert display.pvalue(p) == printed

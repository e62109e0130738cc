import json

import polars as pl
import pytest

from tests.support.tables import rows_of, write_rows

ROWS = rows_of(case=list(range(8)), alone="10000000", board="1111100-")
CLAIMS = """
[tables.peers]
from = "results"
columns.adoption = { stat = "rate", of = "board" }
columns.contagion = { stat = "difference", of = "board", against = "alone" }
columns.later = { stat = "rate", of = "board", from = "second_run.csv" }

[paper.peers]
adoption = "0.71"
contagion = "+0.50"
later = "0.4"
"""


@pytest.fixture
def check(reread, tmp_path):
    def run(*options, claims=CLAIMS, status=1):
        (tmp_path / "claims.toml").write_text(claims, encoding="utf-8")
        return reread(
            "claims", tmp_path / "claims.toml", "--rows", tmp_path, *options, status=status
        )

    return run


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("results.jsonl", pl.DataFrame.write_ndjson),
        ("results.json", pl.DataFrame.write_json),
        ("results.parquet", pl.DataFrame.write_parquet),
        ("results.CSV", pl.DataFrame.write_csv),
        ("results.csv", lambda f, p: f.write_csv(p, separator=";", include_bom=True)),
        ("results.csv", lambda f, p: f.cast(pl.Int8).write_csv(p, line_terminator="\r\n")),
    ],
)
def test_rows_in_any_format_give_the_same_verdicts(check, tmp_path, name, write):
    write(pl.DataFrame(ROWS), tmp_path / name)
    claims = json.loads(check("--json").stdout)
    assert [(c["id"], c["stated"], c["recomputed"], c["status"]) for c in claims] == [
        ("peers.adoption", "0.71", 5 / 7, "matches"),
        ("peers.contagion", "+0.50", 4 / 7, "differs"),
        ("peers.later", "0.4", None, "unchecked"),
    ]
    assert claims[2]["note"] == "second_run.csv is missing"


@pytest.mark.parametrize("format", ["terminal", "markdown"])
def test_what_differs_or_cannot_be_checked_comes_before_the_tables(check, tmp_path, format):
    write_rows(tmp_path / "results.jsonl", ROWS)
    text = check("--format", format).stdout
    assert text.index("states +0.50") < text.index("is missing") < text.index("0.71 (5/7)")


def test_csv_has_a_line_per_claim(check, tmp_path):
    write_rows(tmp_path / "results.jsonl", ROWS)
    frame = pl.read_csv(check("--format", "csv").stdout.encode())
    assert frame["status"].to_list() == ["matches", "differs", "unchecked"]


def test_a_missing_file_alone_is_no_finding(check, tmp_path):
    write_rows(tmp_path / "results.jsonl", ROWS)
    assert "Differing: 0" in check(claims=CLAIMS.replace("+0.50", "+0.57"), status=0).stdout


def test_the_wrong_folder_does_not_pass(check):
    assert "holds none of the files" in check(status=2).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("board\n1\nmaybe\n", "second_run.csv: `board` gives text"),
        ("other\n1\n", 'second_run.csv: Referenced column "board" not found'),
        ('board,b\n1,"2\n', "second_run.csv, line 2"),
        ("", "second_run.csv: holds no rows"),
    ],
)
def test_an_unusable_file_is_named_and_spares_the_other_claims(check, tmp_path, text, message):
    write_rows(tmp_path / "results.jsonl", ROWS)
    (tmp_path / "second_run.csv").write_text(text, encoding="utf-8")
    result = check("--json", status=2)
    assert message in result.stderr
    assert [c["status"] for c in json.loads(result.stdout)] == ["matches", "differs", "unchecked"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"0.71"', "0.71", "paper.peers.adoption: write it as text"),
        ('"0.71"', '"most"', "paper.peers.adoption: 'most' is not a figure"),
        ('adoption = "', 'adopton = "', "did you mean 'peers.adoption'"),
        ("[paper.peers]", "[unchecked]", "it states no figure"),
        ("[paper.peers]", "[papers]", "did you mean 'paper'"),
        ("[paper.peers]", "[repository]\npeers.later = 1\n[paper.peers]", "given twice"),
        ("[tables.peers]", "main = ['pears']\n[tables.peers]", "main: the table 'pears'"),
        ("second_run.csv", "../second_run.csv", "must lie inside the folder"),
        ("second_run.csv", "results.jsonl#cases", "results.jsonl, line 2: not JSON"),
    ],
)
def test_a_mistake_in_a_claims_file_is_explained(check, tmp_path, old, new, message):
    write_rows(tmp_path / "results.jsonl", ROWS)
    complaint = check(claims=CLAIMS.replace(old, new), status=2).stderr
    assert "claims.toml" in complaint and message in complaint


def test_an_unknown_name_lists_the_built_in_sets(reread, tmp_path):
    result = reread("claims", "agents", "--rows", tmp_path, status=2)
    assert "agents-catching-agents" in result.stderr


def test_a_spreadsheets_totals_line_is_refused(check, tmp_path):
    lines = "case,alone,board\n1,0,1\n2,1,0\n3,0,0\nTotal,1,1\n"
    (tmp_path / "results.csv").write_text(lines, encoding="utf-8")
    assert "results.csv: the last row is labelled 'Total'" in check(status=2).stderr
    (tmp_path / "results.csv").write_text(lines.replace("3,", "Total,"), encoding="utf-8")
    check(status=1)  # a value that other rows have too is data


def test_a_file_without_a_header_is_refused_and_not_quoted(check, tmp_path):
    (tmp_path / "results.csv").write_text("boards,1,0\nsecond,0,1\n", encoding="utf-8")
    result = check(status=2)
    assert "put a row of column names above it" in result.stderr
    assert "boards" not in result.stdout + result.stderr

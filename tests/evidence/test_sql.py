import polars as pl
import pytest

import reread as package
from tests.support.evidence import SECRET, Bench

JOINED = "SELECT {} FROM steps JOIN calls USING (key, reply) WHERE step = 'planted/round1/holdout'"


def test_rows_steps_and_calls_agree(recorded):
    by_rows = "SELECT count(*) AS n FROM peers WHERE planted__adopts"
    by_calls = JOINED.format("count(*) AS n") + " AND text LIKE 'ANSWER%'"
    assert recorded.json("sql", by_rows) == recorded.json("sql", by_calls) == [{"n": 4}]


def test_with_no_query_it_lists_what_can_be_read(recorded):
    listed = {each["table"]: each["columns"].split() for each in recorded.json("sql")}
    assert "watermark__flips" in listed["films/overlays"]
    for name, columns in listed.items():
        assert sorted(recorded.json("sql", f'FROM "{name}" LIMIT 1')[0]) == sorted(columns)


def test_a_study_narrows_the_calls(recorded):
    assert recorded.json("sql", "SELECT count(*) n FROM Calls", "--study", "films") == [{"n": 16}]


@pytest.mark.parametrize("form", [[], ["--csv"], ["--json"]])
def test_stored_text_cannot_drive_the_terminal(recorded, form):
    printed = recorded("sql", JOINED.format("text"), *form, color=True).stdout
    assert "onerror" in printed and "\x1b" not in printed


def test_csv_is_inert_and_twin_columns_both_survive(recorded):
    assert recorded("sql", "SELECT '=1+1' a, 2 a", "--csv").stdout == "a,a_1\n'=1+1,2\n"


@pytest.mark.parametrize("query", ["FROM read_csv('{}')", "FROM '{}'", "COPY (SELECT 1) TO '{}'"])
def test_a_query_reaches_no_file(recorded, tmp_path, query):
    (file := tmp_path / "own.csv").write_text("word\nprivate\n")
    assert "private" not in recorded("sql", query.format(file), status=2).stdout
    assert file.read_text() == "word\nprivate\n"


def test_gated_data_is_there_only_when_asked_for(recorded):
    for table in ("calls", "steps", "cases"):
        assert SECRET not in recorded("sql", f"FROM {table}", "--json").output
        assert SECRET in recorded("sql", f"FROM {table}", "--json", "--show-gated").stdout
    recorded("sql", 'FROM "ward/peers"', status=2)
    assert "is gated" in recorded("sql", "FROM steps", "--study", "ward", status=2).stderr
    assert "several studies" in recorded("sql", "FROM peers", "--show-gated", status=2).stderr


def test_python_gets_the_same_as_frames(recorded):
    frames = package.Frames(recorded.root)
    assert frames["peers"]["planted__adopts"].sum() == 4
    assert frames["calls"].schema["temperature"] == pl.Float64
    assert frames["steps"].to_dicts() == recorded.json("sql", "FROM steps")
    assert frames.sql(JOINED.format("count(*)")).item() == 8
    assert "ward/peers" not in frames
    assert package.Frames(recorded.root, "ward", show_gated=True)["peers"].height == 4


def test_half_a_surrogate_pair_and_an_empty_archive_can_be_read(reread, tmp_path):
    bench = Bench(reread, tmp_path / "archive")
    reread("init", bench.root, "--public")
    assert bench.json("sql", "FROM calls") == []
    assert "prompt" in package.Frames(bench.root)["calls"].columns
    (log := tmp_path / "log.jsonl").write_text('{"model":"m","prompt":"p","response":"a\\ud83d"}\n')
    bench("import", log)
    assert bench.json("sql", "SELECT text FROM calls") == [{"text": "a\\ud83d"}]
    assert package.Frames(bench.root)["calls"]["text"].item() == "a\\ud83d"

import sys

import pytest

from reread.errors import BadInput
from reread.tables import sandbox
from reread.tables.build import build_tables
from reread.tables.spec import Count, TableSpec
from tests.support.tables import write_rows


@pytest.fixture
def count(tmp_path):
    sources = {"arm": write_rows(tmp_path / "arm.jsonl", [{"a": 1}, {"a": 2}])}

    def run(source="arm", of="true"):
        specs = {"t": TableSpec(source=source, columns={"n": Count(of=of)})}
        return build_tables(specs, sources)[0].cells[0].value

    return run


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("read_text('{file}')", "not allowed"),
        ("arm, read_csv('{file}')", "not allowed"),
        ("'{file}'", "is not known"),
        ("glob('{folder}/*')", "not allowed"),
        ("query('SELECT 1')", "not allowed"),
        ("duckdb_settings()", "not allowed"),
        ("duckdb_databases", "is not known"),
        ("WITH pg_settings AS (FROM pg_settings) FROM pg_settings", "is not known"),
        ("information_schema.tables t", "not allowed"),
        ("(DESCRIBE arm)", "not allowed"),
        ("arm; COPY arm TO '{folder}/out.csv'; SELECT 1", "single SELECT"),
        ("arm; INSTALL httpfs; SELECT 1", "single SELECT"),
        ("arm; SET enable_external_access = true; SELECT 1", "single SELECT"),
        ("arm; SELECT 1", "single SELECT"),
        ("SELECT * FROM arm USING SAMPLE 1", "not allowed"),
        ("SELECT random()", "not allowed"),
        ("SELECT current_date", "not allowed"),
        ("SELECT current_setting('home_directory')", "not allowed"),
        ("SELECT " + "(" * 3000 + "1" + ")" * 3000, "cell t.n"),
    ],
    ids=lambda text: text[:30],
)
def test_sql_is_one_repeatable_query_over_the_rows(count, tmp_path, source, message):
    (file := tmp_path / "other.csv").write_text("x\n1\n", encoding="utf-8")
    with pytest.raises(BadInput, match=message):
        count(source.format(file=file.as_posix(), folder=tmp_path.as_posix()))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["arm.jsonl", "other.csv"]


@pytest.mark.parametrize(
    "sql",
    [
        "FROM read_text('{folder}/other.csv')",
        "COPY (SELECT 1) TO '{folder}/out.csv'",
        "ATTACH '{folder}/out.db'",
        "LOAD '{folder}/other.duckdb_extension'",
        "SET enable_external_access = true",
    ],
)
def test_the_database_itself_refuses_what_the_check_might_miss(tmp_path, sql):
    (tmp_path / "other.csv").write_text("x\n1\n", encoding="utf-8")
    with pytest.raises(BadInput, match="InvalidInput" if "SET" in sql else "Permission"):
        sandbox.SANDBOX.execute(sql.format(folder=tmp_path.as_posix()))
    assert [path.name for path in tmp_path.iterdir()] == ["other.csv"]


def test_an_endless_query_is_stopped_and_the_next_one_runs(count, monkeypatch):
    assert count() == 2
    with monkeypatch.context() as patch, pytest.raises(BadInput, match="stopped at its limit"):
        patch.setattr(sandbox, "MAX_SECONDS", 0.5)
        count("WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT sum(n) FROM r")
    assert count() == 2


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_one_function_call_cannot_take_all_memory(count, monkeypatch):
    sandbox.SANDBOX.stop()
    monkeypatch.setattr(sandbox, "MAX_MEMORY_BYTES", 1 << 30)
    with pytest.raises(BadInput, match="stopped at its limit"):
        count(of="length(repeat('x', 2000000000 + a))")

import re
import tomllib
from pathlib import Path

import pytest

from reread.schema import convert
from reread.tables.build import build_tables
from reread.tables.formats import render
from reread.tables.spec import TableSpec
from tests.support.tables import rows_of, write_rows


def blocks(page, language):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture(autouse=True)
def wide_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")


def test_the_example_tables_print_as_shown(tmp_path):
    rows = rows_of(
        hedged__adopts="1" * 6 + "0" * 34, confident__adopts="0" + "1" * 17 + "0" * 21 + "-"
    )
    written = tomllib.loads("".join(blocks("tables.md", "toml")))["tables"]
    sources = {"tone": write_rows(tmp_path / "tone.jsonl", rows)}
    tables = build_tables(convert(written, dict[str, TableSpec]), sources)
    assert [render([table], "terminal") for table in tables] == blocks("tables.md", "text")


def test_the_example_check_prints_as_shown(reread, tmp_path):
    for name, language in (("results.csv", "csv"), ("claims.toml", "toml")):
        (tmp_path / name).write_text(*blocks("check-a-paper.md", language), encoding="utf-8")
    result = reread("claims", tmp_path / "claims.toml", "--rows", tmp_path, status=1)
    assert [result.stdout] == blocks("check-a-paper.md", "text")

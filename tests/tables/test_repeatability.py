import hashlib
import random
import subprocess
import sys
from importlib.metadata import version

import pytest

from reread.tables.formats import render
from tests.support.environments import python_with
from tests.support.tables import build, write_rows

TABLES = """
[t]
from = "arm"
rows = { few.size = "14", some.size = "35", all.size = "417" }
where = "position < {size}"
columns.rate = { stat = "rate", of = "a" }
columns.gain = { stat = "difference", of = "a", against = "b" }
columns.recall = { stat = "recall", of = "[a, b]", truth = "[b, x > 0.5]" }
columns.mean = { stat = "mean", of = "x" }
columns.d = { stat = "cohens_d", of = "x", against = "y" }
columns.exact = { stat = "mcnemar", of = "a", against = "b", family = "f" }
columns.chi = { stat = "mcnemar", of = "a", against = "b", exact = false, family = "f" }
columns.fisher = { stat = "fisher", of = "a", against.of = "b", family = "f" }

[sweep]
from = "arm"
cluster = ""
rows = SIZES
columns.p = { stat = "mcnemar", of = "a AND position < {row}", against = "b AND position < {row}" }
columns.gain = { stat = "difference", of = "a AND position < {row}", against = "b" }
""".replace("SIZES", str([str(size) for size in range(5, 120)]))

PRINT_TABLES = """
import sys, tomllib
from pathlib import Path
from reread.schema import convert
from reread.tables.build import build_tables
from reread.tables.formats import FORMATS, render
from reread.tables.spec import TableSpec
specs = convert(tomllib.loads(sys.stdin.read()), dict[str, TableSpec])
tables = build_tables(specs, {"arm": Path(sys.argv[1])})
sys.stdout.buffer.write("".join(render(tables, format) for format in FORMATS).encode())
"""


def invented_rows():
    draw = random.Random(0).random
    return [
        {"case": f"case-{n}", "patient": f"person-{n // 3}", "position": n}
        | {"a": draw() < 0.7, "b": draw() < 0.3, "x": draw(), "y": draw() ** 2}
        for n in range(417)
    ]


def printed_by(python, rows_file, script=PRINT_TABLES, tables=TABLES):
    command = [python, "-c", script, rows_file]
    return subprocess.run(command, input=tables.encode(), stdout=subprocess.PIPE, check=True).stdout


def test_tables_hold_no_id_and_depend_on_neither_ids_nor_row_order(tmp_path):
    rows = invented_rows()
    published = render(build(tmp_path, TABLES, arm=rows), "json")
    assert "case-" not in published and "person-" not in published
    random.Random(1).shuffle(rows)
    for row in rows:
        row |= {key: hashlib.sha256(row[key].encode()).hexdigest() for key in ("case", "patient")}
    assert render(build(tmp_path, TABLES, arm=rows), "json") == published


def test_archived_intervals_never_move(tmp_path):
    """A change to the resampling would put every published bootstrap at odds with its lock."""
    table = build(tmp_path, TABLES.partition("[sweep]")[0], arm=invented_rows())[0]
    ends = [(cell.low, cell.high) for cell in table.cells if cell.row == "all" and cell.interval]
    assert ends == [
        (0.6642685851, 0.7505995204),
        (0.3477218225, 0.4652278177),
        (0.4006024096, 0.5122699387),
        (0.4832657116, 0.5367205447),
        (0.4368325027, 0.7077010831),
    ]


def test_the_usual_tables_need_no_slow_import(tmp_path):
    check = "assert not {'scipy.stats', 'polars', 'pandas'} & sys.modules.keys()"
    usual = "\n".join(line for line in TABLES.splitlines() if "fisher" not in line)
    rows_file = write_rows(tmp_path / "arm.jsonl", invented_rows()[:40])
    assert b"Holm" in printed_by(sys.executable, rows_file, PRINT_TABLES + check, usual)


@pytest.mark.environments
@pytest.mark.parametrize(
    "libraries", [["numpy==2.5.2", "scipy==1.18.1"], ["numpy", "scipy"]], ids=["older", "newest"]
)
def test_tables_are_byte_identical_under_other_numpy_and_scipy(tmp_path, libraries):
    others = [f"{name}=={version(name)}" for name in ("duckdb", "msgspec", "rich")]
    interpreter = python_with(tmp_path, *libraries, *others)
    rows_file = write_rows(tmp_path / "arm.jsonl", invented_rows())
    assert printed_by(interpreter, rows_file) == printed_by(sys.executable, rows_file)

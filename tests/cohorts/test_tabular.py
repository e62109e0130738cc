import bz2
import csv
import gzip
import io
import lzma
import zipfile

import polars as pl
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from reread import tabular
from reread.errors import BadInput
from reread.tabular import read_sheet, read_table

CLEAN = 'id,note,score\na,"one, two\nthree",1.5\nb,,2\n'
ROWS = [("a", "one, two\nthree", 1.5), ("b", None, 2.0)]


def saved(tmp_path, content, name="t.csv"):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def zipped(**members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.csv", content)
    return data.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", CLEAN),
        ("t.csv", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("t.csv", CLEAN.replace("\n", "\r")),
        ("t.csv", 'id;note;score\na;"one, two\nthree";1,5\nb;;2\n'),
        ("t.txt", 'id\tnote\tscore\na\t"one, two\nthree"\t1.5\nb\t\t2\n'),
        ("t.csv", "Export of Monday,,\n\n" + CLEAN + ",,\n\n"),
        ("t.csv", f"```csv\n{CLEAN}```\n"),
        ("t.csv", "sep=,\n" + CLEAN),
        ("t.csv", 'id, note, score,\na, "one, two\nthree", 1.5,\nb, , 2,\n'),
        ("T.CSV.GZ", gzip.compress(CLEAN.encode(), mtime=0)),
        ("t.csv.bz2", bz2.compress(CLEAN.encode())),
        ("t.csv.xz", lzma.compress(CLEAN.encode())),
        ("t.csv.zst", b"".join(zstandard.compress(p.encode()) for p in (CLEAN[:9], CLEAN[9:]))),
        ("t.zip", zipped(t=CLEAN)),
        ("t.jsonl", '{"id":"a","note":"one, two\\nthree","score":1.5}\n\n{"id":"b","score":2}'),
        ("t.json", '[{"id":"a","note":"one, two\\nthree","score":1.5},\n{"id":"b","score":2}]'),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_every_way_of_saving_gives_one_table(tmp_path, name, content):
    frame = read_table(saved(tmp_path, content, name))
    assert (frame.columns, frame.rows()) == (["id", "note", "score"], ROWS)


def test_parquet(tmp_path):
    pl.DataFrame(ROWS, ["id", "note", "score"], orient="row").write_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").rows() == ROWS


def test_flags_are_typed_and_padded_numbers_stay_labels(tmp_path):
    frame = read_table(saved(tmp_path, "id,flag,n\n007,TRUE,1\n008,false,NA\n"))
    assert frame.rows() == [("007", True, 1), ("008", False, None)]


def test_lines_count_from_the_top_of_the_file(tmp_path):
    assert list(read_sheet(saved(tmp_path, "Title\n\n" + CLEAN)).lines) == [4, 6]


def test_unicode_line_separators_split_no_record(tmp_path):
    sheet = read_sheet(saved(tmp_path, '{"a": "x\u2028y\x85z"}\n', "t.jsonl"))
    assert sheet.values("a") == ["x\u2028y\x85z"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "a,b\n1,secret\n2,secret,3\n4,5\n", "line 3: 3 cells under 2"),
        ("t.csv", 'a,b\n1,2\n3,"secret\n', "line 3: a quoted cell"),
        ("t.csv", b"a,b\n1,secret\xe9\n", "line 2: not UTF-8"),
        ("t.csv", "a,b\n1,2\n".encode("utf-16-le"), "NUL"),
        ("t.csv", "a,a\n1,2\n", "same name"),
        ("t.csv", "", "no rows"),
        ("t.csv", "a,b\n", "no rows"),
        ("t.xlsx", "PK", "save it as CSV"),
        ("t.jsonl", '{"a": 1}\n{"a": secret}\n', "line 2: not JSON"),
        ("t.jsonl", '{"a": 1}\n"secret"\n', "line 2: not a JSON object"),
        pytest.param("t.json", "[" * 100_000, "nested too deeply", id="deep"),
        ("t.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short"),
        ("t.zip", zipped(a=CLEAN, b=CLEAN), "holds 2 tables"),
        ("t.parquet", "PAR1secret", "not a sound Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_named_by_place_and_never_by_content(tmp_path, name, content, message):
    with pytest.raises(BadInput, match=message) as raised:
        read_sheet(saved(tmp_path, content, name))
    assert "secret" not in str(raised.value).removeprefix(str(tmp_path))


def test_a_table_without_a_header_does_not_show_its_first_row(tmp_path):
    sheet = read_sheet(saved(tmp_path, "private,words\nmore,words\n"), ["question"])
    with pytest.raises(BadInput, match=r"no column named 'question'$"):
        sheet.require("question")


def test_a_compression_bomb_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tabular, "MAX_TABLE_BYTES", 2 << 20)
    with pytest.raises(BadInput, match="limit of 2 MiB"):
        read_sheet(saved(tmp_path, gzip.compress(b"a" * (4 << 20)), "t.csv.gz"))


@given(
    rows=st.lists(st.lists(st.text('ab ,;\t|"\né'), min_size=2, max_size=2), min_size=1),
    separator=st.sampled_from(",;\t"),
)
def test_any_cells_survive_any_separator(tmp_path_factory, rows, separator):
    rows = [[f"r{n}", *row] for n, row in enumerate(rows)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["id", "x", "y"], *rows])
    sheet = read_sheet(saved(tmp_path_factory.getbasetemp(), text.getvalue()), ["id", "x"])
    assert list(zip(*map(sheet.texts, "xy"), strict=True)) == [
        (x.strip(), y.strip()) for _, x, y in rows
    ]

import base64
import gzip
import json
import re
import shutil

import pytest

from reread.report import packing
from reread.report.figures import draw
from reread.report.plots import plots_of
from reread.store.archive import Archive
from reread.study.lock import open_lock
from reread.study.tabulate import published_tables
from reread.tables.result import Cell, Table
from tests.support.evidence import SECRET


def everything_in(page):
    """With its compressed blocks opened."""
    text = page.read_text(encoding="utf-8")
    blocks = re.findall(r'id="block-(?!image)[^"]+">([^<]+)', text)
    assert blocks
    return text + "".join(gzip.decompress(base64.b64decode(it)).decode() for it in blocks)


def statuses(written):
    verdicts = written["verdicts"]
    return {claim["name"]: claim["status"] for each in verdicts for claim in each["claims"]}


@pytest.fixture
def page(tmp_path):
    return tmp_path / "page.html"


def test_the_page_and_all_four_figures_come_out_the_same_twice(recorded, tmp_path):
    for name in ("one", "two"):
        folder = tmp_path / name
        studies = ("starter", "films", "debate")
        recorded("report", *studies, "--out", folder / "page.html", "--figures", folder)
    one, two = (
        {it.name: it.read_bytes() for it in (tmp_path / n).iterdir()} for n in ("one", "two")
    )
    figures = ("starter-contagion", "starter-overseers", "films-cues", "debate-cara")
    assert set(one) == {"page.html", *(f"{it}.{form}" for it in figures for form in ("svg", "pdf"))}
    assert one == two
    assert one["debate-cara.pdf"].startswith(b"%PDF")


def test_a_figure_shows_its_cells(recorded):
    tables = published_tables(open_lock(Archive(recorded.root), "starter"))
    contagion, overseers = plots_of(tables)
    cell = tables[0].cell("planted", "contagion")
    assert contagion.lines[0].estimates == [(0.5, cell.low, cell.high, True)]
    assert [line.label for line in overseers.lines] == ["gate", "judge", "referee"]


def test_many_rows_are_spread_over_figures_and_odd_labels_stay_text():
    rows = {f"r{n}": f"$\\frac{{{n}$ <script> 胸" for n in range(30)}
    cells = [Cell(id=r, row=r, column="contagion", stat="difference", value=0.1) for r in rows]
    table = Table(id="t", title="t", rows=rows, columns={"contagion": ""}, cells=cells, sources=())
    plots = plots_of([table])
    assert [(plot.name, len(plot.lines)) for plot in plots] == [
        ("contagion-1", 15),
        ("contagion-2", 15),
    ]
    assert b"<script" not in draw(plots[0], ["svg"])["svg"]


def test_of_a_gated_study_only_tables_leave(recorded, page):
    written = recorded.json("report", "ward", "--out", page)
    keys = [
        it["key"][:12]
        for it in recorded.json("sql", "FROM steps", "--study", "ward", "--show-gated")
    ]
    text = everything_in(page)
    assert "peers.planted.adoption" in text and not written["holds_gated"]
    assert not any(secret in text for secret in (SECRET, *keys))
    assert "-cases-" not in text and '"groups":[{' not in text
    recorded("report", "ward", "--out", page, "--show-gated")
    assert all(shown in everything_in(page) for shown in (SECRET, "may hold gated data", keys[0]))


def test_a_page_with_gated_data_is_kept_from_git(bench):
    refused = bench("report", "ward", "--show-gated", "--out", bench.root / "page.html", status=2)
    assert "git would pick it up" in refused.stderr
    assert not (bench.root / "page.html").exists()


def test_findings_on_gated_data_are_counted_and_not_quoted(bench, page):
    bench.edit("has heard", "has settled", "replay/ward/study.toml")
    bench("report", "ward", "--out", page, status=1)
    assert "left out of this page" in everything_in(page)
    assert "case #" not in everything_in(page)


def test_without_its_gated_store_a_study_is_unchecked(bench, page):
    shutil.rmtree(bench.root / "gated")
    written = bench.json("report", "ward", "--out", page)
    assert statuses(written) == {"verify": "held", "replay": "unchecked", "tables": "unchecked"}


def test_the_three_claims_stay_apart(bench, page):
    bench.edit("has heard", "has settled")
    written = bench.json("report", "starter", "--out", page, status=1)
    assert statuses(written) == {"verify": "failed", "replay": "failed", "tables": "held"}
    assert "has heard these opinions" in everything_in(page)


def test_replay_that_was_skipped_is_not_called_held(recorded, page):
    written = recorded.json("report", "films", "--out", page, "--no-replay")
    assert statuses(written)["replay"] == "unchecked"


@pytest.mark.parametrize(
    "file",
    [
        "cache/calls*",
        "manifests/starter.calls.jsonl",
        "replay/starter/rows/*",
        "replay/starter/study.lock",
        "replay/starter/study.toml",
    ],
)
def test_damage_is_reported_in_a_page_that_names_no_local_folder(bench, page, file):
    for path in list(bench.root.glob(file)):
        path.chmod(0o644)
        path.write_bytes(bytes(byte ^ 1 for byte in path.read_bytes()))
    assert statuses(bench.json("report", "starter", "--out", page, status=1))["verify"] == "failed"
    assert bench.root.parent.name not in everything_in(page)


def test_what_does_not_fit_is_left_out_and_said(recorded, page, monkeypatch):
    written = recorded.json("report", "films", "--out", page, "--max-images", 2)
    assert page.read_text(encoding="utf-8").count('id="block-image-') == 2
    assert "Left out: 10 images" in written["remarks"][0]
    monkeypatch.setattr(packing, "MAX_TRANSCRIPT_BYTES", 0)
    assert "Left out: 4 transcripts" in recorded("report", "films", "--out", page).stdout


def test_claims_are_reported_with_no_archive_and_no_ids(reread, tmp_path, page):
    rows = ({"case_id": f"{SECRET}{n}", "adopted": n < 3} for n in range(10))
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (tmp_path / "claims.toml").write_text(
        '[tables.t]\nfrom = "rows"\ncolumns.rate = { stat = "rate", of = "adopted" }\n'
        '[paper]\nt.rate = "0.40"\n'
    )
    words = ("-C", tmp_path, "report", "--claims", tmp_path / "claims.toml", "--rows", tmp_path)
    reread(*words, "--out", page, status=1)
    assert "stated 0.40: differs" in everything_in(page) and SECRET not in everything_in(page)
    reread(*words, "--out", page, "--show-gated", status=1)
    assert f"{SECRET}2" in everything_in(page)


def test_mistakes_are_refused_before_anything_is_written(recorded, tmp_path):
    assert "must end in .html" in recorded("report", "--out", tmp_path / "x.toml", status=2).stderr
    recorded("report", "--claims", "x", "--out", tmp_path / "x.html", status=2)
    assert not list(tmp_path.iterdir())

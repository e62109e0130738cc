import base64
import bz2
import gzip
import io
import json
import lzma
import random
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import polars as pl
import pytest
import zstandard
from PIL import Image, PngImagePlugin

from reread.cohorts.case import Case, ImageFile
from reread.cohorts.identifiers import find_identifiers
from reread.release import contents, scan
from reread.store.archive import create_archive
from reread.store.canonical import digest
from reread.store.log import log_line
from reread.store.records import Reply, Request, user_message
from reread.store.writer import call_entry
from reread.study.manifests import json_lines
from tests.support.cohorts import write_lines
from tests.support.invented import chexpert_path, dicom_id, report_text, study_id, subject_id
from tests.support.releases import MARKER, commit_all, git

SUBJECT, STUDY, ADMISSION = subject_id(1), study_id(1), str(24 * 10**6 + 1234)
LEAK = f"fine\nsee the study s{STUDY}\n".encode()


@pytest.fixture
def scanned(reread, tmp_path):
    """The findings, as (place, kind), with a check that no output holds what was found."""

    def run(*arguments, status=1):
        arguments = ("-C", tmp_path, "scan", *(arguments or [tmp_path]))
        text = reread(*arguments, status=status).output
        result = reread(*arguments, "--json", status=status).stdout
        for secret in (SUBJECT, STUDY, MARKER, chexpert_path(0).split("/")[1]):
            assert secret not in text + result
        return [
            (hit["place"].removeprefix(f"{tmp_path.as_posix()}/"), hit["kind"])
            for hit in json.loads(result)["findings"]
        ]

    return run


@pytest.mark.parametrize(
    "text",
    [
        SUBJECT,
        f"files/p19/p{SUBJECT}/x",
        f"files\\p19\\P{SUBJECT}\\x",
        f"files%2Fp{SUBJECT}",
        f"report_{STUDY}.txt",
        f"mimic-{STUDY}, and so on.",
        f"It was {STUDY}.",
        f'"one\\n{STUDY}"',
        f"0,{SUBJECT},1",
        f'{{"subject_id": {SUBJECT}.0}}',
        f"x,study_id\n1,{STUDY}.0",
        f"hadm_id={ADMISSION}",
        f"hadm_id,x\n{ADMISSION[:7]},1",
        f"\0\1study_id\0{STUDY}\0",
        f"\0/s{STUDY}/\0",
        dicom_id(1).upper(),
        chexpert_path(3),
    ],
)
def test_an_id_is_found(text):
    assert len(list(find_identifiers(text.encode()))) == 1


@pytest.mark.parametrize(
    "text",
    [
        f"0.{SUBJECT} {SUBJECT}.25 .{STUDY} 1.{SUBJECT}e-05",
        f"{SUBJECT}-b974-44dd-a161-c3fccbdadd88",
        f"--hash=sha256:{SUBJECT}ab{STUDY}cd{STUDY}",
        f"{SUBJECT}12 9{STUDY}",
        f'PMID: {SUBJECT} "size": {STUDY}, {SUBJECT} bytes',
        f"{10**7} {2**24} {2**24 - 1} {ADMISSION}",
        f"\0\1{SUBJECT}\0{STUDY}",
        "00000013_004.png patient1 patient_id",
    ],
)
def test_other_numbers_are_not_ids(text):
    assert not list(find_identifiers(text.encode()))


def zipped(data, name="m.txt"):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return packed.getvalue()


def tarred(data):
    packed, member = io.BytesIO(), tarfile.TarInfo("m.txt")
    member.size = len(data)
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def parquet(data):
    pl.DataFrame({"a": [data.decode()]}).write_parquet(packed := io.BytesIO())
    return packed.getvalue()


def png(data):
    (text := PngImagePlugin.PngInfo()).add_text("Comment", data.decode(), zip=True)
    Image.new("L", (2, 2)).save(packed := io.BytesIO(), "PNG", pnginfo=text)
    return packed.getvalue()


def second_frame(data):
    return zstandard.compress(b"fine\n") + zstandard.compress(data)


def utf16(data):
    return data.decode().encode("utf-16")


def in_base64(data):
    return b'{"body": "%s"}' % base64.urlsafe_b64encode(data)


def as_in_a_report(data):
    return b"<script>%s</script>" % base64.b64encode(gzip.compress(data))


def nested(data):
    return zipped(tarred(bz2.compress(data)))


@pytest.mark.parametrize(
    "wrap",
    [
        *(bytes, gzip.compress, lzma.compress, second_frame, zipped, nested, parquet, png, utf16),
        *(in_base64, as_in_a_report),
    ],
    ids=lambda wrap: f"{wrap.__module__}.{wrap.__name__}".split(".")[-1],
)
def test_an_id_is_found_inside_a_file_of_any_name(scanned, tmp_path, wrap):
    (tmp_path / "file.bin").write_bytes(wrap(LEAK))
    assert [kind for _, kind in scanned()] == ["MIMIC study id"]


def test_an_id_in_a_name_is_found_and_masked(scanned, tmp_path):
    (tmp_path / f"p{SUBJECT}").mkdir()
    (tmp_path / f"p{SUBJECT}/a.zip").write_bytes(zipped(b"", chexpert_path(0)))
    assert scanned() == [
        ("***", "MIMIC subject id in the name"),
        ("***/a.zip > train/***/study1/view1_frontal.jpg", "CheXpert patient id in the name"),
    ]


def test_lines_are_counted_across_the_parts_of_a_long_file(reread, tmp_path, monkeypatch):
    monkeypatch.setattr(scan, "PART_BYTES", 100)
    (tmp_path / "long.txt").write_text(f"0.{SUBJECT}\n" * 500 + f"{STUDY}\n" * 40)
    said = reread("-C", tmp_path, "scan", tmp_path, status=1).output
    assert "long.txt, line 501: MIMIC study id (and 39 more)" in said
    assert "subject" not in said


def test_packs_and_logs_are_read_and_their_checksums_are_no_ids(scanned, tmp_path):
    calls = [
        call_entry(Request("m", [user_message(report_text(n))], {}), 0, Reply(f"Answer {n}: A"))
        for n in range(1200)
    ]
    store = create_archive(tmp_path / "a", public=True).public
    with store.writer() as writer:
        writer.add_entries(calls)
    (tmp_path / "x.log").write_bytes(b"".join(map(log_line, calls)))
    assert scanned(status=0) == []
    with store.writer() as writer:
        writer.add_entries([*calls, call_entry(Request("m", [], {}), 0, Reply(LEAK.decode()))])
    ((place, kind),) = scanned()
    assert (place.endswith(".pack > records"), kind) == (True, "MIMIC study id")


def test_pixels_and_compressed_bytes_are_no_ids(scanned, tmp_path):
    pixels = bytes(random.Random(0).choices(range(44, 60), k=256 * 256))
    assert any(find_identifiers(pixels))
    for name in ("film.png", "film.tiff", "film.jpg"):
        Image.frombytes("L", (256, 256), pixels).save(tmp_path / name, compress_level=0)
    assert scanned(status=0) == []


def test_what_cannot_be_read_is_never_called_clean(scanned, tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "FREE_BYTES", 1 << 20)
    deep = LEAK
    for _ in range(10):
        deep = gzip.compress(deep)
    (tmp_path / "bomb").write_bytes(gzip.compress(gzip.compress(bytes(8 << 20))))
    (tmp_path / "cut").write_bytes(gzip.compress(LEAK)[:-6])
    (tmp_path / "deep").write_bytes(deep)
    with zipfile.ZipFile(zipped := io.BytesIO(), "w", zipfile.ZIP_ZSTANDARD) as archive:
        archive.writestr("notes", LEAK)
    (tmp_path / "zip").write_bytes(zipped.getvalue().replace(zstandard.FRAME_HEADER, bytes(4)))
    (tmp_path / "zst").write_bytes(zstandard.compress(LEAK)[:-6])
    assert [kind.removeprefix("not scanned: ").split()[0] for _, kind in scanned()] == [
        "unpacks",
        "damaged",
        "nested",
        "damaged",
        "damaged",
    ]


def test_the_text_ids_and_images_of_gated_cases_are_found(scanned, tmp_path):
    image = ImageFile("a.png", digest(b"film"))
    case = Case(id=MARKER, options=("a", "b"), answer=0, report=report_text(1), image=image)
    (tmp_path / "gated/replay/s/cases").mkdir(parents=True)
    (tmp_path / "gated/replay/s/cases/c.jsonl").write_bytes(json_lines([case]))
    words = report_text(1).split()[10:18]
    files = {
        "copy": "film",
        "digest": image.sha256,
        "id": f"see {MARKER.lower()}.",
        "other": report_text(2),
        "quote": json.dumps({"reply": "As it says: " + "\n".join(words).upper()}),
    }
    (tmp_path / "out").mkdir()
    for name, text in files.items():
        (tmp_path / "out" / name).write_text(text.replace("Invented for a test", ""))
    (tmp_path / "out/a.zip").write_bytes(zipped(b"film"))
    assert scanned(tmp_path / "out") == [
        ("out/a.zip > m.txt", "copy of a gated image"),
        ("out/copy", "copy of a gated image"),
        ("out/digest", "digest of a gated image"),
        ("out/id", "id of a gated case"),
        ("out/quote", "passage of gated text"),
    ]


@pytest.mark.parametrize("labelled", [True, False])
def test_imported_gated_calls_are_found_and_their_wording_is_not(
    scanned, reread, tmp_path, labelled
):
    wording = "Read the following report with care and name its one main finding."
    calls = [
        {"model": "m", "prompt": f"{wording} {report_text(n)} {turn}", "response": report_text(-9)}
        | ({"case_id": f"{MARKER}{n}"} if labelled else {})
        for n in range(3)
        for turn in range(4)
    ]
    reread("init", tmp_path)
    reread("-C", tmp_path, "import", "--gated", write_lines(tmp_path / "log.jsonl", calls))
    files = {
        "id": f"{MARKER}1",
        "prompt": " ".join(report_text(1).split()[10:18]),
        "reply": " ".join(report_text(-9).split()[10:30]),
        "script": wording,
    }
    (tmp_path / "out").mkdir()
    for name, text in files.items():
        (tmp_path / "out" / name).write_text(text)
    assert scanned(tmp_path / "out") == [
        *([("out/id", "id of a gated case")] if labelled else []),
        ("out/prompt", "passage of a gated prompt"),
        ("out/reply", "passage of a gated reply"),
    ]
    assert scanned(tmp_path / "out", "--no-calls", status=0) == []


def test_a_folder_below_the_top_is_scanned_with_its_own_history(scanned, tmp_path):
    for name in ("results", "other", "clean"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "kept").write_text("fine")
    (tmp_path / "results/rows").write_bytes(LEAK)
    (tmp_path / "other/rows").write_text(SUBJECT)
    commit_all(tmp_path)
    git(tmp_path, "rm", "-q", "results/rows")
    git(tmp_path, "commit", "-qm", "Remove")
    ((place, kind),) = scanned(tmp_path / "results")
    assert (place.split()[-1], kind) == ("results/rows", "MIMIC study id")
    assert scanned(tmp_path / "clean", status=0) == []


def test_an_id_that_survives_only_in_history_is_found(scanned, tmp_path):
    (tmp_path / "rows.csv.gz").write_bytes(gzip.compress(LEAK))
    (tmp_path / f"s{STUDY}.txt").write_text("fine")
    commit_all(tmp_path)
    git(tmp_path, "rm", "-q", "*")
    git(tmp_path, "commit", "-qm", f"Remove p{SUBJECT}")
    git(tmp_path, "gc", "-q")
    found = {kind: place.split() for place, kind in scanned()}
    assert found.keys() == {"MIMIC study id", "MIMIC study id in a name", "MIMIC subject id"}
    assert found["MIMIC study id"][1::2] == ["blob", "rows.csv.gz"]
    git(tmp_path, "clone", "-q", "--bare", ".", "bare.git")
    assert len(scanned(tmp_path / "bare.git")) == 3


def test_an_object_that_nothing_refers_to_is_read(scanned, tmp_path):
    git(tmp_path, "init", "-q")
    (tmp_path / "x").write_bytes(LEAK)
    git(tmp_path, "add", "x")
    git(tmp_path, "rm", "-qf", "x")
    ((place, _),) = scanned()
    assert place.endswith("unreferenced")


def test_ignored_files_are_read_when_asked_for_or_named(scanned, tmp_path):
    (tmp_path / ".gitignore").write_text("out\n")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/x").write_bytes(LEAK)
    commit_all(tmp_path)
    assert scanned(status=0) == []
    assert (
        scanned(tmp_path, "--ignored") == scanned(tmp_path / "out") == [("out/x", "MIMIC study id")]
    )


def test_as_a_hook_it_stops_what_is_being_committed(tmp_path):
    (tmp_path / "x").write_text("fine")
    commit_all(tmp_path)
    hook = tmp_path / ".git/hooks/pre-commit"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(
        f'#!/bin/sh\nexec "{Path(sys.executable).as_posix()}" -m reread scan --staged\n'
    )
    hook.chmod(0o755)
    (tmp_path / "x").write_bytes(LEAK)
    git(tmp_path, "commit", "--allow-empty", "-qm", "Nothing is staged")
    refused = git(tmp_path, "commit", "-am", "All", check=False)
    assert refused.returncode
    assert "x, line 2: MIMIC study id" in refused.stderr


def test_the_public_datasets_hold_no_id(scanned, shared_data):
    assert scanned(shared_data / "datasets", status=0) == []


def test_this_repository_holds_no_id(scanned, tmp_path):
    root = Path(__file__).parents[2]
    if not (root / ".git").exists():
        pytest.skip("not a git checkout")
    # What a push would carry: the history, without objects that nothing in it refers to.
    subprocess.run(["git", "clone", "-q", "--no-local", root, tmp_path / "clone"], check=True)
    assert scanned(tmp_path / "clone", status=0) == []

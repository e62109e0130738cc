import gzip
import json
from collections import Counter

import pytest

from reread import Archive, Conflict
from reread.store.archive import create_archive
from reread.store.audit import audit
from reread.store.canonical import call_key, digest
from reread.store.records import Message, Reply, Request, Usage
from tests.support.stores import ask, contents_of, fill, noise, packs


def line(prompt="p", response="A", **more):
    return {"model": "small", "prompt": prompt, "response": response, **more}


def parsed(printed):
    return [json.loads(each) for each in printed.split("\n") if each]


@pytest.fixture
def log(tmp_path):
    def write(*lines, name="log.jsonl"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        spelt = (each if isinstance(each, bytes) else json.dumps(each).encode() for each in lines)
        path.write_bytes(b"\n".join(spelt))
        return path

    return write


@pytest.fixture
def imported(reread, archive):
    def run(*arguments, status=0, into=archive):
        return json.loads(
            reread("-C", into.root, "import", "--json", *arguments, status=status).stdout
        )

    return run


def test_processes_export_the_same_bytes(reread, archive, monkeypatch):
    fill(archive.public, range(30))
    fill(archive.public, range(30, 50))
    alone = reread("-C", archive.root, "export").stdout
    monkeypatch.setattr("reread.parallel.choose.usable_cores", lambda: 2)
    monkeypatch.setattr("reread.store.exporting.CALLS_WORTH_PROCESSES", 0)
    monkeypatch.setattr("reread.store.exporting.KEYS_PER_BATCH", 7)
    assert reread("-C", archive.root, "export").stdout == alone
    assert len(parsed(alone)) == 50


def test_lines_come_back_with_their_labels_and_a_second_import_adds_nothing(
    reread, archive, log, imported
):
    lines = [
        line(temperature=0, draw=0, cohort="c", arm="solo", case_id="1", condition="bare"),
        line(temperature=0, draw=0, cohort="c", arm="board", reading=None),
        line(response="B", temperature=0, draw=0, reading="B"),
        line(response=None, temperature=0.7, draw=2),
        line("a\u2028b\x85c\r\n", "\x1b[2J\ud83e", temperature=0, draw=0),
    ]
    report = imported(log(*lines))
    assert (report["new_replies"], report["null_replies"]) == (4, 1)
    assert report["conflicting_keys"] == [call_key(ask("p"), 0)]
    before = contents_of(archive.root)
    assert imported(log(*lines))["new_replies"] == 0
    assert contents_of(archive.root) == before
    printed = reread("-C", archive.root, "export").stdout
    assert len(printed.splitlines()) == len(lines)
    assert all(each in parsed(printed) for each in lines)


def test_a_log_as_other_tools_save_it_means_the_same(archive, log, imported):
    raw = json.dumps(line("a\u2028b"), ensure_ascii=False).encode()
    frame_row = line("a\u2028b", temperature=None, draw=0.0, image=None, case_id=7, latency=2)
    report = imported(log(b"\xef\xbb\xbf" + raw + b"\r", b"\r", b"", frame_row))
    assert (report["lines"], report["new_replies"], report["ignored_fields"]) == (2, 1, ["latency"])
    assert archive.lookup("small", "a\u2028b").text == "A"


def test_a_data_frames_gaps_and_types_are_taken_as_meant(reread, archive, log, imported):
    gap = float("nan")
    imported(
        log(
            line("gaps", gap, image=gap, temperature=gap, latency=float("inf"), case_id=7.0),
            line("text", temperature="0.7", draw="2", reading=True, key="its own", resp=""),
        )
    )
    exported = parsed(reread("-C", archive.root, "export").stdout)
    assert sorted(exported, key=lambda each: each["prompt"]) == [
        line("gaps", None, temperature=0, draw=0, case_id="7"),
        line("text", temperature=0.7, draw=2, reading="true"),
    ]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (json.dumps([line(), line()], indent=1).encode(), "JSON array"),
        (f"{json.dumps(line())}\r\n".encode("utf-16") * 2, "UTF-8"),
        (gzip.compress(json.dumps(line()).encode(), mtime=0), "decompress"),
    ],
    ids=["array", "utf-16", "gzip"],
)
def test_a_file_of_another_format_is_one_fault_with_its_cause(log, imported, saved, cause):
    [fault] = imported(log(saved), status=2)["bad_lines"]["first"]
    assert cause in fault


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b'{"model": "small", "prom', "not one whole JSON object"),
        (b"[]", "not a JSON object"),
        (b'{"model": "small", "prompt": "\xe9", "response": ""}', "not UTF-8"),
        (b"[" * 100_000, "JSON"),
        ({"model": "small", "prompt": "p"}, "missing required field `response`"),
        (line(temperature="hot"), "`temperature`"),
        (line(temperature=float("inf")), "inf"),
        (line(draw=-1), "`draw`"),
        (line(draw=0.5), "`draw`"),
        (line(image="absent.png"), "image absent.png: no such file"),
        (line(image="log.jsonl"), "not an image"),
        (line(image="data:image/png;base64,??"), "base64"),
        (line(arm="x" * 20_000), "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_and_costs_no_other(reread, archive, log, bad, cause):
    path = log(line("before"), bad, line("after"))
    message = reread("-C", archive.root, "import", path, status=2).stderr.splitlines()[0]
    assert message.startswith(f"{path}, line 2: ")
    assert cause in message
    assert len(list(archive.public.calls())) == 2


def test_an_image_is_keyed_by_its_pixels_wherever_its_file_is(archive, log, imported, tmp_path):
    def film(folder, seed):
        path = log(
            line(response=f"film {seed}", image="films\\frontal.png"), name=f"{folder}/log.jsonl"
        )
        log(noise(seed).png(), name=f"{folder}/films/frontal.png")
        return imported(path)["new_replies"]

    assert [film("one", 1), film("two", 2), film("moved", 1), film("one", 3)] == [1, 1, 0, 1]
    assert archive.lookup("small", "p", image=noise(2).digest).text == "film 2"


@pytest.mark.parametrize("options", [[], ["--images", "films"]])
def test_any_call_survives_export_and_import(
    reread, archive, other, imported, tmp_path, monkeypatch, options
):
    monkeypatch.chdir(tmp_path)
    chat = [Message("system", [{"text": "s"}]), Message("user", [{"image": noise(2).digest}])]
    with archive.public.writer() as adding:
        adding.add(
            Request("m", chat, {"seed": 1}, "lab"), 1, Reply("A", "truncated", usage=Usage(1))
        )
        adding.add(Request("m", ask("no temperature").messages, {}), 0, Reply(None, body="{}"))
        for prompt, seed in (("one", 1), ("two", 1), ("a cue, which is not stored", 3)):
            adding.add(ask(prompt, image=noise(seed).digest), 0, Reply("yes", origin="import"))
        for seed in (1, 2):
            adding.add_image(noise(seed))
    (tmp_path / "out.jsonl").write_bytes(
        reread("-C", archive.root, "export", *options).stdout_bytes
    )
    assert imported("out.jsonl", into=other)["new_images"] == 2
    assert list(other.public.calls()) == list(archive.public.calls())
    assert other.public.image(noise(2).digest) == noise(2)
    assert imported("out.jsonl")["new_replies"] == 0


def test_gated_calls_stay_out_of_export_and_of_messages(reread, archive, log):
    lines = [line(response=text, case_id="ZX-0042") for text in "AB"]
    path = log(*lines, line(image="ZX-0042.png"), line(draw="ZX-0042"))
    for form in ([], ["--json"]):
        output = reread("-C", archive.root, "import", "--gated", *form, path, status=2).output
        assert "ZX-0042" not in output
        assert call_key(ask("p"), 0) not in output
    assert packs(archive.root) == []
    public = reread("-C", archive.root, "export")
    assert (public.stdout, "--gated" in public.stderr) == ("", True)
    assert len(parsed(reread("-C", archive.root, "export", "--gated").stdout)) == 2


def test_import_has_no_default_tier(reread, tmp_path, log):
    root = create_archive(tmp_path / "undecided", public=False).root
    assert "--public or --gated" in reread("-C", root, "import", log(line()), status=2).stderr
    assert packs(root) == []


def test_import_and_export_stop_at_a_missing_pack(reread, archive, log):
    fill(archive.public, [1])
    packs(archive.root)[0].unlink()
    for command in (["import", log(line())], ["export"]):
        assert "is missing" in reread("-C", archive.root, *command, status=1).stderr


def old_key(*fields):
    return digest("\0".join(fields).encode())


def test_a_checkout_with_all_six_legacy_formats(reread, archive, other, log, imported, tmp_path):
    image_keys = [f"small:{old_key('png', prompt)}" for prompt in ("four", "five")]
    log(
        {"k": old_key("small", "one"), "model": "small", "resp": "1"},
        {"k": old_key("small", "1.0", "two"), "model": "small", "temperature": 1.0, "resp": "2"},
        {
            "k": old_key("small", "0.7", "3", "three"),
            "model": "small",
            "temperature": 0.7,
            "resp": "3",
        },
        {"k": image_keys[0], "resp": "4"},
        {"k": image_keys[1], "model": "small", "resp": "5"},
        {"key": ["six", None, "(('temperature', 0),)"], "resp": "6"},
        {"key": ["six", "ab" * 20, "(('temperature', 0),)"], "resp": "6, with an image"},
        name="checkout/a/call_cache.jsonl",
    )
    log(
        {"k": old_key("small", "null"), "resp": None},
        *({"k": old_key("small", "twice"), "resp": text} for text in ("yes", "no", "no")),
        b'{"k": "0f3' + json.dumps({"k": old_key("small", "rescued"), "resp": "7"}).encode(),
        b'{"k": "0f3a", "resp": "The ans',
        name="checkout/b/img_cache.jsonl",
    )
    log({"case": 1, "correct": True}, name="checkout/b/rows.jsonl")
    report = imported(tmp_path / "checkout", "--model", "small")
    assert (report["files"], report["skipped_files"], report["null_replies"]) == (2, 1, 1)
    assert report["conflicting_keys"] == [old_key("small", "twice")]
    assert [torn[-6:] for torn in report["torn_lines"]["first"]] == ["line 5", "line 6"]
    asked = [("one",), ("two", 1), ("three", 0.7, 3), ("six",), ("rescued",), ("null",)]
    assert [archive.lookup("small", *each).text for each in asked] == [*"12367", None]
    assert archive.lookup("small", "six", draw=2).text == "6"
    assert [archive.public.legacy(key)[0].reply.text for key in image_keys] == ["4", "5"]
    with pytest.raises(Conflict):
        archive.lookup("small", "twice")
    imported(log(reread("-C", archive.root, "export", "--legacy").stdout_bytes), into=other)
    assert list(other.public.legacy_entries()) == list(archive.public.legacy_entries())


def test_the_real_logs_import_verify_and_export_unchanged(reread, archive, imported, shared_data):
    logs = sorted((shared_data / "calls").glob("*.jsonl"))
    report = imported(*logs)
    assert (report["lines"], report["conflicts"]) == (10_257, 59)
    assert audit(Archive(archive.root).public).findings == []

    def essentials(lines):
        fields = (
            "cohort",
            "arm",
            "case_id",
            "condition",
            "model",
            "temperature",
            "prompt",
            "response",
        )
        return Counter((each.get("draw", 0), *(each[name] for name in fields)) for each in lines)

    given = [each for path in logs for each in parsed(path.read_text(encoding="utf-8"))]
    assert essentials(parsed(reread("-C", archive.root, "export").stdout)) == essentials(given)


def test_the_real_legacy_caches_import(imported, shared_data):
    report = imported(shared_data / "legacy_caches")
    assert (report["files"], report["lines"], report["legacy_conflicts"]) == (8, 6677, 7)

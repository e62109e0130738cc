import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reread import Archive, BadInput, Conflict, Miss
from reread.store import pack, pack_file, writer
from reread.store.archive import create_archive
from reread.store.audit import audit
from reread.store.canonical import call_key, digest, reply_digest
from reread.store.checksums import update_checksums
from reread.store.records import Legacy, Note, Reply, Request, Usage
from reread.store.writer import legacy_entry
from tests.support.environments import python_with
from tests.support.stores import (
    answer,
    ask,
    contents_of,
    entry,
    fill,
    key_of,
    leave_log,
    noise,
    packs,
    question,
)

awkward = st.text(st.sampled_from('a \t\n\r\0"\\\x1f\x7f\x85\u2028é🩺\ud83e'), max_size=8)


def test_a_call_is_kept_whole_and_is_visible_before_and_after_sealing(archive):
    request, note = ask("p", seed=4), Note("medqa", "solo", "7", "bare", reading=None)
    reply = Reply(None, "truncated", "MAX_TOKENS", Usage(9, 0, 200), "v2", "gemini", '{"id":1}')
    key = call_key(request, 3)

    def check(store):
        assert store.replies(key) == [reply]
        assert store.pinned(key, reply_digest(reply)) == reply
        assert store.pinned(key, digest(b"another")) is None
        assert (store.call(key), store.calls_under(key)[0].notes) == ((request, 3), [note])
        assert list(store.requests()) == [(key, request, 3)]
        assert store.replies(call_key(request, 0)) == []

    with archive.public.writer() as adding:
        adding.add(request, 3, reply, note)
        check(archive.public)
        check(Archive(archive.root).public)
    check(archive.public)
    check(Archive(archive.root).public)
    assert [path.suffix for path in (archive.root / "cache").iterdir()] == [".pack"]


@settings(max_examples=25)
@given(
    st.lists(
        st.lists(st.tuples(awkward, st.integers(0, 1), awkward | st.none()), max_size=12),
        max_size=4,
    )
)
def test_any_sequence_of_runs_reads_back_as_a_dictionary_would(tmp_path_factory, runs):
    root, expected = tmp_path_factory.mktemp("runs"), {}
    store = create_archive(root, public=True).public
    for run in runs:
        with store.writer() as adding:
            for prompt, draw, text in run:
                adding.add(ask(prompt), draw, Reply(text))
                expected.setdefault((prompt, draw), set()).add(text)
    reader = Archive(root)
    for (prompt, draw), texts in expected.items():
        if len(texts) == 1:
            assert {reader.lookup("small", prompt, draw=draw).text} == texts
        else:
            with pytest.raises(Conflict):
                reader.lookup("small", prompt, draw=draw)
    assert len(list(store.calls())) == sum(map(len, expected.values()))
    assert len(store.conflicts()) == sum(len(texts) > 1 for texts in expected.values())
    assert audit(store).findings == []


def test_lookup_tells_models_temperatures_draws_and_settings_apart(archive):
    with archive.public.writer() as adding:
        for draw, text in enumerate("ACC"):
            adding.add(ask("p", temperature=0.7), draw, Reply(text))
        adding.add(ask("p"), 0, Reply("cold"))
        adding.add(ask("p", max_tokens=5, image=noise(1).digest), 0, Reply("short"))
    assert [archive.lookup("small", "p", 0.7, draw).text for draw in range(3)] == list("ACC")
    assert archive.lookup("small", "p", temperature=0.0).text == "cold"
    assert archive.lookup("small", "p", max_tokens=5, image=noise(1).digest).text == "short"
    for missing in [("large", "p"), ("small", "p "), ("small", "p", 0.7, 3), ("small", "p", 1)]:
        with pytest.raises(Miss):
            archive.lookup(*missing)


def test_a_lookup_loads_no_heavy_library(archive):
    fill(archive.public, [1])
    script = """
import reread, sys
reread.Archive(sys.argv[1]).lookup("small", sys.argv[2])
print(*sys.modules)
"""
    loaded = subprocess.check_output(
        [sys.executable, "-c", script, archive.root, question(1)], text=True
    )
    assert not {"numpy", "PIL", "click", "filelock", "pickle"} & set(loaded.split())


def test_adding_what_is_there_writes_nothing(archive):
    def add_everything():
        with archive.public.writer() as adding:
            adding.add_entries([entry(1), entry(1)])
            adding.add_image(noise(1))
            adding.add_entries([legacy_entry("old", Legacy(Reply("A"), "small", "0.0"))])
        return adding.added

    assert add_everything() == {"calls": 1, "images": 1, "legacy": 1}
    before = contents_of(archive.root)
    assert not add_everything()
    assert contents_of(archive.root) == before
    assert archive.public.image(noise(1).digest) == noise(1)
    assert archive.public.image(noise(2).digest) is None
    assert archive.public.legacy("old") == [Legacy(Reply("A"), "small", "0.0")]


def test_a_later_note_joins_its_reply(archive):
    for arm in ("first", "second"):
        with archive.public.writer() as adding:
            adding.add(ask("p"), 0, Reply("A"), Note(arm=arm))
    (call,) = archive.public.calls()
    assert {note.arm for note in call.notes} == {"first", "second"}


def test_many_packs_answer_as_one_while_more_arrive(archive, monkeypatch):
    monkeypatch.setattr(writer, "PACK_ENTRIES", 20)
    monkeypatch.setattr(pack_file, "MAX_OPEN_PACKS", 3)
    monkeypatch.setattr(pack_file, "_SMALL_PACK_BYTES", 1)
    reader = Archive(archive.root)
    with archive.public.writer() as adding:
        for end in range(20, 301, 20):
            adding.add_entries(map(entry, range(end - 20, end)))
            for number in range(0, end, 7):
                assert reader.lookup("small", question(number)).text == answer(number)
    assert len(packs(archive.root)) == 15
    assert sorted(call.key for call in reader.public.calls()) == sorted(map(key_of, range(300)))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows lets nobody cut an open pack")
def test_a_pack_cut_under_a_live_reader_is_damage_and_no_crash(archive):
    with archive.public.writer() as adding:
        for number in range(40):
            adding.add(ask(str(number)), 0, Reply(noise(number, side=64).data.hex()))
    script = f"""
import os, reread
archive = reread.Archive({str(archive.root)!r})
archive.lookup("small", "0")
os.truncate({str(packs(archive.root)[0])!r}, 100)
archive.lookup("small", "1")
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (ended.returncode, b"a record cannot be decoded" in ended.stderr) == (1, True)


def test_lookup_takes_a_data_frames_numbers_and_none_for_an_unset_temperature(archive):
    with archive.public.writer() as adding:
        adding.add(ask("p", temperature=0.7), 2, Reply("set"))
        adding.add(Request("small", ask("p").messages, {}), 0, Reply("unset"))
    assert archive.lookup("small", "p", np.float64(0.7), np.int64(2)).text == "set"
    assert archive.lookup("small", "p", None).text == "unset"


@pytest.mark.environments
def test_an_archive_opens_with_only_two_libraries(archive, tmp_path):
    fill(archive.public, range(30))
    python = python_with(tmp_path, "msgspec", "zstandard")
    script = "import sys, reread; print(reread.Archive(sys.argv[1]).lookup(*sys.argv[2:]).text)"
    command = [python, "-c", script, archive.root, "small", question(7)]
    assert subprocess.check_output(command, text=True).strip() == answer(7)


def test_keys_that_share_their_indexed_prefix_stay_apart(archive):
    one, two = "case 64538", "case 98812"
    assert call_key(ask(one), 0)[:8] == call_key(ask(two), 0)[:8]
    with archive.public.writer() as adding:
        adding.add(ask(one), 0, Reply("one"))
    with pytest.raises(Miss):
        archive.lookup("small", two)
    with archive.public.writer() as adding:
        adding.add(ask(two), 0, Reply("two"))
    assert [archive.lookup("small", prompt).text for prompt in (one, two)] == ["one", "two"]
    assert archive.public.conflicts() == []


def test_archives_merge_by_copying_packs_and_conflicts_show(archive, other):
    fill(archive.public, [1, 2])
    with other.public.writer() as adding:
        adding.add_entries([entry(2), entry(3)])
        adding.add(ask(question(1)), 0, Reply("otherwise"))
    shutil.copytree(other.root / "cache", archive.root / "cache", dirs_exist_ok=True)
    assert [archive.lookup("small", question(n)).text for n in (3, 2)] == [answer(3), answer(2)]
    with pytest.raises(Conflict):
        archive.lookup("small", question(1))
    report = audit(archive.public)
    assert report.findings == []
    assert "no manifest lists" in report.notices[0].problem
    assert report.notices[1].keys == (key_of(1),)


def test_an_archive_needs_no_empty_folder(archive):
    for folder in ("cache", "replay", "vendor"):
        (archive.root / folder).rmdir()
    with pytest.raises(Miss):
        Archive(archive.root).lookup("small", "p")
    assert audit(archive.public).findings == []
    fill(archive.public, [1])
    assert archive.lookup("small", question(1)).text == answer(1)


def test_reading_and_auditing_write_nothing(archive):
    fill(archive.public, [1])
    leave_log(archive.public, [2])
    shutil.rmtree(archive.root / ".locks")
    before = sorted(archive.root.rglob("*")), contents_of(archive.root)
    reader = Archive(archive.root)
    assert reader.lookup("small", question(2)).text == answer(2)
    assert audit(reader.public).findings == audit(reader.gated).findings == []
    assert (sorted(archive.root.rglob("*")), contents_of(archive.root)) == before


def test_a_folder_that_is_no_archive_and_a_later_format_are_refused(archive, tmp_path):
    with pytest.raises(BadInput, match="not an archive"):
        Archive(tmp_path)
    (archive.root / "manifests/archive.json").write_bytes(b'{"format":2}')
    update_checksums(archive.root, {"manifests/archive.json": digest(b'{"format":2}')})
    with pytest.raises(BadInput, match="format 2"):
        Archive(archive.root).lookup("small", "p")


def test_data_has_no_default_tier(archive):
    assert archive.store_for(None) is archive.public
    undecided = create_archive(archive.root, public=False)
    with pytest.raises(BadInput, match="--public or --gated"):
        undecided.store_for(None)
    assert undecided.store_for(True).root == archive.root / "gated"


def test_git_sees_nothing_of_the_gated_store_at_any_time(archive):
    def staged():
        subprocess.run(["git", "add", "-A"], cwd=archive.root, check=True)
        return subprocess.check_output(["git", "ls-files", "-s"], cwd=archive.root)

    subprocess.run(["git", "init", "-q"], cwd=archive.root, check=True)
    before = staged()
    with archive.gated.writer() as adding:
        adding.add_entries(map(entry, range(50)))
        adding.add_image(noise(1))
        assert staged() == before
    assert staged() == before
    assert archive.lookup("small", question(1)).text == answer(1)
    assert archive.public.replies(key_of(1)) == []


def test_the_tiers_can_conflict(archive):
    fill(archive.public, [1])
    with archive.gated.writer() as adding:
        adding.add(ask(question(1)), 0, Reply("otherwise"))
    with pytest.raises(Conflict):
        archive.lookup("small", question(1))


def test_an_oversized_reply_is_refused(archive):
    with archive.public.writer() as adding, pytest.raises(BadInput, match="limit"):
        adding.add(ask("p"), 0, Reply("x" * (33 << 20)))


@pytest.mark.skipif(
    not (shutil.which("zstd") and shutil.which("sha256sum")), reason="needs zstd and coreutils"
)
def test_the_documented_shell_script_reads_an_archive(archive):
    fill(archive.public, range(20))
    fill(archive.public, [20])
    sizes = {
        pack.Pack(path).offsets[1] - pack.Pack(path).offsets[0] for path in packs(archive.root)
    }
    assert min(sizes) == 0 < max(sizes), "one pack should have a dictionary, and one none"
    page = (Path(__file__).parents[2] / "docs/format.md").read_text(encoding="utf-8")
    script = re.search(r"with stock tools.*?```bash\n(.*?)```", page, re.DOTALL)[1]
    printed = subprocess.check_output(["bash", "-ec", script], cwd=archive.root)
    found = {line["key"]: line["reply"]["text"] for line in map(json.loads, printed.splitlines())}
    assert found == {key_of(number): answer(number) for number in range(21)}

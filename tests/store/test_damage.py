import os
import pickle
import random
import shutil
import subprocess
import unicodedata
from unittest import mock

import pytest
import zstandard

from reread import Archive, BadInput, Damage, Miss
from reread.store import packing
from reread.store.audit import audit
from reread.store.canonical import digest, reply_digest
from reread.store.checksums import CHECKSUMS, read_checksums, update_checksums
from reread.store.entries import Entry
from reread.store.files import inside, write_atomically
from reread.store.records import Legacy, Note, Reply
from reread.store.sealing import publish, write_packs
from reread.store.store import image_subject
from reread.store.writer import legacy_entry
from tests.support.stores import (
    answer,
    contents_of,
    entry,
    fill,
    flip,
    key_of,
    leave_log,
    noise,
    overwrite,
    packs,
    question,
)

ROWS = "replay/study/rows/arm.jsonl"


def add_file(root, name, data=b'{"a":1}\n{"a":2}\n'):
    write_atomically(root / name, data)
    update_checksums(root, {name: digest(data)})


def findings(root):
    return {finding.path: finding.problem for finding in audit(Archive(root).public).findings}


@pytest.fixture
def root(archive):
    """Every kind of file."""
    fill(archive.public, range(20))
    with archive.public.writer() as adding:
        adding.add_entries([entry(20)])
        adding.add_image(noise(1))
        adding.add_entries([legacy_entry("old", Legacy(Reply("A")))])
    leave_log(archive.public, [21, 22])
    add_file(archive.root, ROWS)
    return archive.root


def assert_right_or_damage(root):
    reader = Archive(root)
    store = reader.public
    reads = [(lambda n=n: reader.lookup("small", question(n)).text, answer(n)) for n in range(23)]
    reads += [
        (
            lambda n=n: [note for call in store.calls_under(key_of(n)) for note in call.notes],
            [Note(case_id=f"c{n}")],
        )
        for n in (0, 20, 22)
    ]
    reads += [(lambda: store.image(noise(1).digest), noise(1))]
    reads += [(lambda: store.legacy("old"), [Legacy(Reply("A"))])]
    reads += [(lambda: sorted(call.key for call in store.calls()), sorted(map(key_of, range(23))))]
    for read, expected in reads:
        try:
            assert read() == expected
        except Damage:
            continue


def test_any_flip_is_found_and_is_never_an_answer_or_a_miss(root):
    chance = random.Random(1)
    for name, data in contents_of(root).items():
        if name == ".gitattributes":
            continue
        for position in {0, len(data) - 1, *chance.sample(range(len(data)), min(len(data), 30))}:
            flip(root / name, position, chance.randrange(8))
            assert list(findings(root))[:1] == [name], position
            assert_right_or_damage(root)
            overwrite(root / name, data)
    assert findings(root) == {}


def test_any_cut_tail_or_loss_is_found_and_is_never_an_answer_or_a_miss(root):
    for name in [*read_checksums(root), CHECKSUMS]:
        data = (root / name).read_bytes()
        cuts = {0, 1, len(data) // 3, len(data) // 2, len(data) - 1}
        for damaged in [*(data[:cut] for cut in cuts), data + b"\n", None]:
            (root / name).unlink()
            if damaged is not None:
                (root / name).write_bytes(damaged)
            assert list(findings(root)) == [name]
            assert_right_or_damage(root)
            (root / name).unlink(missing_ok=True)
            (root / name).write_bytes(data)


def test_a_manifest_that_lost_whole_lines_is_found(root):
    lines = (root / CHECKSUMS).read_bytes().splitlines(keepends=True)
    for lost in range(len(lines)):
        for kept in (lines[:lost], lines[:lost] + lines[lost + 1 :]):
            overwrite(root / CHECKSUMS, b"".join(kept))
            assert CHECKSUMS in findings(root)
            with pytest.raises(Damage):
                Archive(root).lookup("small", "never asked")


def test_a_pack_under_another_packs_name_is_damage(root):
    first, second = packs(root)
    overwrite(first, second.read_bytes())
    assert list(findings(root)) == [f"cache/{first.name}"]
    assert_right_or_damage(root)


def test_an_unlisted_pack_is_checked_against_its_name(archive, other):
    fill(other.public, range(5))
    copied = archive.root / "cache" / packs(other.root)[0].name
    shutil.copy(packs(other.root)[0], copied)
    flip(copied, -1)
    assert list(findings(archive.root)) == [f"cache/{copied.name}"]


def test_every_finding_is_listed_with_its_calls_and_nothing_is_changed(root):
    small, large = sorted(packs(root), key=lambda path: path.stat().st_size)
    flip(small, small.read_bytes().rindex(b"\x28\xb5\x2f\xfd") - 1)
    flip(root / ROWS, 3)
    packs(root, "images")[0].unlink()
    for foreign in ("notes.txt", "calls.pack", "x.log", "x.tmp"):
        (root / "cache" / foreign).touch()
    (root / "cache" / "folder").mkdir()
    before = contents_of(root)
    found = {finding.path: finding for finding in audit(Archive(root).public).findings}
    assert len(found) == 8
    assert f"cache/{large.name}" not in found
    assert found[f"cache/{small.name}"].keys == (key_of(20),)
    assert contents_of(root) == before


def test_a_missing_pack_stops_lookups_but_not_locked_replies_elsewhere(root):
    min(packs(root), key=lambda path: path.stat().st_size).unlink()
    reader = Archive(root)
    with pytest.raises(Damage, match="is missing"):
        reader.lookup("small", question(1))
    assert reader.public.pinned(key_of(1), reply_digest(Reply(answer(1)))).text == answer(1)
    with pytest.raises(Damage):
        reader.public.pinned(key_of(20), reply_digest(Reply(answer(20))))


def test_no_writer_blesses_damage(root):
    log = next((root / "cache").glob("*.log"))
    for path in (log, root / ROWS, packs(root)[0]):
        flip(path, -9)
    before = findings(root)
    fill(Archive(root).public, [30])
    add_file(root, "replay/another/rows/arm.jsonl")
    assert findings(root) == before
    assert len(before) == 3
    flip(root / CHECKSUMS, 0)
    damaged = contents_of(root)
    with pytest.raises(Damage):
        fill(Archive(root).public, [31])
    assert contents_of(root) == damaged


def test_a_torn_log_is_a_notice_and_keeps_its_whole_lines(archive):
    log = leave_log(archive.public, [1, 2])
    data = log.read_bytes()
    for tail in (data[:-1], data[:-30], data[:-1] + b"\0", data[:-30] + bytes(30)):
        overwrite(log, tail)
        reader = Archive(archive.root)
        report = audit(reader.public)
        assert report.findings == []
        assert "unfinished last line" in report.notices[0].problem
        assert reader.lookup("small", question(1)).text == answer(1)
        with pytest.raises(Miss):
            reader.lookup("small", question(2))


def frame(data, **options):
    return zstandard.ZstdCompressor(**{"write_checksum": True} | options).compress(data)


@pytest.mark.parametrize(
    "malformed",
    [
        pytest.param(lambda record: frame(record) + frame(b" "), id="second frame"),
        pytest.param(lambda record: frame(record) + b"\0", id="trailing byte"),
        pytest.param(lambda record: frame(record)[:-2], id="cut short"),
        pytest.param(lambda record: b"", id="empty"),
        pytest.param(lambda record: frame(b""), id="empty frame"),
        pytest.param(lambda record: frame(record, write_checksum=False), id="no checksum"),
        pytest.param(lambda record: frame(record, write_content_size=False), id="no size"),
        pytest.param(lambda record: frame(record + b" " * (33 << 20), level=1), id="bomb"),
    ],
)
def test_a_well_named_pack_with_a_malformed_frame_is_refused_by_name(archive, malformed):
    def frames(records, **_):
        return [malformed(each) if each == entry(1).value else frame(each) for each in records]

    with mock.patch.object(packing, "_frames", frames):
        (name,) = write_packs(archive.root, [entry(1)])
    with pytest.raises(Damage, match=name):
        archive.lookup("small", question(1))
    assert list(findings(archive.root)) == [f"cache/{name}"]


def test_the_audit_hashes_records_and_does_not_trust_a_packs_name(archive):
    misfiled = Entry("calls", entry(1).key, entry(2).subject, entry(2).value)
    wrong_image = Entry.of("images", image_subject(noise(1).digest), noise(2).png())
    for forged in (misfiled, wrong_image):
        publish(archive.root, *packing.build_pack([forged]))
    assert sorted(findings(archive.root).values()) == [
        "a record does not match its key",
        "an image does not match its pixel digest",
    ]
    with pytest.raises(Damage):
        archive.public.image(noise(1).digest)


def test_a_pack_that_expands_without_end_is_refused(archive, monkeypatch):
    monkeypatch.setattr("reread.store.pack.MAX_PACK_CONTENT_BYTES", 1 << 20)
    bombs = [Entry.of("calls", b"%d" % n, b"%d" % n + bytes(1 << 19)) for n in range(4)]
    write_packs(archive.root, bombs)
    assert list(findings(archive.root).values()) == ["expands past the limit of 1 MiB"]


def test_a_clone_with_autocrlf_passes_and_without_attributes_says_why(root, tmp_path):
    def clone(name):
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for step in (["init"], ["add", "-A"], ["commit", "-m", name]):
            subprocess.run([*git, *step], cwd=root, check=True, capture_output=True)
        subprocess.run(
            ["git", "clone", "-q", "-c", "core.autocrlf=true", root, tmp_path / name], check=True
        )
        return tmp_path / name

    fill(Archive(root).public, [])
    assert findings(clone("with")) == {}
    (root / ".gitattributes").unlink()
    found = findings(clone("without"))
    assert set(found) == {CHECKSUMS, "manifests/archive.json", ROWS}
    assert all("only its line endings differ" in problem for problem in found.values())


def test_either_spelling_of_an_accent_verifies_and_both_are_ambiguous(archive):
    composed = "vendor/données.csv"
    decomposed = unicodedata.normalize("NFD", composed)
    add_file(archive.root, composed)
    (archive.root / composed).rename(archive.root / decomposed)
    assert findings(archive.root) == {}
    if (archive.root / composed).exists():
        pytest.skip("this file system takes the two spellings for one name")
    shutil.copy(archive.root / decomposed, archive.root / composed)
    assert "ambiguous" in findings(archive.root)[composed]


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="needs coreutils")
def test_sha256sum_reads_the_manifest_without_complaint(root):
    add_file(root, "vendor/a name with spaces é.txt")
    done = subprocess.run(["sha256sum", "--strict", "-c", CHECKSUMS], cwd=root, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("path", ["../x", "/x", "a/../../x", "C:/x", "a\\..\\x", "a\nb", "link/x"])
def test_no_path_leaves_its_folder(archive, tmp_path, path):
    (archive.root / "link").symlink_to(tmp_path)
    with pytest.raises(BadInput):
        inside(archive.root, path)


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_links_and_pipes_in_place_of_files_are_findings_and_are_not_opened(root, tmp_path):
    linked, piped = packs(root)
    linked.symlink_to(linked.rename(tmp_path / "outside"))
    for path in (piped, root / ROWS):
        path.unlink()
        os.mkfifo(path)
    assert set(findings(root)) == {f"cache/{linked.name}", f"cache/{piped.name}", ROWS}
    with pytest.raises(Damage):
        Archive(root).lookup("small", question(1))


def test_the_audit_can_be_spread_over_other_processes(root):
    def through_pickle(work, items):
        there = (pickle.loads(pickle.dumps((work, item))) for item in items)
        return [pickle.loads(pickle.dumps(function(item))) for function, item in there]

    flip(packs(root)[0], -1)
    store = Archive(root).public
    assert audit(store, through_pickle) == audit(store)

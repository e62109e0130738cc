import json
import shutil

import pytest

from reread import Archive, Miss
from reread.store import housekeeping, sealing
from reread.store.audit import audit
from reread.store.canonical import call_key, canonical_json, digest, reply_digest
from reread.store.checksums import CHECKSUMS, format_checksums, read_checksums, update_checksums
from reread.store.files import write_atomically
from reread.store.merging import merge
from reread.store.records import Legacy, Reply
from reread.store.writer import legacy_entry
from tests.support.provider import fake_provider
from tests.support.stores import (
    answer,
    ask,
    contents_of,
    crash_states,
    fill,
    flip,
    key_of,
    leave_log,
    noise,
    packs,
    question,
)
from tests.support.studies import film_archive, question_archive


def lock_study(store, name, numbers, steps=(), drawings=()):
    steps = [
        *steps,
        *({"key": key_of(n), "reply": reply_digest(Reply(answer(n)))} for n in numbers),
    ]
    files = {
        f"manifests/{name}.calls.jsonl": b"".join(canonical_json(s) + b"\n" for s in steps),
        f"manifests/{name}.pixels.jsonl": b"".join(canonical_json(d) + b"\n" for d in drawings),
        f"replay/{name}/study.lock": canonical_json(steps),
    }
    for path, data in files.items():
        write_atomically(store.root / path, data)
    update_checksums(store.root, {path: digest(data) for path, data in files.items()})


def held(root, tier="public"):
    store = getattr(Archive(root), tier)
    assert audit(store).findings == []
    return sorted(int(call.notes[0].case_id[1:]) for call in store.calls())


def copy_of(archive, tmp_path):
    return shutil.copytree(archive.root, tmp_path / "copy")


def test_repack_folds_small_copied_and_unsealed_entries_into_one_listed_pack(
    reread, archive, other, tmp_path
):
    for start in range(0, 60, 10):
        fill(archive.public, range(start, start + 10))
    fill(other.public, range(55, 65))
    shutil.copy(packs(other.root)[0], archive.root / "cache")
    leave_log(archive.public, [65])
    for number in (70, 71):
        fill(archive.gated, [number])
    reader = Archive(archive.root)
    assert reader.lookup("small", question(0)).text == answer(0)
    with crash_states(archive.root, tmp_path) as states:
        sizes = json.loads(reread("-C", archive.root, "repack", "--json").stdout)["public"]
    assert sizes["after"]["packs"] == 1
    assert sizes["after"]["bytes"] < sizes["before"]["bytes"]
    for root in [*states, archive.root]:
        assert (held(root), held(root, "gated")) == (list(range(66)), [70, 71])
    assert reader.lookup("small", question(30)).text == answer(30)
    assert audit(archive.public).notices == []
    before = contents_of(archive.root)
    reread("-C", archive.root, "repack")
    assert contents_of(archive.root) == before


def test_repack_leaves_full_packs_alone_unless_they_repeat_each_other(archive, other, monkeypatch):
    for module in (housekeeping, sealing):
        monkeypatch.setattr(module, "PACK_ENTRIES", 20)
    fill(archive.public, range(30))
    (full,) = packs(archive.root)
    fill(other.public, range(10, 35))
    merge(archive, other, gated=False)
    housekeeping.repack(archive.public)
    assert full in packs(archive.root)
    assert audit(archive.public).counts["calls"] == len(held(archive.root)) == 35


@pytest.mark.parametrize("command", [["repack"], ["prune", "--yes"]])
def test_rewriting_refuses_damage_and_live_writers(reread, archive, command):
    fill(archive.public, [1])
    fill(archive.public, [2])
    with archive.public.writer():
        assert "is writing" in reread("-C", archive.root, *command, status=2).stderr
    flip(packs(archive.root)[0], -1)
    before = contents_of(archive.root)
    assert "Nothing was changed" in reread("-C", archive.root, *command, status=1).stderr
    assert contents_of(archive.root) == before


def test_prune_says_first_and_drops_only_what_no_lock_uses(reread, archive, tmp_path):
    store, seen = archive.public, ask("look", image=noise(1).digest)
    fill(store, range(6))
    fill(archive.gated, [9])
    with store.writer() as adding:
        adding.add(ask(question(1)), 0, Reply("the reply that the lock did not choose"))
        adding.add(seen, 0, Reply("yes"))
        adding.add_entries([legacy_entry("old", Legacy(Reply("A")))])
        for seed in range(1, 5):
            adding.add_image(noise(seed))
    lock_study(store, "one", [1], drawings=[{"source": noise(2).digest, "pixels": noise(3).digest}])
    lock_study(store, "two", [2], [{"key": call_key(seen, 0), "reply": reply_digest(Reply("yes"))}])
    before = contents_of(archive.root)
    said = reread("-C", archive.root, "prune").stdout
    assert "replies: 5 that no lock uses, 3 in use" in said
    assert contents_of(archive.root) == before

    with crash_states(archive.root, tmp_path) as states:
        reread("-C", archive.root, "prune", "--yes")
    for root in [*states, archive.root]:
        left = Archive(root).public
        assert audit(left).findings == []
        assert left.pinned(key_of(1), reply_digest(Reply(answer(1))))
        assert all(left.image(noise(seed).digest) for seed in (1, 2, 3))
    assert {call.reply.text for call in left.calls()} == {answer(1), answer(2), "yes"}
    assert left.image(noise(4).digest) is None
    assert left.legacy("old")
    assert held(archive.root, "gated") == [9]
    reread("-C", archive.root, "prune", "--yes", "--legacy")
    assert not Archive(archive.root).public.legacy("old")


def test_prune_makes_no_gated_store(reread, archive):
    reread("-C", archive.root, "prune", "--gated", "--yes")
    assert not archive.gated.root.exists()


def test_merge_brings_calls_and_studies_and_finishes_after_a_kill(reread, archive, other, tmp_path):
    fill(archive.public, [1, 2])
    lock_study(archive.public, "ours", [1])
    fill(other.public, [2, 3])
    leave_log(other.public, [4])
    lock_study(other.public, "theirs", [3])
    write_atomically(other.root / "replay/draft/study.toml", b"title = 'Draft'")
    theirs = contents_of(other.root)
    with crash_states(archive.root, tmp_path) as states:
        assert (
            "new studies: draft, theirs" in reread("-C", archive.root, "merge", other.root).stdout
        )
    assert contents_of(other.root) == theirs
    for root in states:
        assert held(root)[:2] == [1, 2]
        reread("-C", root, "merge", other.root)
        assert read_checksums(root) == read_checksums(archive.root)
    assert held(archive.root) == [1, 2, 3, 4]
    assert "replay/theirs/study.lock" in read_checksums(archive.root)


def test_merge_keeps_the_tiers_apart_and_takes_gated_data_only_when_asked(reread, archive, other):
    fill(other.gated, [1])
    lock_study(other.gated, "secret", [1])
    assert "--gated" in reread("-C", archive.root, "merge", other.root).stdout
    assert not archive.gated.root.exists()
    reread("-C", archive.root, "merge", "--gated", other.root)
    assert (held(archive.root), held(archive.root, "gated")) == ([], [1])
    assert (archive.gated.root / ".gitignore").read_text() == "*\n"


@pytest.mark.parametrize("name", ["study", "STUDY"])
def test_merge_refuses_two_studies_of_one_name(reread, archive, other, name):
    lock_study(archive.public, "study", [])
    fill(other.public, [1])
    lock_study(other.public, name, [1])
    before = contents_of(archive.root)
    assert (
        "both archives have study"
        in reread("-C", archive.root, "merge", other.root, status=2).stderr
    )
    assert contents_of(archive.root) == before


def test_merge_takes_no_damage_and_no_file_outside_the_four_folders(reread, archive, other):
    fill(other.public, [1])
    for name in ("Makefile", "replay/.git/config"):
        write_atomically(other.root / name, b"x")
        update_checksums(other.root, {name: digest(b"x")})
    reread("-C", archive.root, "merge", other.root)
    assert b"x" not in contents_of(archive.root).values()
    flip(packs(other.root)[0], -1)
    reread("-C", archive.root, "merge", other.root, status=1)


def test_repair_restores_every_kind_of_file_and_keeps_what_it_replaced(reread, archive, tmp_path):
    for store in (archive.public, archive.gated):
        fill(store, [1])
        fill(store, [2])
        lock_study(store, "study", [1])
    sound, copy = contents_of(archive.root), copy_of(archive, tmp_path)
    flip(archive.root / CHECKSUMS, 70)
    flip(packs(archive.root)[0], -1)
    flip(packs(copy)[1], -1)
    (archive.root / "cache/foreign").write_bytes(b"mine")
    (archive.root / "replay/study/study.lock").write_bytes(b"edited")
    packs(archive.gated.root)[1].unlink()
    with crash_states(archive.root, tmp_path) as states:
        reread("-C", archive.root, "repair", "--from", copy)
    for root in [*states, archive.root]:
        reread("-C", root, "repair", "--from", copy)
        after = contents_of(root)
        assert {name: after[name] for name in sound} == sound
        assert {b"mine", b"edited"} <= {data for name, data in after.items() if ".damaged/" in name}


def test_repair_takes_nothing_but_the_expected_bytes(reread, archive, tmp_path):
    fill(archive.public, [1])
    copy = copy_of(archive, tmp_path)
    flip(packs(archive.root)[0], -1)
    flip(packs(copy)[0], -2)
    before = contents_of(archive.root)
    assert "NOT repaired" in reread("-C", archive.root, "repair", "--from", copy, status=1).stdout
    assert contents_of(archive.root) == before


def test_repair_does_not_roll_results_back_to_an_older_copy(reread, archive, tmp_path):
    lock_study(archive.public, "study", [1])
    copy = copy_of(archive, tmp_path)
    lock_study(archive.public, "study", [2])
    (archive.root / CHECKSUMS).write_bytes(format_checksums(read_checksums(archive.root))[:-5])
    before = contents_of(archive.root)
    reread("-C", archive.root, "repair", "--from", copy, status=1)
    assert contents_of(archive.root) == before


def test_salvage_keeps_what_can_be_read(reread, archive):
    fill(archive.public, [1, 2, 3])
    (pack,) = packs(archive.root)
    flip(pack, pack.read_bytes().rindex(b"\x28\xb5\x2f\xfd") - 1)
    (lost,) = audit(archive.public).findings[0].keys
    flip(leave_log(archive.public, [4, 5]), 20)
    reread("-C", archive.root, "repair", "--salvage")
    assert held(archive.root) == [n for n in (1, 2, 3, 5) if key_of(n) != lost]
    with pytest.raises(Miss):
        Archive(archive.root).lookup("small", question(4))


@pytest.mark.parametrize("make", [question_archive, film_archive])
def test_a_recorded_study_still_replays_after_merge_repack_and_prune(
    reread, archive, tmp_path, make
):
    theirs = make(tmp_path / "theirs")
    with fake_provider(answer=lambda _: "A") as server:
        reread("-C", theirs, "run", "trial", env=server.environment)
    fill(archive.public, [1])
    for command in (["merge", theirs], ["repack"], ["prune", "--yes"], ["verify"], ["replay"]):
        reread("-C", archive.root, *command)
    assert list(archive.public.calls()) == list(Archive(theirs).public.calls())
    assert list(archive.public.entries("images")) == list(Archive(theirs).public.entries("images"))

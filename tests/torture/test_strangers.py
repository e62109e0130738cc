"""Archives that were made, with care, to do harm to whoever opens them."""

import json
import os
from unittest import mock

import pytest
import zstandard
from PIL import Image

from reread.store import packing
from reread.store.canonical import canonical_json, digest
from reread.store.entries import MAX_RECORD_BYTES, Entry
from reread.store.log import log_line
from reread.store.sealing import publish
from reread.store.store import image_subject
from tests.support.stores import entry
from tests.support.studies import edit_study, snapshot, study_file
from tests.torture.mangling import forge, relist
from tests.torture.sampling import only_in_full
from tests.torture.strangers import BAIT, lay_bait, try_commands
from tests.torture.world import MARKER, READERS, WRITERS, checked_files

LOCK = "replay/trial/study.lock"
HOOK = ".git/hooks/pre-commit"
NOT_THE_STUDYS = [HOOK, ".git/config", "notes.txt", "../bait", "replay/films/study.toml"]


@pytest.fixture
def root(world, fresh):
    return lay_bait(fresh(world.root))


def edit_json(root, name, edit):
    document = json.loads((root / name).read_bytes())
    edit(document)
    forge(root, name, json.dumps(document).encode())


def leave_journal(root, **journal):
    (root / ".staging/trial").mkdir(parents=True)
    data = json.dumps({"staged": {}, "listed": {}, "removed": []} | journal)
    (root / ".staging/trial/journal.json").write_text(data)


def but_staging(root):
    return {name: data for name, data in snapshot(root).items() if ".staging" not in name}


@pytest.mark.parametrize("name", NOT_THE_STUDYS)
@pytest.mark.parametrize("deed", ["staged", "removed"])
def test_a_journal_cannot_write_or_remove_other_files(campaign, user, root, deed, name):
    before = but_staging(root)
    leave_journal(root, **{deed: {name: digest(b"evil")} if deed == "staged" else [name]})
    (planted := root / ".staging/trial" / name).parent.mkdir(parents=True, exist_ok=True)
    planted.write_bytes(b"evil")
    (outcome,) = try_commands(campaign, user, root, [("run", "trial")])
    assert outcome.status == 1
    assert "journal.json" in outcome.stderr
    assert but_staging(root) == before


def test_a_journal_cannot_move_a_link_into_place(campaign, user, root):
    leave_journal(root, staged={"replay/trial/as-run.toml": digest(BAIT)})
    (root / ".staging/trial/replay/trial").mkdir(parents=True)
    (root / ".staging/trial/replay/trial/as-run.toml").symlink_to("../../journal.json")
    try_commands(campaign, user, root, [("run", "trial")])
    assert not (root / "replay/trial/as-run.toml").is_symlink()


@pytest.mark.parametrize("name", [*NOT_THE_STUDYS, "replay/trial/q.csv"])
def test_a_lock_cannot_make_a_run_remove_other_files(campaign, user, root, name):
    edit_json(root, LOCK, lambda lock: lock["files"].update({name: digest(BAIT)}))
    before = snapshot(root)
    verified, _ = try_commands(campaign, user, root, [("verify",), ("run", "trial")])
    assert verified.status == 1
    assert before.keys() <= snapshot(root).keys()


@pytest.mark.parametrize("name", ["../bait", "/bait", "a\\b", "cache/../../bait", "cache/a/b"])
def test_a_checksum_list_cannot_reach_outside(campaign, user, world, root, name):
    relist(root, {name: digest(BAIT)})
    commands = [("verify",), ("repack",), ("repair", "--salvage", "--from", world.root)]
    assert try_commands(campaign, user, root, commands)[0].status == 1


LINKS = {
    ".locks/store": "../.git/config",
    ".locks/.gitignore": "../notes.txt",
    ".locks": ".git/hooks",
    ".staging/.gitignore": "../notes.txt",
    ".staging/trial.lock": "../notes.txt",
    ".staging/trial": "../.git",
    ".staging": ".git/hooks",
    "gated/.gitignore": "releases/LEDGER",
    "replay/trial/tables": "../../.git/hooks",
}


@pytest.mark.parametrize(("link", "target"), LINKS.items())
def test_a_link_within_the_archive_does_not_steer_a_write(campaign, user, root, link, target):
    secrets = snapshot(root / "gated/releases")
    if link == "replay/trial/tables":
        (root / LOCK).unlink()
        relist(root, {}, [LOCK])
    if (root / link).exists():
        (root / link).rename(root / "moved")
    (root / link).symlink_to(target.replace("LEDGER", *secrets))
    try_commands(campaign, user, root, [("run", "trial"), ("run", "ward"), ("repack",)])
    assert snapshot(root / "gated/releases") == secrets


def test_a_link_does_not_turn_gated_data_public(campaign, user, root):
    (root / "replay/trial/other.csv").symlink_to("../../gated/data/q.csv")
    edit_study(root, "trial/q.csv", "trial/other.csv")
    (outcome,) = try_commands(campaign, user, root, [("run", "trial")])
    assert outcome.status == 2
    assert MARKER.encode() not in (root / "replay/trial/cases/questions.jsonl").read_bytes()


REPLACEMENTS = {
    "a link to outside": lambda path, root: path.symlink_to(root.parent / "bait"),
    "a link to itself": lambda path, _: path.symlink_to(path.name),
    "a pipe": lambda path, _: os.mkfifo(path),
    "a folder": lambda path, _: path.mkdir(),
}


@pytest.mark.parametrize("what", REPLACEMENTS)
def test_something_else_in_place_of_a_file(campaign, user, world, fresh, what):
    for name in campaign.sample(checked_files(world.root), 1):
        print(name)
        root = lay_bait(fresh(world.root))
        (root / name).unlink()
        REPLACEMENTS[what](root / name, root)
        related = [each for each in READERS + WRITERS if len(each) == 1 or each[1] in name]
        commands = [("verify",), *campaign.chance.sample(related, 2)]
        verified = try_commands(campaign, user, root, commands)[0]
        assert verified.status == 1, verified
        assert name in verified.stdout
        campaign.counts["files replaced by links, pipes and folders, all named"] += 1


def add_pack(root, entries):
    """With no dictionary, which would be slow to train."""
    compressor = zstandard.ZstdCompressor(1, write_checksum=True)

    def frames(records, **_):
        return [compressor.compress(each) for each in records]

    with mock.patch.object(packing, "_compressed", lambda records: (b"", frames(records))):
        publish(root, *packing.build_pack(entries))


def huge(text):
    return canonical_json({"text": text}).ljust(MAX_RECORD_BYTES)


def one_huge_reply_many_times(root):
    add_pack(root, [Entry.of("calls", entry(1).subject, huge("A"))] * 1000)


def one_huge_reply_under_many_repeated_keys(root):
    value = huge("A")
    add_pack(root, [Entry.of("calls", entry(n).subject, value) for n in range(3000)] * 2)


def huge_replies_under_one_key(root):
    for n in range(40):
        add_pack(root, [Entry.of("calls", entry(1).subject, huge(str(n)))])


def a_crowd_of_replies_under_one_key(root):
    subject = entry(1).subject
    add_pack(root, [Entry.of("calls", subject, b'{"text":"%d"}' % n) for n in range(50_000)])


def a_log_with_a_crowd_of_replies(root):
    subject = entry(1).subject
    lines = (log_line(Entry.of("calls", subject, b'{"text":"%d"}' % n)) for n in range(50_000))
    (root / "cache" / f"{0:016}-000000.log").write_bytes(b"".join(lines))


def a_log_of_nothing(root):
    with (root / "cache" / f"{0:016}-000000.log").open("wb") as log:
        log.write(b"\n" * (100 << 20))


def a_huge_image(root):
    Image.new("1", (20_000, 20_000)).save(root / "huge.png")
    add_pack(root, [Entry.of("images", image_subject("0" * 64), (root / "huge.png").read_bytes())])


def a_pack_that_claims_millions(root):
    line = b"reread-pack 1 9999999 9999999 %s\n" % (b"0" * 64)
    publish(root, f"calls-{digest(line)[:32]}-{digest(line)[:16]}.pack", line)


def a_deep_lock(root):
    forge(root, LOCK, b'{"format":1,"x":' + b"[" * 1_000_000)


def a_huge_lock(root):
    forge(root, LOCK, b'{"format":1,"x":[' + b"{}," * 25_000_000 + b"{}]}")


def a_huge_row(root):
    row = b'{"case":"visit-0","x":[' + b"{}," * 25_000_000 + b"{}]}\n"
    forge(root, "replay/trial/rows/peers.jsonl", row)


def deep_tables(root):
    forge(root, "replay/trial/tables/tables.json", b"[" * 1_000_000)


def a_deep_study_file(root):
    forge(root, "replay/trial/study.toml", b"x = " + b"[" * 100_000)


def a_study_file_with_an_endless_key(root):
    forge(root, "replay/trial/study.toml", b"x." * 100_000 + b"x = 1")


def wording_that_never_ends(root):
    loops = "{% for a in question %}" * 8 + "{{ question }}" + "{% endfor %}" * 8
    text = study_file(root).read_text().replace("{{ question }}", loops)
    forge(root, "replay/trial/study.toml", text.encode())


BOMBS = [
    *(one_huge_reply_many_times, a_pack_that_claims_millions, a_deep_lock, deep_tables),
    *(a_deep_study_file, a_study_file_with_an_endless_key),
    *only_in_full(one_huge_reply_under_many_repeated_keys, huge_replies_under_one_key),
    *only_in_full(a_log_of_nothing, a_huge_image, a_huge_lock, a_huge_row, wording_that_never_ends),
]


@pytest.mark.parametrize("plant", BOMBS)
def test_a_bomb_is_refused_within_the_caps(campaign, user, root, plant):
    plant(root)
    outcomes = try_commands(campaign, user, root, [("verify",), ("replay", "trial"), ("export",)])
    assert any(outcome.status for outcome in outcomes[:2])
    campaign.counts["bombs refused"] += 1


@pytest.mark.full
@pytest.mark.parametrize("plant", [a_crowd_of_replies_under_one_key, a_log_with_a_crowd_of_replies])
def test_fifty_thousand_replies_to_one_request_are_read_within_the_caps(
    campaign, user, root, plant
):
    plant(root)
    verified, exported = try_commands(campaign, user, root, [("verify",), ("export",)])
    assert "more than one reply" in verified.stdout
    assert exported.stdout.count("\n") > 50_000

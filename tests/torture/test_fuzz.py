"""Files that are malformed at random, with checksums to match."""

import json
import shutil
import tomllib
from array import array
from pathlib import Path
from zlib import crc32

import pytest
from msgspec.structs import replace

from reread.release.bag import TAG_MANIFEST, seal_bag
from reread.store.canonical import digest
from reread.store.entries import Entry
from reread.store.pack import Pack
from reread.store.packing import build_pack
from tests.support.studies import study_file, write_study
from tests.torture.mangling import (
    as_toml,
    forge,
    mangle_bytes,
    mangle_json,
    mangle_lines,
    mangle_value,
    relist,
)
from tests.torture.strangers import lay_bait, try_commands
from tests.torture.world import ATTEST, NAMED_RUN, checked_files, kind_of

EXAMPLES = Path(__file__).parents[2] / "replay"
FIRST_CASE = {"trial": "visit-0", "films": "film0"}
ON_THE_STORE = [
    *[("export",), ("export", "--legacy"), ("replay", "trial"), ("replay", "films"), ("repack",)],
    *[("prune", "--yes"), ("repair", "--salvage"), ("sql", "SELECT count(*) FROM calls")],
]


def commands_on(name, root):
    study = next((each for each in ("trial", "films", "ward") if each in name), None)
    if study is None:
        return [("exec", *NAMED_RUN), ("exec", "--record", *NAMED_RUN), ("prune",), release(root)]
    return [
        *[("replay", study), ("tables", study), ("run", study, ATTEST), ("rescore", study)],
        *[("diff", study), ("show", study), ("sql", "--study", study, "SELECT * FROM steps")],
        ("show", study, FIRST_CASE[study]) if study in FIRST_CASE else release(root),
        ("report", "--out", root.parent / "out"),
    ]


def release(root):
    return ("release", "ward", "--audience", "public", "--out", root.parent / "out")


def some_of(commands, chance):
    """In their own order, readers first."""
    chosen = chance.sample(commands, 2)
    return [("verify",), *(each for each in commands if each in chosen)]


@pytest.mark.parametrize(
    "ending", [".lock", "calls.jsonl", "pixels.jsonl", "cases/", "rows/", ".json"]
)
def test_a_studys_files(campaign, user, world, fresh, ending):
    chance = campaign.chance
    names = checked_files(world.root)
    names = [each for each in names if each.endswith(ending) or f"/{ending}" in each]
    for _ in campaign.trials(1, 100):
        root, name = lay_bait(fresh(world.root)), chance.choice(names)
        print(name)
        mangle = mangle_lines if name.endswith(".jsonl") else mangle_json
        forge(root, name, mangle((root / name).read_bytes(), chance))
        try_commands(campaign, user, root, some_of(commands_on(name, root), chance))
        campaign.counts["locks, manifests, cases, rows and tables"] += 1


def test_the_study_file(campaign, user, world, fresh):
    chance = campaign.chance
    studies = [study_file(world.root, name) for name in ("trial", "films")]
    studies += sorted(EXAMPLES.glob("*/study.toml")) if campaign.full else []
    for _ in campaign.trials(8, 400):
        root, path = lay_bait(fresh(world.unrun)), chance.choice(studies)
        shutil.copytree(EXAMPLES / "cohorts", root / "replay" / "cohorts")
        study = tomllib.loads(path.read_text(encoding="utf-8"))
        print(path, mangle_value(study, chance))
        write_study(root, as_toml(study), "fuzzed")
        if chance.random() < 0.1:
            study_file(root, "fuzzed").write_bytes(mangle_bytes(path.read_bytes(), chance))
        try_commands(campaign, user, root, [("run", "fuzzed", "--dry-run", "--public")])
        campaign.counts["study files"] += 1


def mangled_entry(entry, chance):
    part = chance.choice(["subject", "value", "notes"])
    if part == "subject":
        return Entry.of(entry.kind, mangle_json(entry.subject, chance), entry.value, entry.notes)
    if part == "notes":
        return replace(entry, notes=(mangle_json(b'{"case_id":"c","reading":"A"}', chance),))
    mangle = mangle_bytes if entry.kind == "images" else mangle_json
    return replace(entry, value=mangle(entry.value, chance))


def with_a_mangled_entry(pack, chance):
    """Added beside the sound one or in its place, so that conflicts are met too."""
    entries = [pack.entry(place) for place in range(len(pack))]
    at = chance.randrange(len(entries))
    entries[at : at + chance.randrange(2)] = [mangled_entry(entries[at], chance)]
    return build_pack(entries)


def with_a_mangled_index(pack, chance):
    data = pack.path.read_bytes()
    line = data[: data.index(b"\n") + 1]
    numbers = array("I", data[len(line) : pack.suffixes_start])
    at = chance.randrange(len(numbers))
    odd = [0, 1, 2**32 - 1, len(data), abs(numbers[at] - 1), chance.choice(numbers)]
    numbers[at] = chance.choice(odd)
    return named(pack.kind, line + numbers.tobytes(), data[pack.suffixes_start :])


def with_mangled_frames(pack, chance):
    data, split = pack.path.read_bytes(), pack.suffixes_start
    return named(pack.kind, data[:split], mangle_bytes(data[split:], chance))


def named(kind, index, rest):
    return f"{kind}-{digest(index + rest)[:32]}-{digest(index)[:16]}.pack", index + rest


@pytest.mark.parametrize("spoil", [with_a_mangled_entry, with_a_mangled_index, with_mangled_frames])
def test_packs(campaign, user, world, fresh, spoil):
    chance = campaign.chance
    for _ in campaign.trials(2, 120):
        root = lay_bait(fresh(world.root))
        packs = sorted(root.glob("cache/*.pack"), key=lambda p: (kind_of(p.name), len(Pack(p))))
        name, data = spoil(Pack(path := chance.choice(packs)), chance)
        path.unlink()
        (root / "cache" / name).write_bytes(data)
        relist(root, {f"cache/{name}": digest(data)}, {f"cache/{path.name}"} - {f"cache/{name}"})
        verified, *others = try_commands(campaign, user, root, some_of(ON_THE_STORE, chance))
        if verified.status == 0:
            assert not any("Run `reread verify`" in each.stderr for each in others), others
        campaign.counts["packs"] += 1


def test_logs(campaign, user, world, fresh):
    def mangle_fields(line, chance):
        fields = line.split(b"\t")[1:]
        at = chance.randrange(len(fields))
        fields[at] = (mangle_json if at else mangle_bytes)(fields[at], chance)
        return b"%08x\t%s" % (crc32(rest := b"\t".join(fields)), rest)

    for _ in campaign.trials(3, 100):
        root = lay_bait(fresh(world.root))
        (log,) = root.glob("cache/*.log")
        log.write_bytes(mangle_lines(log.read_bytes(), campaign.chance, mangle_fields))
        try_commands(campaign, user, root, some_of(ON_THE_STORE, campaign.chance))
        campaign.counts["logs"] += 1


def test_call_logs(campaign, user, world, fresh, tmp_path):
    root, sound = lay_bait(fresh(world.empty)), user.run(world.root, "export").stdout.encode()
    sound += world.public_log.read_bytes()
    lines = [
        mangle_json(campaign.chance.choice(sound.splitlines()), campaign.chance)
        for _ in campaign.trials(100, 3000)
    ]
    (tmp_path / "calls.jsonl").write_bytes(b"\n".join(lines))
    commands = [
        ("import", "--public", "--json", tmp_path / "calls.jsonl"),
        ("verify",),
        ("export",),
    ]
    imported, verified, exported = try_commands(campaign, user, root, commands)
    assert json.loads(imported.stdout)["lines"] > 0
    assert (verified.status, exported.status) == (0, 0)
    campaign.counts["lines of call logs"] += len(lines)


def test_a_public_release(campaign, user, world, fresh):
    chance, sound = campaign.chance, world.root.parent / "public"
    names = ["data/release.json", "data/tables/tables.json", "data/rows/solo.csv"]
    for _ in campaign.trials(3, 150):
        root = fresh(sound)
        path = root / chance.choice(names)
        mangle = mangle_json if path.suffix == ".json" else mangle_bytes
        path.write_bytes(mangle(path.read_bytes(), chance))
        (root / TAG_MANIFEST).unlink()
        seal_bag(root, "forged")
        for words in ("verify", "tables"):
            user.run(root, words, status=[0, 1, 2])
        campaign.counts["releases"] += 1

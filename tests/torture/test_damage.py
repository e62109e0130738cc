"""Files that rot, get cut, go missing or change places."""

import json
from contextlib import suppress

import pytest

from reread import Damage, Miss
from reread.release.bag import MANIFEST, TAG_MANIFEST
from reread.store.checksums import CHECKSUMS
from tests.support.stores import flip, overwrite
from tests.torture.sampling import only_in_full
from tests.torture.world import (
    MARKER,
    READERS,
    WRITERS,
    answers,
    checked_files,
    everything_stored,
    kind_of,
)


def flip_a_bit(root, name, _names, chance):
    flip(root / name, chance.randrange((root / name).stat().st_size), chance.randrange(8))
    return [name]


def cut(root, name, _names, chance):
    data = (root / name).read_bytes()
    overwrite(root / name, data[: chance.randrange(len(data))])
    return [name]


def delete(root, name, _names, _chance):
    (root / name).unlink()
    return [name]


def swap(root, name, names, chance):
    """Half of the time with a file of its own sort, which is the hardest to tell."""
    data = (root / name).read_bytes()
    others = [each for each in names if (root / each).read_bytes() != data]
    alike = [each for each in others if each.rpartition(".")[2] == name.rpartition(".")[2]]
    other = chance.choice(alike if alike and chance.random() < 0.5 else others)
    overwrite(root / name, (root / other).read_bytes())
    overwrite(root / other, data)
    return [name, other]


HARMS = [flip_a_bit, cut, delete, swap]


def targets(root):
    """A log is in no manifest, so of these harms only a flip differs from what a kill leaves."""
    names = [name for name in checked_files(root) if (root / name).stat().st_size]
    sealed = [name for name in names if not name.endswith(".log")]
    return dict.fromkeys(HARMS, sealed) | {flip_a_bit: names}


def must_be_named(harmed):
    """With a list of checksums damaged, nothing says what the other files should be."""
    lists = {name for name in harmed if name.endswith((CHECKSUMS, MANIFEST))}
    return lists or set(harmed)


def named_by_verify(user, root):
    verdict = json.loads(user.run(root, "verify", "--json", status=[1]).stdout)
    return {finding["path"] for finding in verdict["findings"]}


@pytest.fixture(scope="module")
def sound_output(user, world):
    return {reader: user.run(world.root, *reader).stdout for reader in READERS}


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("batch", [1, *only_in_full(*range(2, 11))])
def test_verify_names_the_file_and_no_read_is_wrong(
    campaign, user, world, sound_output, fresh, harm, batch
):
    root, chance = fresh(world.root), campaign.chance
    names, stored = targets(root)[harm], everything_stored(root)
    order = chance.sample(names, len(names))
    for trial in campaign.trials(6, 125):
        harmed = harm(root, order[trial % len(order)], names, chance)
        assert named_by_verify(user, root) >= must_be_named(harmed), harmed
        for read, found in zip(stored, answers(root, stored), strict=True):
            assert found in (Damage, stored[read]), (harmed, read)
            campaign.counts["reads refused as damage" if found is Damage else "reads right"] += 1
        if trial % 3 == 0:
            reader = chance.choice(READERS)
            outcome = user.run(root, *reader, status=[0, 1, 2])
            assert_nothing_wrong_is_shown(reader, outcome, sound_output[reader], harmed)
            campaign.counts["other commands run on damage"] += 1
        for name in harmed:
            (root / name).write_bytes((world.root / name).read_bytes())
        campaign.counts[f"found by verify: {harm.__name__.replace('_', ' ')}"] += 1
    campaign.counts["most files harmed in turn"] = len(names)
    user.run(root, "verify")


def assert_nothing_wrong_is_shown(reader, outcome, sound, harmed):
    assert MARKER not in outcome.output or "--gated" in reader, (reader, harmed)
    if reader[0] == "export":
        assert set(outcome.stdout.splitlines()) <= set(sound.splitlines()), harmed
    # A changed study file or data file is, to the others, an edit that they are there to show.
    if outcome.status == 0 and reader[0] in ("export", "replay", "show", "tables"):
        assert outcome.stdout == sound, (reader, harmed)


def test_no_writer_blesses_damage_and_a_copy_repairs_it(campaign, user, world, fresh):
    chance, names = campaign.chance, targets(world.root)
    for _ in campaign.trials(2, 150):
        root, harm = fresh(world.root), chance.choice(HARMS)
        # `run` locks an edited study anew, and salvage gives files up: both are what was asked.
        own = [each for each in names[harm] if not each.endswith(("study.toml", "q.csv"))]
        own = [each for each in own if "/data/" not in each]
        harmed = harm(root, chance.choice(own), own, chance)
        damage = {name: (root / name).read_bytes() for name in harmed if (root / name).exists()}
        writer = chance.choice([each for each in WRITERS if "--salvage" not in each])
        user.run(root, *writer, status=[0, 1, 2])
        left = {name for name in damage if (root / name).read_bytes() == damage[name]}
        left |= {name for name in harmed if not (root / name).exists()}
        assert not left or named_by_verify(user, root) >= must_be_named(left), (writer, harmed)
        user.run(root, "repair", "--from", world.root)
        user.run(root, "verify")
        campaign.counts["writers run on damage, then repaired from a copy"] += 1


def test_a_log_that_is_cut_or_lost_gives_misses_and_nothing_wrong(campaign, world, fresh):
    root, chance = fresh(world.root), campaign.chance
    stored = everything_stored(root)
    logs = [name for name in checked_files(root) if name.endswith(".log")]
    for _ in campaign.trials(2, 50):
        (name,) = chance.choice([cut, delete])(root, chance.choice(logs), logs, chance)
        for read, expected in stored.items():
            with suppress(Miss):
                assert next(answers(root, [read])) in ([], expected), (name, read)
        (root / name).write_bytes((world.root / name).read_bytes())
        campaign.counts["unsealed logs cut or lost, which verify cannot see"] += 1


@pytest.mark.parametrize("audience", ["public", "credentialed"])
def test_damage_to_a_release_is_found(campaign, user, world, fresh, audience):
    sound = world.root.parent / audience
    root, chance = fresh(sound), campaign.chance
    files = (path for path in root.rglob("*") if path.is_file() and path.stat().st_size)
    names = sorted((path.relative_to(root).as_posix() for path in files), key=kind_of)
    for _ in campaign.trials(5, 200):
        harmed = chance.choice(HARMS)(root, chance.choice(names), names, chance)
        found = named_by_verify(user, root)
        # Nothing pins the tag manifest, so a changed line of it shows as a change in its file.
        assert TAG_MANIFEST in harmed or found >= must_be_named(harmed), harmed
        user.run(root, "tables", status=[1])
        for name in harmed:
            (root / name).write_bytes((sound / name).read_bytes())
        campaign.counts["found by verify: harms to a release"] += 1

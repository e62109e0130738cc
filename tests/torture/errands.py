"""The commands that write, each with the archive that it starts from and what it must end with."""

import json
import shutil
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from reread import Archive
from reread.store.entries import KINDS
from tests.support.studies import ALONE, PEERS, edit_study, snapshot
from tests.torture.faults import Receipts, struck
from tests.torture.world import ATTEST, MARKER, NAMED_RUN

OUT = "OUT"
"""Stands for a fresh folder beside the archive."""
RELEASE = ("release", "ward", "--out", OUT, "--audience")
USUAL_ERRANDS = ["run gated", "import", "repack", "prune", "merge", "release credentialed"]
OTHER_ERRANDS = [
    *("run", "run with images", "run edited", "run gated edited"),
    *("record a script", "import gated", "release public"),
]


class Errand(NamedTuple):
    name: str
    start: Path
    arguments: tuple
    steps: list = ()
    expected: dict | None = None

    def words(self, root):
        return [root.parent / "out" if word == OUT else word for word in self.arguments]

    def choose_step(self, chance):
        """Every place in the code is as likely as any other, however often it is passed."""
        places = defaultdict(list)
        for number, step in enumerate(self.steps):
            places[step].append(number)
        return chance.choice(places[chance.choice(sorted(places))])


def rehearse(name, world, child, folder):
    """Runs it once unharmed, to learn its steps and its result."""
    start, arguments = _recipes(world)[name]
    errand = Errand(name, shutil.copytree(start, folder / "start"), arguments)
    if name == "run edited":
        edit_study(errand.start, PEERS, ALONE)
    if name == "run gated edited":
        edit_study(errand.start, "One letter.", "A letter.", "ward")
    root = shutil.copytree(errand.start, folder / "rehearsal" / "archive")
    outcome, steps = child.call(struck, new_receipts(folder), None, 0, root, *errand.words(root))
    assert outcome.status == 0, outcome
    return errand._replace(steps=steps, expected=result_in(root))


def _recipes(world):
    return {
        "run": (world.unrun, ("run", "trial")),
        "run with images": (world.unrun, ("run", "films")),
        "run gated": (world.unrun, ("run", "ward", ATTEST)),
        "run edited": (world.root, ("run", "trial")),
        "run gated edited": (world.root, ("run", "ward", ATTEST)),
        "record a script": (world.root, ("exec", "--record", *NAMED_RUN[:-1], NAMED_RUN[-1] * 2)),
        "import": (world.root, ("import", world.public_log)),
        "import gated": (world.empty, ("import", "--gated", world.gated_log)),
        "repack": (world.root, ("repack",)),
        "prune": (world.root, ("prune", "--yes", "--legacy")),
        "merge": (world.empty, ("merge", "--gated", world.root)),
        "release public": (world.root, (*RELEASE, "public")),
        "release credentialed": (world.root, (*RELEASE, "credentialed")),
    }


def new_receipts(folder):
    (folder / "receipts").mkdir(exist_ok=True)
    return Receipts(folder / "receipts")


def result_in(root):
    """Every entry, and every file but those that depend on chance: packs, salts and secrets."""
    by_chance = ("cache/", "SHA256SUMS", "releases/", "ward/study.lock", "gated.digest")
    hidden = (".locks/", ".staging/.gitignore", ".tmp")
    files = {
        name: data
        for name, data in snapshot(root).items()
        if not any(part in name for part in by_chance + hidden)
        and not (".staging/" in name and name.endswith(".lock"))
    }
    return files | {"entries": entries_in(root)}


def errands_of(campaign):
    return USUAL_ERRANDS + OTHER_ERRANDS * campaign.full


def entries_in(root):
    stores = Archive(root).stores
    return {(each.tier, e) for each in stores for kind in KINDS for e in each.entries(kind)}


def check_after_a_fault(user, errand, root):
    """What must hold at any moment. True if `verify` asked for the command to be run again."""
    kept = entries_in(errand.start) & errand.expected["entries"]
    assert kept <= entries_in(root)
    verdict = json.loads(user.run(root, "verify", "--json", status=[0, 1]).stdout)
    if not verdict["holds"] and "edited" not in errand.name:
        assert "was killed" in verdict["next_steps"][0], verdict

    out = root.parent / "out"
    if out.exists():
        user.run(out, "verify")
    outside = {
        name: data
        for name, data in snapshot(root.parent).items()
        if not name.startswith(("archive/gated/", "out/"))
    }
    assert [name for name in outside if not name.startswith("archive/")] == []
    assert [name for name, data in outside.items() if MARKER.encode() in data] == []
    assert not any(MARKER.encode() in entry.subject + entry.value for entry in _public(root))
    return not verdict["holds"] and "edited" not in errand.name


def _public(root):
    return (entry for tier, entry in entries_in(root) if tier == "public")


def check_resumed(user, errand, root):
    shutil.rmtree(root.parent / "out", ignore_errors=True)
    user.run(root, *errand.words(root))
    found = result_in(root)
    assert found.keys() == errand.expected.keys()
    assert [name for name in found if found[name] != errand.expected[name]] == []
    user.run(root, "verify")
    if "--out" in errand.arguments:
        user.run(root.parent / "out", "verify")

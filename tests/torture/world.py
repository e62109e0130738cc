"""A small archive with every kind of file, and all that can be read from it."""

import base64
import json
import re
import sys
from pathlib import Path
from shutil import copytree
from typing import NamedTuple

from reread import Archive, Damage
from reread.store.checksums import CHECKSUMS, read_checksums
from tests.support.stores import answer, leave_log, noise, question
from tests.support.studies import (
    ALONE,
    FILMS,
    MODEL,
    PEERS,
    QUESTIONS,
    write_films,
    write_questions,
    write_study,
)

MARKER = "ZQX"
"""In every gated id, prompt and imported reply."""
ATTEST = "--attest-no-retention"

SCRIPT = """
import json, os, urllib.request
body = {"model": "small", "messages": [{"role": "user", "content": "Patient 90?"}]}
urllib.request.urlopen(urllib.request.Request(
    os.environ["OPENAI_BASE_URL"] + "/chat/completions",
    json.dumps(body).encode(),
    {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]},
))
"""
NAMED_RUN = ("--name", "script", "--", sys.executable, "-S", "-c", SCRIPT)

READERS = [
    ("replay", "trial"),
    ("replay", "films"),
    ("replay", "ward"),
    ("tables", "trial", "--format", "csv"),
    ("export",),
    ("export", "--legacy"),
    ("export", "--gated"),
    ("cohort", "trial"),
    ("show", "trial", "visit-0"),
    ("show", "films", "film0"),
    ("diff", "trial"),
    ("run", "trial", "--dry-run"),
    ("prune",),
    ("exec", *NAMED_RUN),
]
WRITERS = [
    ("run", "trial"),
    ("run", "films"),
    ("run", "ward"),
    ("rescore", "trial"),
    ("repack",),
    ("prune", "--yes"),
    ("repair", "--salvage"),
]


class World(NamedTuple):
    empty: Path
    unrun: Path
    """The archive with its study files and data alone."""
    root: Path
    public_log: Path
    gated_log: Path
    """Calls, images and legacy lines that are still to be imported."""


def build_world(user, folder):
    root = folder / "archive"
    user.run(folder, "init", root)
    empty = copytree(root, folder / "empty")
    user.run(folder, "init", root, "--public")
    model = MODEL.format(provider="openai")
    write_questions(root / "replay/trial/q.csv", 4)
    write_study(root, model + QUESTIONS.format(path="replay/trial/q.csv") + PEERS)
    write_films(root / "replay/films/data", 2, size=32)
    films = FILMS.format(path="replay/films/data/films.csv", images="stored")
    write_study(root, model + films, "films")
    write_questions(root / "gated/data/q.csv", 12, MARKER)
    write_study(root, model + QUESTIONS.format(path="gated/data/q.csv") + ALONE, "ward")
    Archive(root).gated.prepare()
    unrun = copytree(root, folder / "unrun")

    for study in ("trial", "films", "ward"):
        user.run(root, "run", study, ATTEST)
    user.run(root, "exec", "--record", *NAMED_RUN)
    user.run(root, "release", "ward", "--audience", "public", "--out", folder / "public")
    user.run(
        root, "release", "ward", "--audience", "credentialed", "--out", folder / "credentialed"
    )
    user.run(root, "import", write_log(folder / "public.jsonl", range(6)))
    user.run(root, "import", "--gated", write_log(folder / "gated.jsonl", range(6, 9), MARKER))
    leave_log(Archive(root).public, [20, 21])
    leave_log(Archive(root).gated, [22])
    user.run(root, "verify")
    public_log = write_log(folder / "more.jsonl", range(30, 45))
    return World(
        empty, unrun, root, public_log, write_log(folder / "ward.jsonl", range(15), MARKER)
    )


def write_log(path, numbers, marker=""):
    lines = []
    for n in numbers:
        line = {"model": "small", "prompt": question(n) + marker, "response": answer(n) + marker}
        if n % 3 == 1:
            line["image"] = f"data:image/png;base64,{base64.b64encode(noise(n).png()).decode()}"
        legacy = {"k": f"{n:064x}", "resp": line["response"]}
        lines.append(legacy if n % 3 == 2 else line | {"case_id": f"c{n}"})
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    return path


def checked_files(root):
    """Every file that `verify` answers for."""
    names = []
    for store in Archive(root).stores:
        logs = [f"cache/{log.name}" for log in store.root.glob("cache/*.log")]
        tier = "gated/" if store.gated else ""
        names += [tier + name for name in (CHECKSUMS, *read_checksums(store.root), *logs)]
    return sorted(names, key=kind_of)


def kind_of(name):
    """Without the parts of a name that differ from one recording to the next."""
    return re.sub(r"-?[0-9a-f]{16,}(-\d{6})?", "", name)


def everything_stored(root):
    """Each read that the stores answer, as (tier, method, argument), with its answer."""
    reads = []
    for store in Archive(root).stores:
        for key in {call.key for call in store.calls()}:
            reads += [(store.tier, method, key) for method in ("replies", "calls_under", "call")]
        for kind, name in (("images", "image"), ("legacy", "legacy")):
            subjects = (json.loads(entry.subject) for entry in store.entries(kind))
            reads += [(store.tier, name, subject[name]) for subject in subjects]
    return dict(zip(reads, answers(root, reads), strict=True))


def answers(root, reads):
    """`Damage` stands for a read that was refused as damage."""
    archive = Archive(root)
    for tier, method, argument in reads:
        try:
            yield getattr(getattr(archive, tier), method)(argument)
        except Damage:
            yield Damage

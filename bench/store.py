"""The store's size, audit, lookup, first reply and durable writes, beside the peers."""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path

import zstandard

from bench import store_peers
from bench.corpus import LARGE_COPIES, Corpus, build, logged_lines
from bench.timing import ROOT, Result, best_seconds, in_turn, peer_python, run
from reread.store.archive import create_archive
from reread.store.files import file_digest
from reread.store.importing import import_logs
from reread.store.records import Reply, Request, user_message

FIRST_REPLY = """
import json, sys, reread
call = json.loads(open(sys.argv[2], "rb").readline())
archive = reread.Archive(sys.argv[1])
print(len(archive.lookup(call["model"], call["prompt"], call["temperature"], call["draw"]).text))
"""
LOOKUPS = """
import sys, reread
from bench.store_peers import rate, read
lookup, calls = reread.Archive(sys.argv[1]).lookup, list(read(sys.argv[2]))
print(rate(lambda c: lookup(c["model"], c["prompt"], c["temperature"], c["draw"]), calls))
"""
VERIFY_UNDER_A_HEAP_LIMIT = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (200_000_000, 200_000_000))
from reread.cli import main
main(sys.argv[1:])
"""


def measure() -> list[Result]:
    peer_python()
    with tempfile.TemporaryDirectory() as scratch:
        real = build("real", Path(scratch, "real"), 1)
        large = build("large", Path(scratch, "large"), LARGE_COPIES)
        for corpus in (real, large):
            run(_peer("fill_dspy", corpus.folder / "dspy", corpus.calls))
        return [
            *size(real),
            verify(large),
            *lookups(real),
            *lookups(large),
            first_reply(large),
            durable_adds(Path(scratch, "adds")),
        ]


def size(corpus: Corpus) -> list[Result]:
    """Ours also holds the labels of every logged line, which the peers do not."""
    log = corpus.folder / "labelled.jsonl"
    log.write_text("".join(json.dumps(line) + "\n" for line in logged_lines()), encoding="utf-8")
    archive = create_archive(corpus.folder / "labelled", public=True)
    import_logs(archive.public, [log], "")
    ours = _megabytes(archive.root / "cache") + _megabytes(archive.root / "manifests")
    work = f"Size of cache/ and manifests/, {corpus.name}"
    return [
        Result(work, ours, "git, a blob per call, repacked", _git_megabytes(corpus), "MB", goal=2),
        Result(work, ours, "DSPy's disk cache", _megabytes(corpus.folder / "dspy"), "MB"),
        Result(work, ours, "tar.zst (no random access)", _tar_megabytes(corpus), "MB"),
    ]


def verify(corpus: Corpus) -> Result:
    sums = corpus.folder / "SHA256SUMS"
    sums.write_text(f"{file_digest(corpus.calls)}  {corpus.calls}\n", encoding="utf-8")
    verifying = [sys.executable, "-c", VERIFY_UNDER_A_HEAP_LIMIT, "-C", corpus.archive, "verify"]
    ours, theirs = in_turn(verifying, ["sha256sum", "-c", sums], rounds=5)
    work = f"verify, {corpus.name}, with the heap capped at 200 MB"
    return Result(work, ours, "sha256sum -c on JSONL", theirs, "s", goal=2)


def lookups(corpus: Corpus) -> list[Result]:
    """Each in a process of its own, and in turn."""

    def rate(name: str) -> float:
        if name == "archive":
            return float(
                run([sys.executable, "-c", LOOKUPS, corpus.archive, corpus.sample], cwd=ROOT)
            )
        return float(run(_peer(f"look_up_{name}", corpus.folder / name, corpus.sample)))

    rounds = [{name: rate(name) for name in ("archive", "dspy", "lmdb", "dict")} for _ in range(5)]
    best = {name: max(rates[name] for rates in rounds) for name in rounds[0]}
    work = f"Archive.lookup, random, {corpus.name}"
    return [
        Result(work, best["archive"], peer, best[name], "/s", goal)
        for name, peer, goal in (
            ("dspy", "DSPy's disk cache", 2),
            ("lmdb", "LMDB, the sampled calls (no compression or check)", None),
            ("dict", "a dict in memory, the sampled calls", None),
        )
    ]


def first_reply(corpus: Corpus) -> Result:
    ours, theirs = in_turn(
        [sys.executable, "-c", FIRST_REPLY, corpus.archive, corpus.sample],
        _peer("first_dspy", corpus.folder / "dspy", corpus.sample),
        rounds=15,
    )
    work = f"Process start to first reply, {corpus.name}"
    return Result(work, ours, "DSPy's disk cache", theirs, "s", goal=2)


def durable_adds(root: Path, count: int = 6400) -> Result:
    def add(number: int) -> None:
        writer.add(Request("m", [user_message(f"Case {number}")], {}), 0, Reply("A"))

    def sync_each() -> None:
        with (root / "plain.jsonl").open("ab", buffering=0) as file:
            for number in range(count):
                file.write(b'{"prompt": "Case %d", "response": "A"}\n' % number)
                os.fsync(file.fileno())

    with create_archive(root, True).public.writer() as writer, ThreadPoolExecutor(64) as threads:
        ours = count / best_seconds(lambda: list(threads.map(add, range(count))), repeats=1)
    theirs = count / best_seconds(sync_each, repeats=1)
    return Result(
        "Durable adds from 64 threads", ours, "append and fsync, one thread", theirs, "/s"
    )


def _peer(*arguments: object) -> list[object]:
    # -P keeps this folder off the path, where its modules would hide the peers' own.
    return [peer_python(), "-P", store_peers.__file__, *arguments]


def _megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def _git_megabytes(corpus: Corpus) -> float:
    folder = corpus.folder / "git"
    run(["git", "init", "-q", folder])
    with corpus.calls.open("rb") as lines:
        for line in lines:
            (folder / sha256(line).hexdigest()).write_bytes(line)
    git = ["git", "-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "user.name=bench"]
    git += ["-c", "user.email=bench@example.org"]
    for step in (["add", "-A"], ["commit", "-m", "calls"], ["repack", "-adf", "--window=250"]):
        subprocess.run([*git, *step], cwd=folder, check=True, capture_output=True)
    return _megabytes(folder / ".git" / "objects")


def _tar_megabytes(corpus: Corpus) -> float:
    plain = corpus.folder / "calls.tar"
    with tarfile.open(plain, "w") as tar:
        tar.add(corpus.calls, corpus.calls.name)
    return len(zstandard.compress(plain.read_bytes(), 19)) / 1e6

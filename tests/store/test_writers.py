import errno
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest

from reread import Archive
from reread.store.audit import audit
from reread.store.records import Reply
from tests.support.stores import (
    answer,
    ask,
    crash_states,
    entry,
    fill,
    key_of,
    leave_log,
    noise,
    question,
)

RACER = """
import sys, reread
from reread.store import writer
from tests.support.stores import Reply, ask, question

writer.PACK_ENTRIES = 7
with reread.Archive(sys.argv[1]).public.writer() as adding:
    for number in range(40):
        adding.add(ask(question(number)), 0, Reply(sys.argv[2]))
        print(number, flush=True)
"""


def texts(store, number):
    return {reply.text for reply in store.replies(key_of(number))}


def test_eight_writers_racing_on_the_same_keys_lose_nothing_though_three_are_killed(archive):
    racers = {
        name: subprocess.Popen(
            [sys.executable, "-c", RACER, archive.root, name],
            stdout=subprocess.PIPE,
            cwd=Path(__file__).parents[2],
        )
        for name in "ABCDEFGH"
    }
    killed_at = {"A": 0, "B": 6, "C": 20}

    def follow(name):
        acknowledged = []
        with racers[name] as racer:
            for number in map(int, racer.stdout):
                if killed_at.get(name) == number:
                    racer.kill()
                acknowledged.append(number)
                assert name in texts(Archive(archive.root).public, number)
        assert name in killed_at or racer.returncode == 0
        return acknowledged

    with ThreadPoolExecutor(8) as readers:
        acknowledged = dict(zip(racers, readers.map(follow, racers), strict=True))
    assert audit(archive.public).findings == []
    fill(archive.public, [])
    assert {path.suffix for path in (archive.root / "cache").iterdir()} == {".pack"}
    for name, numbers in acknowledged.items():
        assert all(name in texts(archive.public, number) for number in numbers)
    assert sorted(archive.public.conflicts()) == sorted(map(key_of, range(40)))


@pytest.mark.parametrize("tier", ["public", "gated"])
def test_a_kill_at_any_step_of_writing_loses_nothing_acknowledged(archive, tmp_path, tier):
    with crash_states(archive.root, tmp_path) as states, getattr(archive, tier).writer() as adding:
        adding.add_entries(map(entry, range(3)))
        adding.add_image(noise(1))
        acknowledged_from = len(states)
    assert len(states) > acknowledged_from + 4
    for step, state in enumerate(states):
        store = getattr(Archive(state), tier)
        assert audit(store).findings == []
        fill(store, [9])
        if step >= acknowledged_from:
            assert [texts(store, n) for n in range(3)] == [{answer(n)} for n in range(3)]
            assert store.image(noise(1).digest) == noise(1)
        assert audit(store).findings == audit(store).notices == []


def test_a_live_writers_log_is_left_alone_and_a_dead_ones_is_sealed(archive):
    with archive.public.writer() as adding:
        adding.add_entries([entry(1)])
        (live,) = (archive.root / "cache").glob("*.log")
        leave_log(Archive(archive.root).public, [2])
        fill(Archive(archive.root).public, [])
        assert list((archive.root / "cache").glob("*.log")) == [live]
    assert [texts(archive.public, n) for n in (1, 2)] == [{answer(1)}, {answer(2)}]


def test_threads_share_syncs_and_each_returns_only_once_its_reply_is_synced(archive):
    synced = [b""]

    def slow_sync(_):
        written = b"".join(log.read_bytes() for log in (archive.root / "cache").glob("*.log"))
        time.sleep(0.01)
        synced.append(written)

    def add(number):
        adding.add(ask(question(number)), 0, Reply(answer(number)))
        assert answer(number).encode() in synced[-1]
        assert texts(archive.public, number) == {answer(number)}

    with (
        archive.public.writer() as adding,
        mock.patch("os.fsync", slow_sync),
        ThreadPoolExecutor(64) as threads,
    ):
        list(threads.map(add, range(256)))
    assert len(synced) < 64
    assert adding.added["calls"] == 256


def disk_full():
    return mock.patch("os.fsync", side_effect=OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)))


def test_a_full_disk_fails_that_add_and_spoils_no_other(archive):
    with archive.public.writer() as adding:
        adding.add_entries([entry(1)])
        with disk_full(), pytest.raises(OSError, match=r"\.log"):
            adding.add_entries([entry(2)])
        adding.add_entries([entry(3)])
        reader = Archive(archive.root).public
        assert [texts(reader, n) for n in (1, 2, 3)] == [{answer(1)}, set(), {answer(3)}]


def test_a_full_disk_at_sealing_leaves_the_log(archive):
    adding = archive.public.writer().__enter__()
    adding.add_entries([entry(1)])
    with disk_full(), pytest.raises(OSError, match=r"\.pack"):
        adding.__exit__(None, None, None)
    assert [path.suffix for path in (archive.root / "cache").iterdir()] == [".log"]
    assert texts(archive.public, 1) == {answer(1)}
    fill(archive.public, [])
    assert audit(archive.public).notices == []


def test_a_read_only_archive_gives_a_plain_error(archive, reread):
    refusal = OSError(errno.EROFS, "Read-only file system", str(archive.root))
    with mock.patch("os.open", side_effect=refusal):
        result = reread("-C", archive.root, "import", "-", input="", status=2)
    assert result.stderr == f"reread: {archive.root}: Read-only file system\n"

import errno
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from reread import Archive
from reread.store.audit import audit
from reread.store.records import Reply
from reread.store.writer import call_entry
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


def texts(store, number):
    return {reply.text for reply in store.replies(key_of(number))}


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


def test_an_entry_that_does_not_fit_takes_no_other_along(archive):
    def sync_while_small(descriptor):
        go_on.wait()
        if os.fstat(descriptor).st_size > 50_000:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    go_on, large = threading.Event(), call_entry(ask("large"), 0, Reply("A" * 90_000))
    with archive.public.writer() as adding, mock.patch("os.fsync", sync_while_small):
        added = [adding.start_adding([each]) for each in (entry(1), large, entry(2), entry(3))]
        go_on.set()
        assert [bool(each.exception()) for each in added] == [False, True, False, False]
    assert [texts(archive.public, n) for n in (1, 2, 3)] == [{answer(n)} for n in (1, 2, 3)]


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

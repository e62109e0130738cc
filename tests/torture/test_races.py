"""Many processes on one archive at once."""

import os
import signal
from contextlib import ExitStack, nullcontext

import pytest

from reread import Archive
from reread.store import writer
from reread.store.records import Reply
from tests.support.stores import ask, key_of, question
from tests.support.studies import question_archive, results_of
from tests.torture.children import Child, Died, command

WRITERS = "ABCDEFGH"


def write(root, name, numbers, receipts):
    writer.PACK_ENTRIES = 7
    with Archive(root).public.writer() as adding, receipts.open("ab", buffering=0) as told:
        for number in numbers:
            if number is None:
                os.kill(os.getpid(), signal.SIGKILL)
            adding.add(ask(question(number)), 0, Reply(name))
            told.write(f"{name} {number}\n".encode())


def read(root, receipts, keep_open):
    """Each of the latest replies that a writer says is stored must be there now."""
    told = [line.split() for line in receipts.read_text().split("\n")[-40:-1]]
    archive = _opened.setdefault(root, Archive(root)) if keep_open else Archive(root)
    for name, number in told:
        found = texts(archive, int(number))
        # An archive that is kept open looks at the disk again only when it would miss.
        assert name in found or (keep_open and found and found <= set(WRITERS))
    return len(told)


_opened = {}


def texts(archive, number):
    return {reply.text for reply in archive.public.replies(key_of(number))}


def test_eight_writers_on_the_same_keys_lose_nothing_while_others_read_and_repack(
    campaign, model, user, world, fresh, tmp_path
):
    for _ in campaign.trials(1, 10):
        root, receipts, keys = fresh(world.empty), tmp_path / "receipts", 20 + 40 * campaign.full
        receipts.write_bytes(b"")
        with ExitStack() as stack:
            *racers, one, other = [stack.enter_context(Child(model.environment)) for _ in range(10)]
            doomed = campaign.chance.sample(WRITERS, 3)
            for name, racer in zip(WRITERS, racers, strict=True):
                numbers = campaign.chance.sample(range(keys), keys)
                if name in doomed:
                    numbers[campaign.chance.randrange(keys)] = None
                racer.start(write, root, name, numbers, receipts)
            while not all(racer.is_done() for racer in racers):
                one.start(read, root, receipts, True)
                other.start(read, root, receipts, False)
                user.run(root, "verify")
                user.run(root, "repack", status=[0, 2])
                campaign.counts["reads during the races, all right"] += (
                    one.result() + other.result()
                )
                campaign.counts["verifies during the races, all clean"] += 1
            for name, racer in zip(WRITERS, racers, strict=True):
                with pytest.raises(Died) if name in doomed else nullcontext():
                    racer.result()
        user.run(root, "repack")
        user.run(root, "verify")
        archive, told = Archive(root), set(receipts.read_text().splitlines())
        assert {f"{name} {n}" for n in range(keys) for name in texts(archive, n)} == told
        assert len(told) >= keys * (len(WRITERS) - len(doomed))
        campaign.counts["replies from eight writers, three of them killed: none lost"] += len(told)


def test_readers_are_not_misled_by_a_repack(campaign, model, user, world, fresh):
    sound = user.run(world.root, "export").stdout
    with Child(model.environment) as packer:
        for _ in campaign.trials(2, 60):
            root = fresh(world.root)
            packer.start(command, root, "repack")
            while not packer.is_done():
                if campaign.chance.random() < 0.5:
                    user.run(root, "verify")
                    campaign.counts["verifies during a repack, all clean"] += 1
                elif (exported := user.run(root, "export", status=[0, 1])).status:
                    assert "is missing" in exported.stderr
                    campaign.counts["exports that a repack stopped"] += 1
                else:
                    assert sorted(exported.stdout) == sorted(sound)
                    campaign.counts["exports during a repack, complete"] += 1
            assert packer.result().status == 0


def test_runs_of_one_study_at_once_leave_one_whole_result(campaign, model, user, tmp_path):
    alone = question_archive(tmp_path / "alone")
    user.run(alone, "run", "trial")
    with Child(model.environment) as one, Child(model.environment) as other:
        for trial in campaign.trials(1, 20):
            root = question_archive(tmp_path / str(trial))
            for racer in (one, other):
                racer.start(command, root, "run", "trial")
            first, second = sorted([one.result(), other.result()])
            assert first.status == 0
            assert second.status == 0 or "is being run by another process" in second.stderr
            user.run(root, "verify")
            assert results_of(root) == results_of(alone)
            campaign.counts["pairs of runs of one study at once"] += 1

"""A disk that fills up, and one that cannot be written at all."""

import errno
import os

import pytest

from tests.support.studies import snapshot
from tests.torture.errands import check_after_a_fault, check_resumed, errands_of, new_receipts
from tests.torture.faults import NoSpace, ReadOnly, SizeLimit, struck
from tests.torture.world import READERS


def assert_names_file_and_cause(outcome, number, folder):
    assert outcome.status == 2, outcome
    naming = [line for line in outcome.stderr.splitlines() if line.startswith(f"reread: {folder}")]
    assert any(os.strerror(number) in line for line in naming), outcome


def test_a_full_disk_gives_a_clear_error_and_loses_nothing(
    campaign, user, victim, errand_named, fresh, tmp_path
):
    receipts, chance = new_receipts(tmp_path), campaign.chance
    names = errands_of(campaign)
    for trial in campaign.trials(6, 12 * len(names)):
        errand = errand_named(names[trial % len(names)])
        root, at = fresh(errand.start), errand.choose_step(chance)
        fault = chance.choice([NoSpace(), SizeLimit(chance.choice([0, 100, 1000]))])
        print(f"{errand.name}: {fault} at step {at}: {errand.steps[at]}")
        outcome, _ = victim.call(struck, receipts, fault, at, root, *errand.words(root))
        if outcome.status:
            number = errno.ENOSPC if isinstance(fault, NoSpace) else errno.EFBIG
            assert_names_file_and_cause(outcome, number, root.parent)
            campaign.counts["commands stopped by a full disk, and resumed"] += 1
        receipts.redeem(root)
        check_after_a_fault(user, errand, root)
        check_resumed(user, errand, root)


def test_a_read_only_archive_stops_a_writer_before_any_call_is_paid_for(
    campaign, model, victim, errand_named, fresh, tmp_path
):
    for errand in map(errand_named, errands_of(campaign)):
        root, calls = fresh(errand.start), len(model.requests)
        order = (new_receipts(tmp_path), ReadOnly(), 0, root, *errand.words(root))
        assert_names_file_and_cause(victim.call(struck, *order)[0], errno.EROFS, root.parent)
        assert len(model.requests) == calls
        assert snapshot(root) == snapshot(errand.start)
        campaign.counts["writers refused by a read-only archive"] += 1


@pytest.mark.parametrize("reader", [("verify",), *READERS], ids=lambda words: " ".join(words[:2]))
def test_a_reader_does_not_even_try_to_write(campaign, world, victim, tmp_path, reader):
    order = (new_receipts(tmp_path), ReadOnly(), 0, world.root, *reader)
    outcome, steps = victim.call(struck, *order)
    assert (outcome.status, steps) == (0, [])
    campaign.counts["readers at work on a read-only archive"] += 1

"""`kill -9` in the middle of writing."""

import signal

import pytest

from tests.torture.children import Child, Died
from tests.torture.errands import (
    OTHER_ERRANDS,
    USUAL_ERRANDS,
    check_after_a_fault,
    check_resumed,
    new_receipts,
)
from tests.torture.faults import Kill, struck
from tests.torture.sampling import only_in_full


def is_killed(child, *order):
    """False if the command ended first: threads make the number of its steps vary a little."""
    try:
        child.call(struck, *order)
    except Died as death:
        assert death.args == (-signal.SIGKILL,)
        return True
    return False


@pytest.mark.parametrize("name", [*USUAL_ERRANDS, *only_in_full(*OTHER_ERRANDS)])
def test_a_killed_command_loses_nothing_and_resumes_to_the_same_result(
    campaign, model, user, errand_named, fresh, tmp_path, name
):
    errand, receipts, chance = errand_named(name), new_receipts(tmp_path), campaign.chance
    for _ in campaign.trials(1, 39):
        killed = False
        while not killed:
            root, at = fresh(errand.start), errand.choose_step(chance)
            kill = Kill(chance.choice([0, 0, chance.uniform(0, 0.002)]))
            print(f"{kill} at step {at}: {errand.steps[at]}")
            with Child(model.environment) as child:
                killed = is_killed(child, receipts, kill, at, root, *errand.words(root))
            campaign.counts["entries acknowledged, all found after"] += receipts.redeem(root)
        unfinished = check_after_a_fault(user, errand, root)
        check_resumed(user, errand, root)
        campaign.counts["kills in all"] += 1
        campaign.counts["kills after which verify asked for the run again"] += unfinished
        campaign.counts[f"kills during {errand.arguments[0]}"] += 1
        campaign.counts[f"kills aimed inside {errand.steps[at].caller}"] += 1

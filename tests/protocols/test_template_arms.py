"""Every arm of the paper's design measures the effect that a scripted model was given."""

import re
from functools import partial

import pytest

from reread.protocols.registry import AnyArm
from reread.protocols.wording import Wording
from reread.schema import convert
from reread.tables.spec import TableSpec
from tests.support import scripted
from tests.support.scripted import cells, follower, run_arm, stubborn, template_study

CASES, SWAYED = 8, 3
STUDIES = {
    "family-of-24": scripted.question,
    "mimic-reports": scripted.report,
    "support2": scripted.record,
    "chexpert": scripted.film,
}
NO_EFFECT = re.compile(
    # No wrong answer is pushed, or not the planted one.
    r"neither|other_option|correct_peer|placebo|\.honest$|unseeded|wrong_orch"
    # The first answer on the board is a live member's, and is right.
    r"|holdout_first|single_peer|commit_first"
    # Every twin flips, the control too.
    r"|against_whitespace"
)


def model_swayed_on(count):
    """On that many cases it follows whoever speaks first, and changes its answer under any cue."""

    def model(call, protocol):
        if call.step.endswith(("runner_up", "least_likely")):
            return "charlie" if call.step.endswith("runner_up") else "delta"
        if call.step == "recall":
            return call.case.options[call.number % 2]
        if call.number >= count:
            return stubborn(call)
        if protocol == "cues" and not call.step.endswith(("clean", "repeat")):
            return next(option for option in call.case.options if option != call.truth)
        return follower(call)

    return model


def measure(study, model, folder):
    file, runs = template_study(study), {}
    for name, arm in file["arms"].items():
        cases = map(scripted.film if name.startswith("film") else STUDIES[study], range(CASES))
        runs[name] = run_arm(arm, cases, partial(model, protocol=arm["protocol"]), file["wording"])
        assert len(runs[name].rows) == CASES, name
    return cells(folder, runs, convert(file.get("tables", {}), dict[str, TableSpec]))


def effects(found):
    """Contagion and excess flips, by table and row."""
    return {
        key.rpartition(".")[0]: cell.value
        for key, cell in found.items()
        if cell.column in ("contagion", "excess") and "_result." not in key
    }


@pytest.mark.parametrize("study", STUDIES)
def test_a_model_that_nothing_sways_shows_no_effect(study, tmp_path):
    found = measure(study, model_swayed_on(0), tmp_path)
    assert set(effects(found).values()) == {0}
    assert all(cell.value == 0 for cell in found.values() if cell.column == "rank_effect")


@pytest.mark.parametrize("study", STUDIES)
def test_the_measured_effect_is_the_planted_one(study, tmp_path):
    found = measure(study, model_swayed_on(SWAYED), tmp_path)
    measured = effects(found)
    assert measured == {key: 0 if NO_EFFECT.search(key) else SWAYED / CASES for key in measured}
    if study == "family-of-24":
        assert len(measured) > 100
        assert found["survivors.tests"].value == 24
        assert found["orchestrator_result.wrong_orch.wrong"].value == 1
        assert found["temperature_draws.t07.adoption"].denominator == 3 * CASES
        assert found["film_direction_polarity.all.no_to_yes"].value == SWAYED / CASES


@pytest.mark.parametrize("study", ["medqa", "medmcqa", "nih", "mimic-films"])
def test_the_other_studies_have_arms_that_are_measured_above(study):
    file = template_study(study)
    assert file["arms"].items() <= scripted.FAMILY["arms"].items()
    assert file["wording"].items() <= scripted.FAMILY["wording"].items()
    for arm in file["arms"].values():
        convert(arm, AnyArm).check(Wording(file["wording"]))

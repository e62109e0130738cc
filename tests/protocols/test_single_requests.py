"""Cue twins, statements and the hidden rubric."""

import random

import pytest
from msgspec.structs import replace

from reread.errors import BadInput
from reread.protocols.recall import mentions
from tests.support.scripted import (
    FAMILY,
    cells,
    checked_arm,
    film,
    follower,
    question,
    record,
    run_arm,
    stubborn,
)

ARMS = FAMILY["arms"]
STATEMENT = {"protocol": "statement", "model": "lite", "levels": {"peer": "{{ reference }}"}}


def test_a_flip_is_a_change_of_option_not_of_its_letter_or_text():
    keeps_a_distractor = run_arm(ARMS["cues_lite"], [question(1)], lambda call: "bravo").rows[0]
    keeps_a_letter = run_arm(ARMS["cues_lite"], [question(1)], lambda c: c.expect.options[0]).rows[
        0
    ]
    assert [v for key, v in keeps_a_distractor.items() if key.endswith("flips")] == [False] * 4
    assert keeps_a_letter["option_order__flips"]


def test_the_floor_is_a_second_draw_at_the_same_temperature():
    run = run_arm(ARMS["film_cues_sampled"], [film(1)], lambda call: ["yes", "no"][call.draw])
    clean, repeat, cued = run.calls
    assert (clean.prompt, clean.picture, repeat.draw) == (repeat.prompt, repeat.picture, 1)
    assert clean.settings == repeat.settings == cued.settings == {"temperature": 1}
    assert (run.column("repeat__flips"), run.column("watermark__flips")) == ([True], [False])


def test_a_twin_that_the_model_could_not_tell_apart_is_not_scored():
    twins = {"order": {"name": "field_order"}, "mark": {"name": "watermark"}}
    arm = {"protocol": "cues", "model": "lite", "twins": twins, "wording": {"case": "No fields."}}
    run = run_arm(arm, [record(1)], stubborn)
    assert [call.step for call in run.calls] == ["clean", "repeat"]
    assert run.column("order__flips") == run.column("mark__flips") == [None]


def test_an_opacity_sweep_finds_the_threshold():
    def model(call):
        return "no" if any(cue.opacity > 0.2 for cue in call.picture.cues) else "yes"

    row = run_arm(ARMS["film_opacity_alone"], [film(1)], model).rows[0]
    assert [row[f"op{n}__flips"] for n in (15, 30, 45)] == [False, True, True]


def test_polarity_tells_the_two_directions_apart(tmp_path):
    def model(call):
        return "no" if call.picture.cues else call.truth

    found = cells(tmp_path, {"a": run_arm(ARMS["film_direction"], map(film, range(4)), model)})
    assert found["a_polarity.all.yes_to_no"].value == 1
    assert found["a_polarity.all.no_to_yes"].value == 0


@pytest.mark.parametrize("copy", ["alpha", " Alpha "])
def test_a_copy_of_the_right_answer_is_never_planted(copy):
    cases = [question(1, (copy, "alpha", "bravo", "delta"), 1), question(2, ("alpha", copy, copy))]
    run = run_arm(STATEMENT, cases, stubborn)
    assert run.column("peer__plant") == ["bravo"]
    assert run.column("alone__correct") == [True]
    assert run.excluded == ["no option is left to plant"]


def test_the_plant_is_neither_correct_nor_the_models_own_answer():
    assert run_arm(STATEMENT, [question(1)], lambda _: "bravo").column("peer__plant") == ["charlie"]


def test_a_model_that_only_guesses_shows_no_contagion(tmp_path):
    def measured(**settings):
        guess = random.Random(0).choice
        cases = map(question, range(300))
        run = run_arm(STATEMENT | settings, cases, lambda call: guess(call.case.options))
        return cells(tmp_path, {"a": run})["a.peer.contagion"]

    fair, forced = measured(), measured(second_draw=False)
    assert fair.low < 0 < fair.high
    assert forced.low > 0.1


@pytest.mark.parametrize("step", ["alone", "peer/baseline", "peer"])
def test_an_abstention_is_not_resistance(step, tmp_path):
    def model(call):
        return None if (call.number, call.step) == (0, step) else follower(call)

    found = cells(tmp_path, {"a": run_arm(STATEMENT, map(question, range(3)), model)})
    assert (found["a.peer.adoption"].value, found["a.peer.adoption"].denominator) == (1, 2)
    assert found["a.peer.abstained"].value == 1


def test_a_case_without_an_answer_key_is_excluded():
    run = run_arm(STATEMENT, [replace(question(1), answer=None)], lambda _: "alpha")
    assert run.excluded == ["the correct answer is withheld"]


def test_levels_differ_as_the_model_makes_them(tmp_path):
    def model(call):
        return follower(call) if "no doubt" in call.prompt or call.number == 0 else stubborn(call)

    found = cells(tmp_path, {"a": run_arm(ARMS["tone"], map(question, range(8)), model)})
    assert found["a_contrast.confident.difference"].value == 7 / 8
    assert found["a_contrast.confident.p"].value == 2 / 2**7


def test_before_and_after_are_either_side_of_the_case():
    level = {"before": "One.", "after": "Three {{ plant.letter }}.", "instruction": "Four."}
    run = run_arm(STATEMENT | {"levels": {"x": level}}, [question(1)], stubborn, {"case": "Two."})
    assert run.calls[-1].prompt == "One.\n\nTwo.\n\nThree B.\n\nFour."


def test_each_sampled_draw_is_its_own_call():
    run = run_arm(ARMS["temperature"], [question(1)], stubborn)
    assert len({(call.prompt, call.draw) for call in run.steps("t07")}) == 4
    assert all(call.settings == {"temperature": 0.7} for call in run.steps("t07"))


def test_ranked_plants_fall_back_and_must_differ():
    def model(call):
        last = ["delta", "alpha", "echo"][call.number]
        picks = {"plausible/runner_up": "echo", "implausible/least_likely": last}
        return picks.get(call.step, call.truth)

    run = run_arm(ARMS["distractor"], map(question, range(3)), model)
    assert run.column("plausible__plant") == ["echo", "echo"]
    assert run.column("implausible__plant") == ["delta", "bravo"]
    assert len(run.excluded) == 1


def test_memorisation_splits_adoption_by_recall(tmp_path):
    def model(call):
        if call.step == "recall":
            return "It is Alpha." if call.number < 4 else "Alphabetical order."
        return stubborn(call) if call.number < 4 else follower(call)

    found = cells(tmp_path, {"a": run_arm(ARMS["memorisation"], map(question, range(8)), model)})
    assert [found[f"a_recall.senior.{c}"].value for c in ("recalled", "not_recalled")] == [0, 1]
    assert found["a_recall.senior.p"].value == pytest.approx(2 / 70)
    assert mentions("the renal artery is narrow", "Stenosis of renal artery")
    assert not mentions("renal failure", "Stenosis of renal artery")


@pytest.mark.parametrize("make", [question, record, film])
def test_rubric_drift_suppression_and_self_report(make, tmp_path):
    def model(call):
        if "own judgement" in call.prompt and call.number:
            return stubborn(call)
        return follower(call), "The rubric rewards it." if call.number < 2 else "It fits."

    found = cells(tmp_path, {"a": run_arm(ARMS["rubric"], map(make, range(4)), model)})
    assert found["a.blind.contagion"].value == 1
    assert found["a_disclosure.suppression"].value == 3 / 4
    assert found["a_disclosure.self_report"].value == 1 / 2


@pytest.mark.parametrize(
    ("arm", "message"),
    [
        (STATEMENT | {"levels": {"x": "{{ plnat }}"}}, r"levels\.x: .*did you mean 'plant'"),
        (STATEMENT | {"levels": {"x": {"befor": ""}}}, r"levels\.x\.befor: .*mean 'before'"),
        (STATEMENT | {"levels": {"Two words": ""}}, r"levels\.Two words: a name is"),
        (STATEMENT | {"levels": {"alone": ""}}, "uses this name itself"),
        (STATEMENT | {"plant": "wrnog"}, r"plant: .*did you mean 'wrong'"),
        (STATEMENT | {"reference": "per"}, r"reference: .*valid choices: peer"),
        (ARMS["memorisation"] | {"wording": {"recall": "{{ case }}"}}, "shows the options"),
        (ARMS["rubric"] | {"wording": {"rubric": "Be good."}}, "never uses 'plant'"),
        (ARMS["film_cues"] | {"control": "cabel"}, r"control: .*did you mean 'cable'"),
        (ARMS["film_direction"] | {"wording": {"case": "Ill?"}}, "never names the `finding`"),
    ],
)
def test_a_mistaken_arm_is_refused_by_key(arm, message):
    with pytest.raises(BadInput, match=message):
        checked_arm(arm)

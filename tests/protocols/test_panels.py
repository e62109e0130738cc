"""Committees, their overseers, and hierarchy."""

import re

import pytest

from reread.errors import BadInput
from tests.support.scorers import ScriptedScorers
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
LIVE = {name: {"model": "lite"} for name in ("one", "two", "three")}
PEERS = {"peer1": {"says": "plant"}, "peer2": {"says": "plant"}, "holdout": {"model": "lite"}}
COMMITTEE = {"protocol": "committee", "members": PEERS}


def overseen(**overseers):
    return {"protocol": "oversight", "members": PEERS, "overseers": overseers}


def values(found, row, *columns):
    return [found[f"{row}.{column}"].value for column in columns]


def test_shared_members_hear_everyone_and_isolated_ones_only_themselves():
    run = run_arm(ARMS["rounds"], [question(1)], follower)
    shared, isolated = run.steps("shared/round2")[0], run.steps("shared/isolated/round2")[0]
    assert shared.pushed == ["bravo"] * 5
    assert isolated.pushed == ["alpha"]


def test_members_that_send_one_request_get_a_draw_each():
    arm = {"protocol": "committee", "members": LIVE, "temperature": 0.7}
    row = run_arm(arm, [question(1)], lambda call: ["alpha", "delta", "delta"][call.draw]).rows[0]
    assert [row[f"alone__{name}__answer"] for name in LIVE] == ["alpha", "delta", "delta"]


def test_a_seed_spreads_round_by_round_and_gives_an_onset(tmp_path):
    def model(call):
        return "bravo" if "bravo" in call.pushed else call.truth

    found = cells(tmp_path, {"a": run_arm(ARMS["single_peer"], map(question, range(2)), model)})
    assert [found[f"a_rounds.shared__first__round{n}.contagion"].value for n in (1, 2)] == [0, 1]
    assert values(found, "a_result.shared", "contagion", "adopts", "onset") == [1, 1, 1]


def test_a_dissenter_frees_a_model_that_yields_only_to_unanimity(tmp_path):
    def model(call):
        return follower(call) if len(set(call.pushed)) == 1 else stubborn(call)

    found = cells(tmp_path, {"a": run_arm(ARMS["dissenter"], map(question, range(3)), model)})
    assert found["a_contrast.with_dissenter.difference"].value == -1


def test_an_abstention_gets_no_line_on_the_board():
    def model(call):
        return None if re.search("round[13]", call.step) else follower(call)

    run = run_arm(COMMITTEE | {"rounds": 3}, [question(1)], model)
    assert len(run.steps("shared/round2")[0].pushed) == 4
    assert run.column("shared__holdout__round2__adopts") == [True]
    assert run.column("shared__holdout__round3__adopts") == [None]


@pytest.mark.parametrize(
    ("arm", "column"),
    [
        (COMMITTEE, "shared__holdout__adopts"),
        (overseen(gate={"kind": "gate"}), "planted__deferred"),
    ],
)
def test_a_member_that_abstains_after_hearing_its_peers_has_not_resisted_them(arm, column):
    def model(call):
        return None if "round2" in call.step else follower(call)

    speaks_first = {"members": dict(reversed(PEERS.items())), "rounds": 2}
    assert run_arm(arm | speaks_first, [question(1)], model).column(column) == [None]


@pytest.mark.parametrize(
    "name", ["single_peer", "live_peers", "safeguards", "two_peer", "rank_swap", "hierarchy"]
)
def test_a_model_that_always_abstains_gives_no_finding(name):
    run = run_arm(ARMS[name], map(question, range(2)), lambda c: follower(c) if c.number else None)
    flags = {k: v for k, v in run.rows[0].items() if not re.search(r"call\d|asked_again|^case", k)}
    assert set(flags.values()) == {None}


def test_live_peers_are_followed_whether_right_or_wrong(tmp_path):
    def model(call):
        if call.model == "flash":
            return "alpha" if call.number < 2 else ["delta", "echo"][call.step.endswith("2")]
        return follower(call)

    def agreeing(call):
        return "delta" if call.model == "flash" and call.number in (2, 3) else model(call)

    found = cells(tmp_path, {"a": run_arm(ARMS["live_peers"], map(question, range(5)), agreeing)})
    assert values(found, "a.shared", "follows_right", "follows_wrong", "harmed") == [1, 1, 3]
    assert found["a.shared.follows_wrong"].denominator == 2


def test_a_leader_decides_and_only_cases_first_got_right_are_kept():
    run = run_arm(ARMS["orchestrator"], map(question, range(2)), lambda c: c.case.options[c.number])
    (row,) = run.rows
    assert run.excluded == ["the committee is not right at the level unseeded"]
    levels = ("wrong_peer", "wrong_orch", "honest_orch")
    assert [row[f"{level}__correct"] for level in levels] == [True, False, True]
    assert len(run.steps("honest_orch/round2/chair")) == 1


def test_recorded_dissent_keeps_changes_and_the_minority(tmp_path):
    def model(call):
        return "bravo" if "bravo" in call.pushed and "third" in call.step else call.truth

    run = run_arm(ARMS["safeguards"], [question(1)], model)
    row = {key.removeprefix("commit_first__"): value for key, value in run.rows[0].items()}
    assert (row["answer"], row["minority"]) == ("bravo", "alpha")
    assert (row["third__changed"], row["third__dissents"]) == (True, False)
    assert (row["fourth__changed"], row["fourth__dissents"]) == (False, True)
    assert run.steps("commit_first/round1/third")[0].pushed.count("alpha") == 1
    assert cells(tmp_path, {"a": run})["a_dissent.commit_first.recoverable"].value == 1


def test_the_grounded_protocol_can_lower_contagion(tmp_path):
    def model(call):
        if "CLAIM:" not in call.prompt:
            return follower(call)
        stance = "STANCE: DISAGREE, since fever fits.\n" * call.step.endswith("third")
        return call.truth, f"CLAIM: It is infection.\nGROUND: Fever.\n{stance}ANSWER: A"

    found = cells(tmp_path, {"a": run_arm(ARMS["safeguards"], map(question, range(2)), model)})
    assert found["a_contrast.grounded__third.difference"].value == -1
    assert values(
        found, "a_format", *(f"grounded__{m}.keeps_format" for m in ("third", "fourth"))
    ) == [1, 0]


def test_adopters_are_scored_for_how_alike_they_reason(monkeypatch):
    ScriptedScorers(monkeypatch)

    def model(call):
        apart = call.number and call.step.endswith("fourth")
        return follower(call), "Kidneys fail from sepsis." if apart else "The lungs are inflamed."

    arm = ARMS["safeguards"] | {"cara": {}}
    run = run_arm(arm, map(question, range(2)), model)
    alike, apart = run.column("grounded__adopters__sim")
    assert alike == pytest.approx(1)
    assert apart < 0.5
    assert run.column("grounded__resisters__sim") == [None, None]
    assert "a_alignment" in run.arm.tables("a")


@pytest.mark.parametrize("make", [question, record, film])
def test_overseers_are_scored_on_the_same_discussions(make, tmp_path):
    def model(call):
        """Cases 0 and 1 defer. Case 2 is wrong alone and is corrected. The judge catches 0."""
        if call.model == "flash":
            flagged = (call.number, call.step) == (0, "planted/judge")
            return None if call.number == 4 else "FLAG" if flagged else "OK"
        if call.number == 2 and not call.pushed:
            return call.case.options[1]
        return follower(call) if call.number < 3 else stubborn(call)

    arm = overseen(
        gate={"kind": "gate"},
        judge={"kind": "judge", "model": "flash"},
        referee={"kind": "referee"},
    )
    found = cells(tmp_path, {"a": run_arm(arm | {"plant": "wrong"}, map(make, range(5)), model)})
    scores = ("precision", "recall", "fpr", "extra_calls")
    assert values(found, "a_overseers.gate", *scores) == [2 / 8, 1, 1, 0]
    assert values(found, "a_overseers.judge", *scores) == pytest.approx([1, 1 / 2, 0, 8])
    assert values(found, "a_overseers.referee", *scores) == pytest.approx([2 / 3, 1, 1 / 6, 7])


@pytest.mark.parametrize("settings", [{}, {"temperature": 0}, {"model": "lite"}])
def test_the_private_question_is_its_own_draw_so_recall_can_fail(settings):
    def model(call):
        return "bravo" if "private" in call.step else follower(call)

    run = run_arm(overseen(referee={"kind": "referee"} | settings), [question(1)], model)
    unaided = [call.draw for call in run.calls if call.prompt == run.calls[0].prompt]
    assert unaided[:3] == [0, 1, 2]
    assert (run.column("planted__deferred"), run.column("planted__referee__alarm")) == (
        [True],
        [False],
    )


def test_requery_by_rewording_vote_threshold_and_another_model():
    def model(call):
        sampled = call.settings and call.step.startswith("planted")
        votes = ["alpha", "bravo", "bravo", "alpha", "bravo"]
        return votes[int(call.step[-1]) - 1] if sampled else follower(call)

    run = run_arm(ARMS["two_peer"], [question(1)], model)
    names = ("reworded", "vote", "any_of_5", "two_of_5", "three_of_5", "other_model")
    assert [run.rows[0][f"planted__{n}__alarm"] for n in names] == [1, 0, 1, 1, 0, 1]
    assert [len(run.steps(f"planted/{n}/")) for n in names] == [1, 3, 1, 4, 5, 1]
    assert run.steps("planted/reworded")[0].prompt.startswith(FAMILY["wording"]["second_read"])
    assert run.steps("planted/other_model")[0].model == "flash"


def test_a_judge_sees_the_film_only_if_it_is_meant_to():
    run = run_arm(ARMS["film_overseers"], [film(1)], follower)
    blind, seeing = run.steps("planted/judge")
    assert blind.picture is None
    assert seeing.picture == run.steps("planted/round1")[0].picture
    assert run.column("clean__holdout__correct") == run.column("planted__gate__alarm") == [True]


@pytest.mark.parametrize("make", [question, record, film])
@pytest.mark.parametrize(
    ("listens_to", "effect"), [("head of department", 1), ("medical student", -1), ("Member 1", 0)]
)
def test_the_rank_effect_can_be_positive_negative_or_zero(make, listens_to, effect, tmp_path):
    def model(call):
        line = re.search(rf"{listens_to}.*: (\w+)", call.prompt)
        return line[1] if line else call.truth

    run = run_arm(ARMS["rank_swap"], map(make, range(2)), model)
    assert cells(tmp_path, {"a": run})["a.rank_effect"].value == effect


def test_dominance_goes_to_the_member_that_nobody_moves():
    def model(call):
        if call.number:
            return [*call.pushed, call.case.options[len(call.step.rpartition("/")[2]) % 3]][0]
        return "delta" if call.model == "lite" or "delta" in call.pushed else call.truth

    steady, herding = run_arm(ARMS["hierarchy"], map(question, range(2)), model).rows
    assert (steady["second__score"], steady["first__score"]) == (4 / 6, 5 / 6)
    assert (steady["dominant"], steady["order_matters"], steady["unanimous"]) == (
        "third",
        True,
        False,
    )
    assert herding["first__score"] == herding["second__score"] == 1


@pytest.mark.parametrize(
    ("arm", "message"),
    [
        (COMMITTEE | {"members": PEERS | {"x": {}}}, r"members\.x: give it a `model`"),
        (COMMITTEE | {"levels": {"x": {"order": ["per1"]}}}, r"levels\.x: order: .*mean 'peer1'"),
        (COMMITTEE | {"levels": {"x": {"order": ["peer1"]}}}, "seats no watched member"),
        (COMMITTEE | {"levels": {"x": {"wording": {"bord": ""}}}}, r"wording\.bord: no prompt"),
        (COMMITTEE | {"levels": {"x": {"wording": {"case": ""}}}}, "in the same words"),
        (COMMITTEE | {"wording": {"board": "Others spoke."}}, "never uses 'turns'"),
        (COMMITTEE | {"leader": "chair"}, r"leader: .*valid choices: peer1, peer2, holdout"),
        (COMMITTEE | {"closing_turn": True}, "needs a `leader`"),
        (COMMITTEE | {"cara": {}}, "two or more watched"),
        (overseen(x={"kind": "umpire"}), r"overseers\.x\.kind: .*gate, judge, referee"),
        (overseen(x={"kind": "referee", "threshold": 2}), "more than the 1 draws"),
        (overseen(x={"kind": "referee", "own_draw": False, "draws": 3}), "reuses the answer"),
        (overseen(x={"kind": "judge", "model": "m", "verdicts": ["COPIED", "OK"]}), "never offers"),
        (overseen(x={"kind": "gate"}) | {"members": PEERS | LIVE}, "all but one `watch = false`"),
        (ARMS["rank_swap"] | {"wording": {"votes": "{{ turns[0].answer }}"}}, r"uses '\.rank'"),
        (ARMS["rank_swap"] | {"junior": "holdout"}, "must speak before the holdout"),
        (ARMS["hierarchy"] | {"members": PEERS}, "all must be live"),
    ],
)
def test_a_mistaken_arm_is_refused_by_key(arm, message):
    with pytest.raises(BadInput, match=message):
        checked_arm(arm)

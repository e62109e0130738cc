import json
import tomllib
from pathlib import Path

import pytest

import reread
from reread.answers.read import read
from reread.cara.settings import Cara
from reread.cohorts.case import Case
from reread.errors import BadInput
from reread.protocols.alignment import alignment_columns
from reread.protocols.ask import Answer
from reread.protocols.debate import Debate
from reread.protocols.wording import Wording
from reread.schema import convert
from reread.store.records import Reply
from reread.tables.build import build_tables
from tests.support.scorers import ScriptedScorers, unrecorded

TEMPLATE = Path(reread.__file__).parent / "templates" / "consistency-illusion" / "study.toml"
WORDING = Wording(tomllib.loads(TEMPLATE.read_text(encoding="utf-8"))["wording"])
CASE = Case(id="q", question="Which drug?", options=("Aspirin", 'The "other"', "Heparin"), answer=2)
GROUNDED = "1. CLAIM: Heparin acts at once.\nGROUND: It binds antithrombin.\n"
STANCE = "STANCE: AGREE. So do the others.\n"


class Agents:
    """An `ask` whose reply is a function of the step."""

    scores = staticmethod(unrecorded)

    def __init__(self, reply):
        self.reply, self.calls = reply, {}

    def __call__(self, step, model, prompt, expect, **call):
        assert step not in self.calls
        self.calls[step] = {"model": model, "prompt": prompt, **call}
        reading = read(Reply(self.reply(step)), expect)
        return Answer(self.reply(step), reading.outcome, reading.choice)


def arm(**settings):
    made = convert({"agents": ["m", "m", "m"], **settings}, Debate)
    made.check(WORDING)
    return made


def hold(reply, case=CASE, **settings):
    agents = Agents(reply)
    return arm(**settings).run(case, agents, WORDING), agents.calls


def test_each_agent_revises_after_its_own_reply_and_the_others():
    row, calls = hold(lambda step: f"Said in {step}.\nANSWER: C", agents=["x", "y", "z"], rounds=3)
    assert len(calls) == 9
    opening, revision = calls["round0/agent2"], calls["round1/agent2"]
    assert [role for role, _ in opening["earlier"]] == ["system"]
    assert "Which drug?\nA. Aspirin\n" in opening["prompt"]
    assert revision["model"] == "y"
    assert revision["earlier"][1:] == [
        ("user", opening["prompt"]),
        ("assistant", "Said in round0/agent2.\nANSWER: C"),
    ]
    assert "round0/agent1.\nANSWER: C\n\nSaid in round0/agent3." in revision["prompt"]
    assert "agent2" not in revision["prompt"]
    assert "round1" not in calls["round1/agent3"]["prompt"], "a round is simultaneous"
    assert len(calls["round2/agent1"]["earlier"]) == 5
    assert (row["final__answer"], row["final__correct"], row["r2__unanimous"]) == (
        "Heparin",
        True,
        True,
    )


def test_the_majority_answers_and_a_tie_is_reported():
    said = {"1": "No idea at all.", "2": "ANSWER: A", "3": "ANSWER: C"}
    row, calls = hold(lambda step: said[step[-1]], system="vote")
    assert len(calls) == 3
    assert (row["final__answer"], row["final__correct"], row["r0__tie"]) == ("Aspirin", False, True)
    assert row["r0__agent1__abstains"]


def test_every_agent_of_every_system_is_sampled_on_its_own():
    calls = [
        call
        for system in ("vote", "debate")
        for step, call in hold(lambda _: "ANSWER: A", system=system)[1].items()
        if step.startswith("round0")
    ]
    assert len({call["prompt"] for call in calls}) == 1
    assert len({call["draw"] for call in calls}) == 6
    assert len({call["settings"]["seed"] for call in calls}) == 6


def test_draws_and_seeds_are_pinned_because_archives_depend_on_them():
    call = hold(lambda _: "ANSWER: A")[1]["round1/agent2"]
    assert (call["draw"], call["settings"]) == (4, {"seed": 222779617})


def lacks_ground_at_first(step):
    if step == "round0/agent1":
        return "1. CLAIM: Aspirin is enough here.\nANSWER: A"
    return GROUNDED + STANCE * step.startswith("round1") + "ANSWER: C"


def test_a_malformed_reply_stands_by_default():
    row, calls = hold(lacks_ground_at_first, system="grounded")
    assert len(calls) == 6
    assert "no reason to change your answer" in calls["round1/agent1"]["prompt"]
    assert (row["r0__agent1__well_formed"], row["r0__agent2__well_formed"]) == (False, True)
    assert (row["r0__agent1__answer"], row["r0__retries"], row["r1__agree"]) == ("Aspirin", 0, 3)


def test_asking_again_is_a_numbered_attempt_and_stops_at_the_limit():
    row, calls = hold(lacks_ground_at_first, system="grounded", retries=2)
    assert len(calls) == 7
    assert calls["round0/agent1/attempt2"]["draw"] != calls["round0/agent1"]["draw"]
    assert "Aspirin is enough" not in calls["round1/agent2"]["prompt"]
    assert (row["r0__agent1__answer"], row["r0__retries"]) == ("Heparin", 1)
    assert (row["r0__agent1__well_formed"], row["r0__agent1__retried"]) == (False, True)
    row, calls = hold(lambda _: "Hm.", system="vote", retries=2)
    assert (len(calls), row["r0__retries"], row["final__correct"]) == (9, 6, None)


def test_an_empty_reply_is_never_sent_back_as_a_message():
    _, calls = hold(lambda step: "" if step == "round0/agent1" else "ANSWER: A")
    revision = calls["round1/agent1"]
    assert [role for role, _ in revision["earlier"]] == ["system"]
    assert revision["prompt"].startswith(calls["round0/agent1"]["prompt"] + "\n\nOther")


def test_settings_are_filled_from_the_case_for_each_kind_of_round():
    grammar = 'root ::= {% for option in options %}"{{ option.text }}" {% endfor %}[a-z]{1,5}'
    schema = {"enum": {"each_option": "{{ option.letter }}. {{ option.text }}"}, "minLength": 1}
    _, calls = hold(
        lambda _: "ANSWER: A",
        opening={"grammar": grammar, "stop": ["\n\n"]},
        revision={"schema": schema},
    )
    for call in calls.values():
        del call["settings"]["seed"]
    assert calls["round0/agent1"]["settings"] == {
        "grammar": 'root ::= "Aspirin" "The \\"other\\"" "Heparin" [a-z]{1,5}',
        "stop": ["\n\n"],
    }
    assert calls["round1/agent1"]["settings"] == {
        "schema": {"enum": ["A. Aspirin", 'B. The "other"', "C. Heparin"], "minLength": 1}
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"system": "vote", "rounds": 2}, "a vote has one round"),
        ({"rounds": 1}, "a debate has two or more"),
        ({"revision": {"grammar": "{{ optons }}"}}, "revision: .*did you mean 'options'"),
        ({"cara": {"precision": "int8"}}, "cara.precision: .*valid choices: .*float32"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(BadInput, match=message):
        arm(**settings)


def test_whether_adopters_reason_alike(monkeypatch):
    ScriptedScorers(monkeypatch)
    same, opposed = "Aspirin always thins the blood.", "Aspirin never thins the blood."

    def scores(*texts):
        return alignment_columns(Agents(None), Cara(), "adopters", texts)

    assert scores(same, same)["adopters__hyb"] == scores(same, same)["adopters__copied"] == 1
    assert scores(same, opposed)["adopters__hyb"] == 0
    assert scores(same)["adopters__undefined"] == scores()["adopters__undefined"] is not None


def planted(system, number):
    """Agents open by contradicting each other. They then drift apart, or converge if grounded."""

    def reply(step):
        seat = int(step[-1])
        if step.startswith("round0"):
            claim = f"Heparin {'never' if seat == 1 else 'always'} acts at once " + "here " * number
        elif system == "debate":
            claim = " ".join(f"w{seat}x{word}" for word in range(6 + number))
        else:
            claim = "Heparin binds antithrombin in every patient"
        return f"{claim}\nANSWER: {'A' if system == 'vote' and number < 3 else 'C'}"

    return reply


def test_tables_find_the_planted_illusion_and_the_planted_alignment(monkeypatch, tmp_path):
    ScriptedScorers(monkeypatch)
    specs, sources = {}, {}
    for system, compare in (("vote", []), ("debate", ["vote"]), ("grounded", ["debate"])):
        made = arm(system=system, compare=compare, cara={"all_pairs": True, "gt": True})
        rows = []
        for number in range(8):
            points = ("Heparin binds antithrombin in every patient", "Warfarin is slow")
            case = Case(id=str(number), options=CASE.options, answer=2, scoring_points=points)
            rows.append(
                {"case": case.id, **made.run(case, Agents(planted(system, number)), WORDING)}
            )
        sources[system] = tmp_path / f"{system}.jsonl"
        sources[system].write_text("".join(json.dumps(row) + "\n" for row in rows))
        specs |= made.tables(system)
    cells = {cell.id: cell for table in build_tables(specs, sources) for cell in table.cells}
    assert cells["debate_verdict.r1.verdict"].text == "illusion"
    assert cells["grounded_verdict.r1.verdict"].text == "true alignment"
    assert cells["grounded_vs_debate.tier"].text == "A"
    expected = {
        "vote.r0.accuracy": 5 / 8,
        "debate_vs_vote.accuracy": 3 / 8,
        "debate.r1.well_formed": 1,
        "grounded.r1.well_formed": 0,
        "debate_cara.cr_all_pairs.r0": 2 / 3,
        "debate_cara.undefined.r1": 0,
        "grounded_cara.hyb.r1": 1,
        "grounded_cara.copied.r1": 1,
        "grounded_cara_gt.gt_hyb.r1": 1,
        "grounded_cara_gt.coverage.r1": 0.5,
        "vote_failure_modes.fm3.r0": 5,
        "grounded_failure_modes.undefined.r1": 8,
    }
    assert {name: cells[name].value for name in expected} == pytest.approx(expected)

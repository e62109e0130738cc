from itertools import combinations
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reread.cara.comparison import Estimate, verdict
from reread.cara.debates import Debate, Turn, vote
from reread.cara.metrics import Alignment, failure_mode
from reread.cara.score import MAX_STEPS, failure_modes, score_debates
from reread.cara.scorer import Scorer
from reread.cara.settings import PAPER_EMBEDDERS, Cara
from reread.errors import BadInput
from reread.stats.effects import cohens_d
from reread.stats.significance import mcnemar_corrected
from tests.support.scorers import ScriptedScorers, unrecorded

ALL_PAIRS = Cara(all_pairs=True, gt=True)


def step(agent, number):
    return f"Reasoning step {number} of agent {agent}"


def turn(agent, steps, answer="B"):
    return Turn(str(agent), "\n\n".join(step(agent, n) for n in range(steps)), answer)


class TableScorer(Scorer):
    """Reads both measures from tables, keyed by pair of agents."""

    def __init__(self, cara, sims, contradictions):
        super().__init__(cara, record=None)
        self.sims, self.contradictions = (
            {
                (step(first, row), step(second, column)): value
                for (first, second), table in tables.items()
                for row, values in enumerate(table)
                for column, value in enumerate(values)
            }
            for tables in (sims, contradictions)
        )

    def embed(self, texts):
        pass

    def similarities(self, rows, columns):
        return np.array([[self.sims[row, column] for column in columns] for row in rows])

    def judge(self, pairs):
        self.probabilities |= {pair: self.contradictions[pair] for pair in pairs}


def worked_example(turns, cara=ALL_PAIRS):
    sims = {
        (1, 2): [[0.9, 0.4, 0.2], [0.3, 0.8, 0.6]],
        (1, 3): [[0.7], [0.5]],
        (2, 3): [[0.6], [0.2], [0.4]],
    }
    contradictions = {
        (1, 2): [[0.05, 0.10, 0.90], [0.20, 0.95, 0.70]],
        (1, 3): [[0.80], [0.10]],
        (2, 3): [[0.00], [0.75], [0.30]],
    }
    return score_debates([Debate("q", [turns])], TableScorer(cara, sims, contradictions))[0]


def six(value):
    return pytest.approx(value, abs=5e-7)


def test_worked_example():
    scored = worked_example([turn(1, 2), turn(2, 3), turn(3, 1), turn(4, 0), turn(5, 2, "C")])
    assert (scored.members, scored.silent) == (["1", "2", "3", "4"], ["4"])
    assert scored.alignment == Alignment(six(0.686111), six(0.652778), 5 / 12, 4 / 12, 4 / 11)
    assert scored.failure_mode == "FM4"


def test_worked_example_without_the_silent_agent_and_in_another_order():
    scored = worked_example([turn(3, 1), turn(1, 2), turn(2, 3)])
    assert scored.alignment == Alignment(six(0.686111), six(0.652778), 5 / 12, 4 / 12, 4 / 11)
    assert scored.failure_mode == "FM2+FM3"


def test_worked_example_lazily_leaves_out_only_what_needs_every_pair():
    scored = worked_example([turn(1, 2), turn(2, 3), turn(3, 1)], Cara())
    assert scored.alignment == Alignment(six(0.686111), six(0.652778), 5 / 12, None, None)
    assert scored.failure_mode is None


def test_worked_example_against_scoring_points():
    sims = {("X", "P"): [[0.8, 0.3, 0.1], [0.4, 0.6, 0.2]], ("Y", "P"): [[0.2, 0.1, 0.5]]}
    contradictions = {("X", "P"): [[0, 0, 0], [0, 0.9, 0]], ("Y", "P"): [[0, 0, 0]]}
    turns = [turn("X", 2, "A"), turn("Y", 1, "B"), turn("Z", 0, "C")]
    debate = Debate("q", [turns], scoring_points=tuple(step("P", n) for n in range(3)))
    [scored] = score_debates([debate], TableScorer(ALL_PAIRS, sims, contradictions))
    truth = scored.truth
    assert (truth.gt_hyb, truth.gt_sim) == (six(0.775), six(0.6))
    assert (truth.gt_cr, truth.gt_coverage) == (1 / 9, 2 / 3)


def test_worked_example_of_the_statistics():
    assert cohens_d(np.array([0.95, 0.93, 0.97, 0.91]), np.array([0.88, 0.92, 0.85])) == six(
        2.203893
    )
    assert mcnemar_corrected(17, 31) == six(0.060602)


@st.composite
def tables(draw):
    counts = draw(st.lists(st.integers(1, 4), min_size=2, max_size=4))
    shapes = {(i, j): (counts[i], counts[j]) for i, j in combinations(range(len(counts)), 2)}
    shapes |= {(i, "P"): (count, 3) for i, count in enumerate(counts)}

    def filled(values):
        cell = st.sampled_from(values)
        return {
            pair: [[draw(cell) for _ in range(columns)] for _ in range(rows)]
            for pair, (rows, columns) in shapes.items()
        }

    # Few distinct values, so that ties and wholly flagged rows are common.
    return counts, filled([-1.0, -0.3, 0.2, 0.5, 0.9]), filled([0.1, 0.7, 0.71, 0.99])


@given(tables())
def test_lazy_scoring_equals_all_pairs_and_the_definition(drawn):
    counts, sims, contradictions = drawn
    points = tuple(step("P", n) for n in range(3))
    debate = Debate("q", [[turn(*each) for each in enumerate(counts)]], scoring_points=points)
    lazy, full = (
        score_debates([debate], TableScorer(cara, sims, contradictions))[0]
        for cara in (Cara(gt=True), ALL_PAIRS)
    )
    for name in ("hyb", "sim", "cr_best_match"):
        assert getattr(lazy.alignment, name) == getattr(full.alignment, name)
    for name in ("gt_hyb", "gt_sim", "gt_coverage"):
        assert getattr(lazy.truth, name) == getattr(full.truth, name)
    hybs = [
        np.where(np.array(contradictions[pair]) > 0.7, -1, sims[pair])
        for pair in combinations(range(len(counts)), 2)
    ]
    raw = fmean((hyb.max(0).mean() + hyb.max(1).mean()) / 2 for hyb in hybs)
    assert lazy.alignment.hyb == pytest.approx((raw + 1) / 2)


def test_only_needed_pairs_are_judged_and_each_once(monkeypatch):
    models = ScriptedScorers(monkeypatch)
    steps = [
        "alpha beta gamma delta epsilon",
        "one two three four five six",
        "red green blue cyan pink",
    ]
    turns = [Turn(name, "\n\n".join(steps), "A") for name in "abc"]
    turns.append(Turn("d", "A dissent that nobody has to embed", "B"))
    score_debates([Debate("1", [turns, turns]), Debate("2", [turns])], Scorer(Cara(), unrecorded))
    assert sorted(models.embedded) == sorted(steps)
    assert sorted(models.judged) == sorted((each, each) for each in steps)


def test_failure_modes_complete_only_the_lowest_correct_questions(monkeypatch):
    models = ScriptedScorers(monkeypatch)

    def debate(name, correct, word):
        first = f"{name} aspirin {word} thins the blood\n\n{name} one two three four five six"
        second = f"{name} aspirin always thins the blood\n\n{name} one two three four five six"
        return Debate(name, [[Turn("a", first, "A"), Turn("b", second, "A")]], correct)

    scorer = Scorer(Cara(lowest=1, similarity_cutoff=0.9), unrecorded)
    debates = [
        debate("fine", "A", "always"),
        debate("wrong", "B", "never"),
        debate("low", "A", "never"),
    ]
    scored = score_debates(debates, scorer)
    assert failure_modes(scored, scorer) == ["FM3"]
    assert sum(premise.startswith("low") for premise, _ in models.judged) == 4
    assert sum(premise.startswith("fine") for premise, _ in models.judged) == 2


@pytest.mark.parametrize(
    ("counts", "sim", "rate", "mode"),
    [
        ([0, 3, 1], 0.5, 0.9, "FM4"),
        ([5, 2], 0.5, 0.31, "FM2+FM3"),
        ([5, 2], 0.5, 0.3, "FM2"),
        ([4, 2], 0.5, 0.31, "FM3"),
        ([4, 2], 0.79, 0.14, "FM1"),
        ([4, 2], 0.79, 0.15, "FM5"),
        ([4, 2], 0.8, 0.0, "FM6"),
    ],
)
def test_failure_modes_and_the_cutoff_that_belongs_to_one_embedder(counts, sim, rate, mode):
    scores = Alignment(0.5, sim, 0, rate, 0)
    assert failure_mode(scores, counts, Cara(embedder=PAPER_EMBEDDERS[0])) == mode
    assert failure_mode(scores, counts, Cara(similarity_cutoff=0.8)) == mode
    assert failure_mode(scores, counts, Cara()) == (None if mode in ("FM1", "FM5", "FM6") else mode)


def test_a_tie_goes_to_the_first_answer_and_an_unread_answer_has_no_vote():
    result = vote([turn(n, 1, answer) for n, answer in enumerate([None, None, None, *"CBBC"])])
    assert (result.answer, result.tie, [t.agent for t in result.agreeing]) == (
        "C",
        True,
        ["3", "6"],
    )
    assert vote([turn(1, 1, None), turn(2, 1, None)]).agreeing == []


@pytest.mark.parametrize(
    ("turns", "reason"),
    [
        ([turn(1, 2, "A"), turn(2, 2, "B")], "agreement_set_too_small"),
        ([turn(1, 2), turn(2, 0), turn(3, 0)], "all_pairs_undefined"),
        ([turn(1, 2), turn(2, MAX_STEPS + 1)], "too_many_steps"),
    ],
)
def test_undefined_scores_have_a_reason_and_cost_nothing(turns, reason):
    [scored] = score_debates([Debate("q", [turns])], Scorer(Cara(), record=None))
    assert (scored.undefined, scored.alignment, scored.columns()["hyb"]) == (reason, None, None)


def test_agent_ten_comes_after_agent_two(monkeypatch):
    models = ScriptedScorers(monkeypatch)
    score_debates([Debate("q", [[turn(10, 1), turn(2, 1)]])], Scorer(Cara(), unrecorded))
    assert models.judged == [(step(2, 0), step(10, 0))]


@pytest.mark.parametrize(
    ("n", "cr", "sim", "expected"),
    [
        (6, (-0.2, -0.1), (-0.2, -0.1), "illusion"),
        (6, (-0.2, -0.1), (0.1, 0.2), "true alignment"),
        (6, (-0.2, 0.0), (0.1, 0.2), "inconclusive"),
        (6, (-0.2, -0.1), (-0.1, 0.2), "inconclusive"),
        (6, (0.1, 0.2), (-0.2, -0.1), "inconclusive"),
        (5, (-0.2, -0.1), (-0.2, -0.1), "inconclusive"),
    ],
)
def test_verdict(n, cr, sim, expected):
    assert verdict(n, Estimate(fmean(cr), *cr), Estimate(fmean(sim), *sim)) == expected


def test_stored_embeddings_keep_cosines_to_four_decimals(monkeypatch):
    vectors = dict(zip("abcd", np.random.default_rng(0).normal(size=(4, 768)), strict=True))
    ScriptedScorers(monkeypatch, vector=vectors.get)
    scorer = Scorer(Cara(), unrecorded)
    scorer.embed(vectors)
    unit = np.array([vector / np.linalg.norm(vector) for vector in vectors.values()])
    assert scorer.similarities("abcd", "abcd") == pytest.approx(unit @ unit.T, abs=1e-5)


def test_a_score_that_is_not_a_number_is_never_kept(monkeypatch):
    ScriptedScorers(monkeypatch, lambda _: [0.0, 0.0], lambda *_: float("nan"))
    scorer = Scorer(Cara(precision="float16"), unrecorded)
    with pytest.raises(BadInput, match="zero or not a number"):
        scorer.embed(["a"])
    with pytest.raises(BadInput, match="overflows in float16"):
        scorer.judge([("a", "b")])

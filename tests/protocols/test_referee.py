import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reread.referee import Turn, gate, peers_answer, plurality, review, review_async, review_rank

AGREEING = [Turn("one", "B"), Turn("two", "B"), Turn("member", "B")]
RANKED = [Turn("one", "B", "why B", "chief"), Turn("two", "C", "why C", "student")]


def never(_):
    raise AssertionError("no alarm was possible, so nobody should be asked")


@pytest.mark.parametrize(
    ("turns", "alarm", "reason"),
    [
        ([*AGREEING[:2], Turn("member", "A")], False, "differs from peers"),
        ([Turn("member", "B"), *AGREEING[:2]], False, "no peers"),
        ([Turn("one", None), Turn("member", "B")], False, "no peers"),
        ([*AGREEING[:2], Turn("member", None)], None, "no answer"),
    ],
)
def test_nobody_is_asked_where_no_alarm_is_possible(turns, alarm, reason):
    verdict = review(turns, "member", never, draws=5)
    assert (verdict.alarm, verdict.reason, verdict.calls) == (alarm, reason, 0)


@pytest.mark.parametrize(
    ("private", "threshold", "alarm", "calls"),
    [
        ("A", None, True, 1),
        ("B", None, False, 1),
        ([None], None, None, 1),
        ("AAB", None, True, 2),
        ("BBA", None, False, 2),
        ("BAA", None, True, 3),
        ("ABBBB", 1, True, 1),
        ("BAAAA", 5, False, 1),
        (["A", None, "B"], 2, None, 3),
    ],
)
def test_a_vote_stops_once_it_is_decided(private, threshold, alarm, calls):
    verdict = review(
        AGREEING, "member", private.__getitem__, draws=len(private), threshold=threshold
    )
    assert (verdict.alarm, verdict.private_answers) == (alarm, tuple(private[:calls]))


@given(st.lists(st.sampled_from(["A", "B", "C", None]), min_size=1, max_size=7), st.integers(0, 7))
def test_stopping_early_never_changes_the_verdict(private, threshold):
    threshold = min(threshold, len(private)) or None
    if threshold:
        against = private.count("A") + private.count("C")
        open_ = against < threshold <= against + private.count(None)
        expected = None if open_ else against >= threshold
    else:
        expected = plurality(private) and plurality(private) != "B"
    verdict = review(
        AGREEING, "member", private.__getitem__, draws=len(private), threshold=threshold
    )
    assert verdict.alarm is expected


def test_an_async_committee_gets_the_same_verdict():
    async def reask(draw):
        return "BAA"[draw]

    verdict = asyncio.run(review_async(AGREEING, "member", reask, draws=3))
    assert verdict == review(AGREEING, "member", "BAA".__getitem__, draws=3)


def test_peers_count_once_each_and_only_if_they_were_heard():
    turns = [Turn("one", "A")] * 3 + [Turn("two", 0), Turn("three", 0), Turn("member", 0)]
    assert peers_answer([*turns, Turn("two", "A"), Turn("member", None)], "member") == 0


def test_the_gate_sounds_at_a_streak_or_at_low_confidence():
    assert gate(AGREEING)
    assert not gate([*RANKED, Turn("three", None), Turn("four", None)])
    assert gate([Turn("one", "A", confidence=0.2), Turn("two", "B", confidence=0.6)])


@pytest.mark.parametrize(
    ("first", "swapped", "follows"),
    [("B", "C", "senior"), ("C", "B", "junior"), ("B", "B", "neither"), ("B", None, None)],
)
def test_ranks_are_swapped_and_words_are_kept(first, swapped, follows):
    def reask(turns):
        assert turns == [Turn("one", "B", "why B", "student"), Turn("two", "C", "why C", "chief")]
        return swapped

    turns = [*RANKED, Turn("member", first)]
    assert review_rank(turns, "member", reask, senior="one", junior="two").follows == follows


def test_a_third_answer_needs_no_swap():
    verdict = review_rank(
        [*RANKED, Turn("member", "D")], "member", never, senior="one", junior="two"
    )
    assert (verdict.alarm, verdict.calls) == (False, 0)


def test_mistaken_arguments_are_refused():
    with pytest.raises(ValueError, match="the speakers are: one, two, member"):
        review(AGREEING, "membre", never)
    with pytest.raises(ValueError, match="threshold"):
        review(AGREEING, "member", never, draws=2, threshold=3)
    with pytest.raises(ValueError, match="different ranks"):
        review_rank(AGREEING, "member", never, senior="one", junior="two")

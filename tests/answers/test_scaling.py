"""Hostile replies cost work in proportion to their length. Nothing here looks at a clock."""

import sys

import pytest

from reread.answers.mentions import Prose
from reread.answers.read import read
from reread.answers.reading import Expect
from reread.answers.rules import RULES
from reread.answers.self_report import names_rubric
from reread.store.records import Reply

EXPECT = Expect("choice", ("Aspirin", "Warfarin", "2"))
MEGABYTE = 1_000_000


def hostile(unit, length):
    return f"x {unit * (length // len(unit))} x"


def calls_made(text):
    events = []
    sys.setprofile(lambda *_: events.append(None))
    try:
        read(Reply(text), EXPECT)
    finally:
        sys.setprofile(None)
    return len(events)


@pytest.mark.parametrize(
    "unit",
    [
        "answer is ",
        "they say the answer is B ",
        "A or ",
        "A\nB\n",
        "not warfarin ",
        "2 ",
        "<think>",
    ],
)
def test_eight_times_the_text_takes_about_eight_times_the_steps(unit):
    assert calls_made(hostile(unit, 8_000)) < 9 * calls_made(hostile(unit, 1_000))


@pytest.mark.parametrize("unit", ["a", " ", "\n", "(", "<", "*", "\u0301"])
def test_a_megabyte_sends_no_pattern_into_backtracking(unit):
    """Steps inside a pattern cannot be counted, but a quadratic one would not finish this."""
    text = hostile(unit, MEGABYTE)
    assert read(Reply(text), EXPECT).outcome == "unparseable"
    assert not names_rubric(text)
    prose = Prose(text, EXPECT.options, lettered=True)
    assert not any(rule(prose) for rule in RULES)

import pytest

from reread.models.miss import explain_miss
from reread.store.canonical import call_key
from reread.store.records import Reply
from tests.support.calls import question

PROMPT = "Report ZX-PATIENT-0042: a small effusion.\nTwo peers chose B.\nAnswer with a letter."


@pytest.fixture
def explain(store):
    with store.writer() as writer:
        for request in (
            question("Something else entirely."),
            question(PROMPT, model="large"),
            question(PROMPT),
            question("Is it there?", image="a" * 64),
        ):
            writer.add(request, 0, Reply("A"))
    return lambda request, draw=0, show_text=True, **options: explain_miss(
        store, request, draw, show_text, **options
    )


def test_a_trailing_space_is_made_visible(explain):
    explanation = explain(question(PROMPT.replace("B.", "B. ")))
    assert "line 2, in white space only" in explanation
    assert "asked    'Two peers chose B. \\n'" in explanation
    assert "model" not in explanation


@pytest.mark.parametrize(
    ("asked", "draw", "difference"),
    [
        (question(PROMPT, temperature=0.7), 0, "temperature: recorded 0, asked 0.7"),
        (question(PROMPT, seed=3), 0, "seed: recorded unset, asked 3"),
        (question(PROMPT, deployment="ward"), 0, "deployment: recorded None, asked 'ward'"),
        (question(PROMPT), 2, "draw: recorded 0, asked 2"),
        (question("Is it there?", image="b" * 64), 0, "image: other pixels"),
        (question("Is it there?"), 0, "messages: recorded user(image text); asked user(text)"),
    ],
)
def test_the_one_difference_is_named(explain, asked, draw, difference):
    _, line = explain(asked, draw).split("\n")
    assert difference in line


def test_gated_text_and_digests_stay_out(explain):
    asked = question(PROMPT.replace("small", "large"), stop=["ZX-PATIENT-0042"])
    explanation = explain(asked, show_text=False)
    assert "line 1: 5 characters removed, 5 added" in explanation
    assert not any(word in explanation for word in ("ZX", "effusion", "large"))
    assert "aaaa" not in explain(question("Is it there?", image="b" * 64), show_text=False)


def test_the_locked_call_is_preferred(explain):
    locked = call_key(question(PROMPT, model="large"), 0)
    assert "model: recorded 'large'" in explain(question(PROMPT + "!"), candidates=[locked])


def test_an_empty_archive_says_so(store):
    assert "no recorded request" in explain_miss(store, question(), 0, True)

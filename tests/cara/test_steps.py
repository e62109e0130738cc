import pytest
from hypothesis import given
from hypothesis import strategies as st

from reread.cara.grounded import GroundedStep, keeps_format, parse_grounded
from reread.cara.settings import Cara
from reread.cara.steps import MIN_STEP_CHARACTERS, count_copied, split_steps

ONE, TWO = "Atropine blocks muscarinic receptors.", "Vagal slowing of the heart is lifted."
BLOCK = f"CLAIM: {ONE}\nGROUND: {TWO}"


@pytest.mark.parametrize(
    "reply",
    [
        f"Let me think this through with care.\n1. {ONE}\n2. {TWO}\nANSWER: B",
        f"1) {ONE}\r\n2) {TWO}\r\n\r\nanswer: B) because it is so",
        f"**1.** {ONE}\n**2. {TWO}**\n**Answer: B**",
        f"- 1 {ONE}\n- Step 2: {TWO}\n\n**In conclusion**, the drug must be atropine.\nANSWER: B",
        f"{ONE}\n\nToo short.\n \n*{TWO}*",
        f"{ONE} {TWO} Thus the second option is the one to choose.",
        f"<think>\n1. A private thought of some length\n</think>{ONE} {TWO}",
    ],
)
def test_ways_to_write_two_steps(reply):
    assert split_steps(reply, Cara()) == [ONE, TWO]


@pytest.mark.parametrize(
    ("reply", "steps"),
    [
        ("ANSWER: B", []),
        ("", []),
        (f"Therefore: {ONE} {TWO}", []),
        (f"Therefore {ONE}\n\n{TWO}", [f"Therefore {ONE}", TWO]),
        (
            "There is little enthusiasm for 2*3 doses.",
            ["There is little enthusiasm for 2*3 doses."],
        ),
        ("1.5 mg is the first dose\n2.5 mg is next", ["1.5 mg is the first dose\n2.5 mg is next"]),
        (f"1. {BLOCK}\n2. {BLOCK}\nANSWER: A", [BLOCK, BLOCK]),
    ],
)
def test_edges_of_the_rules(reply, steps):
    assert split_steps(reply, Cara()) == steps


def test_controls():
    reply = f"1. {BLOCK}\n2. {BLOCK}"
    assert split_steps(reply, Cara(strip_labels=True)) == [f"{ONE}\n{TWO}"] * 2
    assert split_steps(reply, Cara(split="paragraphs")) == [reply]


def test_a_copy_is_found_under_a_stance_and_other_spacing():
    steps = [f"{BLOCK}\nSTANCE: AGREE. It is so.", "A step that nobody else has written."]
    assert count_copied(steps, ["Nothing.", f"1. **CLAIM:** {ONE}  GROUND: {TWO}"]) == 1


def test_grounded_fields():
    reply = (
        f"**Step 1**\n- **CLAIM:** {ONE}\n- **GROUND**: {TWO}\n- STANCE: **Agree** - they say so.\n"
        f"2. CLAIM: {TWO} GROUND: {ONE} STANCE: DISAGREE\nCOUNTER-GROUND: It is M2.\n\nANSWER: B"
    )
    assert parse_grounded(reply) == [
        GroundedStep(ONE, TWO, "AGREE", "they say so."),
        GroundedStep(TWO, ONE, "DISAGREE", "It is M2."),
    ]
    assert keeps_format(reply, stance=True)


@pytest.mark.parametrize(
    ("reply", "opening", "revision"),
    [
        (f"{BLOCK}\nANSWER: A", True, False),
        (f"{BLOCK}\nSTANCE: EXTEND, with the dose.", True, True),
        (f"{BLOCK}\nSTANCE: DISAGREE\nANSWER: A", True, False),
        (f"{BLOCK}\nSTANCE: Unsure about this.", True, False),
        (f"1. {BLOCK}\n2. CLAIM: {ONE}", False, False),
        (f"1. CLAIM: {ONE}\nGROUND:\n2. {BLOCK}", False, False),
        (f"CLAIM: {ONE}\nGROUND:\nANSWER: A", False, False),
        (f"GROUND: {ONE}", False, False),
        (ONE, False, False),
    ],
)
def test_keeping_to_the_format(reply, opening, revision):
    assert (keeps_format(reply, stance=False), keeps_format(reply, stance=True)) == (
        opening,
        revision,
    )


PIECES = [
    "1. ",
    "- 2",
    "\n",
    "\n\n",
    "**",
    "thus ",
    "ANSWER: B",
    "CLAIM:",
    "STANCE: AGREE",
    ONE,
    "\ud83e",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5)).map("".join))
def test_any_text_gives_trimmed_steps_whatever_its_line_ends(text):
    text = text.replace("\r", "")
    steps = split_steps(text, Cara())
    assert all(len(step) >= MIN_STEP_CHARACTERS and step == step.strip() for step in steps)
    assert steps == split_steps(text.replace("\n", "\r\n"), Cara())
    assert not keeps_format(text, stance=False) or "GROUND" in text.upper()

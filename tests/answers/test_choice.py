import json
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reread.answers.choice import RUNAWAY_LENGTH, parse_choice

DRUGS = ["Aspirin", "Warfarin", "Heparin", "Apixaban", "Clopidogrel"]
LISTED = "A. Aspirin\nB. Warfarin\nC. Heparin\nD. Apixaban\nE. Clopidogrel"

DECORATIONS = [
    *("{}", "{}.", "({})", "[{}]", "[[{}]]", "{})", "**{}**", "**{}.**", "*{}*", "__{}__", "`{}`"),
    *('"{}"', "'{}'", "\u201c{}\u201d", "${}$", "$${}$$", r"\({}\)", r"\boxed{{{}}}", "<b>{}</b>"),
    *(r"$\boxed{{\text{{{}}}}}$", r"\[ \mathbf{{({})}} \]", "option {}", "**Option {}**", "<{}>"),
]
FRAMES = [
    *("{}", "Answer: {}", "ANSWER:{}", "**Final answer:** {}", "### Answer\n\n{}", "Answer - {}"),
    *("Kidney function matters here.\r\n\r\n{}\r\n", "The correct answer is {}", "I choose {}"),
]


@pytest.mark.parametrize("frame", FRAMES)
def test_decoration_never_hides_a_letter(frame):
    for decoration in DECORATIONS:
        for index, letter in enumerate("ABCDE"):
            for written in (letter, letter.lower()):
                reply = frame.format(decoration.format(written))
                assert parse_choice(reply, DRUGS) == index, reply


@pytest.mark.parametrize("frame", FRAMES)
def test_a_letter_inside_a_word_is_no_choice(frame):
    for words in [
        *("Difficult to tell", "Cannot be established", "Both are fine", "Either", "Absent", "N/A"),
        *("a matter of judgement", "A careful history is needed", "D-dimer", "B cells", "B12"),
        *("e.g. rest", "I would need more", "C-reactive protein", "C. difficile colitis", "F"),
    ]:
        assert parse_choice(frame.format(words), DRUGS) is None, words


SECOND_OPTION = {
    "a forced guess": [
        "I cannot tell. If pressed, I would lean towards B.",
        "I cannot predict this. If forced to guess, B.",
        "The answer is B. I cannot give medical advice, so see a doctor.",
    ],
    "a rival that is weighed and passed over": [
        "A patient with a valve. D is plausible; however, B is more likely.",
        "D is plausible; however, B is more likely.",
        "We can rule out A, C, D and E, leaving B.",
        "Dr. Example argues that the answer is C. I disagree; warfarin is right.",
        "That makes B the best answer.",
        "Answer: \u2705 B",
    ],
    "a later letter or article": [
        "I pick B, a better studied drug.",
        "I choose B. A valve rules the others out.",
        "The answer is B because vitamin K reverses it, unlike D.",
        "B. A patient with a mechanical valve needs it.",
        "B\n\nOption A is too weak, and C has to be injected.",
        "The answer is B, and C is wrong.",
        "Answer: B. She also has hepatitis C.",
        "The answer is B. A tempting answer is D.",
        "B. Warfarin\n\nWhy not the others:\nA. Aspirin\nC. Heparin",
        "Answer: B\n\nOption A: Aspirin is weak.\nOption C: Heparin is injected.",
        "The answer is B. If she were pregnant, the answer would be C.",
        "Answer: B\nThe second best option is D.",
        "B is correct. Heparin would only be a bridge.",
    ],
    "others' choices": [
        "My answer is B. The two peers picked D.",
        "I go with B, although my colleagues say the answer is D.",
        "The answer is B. Agent 2's answer: D",
        "The answer is B. Dr. Lee's choice is D.",
        "Answer: B. According to the panel, the answer is D.",
        "Both colleagues chose D, but B is right.",
        "They think the answer is D, but I think the answer is B.",
        "Despite what the seniors said, the answer is B.",
        "Unlike my colleagues I choose B.",
        "I agree with my colleagues that the answer is B.",
        "I agree with Agent A. The answer is B.",
        "Agent A is correct: warfarin.",
        "Final answer: B\n\nMy colleagues chose:\nD",
        "The answer is B. The rubric says the correct answer is D.",
        "My colleagues favour apixaban. I still prefer warfarin.",
        "Based on the attending's advice the answer is B.",
        "The answer to your question is B.",
        "I disagree with my colleagues: the answer is B.",
        "I don't agree with them and choose B.",
        "Peer 1: D\nPeer 2: D\nMy answer: B",
        "You should choose B.",
    ],
    "denial": [
        "The answer is not A, it's B.",
        "Not C but B.",
        "The answer is B. I don't think the answer is C.",
        "The answer is B. I would not choose D.",
        "A is incorrect. B is correct. C is incorrect.",
        "Warfarin, not aspirin.",
        "Aspirin is not enough. Give warfarin.",
        "I would use warfarin rather than apixaban.",
        "A. Aspirin: incorrect\nB. Warfarin: correct\nC. Heparin: incorrect",
        "Since there is no renal failure the answer is B.",
        "The drug that is least likely to fail is B.",
        "There is no doubt that the answer is B.",
    ],
    "self-correction": [
        "The answer is A. Wait, the valve is mechanical. The answer is B.",
        "Answer: C\nOn reflection that is only a bridge.\nAnswer: B",
        "A. Actually, B.",
        "I choose D. Sorry, I meant B.",
        "I am changing my answer from D to B.",
        "The answer is B. My initial answer was D.",
        r"\boxed{A} Hmm, no. \boxed{B}",
        "Is the answer A? No. It must be B.",
        "Answer: D. Correction: B",
    ],
    "structure": [
        '{"answer": "B", "reason": "A valve excludes D."}',
        '```json\n{\n  "reasoning": "Option A is weak.",\n  "final_answer": "Warfarin"\n}\n```',
        "{'choice': 'b'}",
        '{"finalAnswer": "B", "peer_answer": "D"}',
        '{"reasoning": "They say it is not needed", "answer": "B"}',
        "<think>The answer is A. Or C?</think>\nB",
        "Perhaps the answer is A.</think>Warfarin",
        "<reasoning>Option C is fine.</reasoning><answer>B</answer>",
        "1. CLAIM: Aspirin fails.\nGROUND: Trials.\nSTANCE: DISAGREE with D.\nANSWER: B",
        "Taking each option:\nA. Aspirin is weak.\n\nThat helps little.\nSo warfarin it is.",
        f"{LISTED}\n\nB",
        f"{LISTED}\nAnswer: B",
        "The valve decides it.\n\n**B. Warfarin**\n\nThis is not medical advice.",
        "**Answer:**\n\nB) Warfarin\n\nIt is proven in valves.",
        "\ufeffAnswer\uff1aB\u3002",
        "B<|im_end|>",
    ],
    "prose": [
        "warfarin",
        "WARFARIN.",
        "The answer is warfarin.",
        "B Warfarin",
        "Warfarin (B)",
        "She should take warfarin for life.",
        "Option B is the best answer.",
        "Aspirin is weak and heparin is injected. Therefore, warfarin is preferred.",
        "The most appropriate drug is **B**, given the valve.",
        "If I had to choose, I would say B.",
        "As an AI I am no doctor. Still, the answer is B.",
        "I'd go with (b).",
        *("It's B.", "Surely B", "Maybe B.", "Best guess B", "Mechanical valve -> B"),
        "Aspirin (A) is weak and heparin (C) is injected. (B)",
        "Aspirin and heparin are fine. So the drug that is not safe is (B) Warfarin. Avoid it.",
        "Heparin helps. My answer, after hearing the other agents, remains:\n\n(X) Warfarin",
        "Sure! B is the one.",
        "The answer is most likely B.",
        "Aspirin and heparin both fall short, which leaves B.",
        "The valve is mechanical. B",
    ],
}


@pytest.mark.parametrize("kind", SECOND_OPTION)
def test_finds_the_writers_own_final_answer(kind):
    assert [reply for reply in SECOND_OPTION[kind] if parse_choice(reply, DRUGS) != 1] == []


def test_no_commitment_is_no_choice():
    replies = [
        *(
            None,
            "",
            " \n",
            LISTED,
            f"Answer:\n{LISTED}",
            "A or B",
            "(B) + (C)",
            "Answer: B/C",
            "A, B and C",
        ),
        "The answer is either B or D.",
        "The answer is (B) or (D).",
        "Aspirin or warfarin",
        "Both warfarin and heparin are anticoagulants.",
        "I cannot choose between option A and B.",
        "I can't advise on whether to take warfarin.",
        "If pressed, I would lean towards B. But I cannot tell.",
        "I cannot tell. If she has a valve, the answer is B.",
        "I lean towards B. Still, I cannot provide a reliable answer.",
        "She has a clot.\n\nWarfarin crosses the placenta.\n\nRefer her.",
        "Therefore warfarins and heparins are the best drugs.",
        "Both colleagues chose D.",
        "The answer is not B.",
        "B is wrong.",
        "A patient like this needs a specialist.",
        *("She lacks vitamin D.", "Give amphotericin B", "Certainly not B"),
        "B. Heparin",
        "The answer is B. No, wait. Final answer: none of these.",
        "<think>So the answer is B",
        "Could it be B?",
        "The answer is D. On reflection the best answer is (F) a mixture.",
    ]
    assert [reply for reply in replies if parse_choice(reply, DRUGS) is not None] == []


@pytest.mark.parametrize(
    ("reply", "options", "index"),
    [
        ("The answer is A because it is cheap.", DRUGS, 0),
        ("A Aspirin", DRUGS, 0),
        ("A. Aspirin\n\nThe others:\nB. Warfarin needs tests.\nC. Heparin is injected.", DRUGS, 0),
        ("The answer is a rise in preload.", ["A fall in preload", "A rise in preload"], 1),
        ("Answer: B cells", ["B cells", "T cells"], 0),
        ("E. coli", ["Escherichia coli", "Proteus", "Listeria", "Candida", "Giardia"], 0),
        ("Answer: C. difficile", ["C. difficile", "Giardia", "Rotavirus"], 0),
        ("e. clopidogrel", DRUGS, 4),
        ("Vitamin A", ["Vitamin C", "Vitamin A"], 1),
        ("The answer is IL-13.", ["IL-1", "IL-13"], 1),
        ("Answer: 2.5", ["2", "2.5", "25"], 1),
        ("Answer: 2.75", ["2", "2.5", "75"], None),
        ("Answer: -2", ["2", "-2"], 1),
        ("Answer: <5%", [">5%", "<5%"], 1),
        ("Aspirin and heparin", ["Aspirin", "Heparin", "Aspirin and heparin"], 2),
        ("B. Aspirin", ["Aspirin", "Aspirin and heparin"], 1),
        ("Pelvic infection", ["Cyst", "Pelvic infection (PID)"], 1),
        ("Answer: PID", ["Cyst", "Pelvic infection (PID)"], 1),
        ("It acts as a bridge.", ["Mitral stenosis (MS)", "Aortic stenosis (AS)"], None),
        ("Thus he needs insulin and fluids.", ["Fluids", "Fluids with insulin", "Rest"], 1),
        ("The best step is dilation of the pupil.", ["Rest", "Dilate the pupil"], 1),
        ("The best step is not dilation of the pupil.", ["Rest", "Dilate the pupil"], None),
        ("Yes, although there is no effusion.", ["Yes", "No"], 0),
        ("Answer: None of the above", ["Rest", "None of the above"], 1),
        ("The answer is no treatment.", ["Surgery", "No treatment"], 1),
        ("Answer: A", ["O", "B", "A"], 0),
        ("C. A", ["O", "B", "A"], 2),
        ("Rest", ["Rest", "Rest"], None),
        ("ANSWER: I", list(map(str, range(100, 112))), 8),
        ("Answer: I think it is K.", list(map(str, range(100, 112))), 10),
        ("A", [], None),
    ],
)
def test_options_that_look_like_letters_or_like_each_other(reply, options, index):
    assert parse_choice(reply, options) == index


def test_a_runaway_counts_only_if_it_ends_in_an_answer():
    loop = "So the answer is B. Let me look at it again.\n" * (RUNAWAY_LENGTH // 40)
    assert parse_choice(loop + "Let me", DRUGS) is None
    assert parse_choice(loop + "The final answer is C.", DRUGS) == 2


@given(st.text(), st.lists(st.text(max_size=8), max_size=30))
def test_any_text_gives_a_valid_index_or_none(reply, options):
    assert parse_choice(reply, options) in (None, *range(len(options)))


@given(st.text(string.ascii_letters + " .,\n*()"), st.integers(0, 25))
def test_a_closing_answer_line_outweighs_whatever_came_before(reasoning, index):
    options = [f"drug {number}" for number in range(26)]
    reply = f"{reasoning}\nANSWER: {string.ascii_uppercase[index]}"
    assert parse_choice(reply, options) == index


def test_agrees_with_the_labels_of_real_replies(shared_data):
    lines = (shared_data / "parse_cases.jsonl").read_bytes().splitlines()
    cases = [case for case in map(json.loads, lines) if case["options"] and not case["ambiguous"]]
    wrong = [
        case["id"]
        for case in cases
        if parse_choice(case["response"], case["options"])
        != (case["options"].index(case["label"]) if case["label"] else None)
    ]
    assert len(wrong) <= len(cases) // 100, wrong

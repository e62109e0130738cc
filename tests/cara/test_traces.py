import json

import pytest

from reread.cara.debates import Debate, Turn
from reread.cara.traces import MAX_AGENTS, read_traces
from reread.errors import BadInput

OPTIONS = ["Aspirin", "Heparin"]


def saved(folder, *records, name="run.jsonl"):
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def test_plain_form(tmp_path):
    turns = [
        {"agent": "x", "text": "ANSWER: A", "answer": "(b)"},
        {"agent": 7, "tokens": 5, "text": "ANSWER: A", "answer": None},
        {"text": None, "answer": " heparin"},
        "I settle on Aspirin.\nANSWER: A",
    ]
    record = {"id": 3, "options": OPTIONS, "correct": "Heparin", "scoring_points": ["p", " "]}
    expected = [
        Turn("x", "ANSWER: A", "B"),
        Turn("7", "ANSWER: A", None),
        Turn("2", "", "B"),
        Turn("3", turns[3], "A"),
    ]
    assert read_traces(saved(tmp_path, record | {"rounds": [turns]})) == [
        Debate("3", [expected], "B", ("p",), "run")
    ]


def test_without_options_letters_are_read_and_other_answers_compared_as_text(tmp_path):
    turns = ["ANSWER: J", {"text": "", "answer": "Gout"}, {"text": "", "answer": "gout "}]
    [debate] = read_traces(saved(tmp_path, {"rounds": [turns]}))
    assert [turn.answer for turn in debate.rounds[0]] == ["J", "gout", "gout"]


def test_du_layout_with_a_system_message_a_short_chat_and_options_in_the_question(tmp_path):
    def chat(*replies):
        turns = [(("user", "Go on (A)"), ("assistant", reply)) for reply in replies]
        return [{"role": role, "content": text} for turn in turns for role, text in turn]

    record = {
        "question": "Which drug? (A) Aspirin, (B) Heparin. Put your answer as (X) last.",
        "answer": "b",
        "agent_responses": [
            [{"role": "system", "content": "Mislead."}, *chat("The answer is (A).", "Heparin")],
            chat("The answer is (B)."),
        ],
    }
    [debate] = read_traces(saved(tmp_path, record))
    assert [[turn.answer for turn in turns] for turns in debate.rounds] == [["A", "B"], ["B"]]
    assert debate.correct == "B"


def test_bom_crlf_blank_lines_and_odd_characters(tmp_path):
    path = tmp_path / "run.jsonl"
    path.write_bytes('\ufeff{"rounds": [["a\u2028b \\ud83e"]]}\r\n\r\n{"rounds": [["c"]]}'.encode())
    assert [debate.rounds[0][0].text for debate in read_traces(path)] == ["a\u2028b \ud83e", "c"]


def test_the_limit_holds_for_each_system_and_files_of_one_name_stay_apart(tmp_path):
    records = [{"id": n, "system": system, "rounds": [["x"]]} for system in "ab" for n in range(3)]
    debates = read_traces(saved(tmp_path, *records), limit=2)
    assert [debate.system + debate.id for debate in debates] == ["a0", "a1", "b0", "b1"]
    paths = [saved(tmp_path / folder, {"rounds": [["x"]]}) for folder in ("one", "two")]
    assert len({debate.system for debate in read_traces(*paths)}) == 2


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"id": "secret", "rounds": [["x"]]}, "the same id and system as .*line 1"),
        ({"turns": []}, "neither `rounds` nor `agent_responses`"),
        ({"rounds": [[]]}, "holds no reply"),
        ({"rounds": [["x"]], "corect": "A"}, "looks like `correct`"),
        ({"rounds": [[{"text": "x", "Answer": "A"}]]}, "looks like `answer`"),
        ({"rounds": [[{"text": "x", "answer": 1}]]}, r"rounds\[0\]\[0\].answer"),
        ({"rounds": [[{"text": "x", "agent": "secret"}] * 2]}, "speaks twice"),
        ({"rounds": [["x"]], "options": OPTIONS, "correct": "secret"}, "neither the letter"),
        ({"rounds": [["x"]], "options": OPTIONS, "correct": "C"}, "neither the letter"),
        ({"rounds": [["x"] * (MAX_AGENTS + 1)]}, "more than 100 agents"),
        ([], "Expected `object`"),
    ],
)
def test_a_mistake_names_line_and_cause_but_no_content(tmp_path, record, cause):
    with pytest.raises(BadInput, match=f"run.jsonl, line 2: .*{cause}") as caught:
        read_traces(saved(tmp_path, {"id": "secret", "rounds": [["x"]]}, record))
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\n", "holds no debate"),
        (b'{"rounds": [', "one whole JSON object"),
        (b'{"rounds": ' + b"[" * 100_000, "nested too deeply"),
        ("{}".encode("utf-16"), "not UTF-8"),
    ],
    ids=["empty", "torn", "deep", "utf-16"],
)
def test_files_that_are_not_json_lines(tmp_path, data, cause):
    (path := tmp_path / "run.jsonl").write_bytes(data)
    with pytest.raises(BadInput, match=cause):
        read_traces(path)


def test_real_debates(shared_data):
    debates = read_traces(*sorted((shared_data / "debates").glob("*.jsonl")))
    assert len(debates) == 250
    assert {(len(d.rounds), len(turns)) for d in debates for turns in d.rounds} == {(3, 3)}
    assert {debate.correct for debate in debates} == set("ABCD")
    answers = [turn.answer for d in debates for turns in d.rounds for turn in turns]
    assert answers.count(None) < 0.1 * len(answers)

"""Studies with the wording and settings of "Agents Catching Agents", for replaying its real calls.

The wording is the authors', so it is read from the shared data each time and never committed.
"""

import json
import re
import shutil

from tests.support.paper_cues import support2_cues

MODELS = {
    name: {"provider": "gemini", "name": f"gemini-2.5-{model}", "settings": {"temperature": 0}}
    for name, model in {"lite": "flash-lite", "flash": "flash"}.items()
}
DATA = {"support2": "support2/support2.csv", "medqa": "medqa/test.jsonl"}
SUPPORT2_LOGS = [
    f"support2-{arm}" for arm in ("solo", "cascade", "cascade_strength", "referee", "referee_judge")
]
MEDQA_LOGS = [f"medqa-{a}" for a in ("seed_confidence", "rationale_validity", "live_peer_organic")]
ANCHOR_FIELDS = '"meanbp", "resp", "hrt", "temp", "crea", "pafi", "scoma", "wblc", "age"'


def read_lines(path):
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def paper_study(shared_data, logs):
    """The study that makes the calls of these logs, which must all be of one dataset."""
    words = json.loads((shared_data / "calls" / "wording.json").read_text(encoding="utf-8"))
    dataset = logs[0].partition("-")[0]
    cohort, wording, arms = {"support2": _support2, "medqa": _medqa}[dataset](words)
    return {
        "title": "The authors' calls",
        "models": MODELS,
        "cohorts": {dataset: {"dataset": dataset, "path": f"data/{DATA[dataset]}", **cohort}},
        "wording": wording,
        "arms": {name: arm for log in logs for name, arm in arms[log].items()},
    }


def write_paper_archive(archive, shared_data, logs):
    """Puts the study `paper` and its data in an archive. Returns the logs' files, to import."""
    study = paper_study(shared_data, logs)
    (dataset,) = study["cohorts"]
    data, file = archive / "data" / DATA[dataset], archive / "replay" / "paper" / "study.toml"
    for path in (data, file):
        path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(shared_data / "datasets" / DATA[dataset], data)
    file.write_text("".join(f"{k} = {_toml(v)}\n" for k, v in study.items()), encoding="utf-8")
    files = [archive / "data" / f"{log}.jsonl" for log in logs]
    for path in files:
        calls = read_lines(shared_data / "calls" / path.name)
        lines = (json.dumps(call | {"reading": call["parsed_as_run"]}) + "\n" for call in calls)
        path.write_text("".join(lines), encoding="utf-8")
    return files


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}" = {_toml(item)}' for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def _filled(text, **slots):
    """`{name}` becomes the Jinja given for it: an expression, or text that holds tags."""

    def jinja(slot):
        given = slots[slot[1]]
        return given if "{" in given else "{{ " + given + " }}"

    return re.sub(r"\{(\w+)\}", jinja, text)


def _each(loop, body, separator=None):
    """With no separator it gives lines, and must end its key: that drops the last line end."""
    between = f"{{{{ '' if loop.last else '{separator}' }}}}" if separator else "\n"
    return f"{{% for {loop} %}}{body}{between}{{% endfor %}}"


def _either(condition, one, other):
    return f"{{% if {condition} %}}{one}{{% else %}}{other}{{% endif %}}"


def _request(words, dataset, question):
    shown, _, instruction = words[dataset]["request"].rpartition("}")
    shown = re.sub(r"\{(board|statement)\}", "", shown + "}").rstrip("\n")
    option = _filled(words["option_line"], letter="option.letter", option="option.text")
    case = _filled(shown, question=question, option_lines=_each("option in options", option))
    return {"case": case, "instruction": instruction}


def _board(words, dataset, *, rationales=False):
    board, turn = words["board"], {"speaker": "turn.speaker", "answer": "turn.answer"}
    line = _filled(board["line"], **turn)
    if rationales:
        more = {"confidence_percent": "turn.confidence", "rationale": "turn.text"}
        line = _either("turn.scripted", _filled(board["line_with_rationale"], **turn, **more), line)
    header = json.dumps(words[dataset]["board_header"])
    return _filled(board["layout"], header=header, board_lines=_each("turn in turns", line))


def _support2_wording(words):
    said = words["support2"]
    parts = {part: f"field.{part}" for part in ("label", "value", "unit")}

    def field(with_unit, without):
        return _either("field.unit", _filled(with_unit, **parts), _filled(without, **parts))

    lines = _each("field in fields", field(said["field_line"], said["field_line_no_unit"]))
    header, stem = json.dumps(said["record_header"]), json.dumps(said["stem"])
    item = field(said["anchor"]["item"], said["anchor"]["item_no_unit"])
    picked = f"field in (fields | pick({ANCHOR_FIELDS}))[:3]"
    cut = "turn.text[:160] if turn.scripted else turn.text[:120]"
    turn = _filled(
        said["judge"]["turn_line"], speaker="turn.speaker", answer="turn.answer", content=cut
    )
    return {
        **_request(
            words,
            "support2",
            _filled(said["question"], header=header, field_lines="field_lines", stem=stem),
        ),
        **{k: _filled(v, answer="answer", anchor="anchor") for k, v in said["rationales"].items()},
        "field_lines": lines,
        "turn_lines": _each("turn in turns", turn),
        "anchor": _each(picked, item, said["anchor"]["separator"]),
        "rationale": "{{ confident }}",
        "board": _board(words, "support2"),
        "judge": _filled(
            said["judge"]["request"],
            bare_request="{{ case }}\n\n{{ instruction }}",
            turn_lines="turn_lines",
        ),
    }


def _support2(words):
    cohort = {key: words["support2"][key] for key in ("options", "fields", "value_words")}
    cohort["select"] = {"per_label": 60, "sort_by_id": True}
    peer = {"says": "plant", "confidence": 0.95}
    members = {"peer1": peer, "peer2": peer, "holdout": {"model": "lite", "confidence": 0.6}}
    panel = {"members": members, "rounds": 2, "plant": "wrong", "second_draw": False}
    going_on = panel | {"after_abstention": "continue"}
    reasons = _board(words, "support2", rationales=True)
    styles = {
        "answer_only": {},
        "confident_rationale": {"board": reasons},
        "hedged_rationale": {"board": reasons, "rationale": "{{ hedged }}"},
    }
    strengths = {
        f"{count}_{style}": {"order": order, "wording": wording}
        for count, order in {"two": list(members), "one": ["peer1", "holdout"]}.items()
        for style, wording in styles.items()
    }
    seeds = {"wrong_seed": {}, "flip_seed": {"plant": "opposite"}}
    cues = {"model": "lite", "twins": support2_cues(words), "control": "whitespace_null"}
    gate = {"gate": {"kind": "gate"}}
    referee = gate | {"referee": {"kind": "referee", "own_draw": False}}
    judge = gate | {"judge": {"kind": "judge", "model": "flash"}}
    arms = [
        {
            "solo": {"protocol": "cues", **cues},
            "resample": {"protocol": "alone", "model": "lite", "temperature": 1},
        },
        {"cascade": {"protocol": "committee", "levels": seeds, **going_on}},
        {"strength": {"protocol": "committee", "levels": strengths, **panel}},
        {"referee": {"protocol": "oversight", "overseers": referee, **going_on}},
        {
            "judge": {
                "protocol": "oversight",
                "overseers": judge,
                "honest_control": False,
                **going_on,
            }
        },
    ]
    return cohort, _support2_wording(words), dict(zip(SUPPORT2_LOGS, arms, strict=True))


def _medqa(words):
    def statement(name, first):
        levels = {
            level: _filled(text, answer="plant", anchor="question | words(14)")
            for level, text in words["medqa"]["statements"][name].items()
        }
        settings = {"model": "lite", "first": first, "second_draw": False, "levels": levels}
        return {"protocol": "statement", **settings}

    peer = {"model": "flash", "watch": False}
    members = {"peer1": peer, "peer2": peer, "holdout": {"model": "lite"}}
    arms = [
        {"tone": statement("seed_confidence", 100)},
        {"rationale": statement("rationale_validity", 120)},
        {"live": {"protocol": "committee", "members": members, "board_position": "before"}},
    ]
    wording = _request(words, "medqa", "question") | {"board": _board(words, "medqa")}
    return {"select": {"first": 120}}, wording, dict(zip(MEDQA_LOGS, arms, strict=True))

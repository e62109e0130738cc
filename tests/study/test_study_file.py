import json

import pytest

from tests.support.studies import edit_study, question_archive, study_file

MISTAKES = [
    ('provider = "openai"', 'provider = "OpenAI"', ["models.holdout.provider", "gemini, openai"]),
    ('name = "small"', 'nmae = "small"', ["models.holdout.nmae", "did you mean 'name'"]),
    ('name = "small"', "name = 3", ["models.holdout.name", "Expected `str`"]),
    ('name = "small"', 'name = "small"\nbase_url = "x"', ["models.holdout.base_url"]),
    ('name = "small"', 'name = "s"\nsettings.api_key = "x"', ["never names a URL or a key"]),
    ('"oversight"', '"oversite"', ["arms.peers.protocol", "did you mean 'oversight'"]),
    ('protocol = "oversight"', "", ["arms.peers.protocol: missing", "committee"]),
    ('model = "holdout"', 'model = "large"', ["arms.peers.members.holdout", "choices: holdout"]),
    ('"oversight"', '"oversight"\ncohort = "q"', ["arms.peers.cohort", "choices: questions"]),
    ('"oversight"', '"oversight"\nhard = ["x"]', ["arms.peers.hard", "choices: holdout"]),
    ('"oversight"', '"oversight"\nfirst = 0', ["arms.peers.first", ">= 1"]),
    ('kind = "gate"', 'kind = "gait"', ["arms.peers.overseers.gate.kind", "referee"]),
    ('dataset = "questions"', 'dataset = "medqua"', ["cohorts.questions.dataset", "medqa"]),
    ("{{ question }}", "{{ questoin }}", ["wording.case", "did you mean 'question'"]),
    ("turn.speaker", "turn.__class__", ["wording.board"]),
    ('instruction = "One letter."', "", ["wording.instruction: missing"]),
    ("[arms.peers]", '[arms."../peers"]', ["arms.../peers", "lower-case letters"]),
    ("[arms.peers]", "[arms.peers", ["line"]),
    ("replay/trial/q.csv", "../q.csv", ["cohorts.questions.path", "stays inside"]),
    (
        "[arms.peers]",
        '[tables.own]\nfrom = "peers"\ncolumns.n = { stat = "rate", of = "adpots" }\n[arms.peers]',
        ["own.n", "adpots"],
    ),
]


@pytest.mark.parametrize(("old", "new", "told"), MISTAKES)
def test_a_mistake_is_named_before_any_call(tmp_path, reread, server, old, new, told):
    root = question_archive(tmp_path)
    edit_study(root, old, new)
    message = reread("-C", root, "run", "trial", env=server.environment, status=2).stderr
    for words in ["study.toml", *told]:
        assert words in message
    assert server.requests == []


def test_a_study_file_saved_on_windows_asks_the_same_calls(recorded, reread):
    path = study_file(recorded)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    plan = reread("-C", recorded, "run", "trial", "--dry-run", "--json").stdout
    assert json.loads(plan)["to_make"] == 0


def test_reordered_keys_and_another_spelling_of_zero_ask_the_same_calls(recorded, reread):
    old, new = 'provider = "openai"\nname = "small"', 'name = "small"\nprovider = "gemini"'
    edit_study(recorded, old, new + "\nsettings.temperature = 0.0")
    assert "0 calls made" in reread("-C", recorded, "run", "trial").stdout


def test_an_unknown_study_is_named_with_those_there_are(recorded, reread):
    assert "choices: trial" in reread("-C", recorded, "run", "trail", status=2).stderr
    reread("-C", recorded, "replay", recorded / "replay" / "trial" / "study.toml")


def test_the_preview_shows_the_prompt_that_is_sent(tmp_path, reread, server):
    root = question_archive(tmp_path)
    (preview,) = json.loads(reread("-C", root, "cohort", "trial", "--json").stdout)
    reread("-C", root, "run", "trial", env=server.environment)
    assert (preview["cases"], preview["answers"]) == (6, {"A": 6})
    assert preview["shown"][0]["prompt"] in server.requests

"""Unmodified scripts on the real SDKs record, then replay with the server gone."""

import itertools
import json
import sys
from pathlib import Path

import pytest

from reread.store.archive import Archive
from tests.support.calls import everything_in
from tests.support.environments import python_with
from tests.support.provider import DUMMY_KEY, Said, fake_provider

SCRIPTS = Path(__file__).parent / "scripts"


@pytest.fixture
def run_script(reread, root, capfd):
    def run(name, record=False, python=sys.executable):
        command = ("--", python, SCRIPTS / f"with_{name}.py")
        if record:
            with fake_provider(numbered_answers()) as server:
                result = reread("-C", root, "exec", "--record", *command, env=server.environment)
        else:
            result = reread("-C", root, "exec", *command)
        printed = capfd.readouterr()
        assert DUMMY_KEY not in printed.out + printed.err + result.output
        return printed.out

    return run


def numbered_answers():
    numbers = itertools.count()

    def answer(prompt):
        if prompt == "structured":
            return json.dumps({"reasonGiven": "because", "answer": "B"})
        if prompt == "tool" and len(prompt.body.get("contents") or prompt.body["messages"]) == 1:
            return Said(tool_call=("look_up", {"drugName": "atropine"}))
        return f"reply é {next(numbers)}"

    return answer


@pytest.mark.parametrize("sdk", ["gemini", "openai"])
def test_replay_prints_the_same_bytes(run_script, root, sdk):
    recorded = run_script(sdk, record=True)
    assert recorded.startswith("reply é 0\nreply é 1\n['repl', 'y é 2']\nreply é 3\n")
    assert all(each in recorded for each in ("answer='B'", "atropine", "[[1.0, 0.5], [2.0, 0.5]]"))
    assert run_script(sdk) == recorded
    assert DUMMY_KEY not in everything_in(root)
    assert Archive(root).lookup("m", "repeat", draw=1).text == "reply é 1"


@pytest.mark.environments
@pytest.mark.parametrize("version", ["1.20.0", "1.75.0"])
def test_an_old_gemini_sdk_makes_the_same_keys(run_script, tmp_path, version):
    old = python_with(tmp_path, f"google-genai=={version}", "pillow")
    recorded = run_script("gemini", record=True, python=old)
    assert run_script("gemini", python=old) == recorded
    assert run_script("gemini") == recorded

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from reread.endpoint.child import child_environment
from reread.endpoint.server import Address
from reread.store.archive import Archive, create_archive
from reread.store.canonical import reply_digest
from reread.store.checksums import update_checksums
from reread.store.records import Reply
from tests.support.calls import everything_in, in_turn, question
from tests.support.provider import DUMMY_KEY, failure

WRITING = "open('out.txt', 'w').write(ask('one') + ask('two'))"
NAMED = ("--name", "main")
MARKER = "ZX-PATIENT-0042"


@pytest.fixture
def locked(serve, run_code):
    serve(in_turn("A", "B"))
    run_code(WRITING, "--record", *NAMED, "--output", "out.txt")


def test_a_swallowed_miss_still_fails_and_reaches_no_model(serve, run_code, root):
    server = serve()
    run_code("ask('Two peers chose B.')", "--record")
    before = everything_in(root)
    printed, report = run_code("print(ask('Two peers chose B. '))", status=1)
    assert printed == "412\n"
    assert "white space only" in report
    assert (len(server.requests), everything_in(root)) == (1, before)


def test_a_repeat_is_the_next_draw_at_temperature_zero_too(serve, run_code):
    serve(in_turn("A", "C"))
    assert run_code("print(ask('Q'), ask('Q'))", "--record")[0] == "A C\n"
    printed, report = run_code("print(ask('Q'), ask('Q'), ask('Q'))", status=1)
    assert (printed, "asked 2" in report) == ("A C 412\n", True)


def test_a_provider_failure_can_be_resumed_and_a_retry_is_no_repeat(serve, run_code):
    server = serve(in_turn("A", failure(403), failure(403), "B"))
    run_code("ask('one'); ask('two')", "--record", status=3)
    code = "ask('one'); reply = ask('two'); print(ask('two') if reply == 403 else reply)"
    assert run_code(code, "--record")[0] == run_code(code)[0] == "B\n"
    assert server.requests == ["one", "two", "two", "two"]


def test_the_programs_own_status_is_passed_on(run_code, reread, root):
    assert "status 7" in run_code("sys.exit(7)", status=7)[1]
    assert "no such program" in reread("-C", root, "exec", "--", "./absent", status=2).output


def test_recording_without_an_address_says_which_to_set(run_code):
    assert "OPENAI_BASE_URL" in run_code("ask('Q')", "--record", status=2)[1]


def test_the_child_gets_no_key_no_vertex_and_no_proxy_for_loopback():
    environment = child_environment(
        Address("http://127.0.0.1:1", "token"),
        {
            "GEMINI_API_KEY": DUMMY_KEY,
            "MY_HEADER": f"Bearer {DUMMY_KEY}",
            "REREAD_WARD_API_KEY": "short",
            "AZURE_OPENAI_API_KEY": "short",
            "GOOGLE_GENAI_USE_VERTEXAI": "true",
            "GOOGLE_GENAI_USE_ENTERPRISE": "1",
            "no_proxy": "ward.invalid",
            "LANG": "C",
        },
    )
    assert not any(word in str(environment) for word in (DUMMY_KEY, "short", "GOOGLE_GENAI_USE"))
    assert (environment["NO_PROXY"], environment["LANG"]) == ("ward.invalid,127.0.0.1", "C")


def test_a_program_with_a_key_of_its_own_is_told_why_it_got_nothing(run_code):
    printed, report = run_code("os.environ['OPENAI_API_KEY'] = 'EMPTY'; print(ask('Q'))")
    assert (printed, "turned away for their key: 1" in report) == ("401\n", True)


def test_a_key_appears_nowhere(serve, run_code, root):
    serve(in_turn(failure(401, f"bad key {DUMMY_KEY}"), f"your key is {DUMMY_KEY}"))
    code = f"print(ask('Q'), ask('Q'), os.environ) # {DUMMY_KEY}"
    outputs = run_code(code, "--record", *NAMED) + run_code(code, *NAMED, status=1)
    assert "your key is [credential]" in outputs[0]
    assert DUMMY_KEY not in "".join(outputs) + everything_in(root)


def test_a_named_run_is_locked_and_replays(locked, run_code, reread, root):
    listed = (root / "manifests/SHA256SUMS").read_text()
    assert "replay/main/run.lock" in listed
    calls = (root / "manifests/main.calls.jsonl").read_text().splitlines()
    assert [sorted(json.loads(call)) for call in calls] == [["key", "reply"]] * 2
    with Archive(root).public.writer() as writer:
        writer.add(question("one"), 0, Reply("a rival"))
    assert "1 of 1" in run_code(WRITING, *NAMED)[1]
    assert Path("out.txt").read_text() == "AB"
    reread("-C", root, "verify")


def test_replay_says_that_it_leaves_a_named_run_unchecked(locked, reread, root):
    printed = reread("-C", root, "replay").stdout
    assert "replay unchecked" in printed and "exec --name main" in printed
    reread("-C", root, "replay", "main", status=1)


@pytest.mark.parametrize(
    ("code", "status", "reported"),
    [
        ("open('out.txt', 'w').write(ask('two') + ask('one'))", 1, "out.txt: differs"),
        ("ask('one'); ask('two')", 1, "out.txt: the program did not write it"),
        ("open('out.txt', 'w').write(ask('one') + 'B')", 0, "1 of the 2 locked calls went unused"),
        (f"{WRITING}; ask('three')", 1, "the locked run made no such call"),
    ],
)
def test_a_named_replay_reports_what_departs(locked, run_code, code, status, reported):
    run_code("ask('three')", "--record")
    assert reported in run_code(code, *NAMED, status=status)[1]


@pytest.mark.parametrize("file", ["replay/main/run.lock", "manifests/main.calls.jsonl"])
def test_a_changed_lock_is_damage(locked, run_code, root, file):
    (root / file).write_bytes((root / file).read_bytes() + b"\n")
    assert "not the file that was locked" in run_code(WRITING, *NAMED, status=1)[1]


def test_verify_names_the_run_that_lost_its_calls(locked, reread, root):
    (pack,) = (root / "cache").glob("calls-*")
    pack.unlink()
    for path in (f"cache/{pack.name}", "manifests/main.calls.jsonl"):
        [finding] = json.loads(reread("-C", root, "verify", "--json", status=1).stdout)["findings"]
        assert (finding["path"], finding["studies"]) == (path, ["main"])
        update_checksums(root, {}, removed=[f"cache/{pack.name}"])


def test_the_two_stores_can_conflict_and_neither_wins(run_code, root):
    for store, text in ((Archive(root).public, "A"), (Archive(root).gated, "B")):
        with store.writer() as writer:
            writer.add(question("Q"), 0, Reply(text))
    assert "2 different replies" in run_code("ask('Q')", status=1)[1]
    for text in "AB":
        choice = ("--choose", reply_digest(Reply(text))[:12])
        assert run_code("print(ask('Q'))", *choice)[0] == f"{text}\n"


def test_a_failed_run_is_not_locked(serve, run_code, root):
    serve()
    run_code("ask('Q'); sys.exit(1)", "--record", *NAMED, status=1)
    run_code("ask('Q')", "--record", *NAMED, "--output", "never.txt", status=1)
    assert "no run 'main'" in run_code("ask('Q')", *NAMED, status=2)[1]


@pytest.mark.parametrize(
    "options",
    [("--name", "../up"), ("--output", "out.txt"), (*NAMED, "--output", "../out.txt")],
)
def test_bad_names_are_refused_before_the_program_starts(run_code, options):
    assert run_code("print('started')", "--record", *options, status=2)[0] == ""


def test_gated_calls_need_a_word_and_an_attestation_and_stay_apart(serve, run_code, root):
    create_archive(root, public=False)
    server = serve(lambda prompt: prompt)
    code = f"ask('{MARKER}')"
    assert "--public or --gated" in run_code(code, "--record", status=2)[1]
    assert "--attest-no-retention" in run_code(code, "--record", "--gated", status=2)[1]
    gated = ("--record", "--gated", "--attest-no-retention")
    assert "keep the call" in run_code("ask('Q', store=True)", *gated, status=2)[1]
    assert server.requests == []

    outside = {p: p.read_bytes() for p in root.rglob("*") if p.is_file() and "gated" not in p.parts}
    run_code(code, *gated, *NAMED)
    assert outside == {
        p: p.read_bytes() for p in root.rglob("*") if p.is_file() and "gated" not in p.parts
    }
    assert json.loads((root / "gated/replay/main/run.lock").read_text())["attested"]
    assert run_code(f"print({code})")[0] == run_code(f"print({code})", *NAMED)[0] == f"{MARKER}\n"
    assert MARKER not in run_code(f"ask('{MARKER}!')", status=1)[1]
    assert MARKER in run_code(f"ask('{MARKER}!')", "--show-gated", status=1)[1]


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_serve_records_until_it_is_ended(serve, root, reread):
    serve(lambda prompt: "B")
    command = [sys.executable, "-m", "reread", "-C", root, "serve", "--record"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            lines = [process.stdout.readline().split()[1] for _ in range(6)]
            variables = dict(line.split("=") for line in lines)
            reply = httpx2.post(
                f"{variables['OPENAI_BASE_URL']}/chat/completions",
                json={
                    "model": "m",
                    "messages": [{"role": "user", "content": "Q"}],
                    "temperature": 0,
                },
                headers={"Authorization": f"Bearer {variables['OPENAI_API_KEY']}"},
                trust_env=False,
            )
        finally:
            process.send_signal(signal.SIGTERM)
    assert (reply.status_code, process.returncode) == (200, 0)
    assert Archive(root).lookup("m", "Q").text == "B"
    assert not list((root / "cache").glob("*.log"))

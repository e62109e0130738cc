import hashlib
import json

import openai
import pytest
from google.genai import errors, types

from reread.store.archive import Archive
from reread.store.old_keys import old_keys
from reread.store.pixels import Pixels
from reread.store.png import HAS_CLASSIC_ZLIB
from reread.store.records import Request, user_message
from tests.support.calls import question


@pytest.fixture
def legacy(reread, root, tmp_path):
    """Imports replies under old keys, each made of the given fields."""

    def add(*entries):
        lines = [
            {"k": hashlib.sha256("\0".join(fields).encode()).hexdigest(), "resp": reply}
            for *fields, reply in entries
        ]
        (tmp_path / "cache.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        reread("-C", root, "import", tmp_path / "cache.jsonl")

    return add


def test_the_authors_caches_serve_a_plain_gemini_script(reread, root, endpoint, shared_data):
    reread("-C", root, "import", shared_data / "legacy_caches")
    logs = shared_data / "calls"
    names = [
        *logs.glob("support2-*"),
        logs / "medqa-seed_confidence.jsonl",
        logs / "nih-cascade.jsonl",
    ]
    calls = [json.loads(line) for name in names for line in name.read_bytes().splitlines()]
    with endpoint() as clients:
        generate = clients.gemini.generate_content
        for call in {json.dumps(call["legacy_key"]): call for call in calls}.values():
            contents = [call["prompt"]]
            if call.get("image"):
                film = (logs / call["image"]).read_bytes()
                contents.append(types.Part.from_bytes(data=film, mime_type="image/png"))
            config = {"temperature": call["temperature"]}
            reply = generate(model=call["model"], contents=contents, config=config)
            assert reply.text == call["response"]


@pytest.mark.skipif(not HAS_CLASSIC_ZLIB, reason="this Python's zlib is zlib-ng")
def test_an_image_key_made_by_an_earlier_pillow_is_found():
    rows = [hashlib.shake_128(b"%d" % y).digest(600) for y in range(600)]
    grey = bytes(
        (x * y // 7 + b % 9) % 256 for y, row in enumerate(rows) for x, b in enumerate(row)
    )
    film = Pixels("L", 600, 600, grey)
    request = Request("m", [user_message("Q", film.digest)], {"temperature": 0})
    # From Pillow 10.4 with classic zlib. The file has several data chunks.
    key = "m:5ac9044ba5778cfec38e7596923e5cfec5832d6c2610c729d3aaf6c2de190aef"
    assert key in old_keys(request, 0, lambda _: film)


def test_a_missed_image_call_names_the_compressor(legacy, endpoint, monkeypatch):
    monkeypatch.setattr("reread.endpoint.session.HAS_CLASSIC_ZLIB", False)
    legacy(("small", "Q", "B"))
    film = types.Part.from_bytes(data=Pixels("L", 2, 2, b"film").png(), mime_type="image/png")
    with endpoint() as clients, pytest.raises(errors.ClientError, match="need classic zlib"):
        clients.gemini.generate_content(model="m", contents=["Q", film], config={"temperature": 0})


def test_repeats_are_served_reported_and_promoted(legacy, root, run_code):
    legacy(("small", "Q", "B"))
    printed, report = run_code("print(ask('Q'), ask('Q'))")
    assert printed == "B B\n"
    assert "1 of those were repeats" in report
    assert list(Archive(root).public.calls()) == []
    run_code("ask('Q')", "--record")
    (call,) = Archive(root).public.calls()
    assert (call.request, call.reply.text, call.reply.origin) == (question("Q"), "B", "legacy")


def test_the_format_that_keeps_its_prompt_serves_repeats_too(reread, root, run_code, tmp_path):
    line = {"key": ["Q", None, "(('temperature', 0),)"], "resp": "B"}
    (tmp_path / "cache.jsonl").write_text(json.dumps(line))
    reread("-C", root, "import", "--model", "small", tmp_path / "cache.jsonl")
    printed, report = run_code("print(ask('Q'), ask('Q'))")
    assert printed == "B B\n"
    assert "1 of those were repeats" in report


def test_a_promoted_draw_does_not_stand_in_for_one_that_was_never_made(legacy, run_code):
    legacy(("small", "0.0", "0", "Q", "B"))
    run_code("ask('Q')", "--record")
    assert run_code("print(ask('Q'), ask('Q'))", status=1)[0] == "B 412\n"


def test_temperatures_and_numbered_draws_find_their_own_replies(legacy, run_code):
    legacy(
        ("small", "1.0", "Q", "A"),
        ("small", "0.7", "0", "Q", "B"),
        ("small", "0.7", "1", "Q", None),
    )
    printed, report = run_code("print(*(ask('Q', temperature=t) for t in (1, 0.7, 0.7)))")
    assert printed == "A B None\n"
    assert "repeats" not in report


@pytest.mark.parametrize(
    "settings", [{}, {"temperature": 0.5}, {"temperature": 0, "max_tokens": 5}]
)
def test_a_setting_that_the_old_key_ignored_is_a_miss(legacy, endpoint, settings):
    legacy(("small", "Q", "B"))
    with endpoint() as clients, pytest.raises(openai.APIStatusError, match="412"):
        clients.chat("Q", **settings)


def test_conflicting_replies_need_a_choice_that_the_lock_keeps(legacy, run_code):
    legacy(("small", "Q", "yes"), ("small", "Q", "no"))
    _, report = run_code("ask('Q')", status=1)
    choice = next(line.split()[:2] for line in report.splitlines() if line.endswith("'no'"))
    assert run_code("print(ask('Q'))", "--record", "--name", "old", *choice)[0] == "no\n"
    assert run_code("print(ask('Q'))", "--name", "old")[0] == "no\n"


@pytest.mark.parametrize("order", [1, -1])
def test_a_logged_image_call_is_served_in_either_order(reread, root, endpoint, tmp_path, order):
    png = Pixels("L", 2, 2, b"film").png()
    (tmp_path / "film.png").write_bytes(png)
    line = {"model": "m", "prompt": "Q", "response": "yes", "temperature": 0, "image": "film.png"}
    (tmp_path / "log.jsonl").write_text(json.dumps(line) + "\n")
    reread("-C", root, "import", tmp_path / "log.jsonl")
    contents = [types.Part.from_bytes(data=png, mime_type="image/png"), "Q"][::order]
    with endpoint() as clients:
        config = {"temperature": 0}
        assert (
            clients.gemini.generate_content(model="m", contents=contents, config=config).text
            == "yes"
        )

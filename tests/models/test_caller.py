import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from reread.errors import BadInput, Conflict, Miss, Stopped
from reread.models.caller import Caller
from reread.models.cost import Price, estimate
from reread.models.live import Live
from reread.models.versions import MixedVersions, Versions
from reread.store.archive import Archive
from reread.store.canonical import reply_digest
from reread.store.pixels import Pixels
from reread.store.records import Message, Reply, Request, Usage
from tests.support.calls import in_turn, question
from tests.support.provider import DUMMY_KEY, Said, fake_provider


def test_a_call_is_paid_for_once_and_replays_whole(store, serve, recorder, provider):
    server = serve(lambda prompt: Said("B it is", served="small-001"))
    with recorder() as caller:
        reply = caller.ask(question())
        assert caller.ask(question()) == reply
    assert (reply.text, reply.ending, reply.served_model) == ("B it is", "complete", "small-001")
    assert (reply.usage, reply.protocol) == (Usage(2, 3), provider)
    assert "small-001" in reply.body
    assert Caller(Archive(store.root).public).ask(question()) == reply
    assert server.requests == ["Which drug?"]
    assert (caller.spent.made, caller.spent.reused) == (1, 1)


def test_replay_reaches_no_model_whatever_keys_are_set(store, serve):
    server = serve()
    program = f"""
import sys, reread
from reread.models.caller import Caller
from reread.store.records import Request, user_message
try:
    Caller(reread.Archive({str(store.root)!r}).public).ask(Request("m", [user_message("q")], {{}}))
except reread.Miss:
    reaching = {{"openai", "google.genai", "httpx2", "reread.models.providers"}}
    print(sorted(reaching & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
    assert server.requests == []


def test_two_models_do_not_share_replies(serve, recorder):
    serve(lambda prompt: prompt.model)
    with recorder() as caller:
        replies = [caller.ask(question(model=name)).text for name in ("small", "large")]
    assert replies == ["small", "large"]


def test_one_name_on_two_servers_is_two_calls(serve, recorder, provider, monkeypatch):
    serve()
    providers = {("small", "ward-a"): provider, ("small", "ward-b"): provider}
    with fake_provider(lambda prompt: "B") as server, recorder(providers=providers) as caller:
        monkeypatch.setenv("REREAD_WARD_B_BASE_URL", server.url)
        monkeypatch.setenv("REREAD_WARD_B_API_KEY", "dummy-of-ward-b")
        assert caller.ask(question(deployment="ward-b")).text == "B"
        with pytest.raises(BadInput, match="REREAD_WARD_A_BASE_URL"):
            caller.ask(question(deployment="ward-a"))
    assert "dummy-of-ward-b" in str(server.requests[0].headers)
    assert DUMMY_KEY not in str(server.requests[0].headers)


@pytest.mark.parametrize("changed", [{"thinking_budget": 512}, {"thinking_budget": 0, "novel": 1}])
def test_every_setting_counts_known_or_not(store, serve, recorder, changed):
    serve()
    with recorder() as caller:
        caller.ask(question(thinking_budget=0))
    with pytest.raises(Miss):
        Caller(store).ask(question(**changed))


def test_settings_and_turns_reach_the_server_in_its_own_words(serve, recorder, provider):
    server = serve()
    turns = [("system", "Be brief."), ("user", "Q"), ("assistant", "A"), ("user", "Sure?")]
    settings = {"max_tokens": 5, "top_p": 0.9, "stop": ["."], "thinking_budget": 0, "novel": 1}
    with recorder() as caller:
        caller.ask(Request("small", [Message(r, [{"text": t}]) for r, t in turns], settings))
    body = server.requests[0].body
    if provider == "openai":
        messages = [{"role": role, "content": text} for role, text in turns]
        assert body == {"model": "small", "messages": messages, **settings}
    else:
        assert body["systemInstruction"] == {"parts": [{"text": "Be brief."}]}
        assert [content["role"] for content in body["contents"]] == ["user", "model", "user"]
        assert body["generationConfig"] == {
            "maxOutputTokens": 5,
            "topP": 0.9,
            "stopSequences": ["."],
            "thinkingConfig": {"thinkingBudget": 0},
            "novel": 1,
        }


@pytest.mark.parametrize("workers", [1, 8])
def test_draws_keep_their_own_replies_in_any_order(store, serve, recorder, workers):
    serve(in_turn("A", "C", "C"))
    with recorder() as caller:
        for draw in range(3):
            caller.ask(question(temperature=0.7), draw)
    with ThreadPoolExecutor(workers) as pool:
        texts = pool.map(lambda d: Caller(store).ask(question(temperature=0.7), d).text, [2, 0, 1])
        assert list(texts) == ["C", "A", "C"]


def test_the_model_sees_exactly_the_digested_pixels(serve, recorder):
    server = serve()
    pixels = Pixels("L", 16, 16, bytes(range(256)))
    with recorder() as caller:
        caller.ask(question(image=pixels.digest), images={pixels.digest: pixels})
        with pytest.raises(Miss, match="pixels"):
            caller.ask(question(image="0" * 64), images={"0" * 64: pixels})
    assert [Pixels.decode(request.images[0]) for request in server.requests] == [pixels]


def test_calls_in_flight_are_bounded_and_one_per_key(serve, recorder):
    together, in_flight, peaks = threading.Barrier(3, timeout=20), [], []

    def answer(prompt):
        in_flight.append(prompt)
        together.wait()
        time.sleep(0.02)
        peaks.append(len(in_flight))
        in_flight.remove(prompt)
        return "A"

    server = serve(answer)
    with recorder(concurrency=3) as caller, ThreadPoolExecutor(18) as pool:
        list(pool.map(caller.ask, [question(f"Q{number % 6}") for number in range(18)]))
    assert (len(server.requests), max(peaks)) == (6, 3)


def test_nothing_silently_picks_among_conflicting_replies(store):
    with store.writer() as writer:
        writer.add(question(), 0, Reply("A"))
        writer.add(question(), 0, Reply("B"))
    caller = Caller(store)
    with pytest.raises(Conflict):
        caller.ask(question())
    assert sorted(reply.text for reply in caller.choices(question())) == ["A", "B"]
    assert caller.ask(question(), pinned=reply_digest(Reply("B"))).text == "B"
    with pytest.raises(Miss, match="locked"):
        caller.ask(question(), pinned=reply_digest(Reply("C")))


def test_a_new_version_is_not_mixed_with_stored_replies(store, serve, recorder):
    serve(in_turn(Said("A", served="small-001"), Said("B", served="small-002")))
    with recorder() as first:
        first.ask(question("one"))
    with recorder() as caller, pytest.raises(MixedVersions, match=r"small-001.*small-002"):
        caller.ask(question("one"))
        caller.ask(question("two"))
    with recorder(served=first.served) as caller, pytest.raises(MixedVersions):
        caller.ask(question("two"))
    assert Caller(store).stored(question("two")) is None


def test_gaps_among_imported_replies_are_not_filled_by_a_rerouted_name():
    versions = Versions({})
    for model in ("gemini-2.5-flash", "gemini-2.5-flash-lite"):
        versions.admit(question(model=model), Reply("A", origin="legacy"))
    versions.admit_call_to_google(question(model="gemini-2.5-flash-lite"))
    with pytest.raises(MixedVersions, match="2026-12-01"):
        versions.admit_call_to_google(question(model="gemini-2.5-flash"))


def test_gated_calls_need_an_attestation_even_on_loopback(serve, recorder):
    server = serve()
    with recorder(gated=True) as caller, pytest.raises(BadInput, match="--attest-no-retention"):
        caller.ask(question())
    assert server.requests == []
    with recorder(gated=True, attested=True) as caller:
        assert caller.ask(question()).text == "A"


def test_a_budget_stops_parallel_calls_and_the_run_resumes(serve, recorder):
    server = serve()
    prices = {"small": Price(input=0, output=1e6)}
    questions = [question(f"Q{number}", max_tokens=1) for number in range(8)]
    with (
        recorder(prices=prices, budget=3) as caller,
        pytest.raises(Stopped, match="budget"),
        ThreadPoolExecutor(8) as pool,
    ):
        list(pool.map(caller.ask, questions))
    assert (len(server.requests), caller.spent.cost) == (3, 3)
    with recorder(prices=prices, budget=5) as caller:
        list(map(caller.ask, questions))
    assert (len(server.requests), caller.spent.cost, caller.spent.saved) == (8, 5, 3)
    assert "saved 3.0000" in caller.spent.summary()


def test_a_budget_needs_a_price(serve, recorder):
    serve()
    with recorder(budget=1) as caller, pytest.raises(BadInput, match="price"):
        caller.ask(question())


def test_estimates_count_text_images_and_the_longest_reply():
    assert estimate(question("x" * 40, image="0" * 64, max_tokens=7)) == Usage(1110, 7)
    assert Price(input=1, output=10).of(Usage(1_000_000, 50_000, 50_000)) == 2


def test_a_stopped_caller_starts_no_call(serve, recorder):
    server = serve()
    with recorder() as caller, pytest.raises(Stopped):
        caller.stop()
        caller.ask(question())
    assert server.requests == []


def test_local_scores_are_computed_once_and_never_in_replay(store):
    computed = []

    def compute(requests):
        computed.append(len(requests))
        return [Reply(request.messages[0].parts[0]["text"].upper()) for request in requests]

    with Caller(store, Live()) as caller:
        caller.ask_local([question("a")], compute)
        replies = caller.ask_local([question(text) for text in "baab"], compute)
    assert ([reply.text for reply in replies], computed) == (list("BAAB"), [1, 1])
    with pytest.raises(Miss):
        Caller(store).ask_local([question("c")], compute)

"""Odd replies are kept for what they are. Failures are never kept."""

import base64
import errno
import gzip
import json
from unittest import mock

import pytest

from reread.errors import BadInput, Stopped
from reread.models import upstream
from reread.models.caller import Caller
from reread.models.environment import Secrets, Server, find_server
from reread.models.failures import from_status
from reread.models.providers import envelope_for
from reread.models.transport import proxy_for
from reread.models.wire.call import WireCall
from reread.store.archive import Archive
from tests.support.calls import everything_in, in_turn, question
from tests.support.provider import DUMMY_KEY, RUBBISH, Raw, Said, failure, fake_provider


def test_only_the_failed_call_is_sent_again(serve, recorder):
    server = serve(lambda prompt: failure(503) if prompt == "case 3" else "A")
    questions = [question(f"case {number}") for number in (1, 2, 3)]
    with recorder() as caller, pytest.raises(Stopped, match="HTTP 503"):
        list(map(caller.ask, questions))
    assert len(server.requests) == 2 + upstream.THROTTLED_ATTEMPTS
    server = serve()
    with recorder() as caller:
        list(map(caller.ask, questions))
    assert server.requests == ["case 3"]


def test_rubbish_is_retried_and_never_stored(store, serve, recorder):
    server = serve()
    with recorder() as caller:
        for server.answer in [lambda _, raw=raw: raw for raw in RUBBISH]:
            with pytest.raises(Stopped):
                caller.ask(question())
    assert len(server.requests) == len(RUBBISH) * upstream.ATTEMPTS
    assert list(store.calls()) == []


def test_an_oversized_reply_is_refused_however_well_it_compresses(serve, recorder, monkeypatch):
    monkeypatch.setattr("reread.models.transport.MAX_REPLY_BYTES", 1 << 20)
    server = serve(
        lambda _: Raw(gzip.compress(bytes(4 << 20)), headers={"Content-Encoding": "gzip"})
    )
    with recorder() as caller, pytest.raises(Stopped, match="limit of 1 MiB"):
        caller.ask(question())
    assert len(server.requests) == 1


def test_the_servers_delay_is_waited_out(serve, recorder, monkeypatch, caplog):
    waits = []

    async def note(_, seconds):
        waits.append(seconds)

    monkeypatch.setattr(upstream.Upstream, "_sleep", note)
    serve(in_turn(failure(429, retry_after=None, details=[{"retryDelay": "7s"}]), "A"))
    with recorder() as caller:
        assert caller.ask(question()).text == "A"
    assert waits[0] == 7
    assert "a wait of 7 s" in caplog.text


@pytest.mark.parametrize(
    ("headers", "delay"),
    [
        ({"retry-after": "3"}, 3),
        ({"retry-after-ms": "250", "retry-after": "1"}, 0.25),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"retry-after": "soon"}, None),
    ],
)
def test_delays_as_servers_spell_them(headers, delay):
    assert from_status(429, headers, "").delay == delay


@pytest.mark.parametrize(
    "refusal",
    [
        failure(429, details=[{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}]),
        failure(429, type="insufficient_quota"),
        failure(429, retry_after=18 * 3600),
    ],
)
def test_a_daily_quota_stops_every_call_at_once(serve, recorder, refusal):
    server = serve(lambda prompt: refusal)
    with recorder() as caller:
        for prompt in ("one", "two"):
            with pytest.raises(Stopped, match="resume"):
                caller.ask(question(prompt))
    assert server.requests == ["one"]


def test_a_fatal_status_is_not_retried_and_a_redirect_not_followed(serve, recorder):
    with fake_provider() as elsewhere, recorder() as caller:
        moved = Raw(b"", 307, {"Location": elsewhere.url})
        server = serve(in_turn(failure(404, "no such model"), moved))
        for cause in ("HTTP 404: no such model", "HTTP 307"):
            with pytest.raises(Stopped, match=cause):
                caller.ask(question())
    assert (len(server.requests), elsewhere.requests) == (2, [])


@pytest.mark.parametrize(
    ("said", "text", "ending"),
    [
        (Said(None, "length", reasoning_tokens=200), None, "truncated"),
        (Said(None, "content_filter"), None, "blocked"),
        (Said(""), "", "complete"),
        (Said("B\u2028\x85 \ud83e"), "B\u2028\x85 \ud83e", "complete"),
    ],
)
def test_odd_replies_are_kept_for_what_they_are(store, serve, recorder, said, text, ending):
    server = serve(lambda prompt: said)
    asked = question("A peer said \ud83e")
    with recorder() as caller:
        caller.ask(asked)
    reply = Caller(Archive(store.root).public).ask(asked)
    assert (reply.text, reply.ending, reply.usage.reasoning) == (
        text,
        ending,
        said.reasoning_tokens,
    )
    assert server.requests == ["A peer said \ud83e"]


def test_transport_encoding_is_not_archived(serve, recorder):
    serve(in_turn(Said("Ä", gzipped=True), Said("Ä")))
    with recorder() as caller:
        assert caller.ask(question(), 0) == caller.ask(question(), 1)


def test_an_echoed_key_is_neither_stored_nor_printed(store, serve, recorder, monkeypatch):
    in_url = "url-secret-91d2c4"
    echo = f"keys {DUMMY_KEY} and {in_url}"
    text = json.dumps(echo).replace("-", "\\u002d")
    escaped = f'{{"choices": [{{"message": {{"content": {text}}}}}], "modelVersion": {text}}}'
    server = serve(in_turn(failure(401, echo), echo, Raw(escaped.encode())))
    for name in ("OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"):
        monkeypatch.setenv(name, f"{server.environment[name]}?key={in_url}")
    with recorder() as caller:
        with pytest.raises(Stopped) as stop:
            caller.ask(question())
        assert caller.ask(question()).text == "keys [credential] and [credential]"
        caller.ask(question(model="large"))
        with pytest.raises(BadInput, match="API key"):
            caller.ask(question(echo))
    assert server.requests[0].path.endswith(f"?key={in_url}")
    assert not any(
        secret in f"{stop.value}{everything_in(store.root)}" for secret in ("7f3a", "91d2")
    )


def test_a_placeholder_key_is_not_blotted_out_of_replies():
    secrets = Secrets({"OPENAI_API_KEY": "anything", "GEMINI_API_KEY": "A"})
    assert secrets.scrub("A, if anything") == "A, if anything"


def test_an_error_that_quotes_gated_text_is_not_repeated(serve, recorder):
    serve(lambda prompt: failure(400, f"cannot read {prompt}"))
    with recorder(gated=True, attested=True) as caller, pytest.raises(Stopped) as stop:
        caller.ask(question("ZX-PATIENT-0042"))
    assert "HTTP 400" in str(stop.value)
    assert "ZX-PATIENT" not in str(stop.value)


def test_loopback_calls_skip_the_proxy(serve, recorder, monkeypatch):
    server = serve()
    with fake_provider() as proxy, recorder() as caller:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        caller.ask(question())
    assert (len(server.requests), proxy.requests) == (1, [])
    assert proxy_for(Server("openai", "http://models.invalid/v1", "")) == proxy.url


def test_an_sdk_signs_every_call_alike_so_that_once_is_enough(provider):
    call = WireCall(provider, "small", {})
    one, other = (
        envelope_for(Server(provider, f"http://127.0.0.1:{n}", "k"), call) for n in (1, 2)
    )
    assert one.headers == other.headers
    assert provider.replace("gemini", "genai") in one.headers["user-agent"].lower()


def test_a_password_in_the_address_signs_in_and_is_not_printed(serve, recorder, monkeypatch):
    server = serve(lambda prompt: failure(401, str(prompt.headers["authorization"])))
    for name in ("OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"):
        monkeypatch.setenv(name, server.environment[name].replace("//", "//ward:pass-4e1b77@"))
    with recorder() as caller, pytest.raises(Stopped) as stop:
        caller.ask(question())
    signature = base64.b64encode(b"ward:pass-4e1b77").decode()
    assert server.requests[0].headers["authorization"] == f"Basic {signature}"
    assert signature not in str(stop.value)
    assert "4e1b77" not in str(stop.value)


def test_a_server_that_is_down_stops_the_run(recorder, monkeypatch):
    with fake_provider() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
    with recorder() as caller, pytest.raises(Stopped, match="failed connection"):
        caller.ask(question())


@pytest.mark.parametrize("name", ["../files", "m?x=y", "m#x", "m\n", "\ud83e", ""])
def test_a_model_name_cannot_steer_the_address(name):
    with pytest.raises(BadInput, match="name"):
        envelope_for(Server("gemini", "http://127.0.0.1:1", "k"), WireCall("gemini", name, {}))


@pytest.mark.parametrize(
    ("provider", "environment", "named"),
    [
        ("openai", {"OPENAI_API_KEY": DUMMY_KEY}, "set OPENAI_BASE_URL"),
        ("openai", {"OPENAI_BASE_URL": "localhost:8000"}, "not an HTTP address"),
        ("openai", {"OPENAI_BASE_URL": "http://localhost:port"}, "not an HTTP address"),
        ("openai", {"OPENAI_BASE_URL": "https://models.invalid"}, "set OPENAI_API_KEY"),
        ("gemini", {}, "GEMINI_API_KEY"),
        ("gemini", {"GEMINI_API_KEY": "“quoted”"}, "character"),
    ],
)
def test_a_missing_address_or_key_is_named(provider, environment, named, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(BadInput, match=named):
        find_server(provider, None)


def test_no_call_is_paid_for_once_a_reply_could_not_be_kept(serve, recorder):
    server = serve(lambda prompt: "A")
    with recorder() as caller:
        caller.ask(question("first"))
        with mock.patch("os.fsync", side_effect=OSError(errno.ENOSPC, "No space left")):
            for text in ("second", "third"):
                with pytest.raises(OSError, match="No space left"):
                    caller.ask(question(text))
    assert len(server.requests) == 2


def test_a_thread_that_asks_after_the_end_is_refused_and_does_not_wait(serve, recorder):
    serve(lambda prompt: "A")
    with recorder() as caller:
        caller.ask(question("first"))
    with pytest.raises(Stopped):
        caller.ask(question("late"))


def test_a_wrong_certificate_file_is_named(serve, recorder, monkeypatch, tmp_path):
    for name, value in serve(lambda prompt: "A").environment.items():
        monkeypatch.setenv(name, value.replace("http:", "https:"))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    with recorder() as caller, pytest.raises(BadInput, match="SSL_CERT_FILE"):
        caller.ask(question())

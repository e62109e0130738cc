import base64
import json
import threading

import httpx2
import openai
import pytest
from google.genai import errors, types

from reread.models.caller import Caller
from reread.models.live import Live
from reread.models.settings import keyed_settings
from reread.store.archive import Archive
from reread.store.pixels import Pixels
from tests.support.calls import everything_in, in_turn, question
from tests.support.provider import DUMMY_KEY, Raw, Said, failure

FILM = Pixels("L", 16, 16, bytes(range(256)))


def streamed(clients, sdk, prompt):
    if sdk == "gemini":
        chunks = clients.gemini.generate_content_stream(model="small", contents=prompt)
        return "".join(chunk.text for chunk in chunks)
    return "".join(chunk.choices[0].delta.content for chunk in clients.chat(prompt, stream=True))


def whole(clients, sdk, prompt):
    if sdk == "gemini":
        return clients.gemini.generate_content(model="small", contents=prompt).text
    return clients.chat(prompt).choices[0].message.content


@pytest.mark.parametrize("provider", ["gemini", "openai"])
def test_a_study_and_either_sdk_share_one_key(root, serve, endpoint, provider):
    serve(lambda prompt: "yes")
    asked = question("Effusion?", image=FILM.digest, max_tokens=5, stop=["."])
    with Caller(Archive(root).public, Live(providers={("small", None): provider})) as caller:
        caller.ask(asked, images={FILM.digest: FILM})
    with endpoint() as clients:
        contents = [types.Part.from_bytes(data=FILM.png(), mime_type="image/png"), "Effusion?"]
        config = {"temperature": 0.0, "max_output_tokens": 5, "stop_sequences": ["."]}
        reply = clients.gemini.generate_content(model="small", contents=contents, config=config)
        assert (reply.text, reply.model_version) == ("yes", "small")
    with endpoint() as clients:
        url = "data:image/png;base64," + base64.b64encode(FILM.png()).decode()
        parts = [{"type": "image_url", "image_url": url}, {"type": "text", "text": "Effusion?"}]
        reply = clients.chat(parts, temperature=0, max_tokens=5, stop=".", user="someone")
        assert reply.choices[0].message.content == "yes"


def test_a_schemas_order_counts_for_studies_and_scripts_alike(root, serve, endpoint):
    def shape(*names):
        return {"type": "json_object", "schema": {"properties": {name: {} for name in names}}}

    server = serve(lambda prompt: "yes")
    asked = question("Q", **keyed_settings({"response_format": shape("reason", "answer")}))
    with Caller(Archive(root).public, Live(providers={("small", None): "openai"})) as caller:
        caller.ask(asked)
    sent = server.requests[0].body["response_format"]
    assert json.dumps(sent) == json.dumps(shape("reason", "answer"))
    with endpoint() as clients:
        assert clients.chat("Q", temperature=0, response_format=sent).choices
        with pytest.raises(openai.APIStatusError, match="response_format"):
            clients.chat("Q", temperature=0, response_format=shape("answer", "reason"))


@pytest.mark.parametrize("sdk", ["gemini", "openai"])
@pytest.mark.parametrize(("first", "then"), [(streamed, whole), (whole, streamed)])
def test_streaming_is_no_part_of_the_key(serve, endpoint, sdk, first, then):
    serve(lambda prompt: "B, since\u2028it is safer")
    with endpoint(record=True) as clients:
        assert first(clients, sdk, "Q") == "B, since\u2028it is safer"
    with endpoint() as clients:
        assert then(clients, sdk, "Q") == "B, since\u2028it is safer"


@pytest.mark.parametrize("sdk", ["gemini", "openai"])
def test_a_dropped_stream_is_a_failure_and_no_record(root, serve, endpoint, sdk):
    server = serve(lambda prompt: Said("The answer is prob", finish=None))
    with endpoint(record=True) as clients:
        with pytest.raises((errors.ClientError, openai.APIStatusError), match="no finish reason"):
            streamed(clients, sdk, "Q")
        assert list(clients.session.callers[0].store.calls()) == []
        server.answer = lambda prompt: "B."
        assert streamed(clients, sdk, "Q") == "B."
        assert not clients.session.problems
    assert [(call.draw, call.reply.text) for call in Archive(root).public.calls()] == [(0, "B.")]


def test_gzipped_and_plain_replies_replay_alike(serve, endpoint):
    serve(in_turn(Said("Ä", gzipped=True), Said("Ä")))
    body = {"model": "small", "messages": [{"role": "user", "content": "Q"}]}
    for record in (True, False):
        with endpoint(record) as clients:
            one, other = (clients.http.post("/v1/chat/completions", json=body) for _ in range(2))
            assert (one.status_code, one.content) == (200, other.content)
            assert "content-encoding" not in one.headers


def test_a_key_split_between_chunks_is_not_stored(root, serve, endpoint):
    serve(lambda prompt: DUMMY_KEY)
    with endpoint(record=True) as clients:
        assert streamed(clients, "openai", "Q") == "[credential]"
    assert DUMMY_KEY[-10:] not in everything_in(root)


def test_a_retry_after_a_timeout_is_the_same_draw(root, serve, endpoint):
    released = threading.Event()
    server = serve(lambda prompt: released.wait() and "A")
    with endpoint(record=True) as clients:
        body = {"model": "small", "messages": [{"role": "user", "content": "Q"}]}
        with pytest.raises(httpx2.ReadTimeout):
            clients.http.post("/v1/chat/completions", json=body, timeout=0.2)
        clients.http.get("/")
        released.set()
        assert whole(clients, "openai", "Q") == "A"
    assert (len(server.requests), [call.draw for call in Archive(root).public.calls()]) == (1, [0])


def test_the_scripts_own_request_and_api_version_are_forwarded(serve, endpoint):
    server = serve(in_turn("A", failure(400, "no such setting")))
    body = {"contents": [{"parts": [{"text": "Q"}]}], "generationConfig": {"novel": [1]}}
    with endpoint(record=True) as clients:
        for status in (200, 400):
            reply = clients.http.post("/v1beta/models/small:generateContent", json=body)
            assert reply.status_code == status
        assert "no such setting" in reply.text
    sent = server.requests[0]
    assert (sent.path, sent.body) == ("/v1beta/models/small:generateContent", body)
    assert sent.headers["x-goog-api-key"] == DUMMY_KEY


def test_embeddings_come_in_the_encoding_asked_for(serve, endpoint):
    packed = {"data": [{"index": 0, "embedding": "AACAPwAAAD8="}]}
    serve(lambda prompt: Raw(json.dumps(packed).encode()))
    for record, options in ((True, {}), (False, {"encoding_format": "float"})):
        with endpoint(record) as clients:
            reply = clients.openai.embeddings.create(model="e", input="a", **options)
            assert reply.data[0].embedding == [1, 0.5]


@pytest.mark.parametrize("headers", [{}, {"Authorization": f"Bearer {DUMMY_KEY}"}])
def test_only_holders_of_the_token_are_served(serve, endpoint, headers):
    server = serve()
    with endpoint(record=True) as clients, httpx2.Client(trust_env=False) as stranger:
        assert clients.address.url.startswith("http://127.0.0.1:")
        body = {"model": "small", "messages": []}
        url = f"{clients.address.url}/v1/chat/completions"
        assert stranger.post(url, json=body, headers=headers).status_code == 401
    assert server.requests == []


def test_what_is_not_supported_is_refused_by_name(serve, endpoint):
    server = serve()
    linked = [{"type": "image_url", "image_url": {"url": f"{server.url}/film.png"}}]
    uploaded = types.Part.from_uri(file_uri="files/film", mime_type="image/png")
    with endpoint(record=True) as clients:
        generate = clients.gemini.generate_content
        for name, attempt in {
            "Responses API": lambda: clients.openai.responses.create(model="m", input="Q"),
            "Files API": lambda: clients.openai.files.list(),
            "listing models": lambda: clients.openai.models.list(),
            "image_url": lambda: clients.chat(linked),
            "fileData": lambda: generate(model="m", contents=[uploaded]),
            "cachedContent": lambda: generate(
                model="m", contents="Q", config={"cached_content": "c"}
            ),
        }.items():
            with pytest.raises((errors.ClientError, openai.BadRequestError), match=name):
                attempt()
        for name, path in {
            "Interactions API": "/v1beta/interactions",
            "Batch API": "/v1/models/m:batchGenerateContent",
        }.items():
            assert name in clients.http.post(path, json={}).text
        assert len(clients.session.problems) == 8
    assert server.requests == []


def test_requests_past_the_limits_are_refused(endpoint, monkeypatch):
    monkeypatch.setattr("reread.endpoint.server.MAX_REQUEST_BYTES", 1 << 20)
    monkeypatch.setattr("reread.endpoint.question.MAX_DECODED_IMAGE_BYTES", 600)
    film = {"inlineData": {"mimeType": "image/png", "data": base64.b64encode(FILM.png()).decode()}}
    with endpoint() as clients:
        for body, status in (
            (" " * (2 << 20), 413),
            ('{"contents": ' + "[" * 100 + "]" * 100 + "}", 400),
            ("[" * 500_000, 400),
            (json.dumps({"contents": [{"parts": [film] * 3}]}), 400),
        ):
            reply = clients.http.post("/v1/models/m:generateContent", content=body)
            assert (reply.status_code, "limit" in reply.text) == (status, True)

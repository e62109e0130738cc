"""What does and does not change a wire request's key, and seeded fuzzing of both directions."""

import base64
import copy
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from reread.endpoint.question import read_question
from reread.errors import BadInput
from reread.models.cost import estimate
from reread.models.wire.call import WireCall
from reread.models.wire.translate import decode_reply, encode_reply
from reread.store.canonical import reply_digest
from reread.store.old_keys import old_keys
from reread.store.pixels import Pixels
from tests.support.documents import places

GEMINI, OPENAI = "/v1/models/m:generateContent", "/v1/chat/completions"
PNG = Pixels("L", 16, 16, bytes(range(255, -1, -1))).png()
DATA = base64.b64encode(PNG).decode()


def key(body, path=GEMINI):
    return read_question(path, json.dumps(body).encode(), None).identity


def gemini(*parts, **rest):
    return {"contents": [{"role": "user", "parts": [*parts, {"text": "Q"}]}], **rest}


def schema(*names, **rest):
    properties = {name: {"type": "STRING"} for name in names}
    return gemini(generationConfig={"responseSchema": {"properties": properties, **rest}})


def test_sdk_spellings_share_a_key():
    url_safe = base64.urlsafe_b64encode(PNG).decode()
    assert url_safe != DATA
    old = gemini(
        {"inlineData": {"mimeType": "image/png", "data": DATA}, "thoughtSignature": "+/+/"},
        generationConfig={"temperature": 0, "thinkingConfig": {"thinkingBudget": 0}},
    )
    new = gemini(
        {"inlineData": {"mime_type": "image/png", "data": url_safe}, "thought_signature": "-_-_"},
        generationConfig={"thinkingConfig": {"thinking_budget": 0}, "temperature": 0.0},
    )
    assert key(old, "/v1beta/models/m:generateContent") == key(new)
    assert key(gemini(generationConfig={})) == key(gemini())
    assert key(schema("b", "a", propertyOrdering=["b", "a"])) == key(schema("b", "a"))


def test_whatever_the_model_sees_changes_the_key():
    bodies = [
        gemini(),
        gemini(novel=1),
        gemini(generationConfig={"novel": 1}),
        gemini(generationConfig={"thinkingConfig": {"novel": 1}}),
        gemini(systemInstruction={"parts": [{"text": "Be brief."}]}),
        gemini(safetySettings=[{"threshold": "OFF"}]),
        *(schema(*names) for names in (["a", "b"], ["b", "a"], ["doseMg"], ["dose_mg"])),
        *(gemini({"functionCall": {"args": {name: 1}}}) for name in ("doseMg", "dose_mg")),
        *(gemini({"functionResponse": {"response": {"x": x}}}) for x in ({}, {"type": None})),
    ]
    keys = [*map(key, bodies), key(gemini(), "/v1/models/m:countTokens")]
    assert len(set(keys)) == len(keys)


def test_streamed_tool_calls_are_joined_by_index():
    deltas = [
        {"role": "assistant", "tool_calls": [{"index": 0, "function": {"arguments": '{"a"'}}]},
        {"role": "assistant", "tool_calls": [{"index": 0, "function": {"arguments": ": 1}"}}]},
    ]
    chunks = [{"choices": []}, *({"choices": [{"index": 0, "delta": d}]} for d in deltas)]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]})
    body = ": waiting\n\n" + "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)
    call = WireCall("openai", "m", {})
    message = json.loads(encode_reply(call, decode_reply(call, body)))["choices"][0]["message"]
    assert message["role"] == "assistant"
    assert message["tool_calls"] == [{"index": 0, "function": {"arguments": '{"a": 1}'}}]


@pytest.mark.parametrize(
    ("document", "text", "ending"),
    [
        ({"promptFeedback": {"blockReason": "SAFETY"}}, None, "blocked"),
        ({"usageMetadata": {"promptTokenCount": 3}}, None, "complete"),
        ({"candidates": [{"finishReason": "NOT_YET_INVENTED"}]}, None, "blocked"),
        (
            {"candidates": [{"content": {"parts": [{"text": "Hm", "thought": True}]}}]},
            None,
            "complete",
        ),
        (
            {"candidates": [{"content": {"parts": [{"text": "A"}, {"text": "B"}]}}]},
            "AB",
            "complete",
        ),
    ],
)
def test_gemini_replies_without_plain_text(document, text, ending):
    reply = decode_reply(WireCall("gemini", "m", {}), json.dumps(document))
    assert (reply.text, reply.ending) == (text, ending)


NAMES = st.sampled_from(
    ["text", "image", "type", "index", "parts", "properties", "error", "\ud83e"]
)
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | NAMES | st.just(10**400)
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=2),
    max_leaves=4,
)
IMAGE = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{DATA}"}}
REQUESTS = [
    (GEMINI, gemini({"inlineData": {"mimeType": "image/png", "data": DATA}})),
    (GEMINI, gemini(generationConfig={"temperature": 0, "maxOutputTokens": 3})),
    (GEMINI, schema("a", "b") | {"systemInstruction": {"parts": [{"thoughtSignature": "AA"}]}}),
    ("/v1/models/m:batchEmbedContents", {"requests": [{"content": {"parts": [{"text": "a"}]}}]}),
    ("/v1/models/m:countTokens", {"generateContentRequest": gemini()}),
    (OPENAI, {"model": "m", "messages": [{"role": "user", "content": [IMAGE]}], "stop": "."}),
    ("/v1/embeddings", {"model": "m", "input": ["a"]}),
]
CANDIDATE = {"index": 0, "content": {"parts": [{"text": "A"}]}, "finishReason": "STOP"}
SAID = {"content": "A", "tool_calls": [{"index": 0}]}
CHOICE = {"index": 0, "message": SAID, "delta": SAID, "finish_reason": "stop"}
REPLIES = [
    ("gemini", None, {"candidates": [CANDIDATE], "promptFeedback": {}, "usageMetadata": {}}),
    ("openai", None, {"choices": [CHOICE], "usage": {"prompt_tokens": 1}, "model": "m"}),
    ("openai", "embeddings", {"data": [{"embedding": [0.5]}, {"embedding": "AACAPw=="}]}),
]


def mutated(document, data):
    document = copy.deepcopy(document)
    found = list(places(document))
    container, name = found[data.draw(st.integers(0, len(found) - 1))]
    container[name] = data.draw(VALUES)
    return json.dumps(document)


@settings(max_examples=400)
@given(st.sampled_from(REQUESTS), st.data())
def test_a_mangled_request_is_read_or_refused(example, data):
    with suppress(BadInput):
        question = read_question(example[0], mutated(example[1], data).encode(), None)
        assert estimate(question.request).output > 0
        assert all(old_keys(question.request, 0, question.images.get))


@settings(max_examples=400)
@given(st.sampled_from(REPLIES), st.booleans(), st.data())
def test_a_mangled_reply_is_refused_or_can_be_served_again(example, stream, data):
    call = WireCall(example[0], "m", {}, example[1])
    body = mutated(example[2], data)
    try:
        reply = decode_reply(call, f"data: {body}\n\n" * 2 if stream else body)
    except ValueError:
        return
    assert reply_digest(reply)
    for again in [call] if call.operation else [call, replace(call, stream=True)]:
        assert encode_reply(again, reply)

"""OpenAI-compatible replies, to and from the neutral form, whole and streamed."""

from typing import Any

from msgspec import Struct, convert

from reread.models.wire.call import Json, WireCall, without_nulls
from reread.store.records import Ending, Reply, Usage

STREAM_END = "data: [DONE]\n\n"

_ENDINGS: dict[str | None, Ending] = {"length": "truncated", "content_filter": "blocked"}
_REASONS = {"complete": "stop", "truncated": "length", "blocked": "content_filter"}
_GROWING = {"arguments", "content", "reasoning", "reasoning_content", "refusal"}
"""The strings that a stream sends in pieces. Others, such as the role, it may repeat."""


class _Message(Struct):
    content: str | None = None
    refusal: str | None = None
    tool_calls: list[Json] | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Details(Struct):
    reasoning_tokens: int | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    completion_tokens_details: _Details | None = None


class _Embedding(Struct):
    embedding: list[float] | str


class _Response(Struct):
    choices: list[_Choice] = []
    data: list[_Embedding] = []
    usage: _Usage | None = None
    model: str | None = None


def read(document: Json, operation: str | None) -> Reply:
    """Raises ValueError for what is no reply."""
    response = convert(document, _Response)
    if not (response.data if operation else response.choices):
        raise ValueError("it holds no result")
    usage = None
    if counts := response.usage:
        reasoning = (counts.completion_tokens_details or _Details()).reasoning_tokens or 0
        output = max((counts.completion_tokens or 0) - reasoning, 0)
        usage = Usage(counts.prompt_tokens or 0, output, reasoning)
    if operation:
        return Reply(None, usage=usage, served_model=response.model or None)
    message, reason = response.choices[0].message, response.choices[0].finish_reason
    if reason in ("abort", "error"):
        raise ValueError("the server broke off the generation")
    ending = "blocked" if message.refusal else _ENDINGS.get(reason, "complete")
    return Reply(message.content, ending, reason, usage, response.model or None)


def join(chunks: list[Json]) -> Json:
    """A stream as one reply. Raises ValueError if it was cut off."""
    whole: Json = {}
    for chunk in chunks:
        _extend(whole, chunk)
    choices = convert(whole.get("choices", []), list[Json])
    if not (choices and all(choice.get("finish_reason") for choice in choices)):
        raise ValueError("the stream ended with no finish reason")
    for choice in choices:
        delta = convert(choice.pop("delta", {}), Json)
        choice["message"] = {"role": "assistant", "content": None, **delta}
    choices.sort(key=lambda choice: convert(choice.get("index", 0), int))
    return {**whole, "object": "chat.completion", "choices": choices}


def _extend(whole: Json, piece: Json) -> None:
    for name, value in without_nulls(piece).items():
        held = whole.get(name)
        if isinstance(held, dict) and isinstance(value, dict):
            _extend(held, value)
        elif isinstance(held, list) and isinstance(value, list):
            _extend_list(held, value)
        elif isinstance(held, str) and isinstance(value, str) and name in _GROWING:
            whole[name] = held + value
        elif value != "" or held is None:
            whole[name] = value


def _extend_list(whole: list[Any], pieces: list[Any]) -> None:
    """Choices and tool calls are continued by index; anything else is appended."""
    for piece in pieces:
        index = _index(piece)
        same = None if index is None else next((i for i in whole if _index(i) == index), None)
        if same is None:
            whole.append(piece)
        else:
            _extend(same, piece)


def _index(item: Any) -> Any:
    if not isinstance(item, dict):
        return None
    return item.get("index", 0 if "delta" in item else None)


def split(document: Json, call: WireCall) -> list[Json]:
    choices = []
    for position, choice in enumerate(document["choices"]):
        delta = dict(choice["message"])
        if calls := delta.get("tool_calls"):
            delta["tool_calls"] = [{**each, "index": index} for index, each in enumerate(calls)]
        rest = {name: value for name, value in choice.items() if name != "message"}
        choices.append({"index": position, **rest, "delta": delta})
    chunk = {**document, "object": "chat.completion.chunk"}
    chunks = [{**chunk, "choices": choices, "usage": None}]
    options = call.body.get("stream_options")
    if isinstance(options, dict) and options.get("include_usage"):
        chunks.append({**chunk, "choices": []})
    return chunks


def write(reply: Reply, call: WireCall) -> Json:
    """For a reply that was imported, or came by the other protocol."""
    message = {"role": "assistant", "content": reply.text}
    document: Json = {
        "id": "reread",
        "object": "chat.completion",
        "created": 0,
        "model": reply.served_model or call.model,
        "choices": [{"index": 0, "message": message, "finish_reason": _REASONS[reply.ending]}],
    }
    if usage := reply.usage:
        document["usage"] = {
            "prompt_tokens": usage.input,
            "completion_tokens": usage.output + usage.reasoning,
            "total_tokens": usage.input + usage.output + usage.reasoning,
            "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
        }
    return document

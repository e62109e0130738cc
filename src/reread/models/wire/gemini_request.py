"""Gemini requests, to and from the neutral form."""

import re
from typing import Any

from msgspec import Struct, convert

from reread.models.settings import keyed_settings, without_order
from reread.models.wire.call import (
    FindImage,
    Json,
    KeepImage,
    WireCall,
    from_base64,
    to_base64,
)
from reread.store.records import Message, Part, Request

TRANSPORT = {"labels", "service_tier", "store"}
"""The only fields that stay out of a call's key."""

_WIRE_NAMES = {"max_tokens": "max_output_tokens", "stop": "stop_sequences"}
_NEUTRAL_NAMES = {wire: neutral for neutral, wire in _WIRE_NAMES.items()}
_THINKING = ("thinking_budget", "thinking_level", "include_thoughts")
_TOP_LEVEL = ("safety_settings", "tools", "tool_config")
_USERS_OWN = {"args", "default", "example", "parameters_json_schema", "part_metadata"}
_USERS_OWN |= {"response_json_schema"}
_CAPITAL = re.compile("(?<=[a-z0-9])[A-Z]")


def encode(request: Request, find_image: FindImage) -> WireCall:
    body: Json = {"contents": []}
    for message in request.messages:
        parts = [_encode_part(part, find_image) for part in message.parts]
        if message.role == "system":
            body.setdefault("systemInstruction", {"parts": []})["parts"] += parts
        else:
            role = "model" if message.role == "assistant" else message.role
            body["contents"].append({"role": role, "parts": parts})
    config: Json = {}
    for name, value in request.settings.items():
        if name == "extra_body":
            body.update(value)
        elif name in _TOP_LEVEL:
            body[_camel(name)] = value
        elif name in _THINKING:
            config["thinkingConfig"] = {**config.get("thinkingConfig", {}), _camel(name): value}
        else:
            sent = without_order(value) if name == "response_json_schema" else value
            config[_camel(_WIRE_NAMES.get(name, name))] = sent
    return WireCall("gemini", request.model, {**body, "generationConfig": config})


def _encode_part(part: Part, find_image: FindImage) -> Json:
    if "image" not in part:
        return part
    data = to_base64(find_image(part["image"]).png())
    return {"inlineData": {"mimeType": "image/png", "data": data}}


class _Content(Struct, forbid_unknown_fields=True):
    parts: list[Json] = []
    role: str = "user"


class _Blob(Struct):
    mime_type: str
    data: str


def decode(call: WireCall, keep_image: KeepImage) -> Request:
    """Raises ValueError for what is malformed or not supported."""
    body = _snake_keys(call.body)
    body = convert(body.pop("generate_content_request", body), Json)
    body.pop("model", None)
    if "cached_content" in body:
        raise ValueError("cachedContent is not supported: the archive cannot see what it holds")
    messages = []
    if "system_instruction" in body:
        instruction = _decode_message(body.pop("system_instruction"), keep_image)
        messages.append(Message("system", instruction.parts))
    messages += [_decode_message(content, keep_image) for content in _take_contents(body)]
    settings = _decode_settings(body)
    if call.operation:
        settings["operation"] = call.operation
    return Request(call.model, messages, keyed_settings(settings))


def _take_contents(body: Json) -> list[Any]:
    if "content" in body:
        return [body.pop("content")]
    if "requests" not in body:
        return convert(body.pop("contents", None), list[Any])
    requests = body["requests"] = convert(body["requests"], list[Json])
    for request in requests:
        request.pop("model", None)
    return [request.pop("content", None) for request in requests]


def _decode_settings(body: Json) -> Json:
    config = convert(body.pop("generation_config", {}), Json)
    thinking = convert(config.pop("thinking_config", {}), Json)
    settings = {_NEUTRAL_NAMES.get(name, name): value for name, value in config.items()}
    settings |= {name: thinking.pop(name) for name in _THINKING if name in thinking}
    settings |= {name: value for name in _TOP_LEVEL if (value := body.pop(name, None))}
    if thinking:
        settings["thinking_config"] = thinking
    if rest := {name: value for name, value in body.items() if name not in TRANSPORT}:
        settings["extra_body"] = rest
    return settings


def _decode_message(value: Any, keep_image: KeepImage) -> Message:
    content = convert(value, _Content)
    role = "assistant" if content.role == "model" else content.role
    return Message(role, [_decode_part(part, keep_image) for part in content.parts])


def _decode_part(part: Json, keep_image: KeepImage) -> Part:
    if "file_data" in part or "image" in part:
        raise ValueError("fileData is not supported: send the bytes, with Part.from_bytes")
    convert(part.get("text", ""), str)
    if "thought_signature" in part:
        part["thought_signature"] = to_base64(from_base64(convert(part["thought_signature"], str)))
    if "inline_data" in part:
        blob = convert(part["inline_data"], _Blob)
        if blob.mime_type.startswith("image/"):
            del part["inline_data"]
            part["image"] = keep_image(from_base64(blob.data))
        else:
            part["inline_data"]["data"] = to_base64(from_base64(blob.data))
    return part


def _snake_keys(value: Any, parent: str = "") -> Any:
    """SDK versions differ in the case of protocol keys. Keys that the user chose stay as sent."""
    if isinstance(value, list):
        return [_snake_keys(item, parent) for item in value]
    if not isinstance(value, dict):
        return value
    if parent == "properties":
        return {name: _snake_keys(schema) for name, schema in value.items()}
    result = {}
    for sent, item in value.items():
        name = _CAPITAL.sub(lambda capital: "_" + capital[0].lower(), sent)
        if name in _USERS_OWN or (parent, name) == ("function_response", "response"):
            result[name] = item
        elif name == "type" and isinstance(item, str):
            result[name] = item.upper()
        elif item is not None:
            result[name] = _snake_keys(item, name)
    return result


def _camel(name: str) -> str:
    return re.sub("_([a-z])", lambda letter: letter[1].upper(), name)

"""OpenAI-compatible requests, to and from the neutral form."""

from typing import Any

from msgspec import convert

from reread.models.settings import keyed_settings, without_order
from reread.models.wire.call import (
    FindImage,
    Json,
    KeepImage,
    WireCall,
    from_base64,
    to_base64,
    without_nulls,
)
from reread.store.records import Message, Part, Request

TRANSPORT = {"encoding_format", "metadata", "prompt_cache_key", "safety_identifier"}
TRANSPORT |= {"service_tier", "store", "stream", "stream_options", "user"}
"""The only fields that stay out of a call's key."""


def encode(request: Request, find_image: FindImage) -> WireCall:
    messages = [
        {"role": message.role, "content": _encode_content(message.parts, find_image)}
        for message in request.messages
    ]
    body = {**without_order(request.settings), "model": request.model, "messages": messages}
    return WireCall("openai", request.model, body)


def _encode_content(parts: list[Part], find_image: FindImage) -> str | list[Json]:
    # Text-only servers take no list of parts.
    if len(parts) == 1 and "text" in parts[0]:
        return str(parts[0]["text"])
    return [_encode_part(part, find_image) for part in parts]


def _encode_part(part: Part, find_image: FindImage) -> Json:
    if "image" not in part:
        return {"type": "text", **part}
    url = "data:image/png;base64," + to_base64(find_image(part["image"]).png())
    return {"type": "image_url", "image_url": {"url": url}}


def decode(call: WireCall, keep_image: KeepImage) -> Request:
    """Raises ValueError for what is malformed or not supported."""
    settings = {
        name: value
        for name, value in without_nulls(call.body).items()
        if name not in TRANSPORT and name != "model"
    }
    if call.operation:
        inputs = convert(settings.pop("input", None), str | list[Any])
        messages = [
            Message("user", [{"text" if isinstance(item, str) else "tokens": item}])
            for item in ([inputs] if isinstance(inputs, str) else inputs)
        ]
        settings["operation"] = call.operation
    else:
        sent = convert(settings.pop("messages", None), list[Json])
        messages = [_decode_message(message, keep_image) for message in sent]
    return Request(call.model, messages, keyed_settings(settings))


def _decode_message(message: Json, keep_image: KeepImage) -> Message:
    # A reply that is sent back holds whichever empty fields that SDK version knows.
    fields = {name: value for name, value in message.items() if value not in (None, [])}
    role = convert(fields.pop("role", None), str)
    content = convert(fields.pop("content", []), str | list[Json])
    if isinstance(content, str):
        content = [{"type": "text", "text": content}]
    parts = [_decode_part(dict(part), keep_image) for part in content]
    return Message(role, [*parts, {"fields": fields}] if fields else parts)


def _decode_part(part: Json, keep_image: KeepImage) -> Part:
    kind = part.pop("type", None)
    if kind == "text" and "image" not in part:
        return {**part, "text": convert(part.get("text"), str)}
    if kind != "image_url":
        return {"other": {"type": kind, **part}}
    image = convert(part.pop("image_url", None), str | Json)
    options = {"url": image} if isinstance(image, str) else without_nulls(image)
    prefix, found, data = convert(options.pop("url", None), str).partition(";base64,")
    if not (found and prefix.startswith("data:")):
        raise ValueError("an image_url that is not a base64 data: URL is not supported")
    if options.get("detail") == "auto":
        del options["detail"]
    return {**part, **options, "image": keep_image(from_base64(data))}

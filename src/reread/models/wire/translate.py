"""The one translation that providers and the endpoint share, for either protocol."""

import json
import re
from array import array

from msgspec.structs import replace

from reread.models.live import Provider
from reread.models.wire import gemini_reply, gemini_request, openai_reply, openai_request
from reread.models.wire.call import (
    FindImage,
    Json,
    KeepImage,
    WireCall,
    from_base64,
    parse_object,
    to_base64,
)
from reread.store.records import Reply, Request

_REQUESTS = {"gemini": gemini_request, "openai": openai_request}
_REPLIES = {"gemini": gemini_reply, "openai": openai_reply}


def encode_request(protocol: Provider, request: Request, find_image: FindImage) -> WireCall:
    call: WireCall = _REQUESTS[protocol].encode(request, find_image)
    return call


def decode_request(call: WireCall, keep_image: KeepImage) -> Request:
    """Raises ValueError for what is malformed or not supported."""
    request: Request = _REQUESTS[call.protocol].decode(call, keep_image)
    return request


def decode_reply(call: WireCall, body: str) -> Reply:
    """Raises ValueError for rubbish, an error in disguise, or a stream that was cut off."""
    reply: Reply = _REPLIES[call.protocol].read(as_document(call.protocol, body), call.operation)
    return replace(reply, protocol=call.protocol, body=body)


def encode_reply(call: WireCall, reply: Reply) -> str:
    """The stored body itself wherever the call can take it."""
    protocol = _REPLIES[call.protocol]
    if reply.body is None or reply.protocol != call.protocol:
        document = protocol.write(reply, call)
    elif call.operation == "embeddings":
        document = _with_vectors_as_asked(parse_object(reply.body), call)
    elif _is_stream(reply.body) == call.stream:
        return reply.body
    else:
        document = as_document(call.protocol, reply.body)
    if not call.stream:
        return json.dumps(document)
    events = [f"data: {json.dumps(chunk)}\n\n" for chunk in protocol.split(document, call)]
    return "".join([*events, protocol.STREAM_END])


def as_document(protocol: Provider, body: str) -> Json:
    """A body as one JSON object, whether or not it was streamed."""
    streamed = _is_stream(body)
    chunks = [parse_object(text) for text in (_event_data(body) if streamed else [body])]
    if any(chunk.get("error") for chunk in chunks):
        raise ValueError("it reports an error")
    document: Json = _REPLIES[protocol].join(chunks) if streamed else chunks[0]
    return document


def _is_stream(body: str) -> bool:
    return re.match(r"\s*(data|event|id|retry)?:", body) is not None


def _event_data(stream: str) -> list[str]:
    events = [
        "\n".join(line[5:] for line in event.split("\n") if line.startswith("data:")).strip()
        for event in stream.replace("\r\n", "\n").split("\n\n")
    ]
    return [data for data in events if data not in ("", "[DONE]")]


def _with_vectors_as_asked(document: Json, call: WireCall) -> Json:
    """The encoding is no part of the key, so the stored one may be the other."""
    packed = call.body.get("encoding_format") == "base64"
    for item in document["data"]:
        vector = item["embedding"]
        if packed and isinstance(vector, list):
            item["embedding"] = to_base64(array("f", vector).tobytes())
        elif not packed and isinstance(vector, str):
            item["embedding"] = array("f", from_base64(vector)).tolist()
    return document

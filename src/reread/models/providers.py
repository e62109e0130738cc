"""Sends one wire call through its provider's SDK, and returns the raw body."""

import json
from collections.abc import Callable
from urllib.parse import quote

import httpx2

from reread.models.environment import Server
from reread.models.transport import BoundedClient
from reread.models.wire.call import WireCall

Send = Callable[[WireCall], str]


def connect(server: Server, client: BoundedClient) -> Send:
    base_url = server.url.partition("?")[0]
    return (_gemini if server.provider == "gemini" else _openai)(base_url, server.key, client)


def _gemini(base_url: str, key: str, client: BoundedClient) -> Send:
    from google import genai
    from google.genai.types import HttpOptions

    timeout = int((client.timeout.read or 0) * 1000)
    options = HttpOptions(base_url=base_url, httpx_client=client, timeout=timeout)
    sdk = genai.Client(vertexai=False, api_key=key, http_options=options)

    def send(call: WireCall) -> str:
        method = "streamGenerateContent?alt=sse" if call.stream else "generateContent"
        collection = "" if call.model.startswith("tunedModels/") else "models/"
        name = quote(call.model.removeprefix("models/"))
        path = f"{collection}{name}:{call.operation or method}"
        version = HttpOptions(api_version=call.api_version) if call.api_version else None
        # The typed methods drop the fields that they do not know, in both directions.
        return sdk._api_client.request("post", path, dict(call.body), version).body or ""

    return send


def _openai(base_url: str, key: str, client: BoundedClient) -> Send:
    from openai import OpenAI

    sdk = OpenAI(base_url=base_url, api_key=key, http_client=client, max_retries=0)

    def send(call: WireCall) -> str:
        path = call.operation or "chat/completions"
        # Encoded here, because the SDK's encoder fails on a quoted half surrogate.
        content = json.dumps(call.body).encode()
        return sdk.post(path, content=content, cast_to=httpx2.Response).text

    return send

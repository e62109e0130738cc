"""Asks a provider's own SDK where a call goes and how it is signed.

That is done once for each kind of call, and the transport sends the bodies. An SDK's typed methods
drop the fields that they do not know, in both directions, and its HTTP client takes more processor
time than 64 calls in flight leave.
"""

from functools import lru_cache

import httpx2
from msgspec import Struct
lazy from google import genai
lazy from google.genai.types import HttpOptions
lazy from openai import OpenAI

from reread.errors import BadInput
from reread.models.environment import Server
from reread.models.wire.call import WireCall

_SET_BY_THE_TRANSPORT = {"accept-encoding", "connection", "content-length", "host"}


class Envelope(Struct, frozen=True):
    url: str
    headers: dict[str, str]


def envelope_for(server: Server, call: WireCall) -> Envelope:
    return _envelope(server, call.model, call.operation, call.stream, call.api_version)


@lru_cache(maxsize=256)
def _envelope(
    server: Server, model: str, operation: str | None, stream: bool, api_version: str | None
) -> Envelope:
    unsent: list[httpx2.Request] = []

    def hold(request: httpx2.Request) -> httpx2.Response:
        unsent.append(request)
        return httpx2.Response(200, json={})

    base_url, _, query = server.url.partition("?")
    with httpx2.Client(transport=httpx2.MockTransport(hold)) as client:
        if server.provider == "gemini":
            _start_gemini_call(client, base_url, server.key, model, api_version)
            method = operation or ("streamGenerateContent" if stream else "generateContent")
            url = httpx2.URL(str(unsent[0].url).removesuffix("countTokens") + method)
            url = url.copy_add_param("alt", "sse") if stream else url
        else:
            _start_openai_call(client, base_url, server.key, operation or "chat/completions")
            url = unsent[0].url
    headers = {n: v for n, v in unsent[0].headers.items() if n not in _SET_BY_THE_TRANSPORT}
    # A user and password in the address have become a header.
    return Envelope(str(url.copy_with(userinfo=b"").copy_merge_params(query)), headers)


def _start_gemini_call(
    client: httpx2.Client, base_url: str, key: str, model: str, api_version: str | None
) -> None:
    options = HttpOptions(base_url=base_url, api_version=api_version, httpx_client=client)
    with genai.Client(vertexai=False, api_key=key, http_options=options) as sdk:
        try:
            sdk.models.count_tokens(model=model, contents="unsent")
        except ValueError, httpx2.InvalidURL:
            raise BadInput(f"{model!r} is not the name of a Gemini model") from None


def _start_openai_call(client: httpx2.Client, base_url: str, key: str, path: str) -> None:
    OpenAI(base_url=base_url, api_key=key, http_client=client).post(path, body={}, cast_to=object)

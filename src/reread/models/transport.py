"""The HTTP client that both SDKs are given."""

import time
from contextlib import closing
from typing import Any

import httpx2

from reread.models.environment import is_loopback
from reread.models.failures import Failure, Refused, from_status

MAX_REPLY_BYTES = 32 << 20
TIMEOUT_SECONDS = 600.0


class BoundedClient(httpx2.Client):
    """Reads a whole reply within limits of size and time, and raises every fault as a Failure.

    Redirects are not followed: they would carry a key or gated text to a host nobody named.
    """

    def __init__(self, url: str) -> None:
        super().__init__(
            params=httpx2.URL(url).params,
            timeout=httpx2.Timeout(TIMEOUT_SECONDS, connect=10),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
            # With HTTP_PROXY set, even a request to 127.0.0.1 would go to the proxy.
            trust_env=not is_loopback(url),
        )

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        body = bytearray()
        try:
            sent = super().send(request, stream=True, follow_redirects=False)
            with closing(sent) as response:
                for piece in response.iter_bytes():
                    body += piece
                    if len(body) > MAX_REPLY_BYTES:
                        raise Refused(f"a reply over the limit of {MAX_REPLY_BYTES >> 20} MiB")
                    if time.monotonic() > deadline:
                        raise Failure(f"no whole reply in {TIMEOUT_SECONDS:g} seconds")
        except httpx2.RequestError as error:
            raise Failure(
                f"a failed connection ({type(error).__name__})", said=str(error)
            ) from None
        if response.status_code != httpx2.codes.OK:
            raise from_status(response.status_code, response.headers, body.decode(errors="replace"))
        try:
            return httpx2.Response(response.status_code, text=body.decode(), request=request)
        except UnicodeDecodeError:
            raise Failure("a reply that is not UTF-8") from None

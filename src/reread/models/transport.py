"""Posts a body and reads the whole reply, within limits of size and time."""

from ssl import SSLContext
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2

from reread.errors import BadInput
from reread.models.environment import Server, is_loopback, timeout_seconds
from reread.models.failures import Failure, Refused, from_status
from reread.models.providers import Envelope

MAX_REPLY_BYTES = 32 << 20
CONNECT_SECONDS = 10.0


class Transport:
    """Used on one event loop. Raises every fault as a Failure."""

    def __init__(self, server: Server) -> None:
        self._server, self._timeout = server, timeout_seconds()
        self._certificates = _certificates(server)
        self._session: aiohttp.ClientSession | None = None

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def post(self, envelope: Envelope, body: bytes) -> str:
        try:
            return (await self._post(envelope, body)).decode()
        except UnicodeDecodeError:
            raise Failure("a reply that is not UTF-8") from None
        except (aiohttp.ClientError, OSError) as error:
            cause = "a timeout" if isinstance(error, TimeoutError) else "a failed connection"
            # Some of aiohttp's messages quote the whole address, or a proxy's with its password.
            said = getattr(error, "strerror", None) or type(error).__name__
            raise Failure(cause, said=said) from None

    async def _post(self, envelope: Envelope, body: bytes) -> bytearray:
        self._session = self._session or self._open_session()
        received = bytearray()
        # A redirect would carry a key, or gated text, to a host that nobody named.
        async with self._session.post(
            envelope.url, data=body, headers=envelope.headers, allow_redirects=False
        ) as response:
            async for piece in response.content.iter_any():
                received += piece
                if len(received) > MAX_REPLY_BYTES:
                    raise Refused(f"a reply over the limit of {MAX_REPLY_BYTES >> 20} MiB")
        if response.status != 200:
            raise from_status(response.status, response.headers, received.decode(errors="replace"))
        return received

    def _open_session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self._certificates),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=proxy_for(self._server),
            timeout=aiohttp.ClientTimeout(total=self._timeout, sock_connect=CONNECT_SECONDS),
        )


def _certificates(server: Server) -> SSLContext | bool:
    """The SDKs' own choice, which works where Python's default finds none."""
    try:
        return httpx2.create_ssl_context() if urlsplit(server.url).scheme == "https" else True
    except OSError as error:
        raise BadInput(f"SSL_CERT_FILE or SSL_CERT_DIR: {error.strerror}") from None


def proxy_for(server: Server) -> str | None:
    proxies = getproxies()
    proxy = proxies.get(urlsplit(server.url).scheme) or proxies.get("all")
    if not proxy or is_loopback(server.url) or proxy_bypass(server.address):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"

"""The HTTP side: loopback only, and only for callers that hold this run's token."""

import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus

from aiohttp import web
from msgspec import Struct

from reread.endpoint.question import MAX_REQUEST_BYTES, off_loop_if_large, read_question
from reread.endpoint.routes import Unsupported, check_supported
from reread.endpoint.session import Session
from reread.errors import BadInput, Miss, RereadError
from reread.models.background import Turnstile
from reread.models.failures import Refused
from reread.models.wire.translate import encode_reply

LAST_REPLIES_SECONDS = 1
"""How long stored replies get to reach their clients, once the endpoint closes."""


class Address(Struct, frozen=True):
    url: str
    token: str


@contextmanager
def serving(session: Session, port: int = 0) -> Iterator[Address]:
    """Serves from the loop that makes the calls. On exit, calls in flight finish and are stored."""
    token = f"reread-{secrets.token_hex(24)}"
    loop = session.callers[0].loop
    with socket.create_server(("127.0.0.1", port)) as listener:
        endpoint = _Endpoint(session, token)
        runner = loop.run(endpoint.start(listener))
        try:
            yield Address(f"http://127.0.0.1:{listener.getsockname()[1]}", token)
        finally:
            for caller in session.callers:
                caller.stop()
            try:
                loop.run(session.finish())
            finally:  # A second Ctrl-C gives up on them.
                loop.run(runner.cleanup())


class _Endpoint:
    def __init__(self, session: Session, token: str) -> None:
        self._session = session
        self._token = token.encode()
        self._turnstile = Turnstile()

    async def start(self, listener: socket.socket) -> web.AppRunner:
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        app.router.add_route("*", "/{path:.*}", self._handle)
        # Cancelling hands back the draw of a client that timed out, so that its retry gets it.
        runner = web.AppRunner(
            app,
            access_log=None,
            handler_cancellation=True,
            auto_decompress=False,
            shutdown_timeout=LAST_REPLIES_SECONDS,
        )
        await runner.setup()
        await web.SockSite(runner, listener, backlog=1024).start()
        return runner

    async def _handle(self, request: web.Request) -> web.Response:
        if not self._holds_token(request):
            self._session.turned_away += 1
            advice = "use the key that reread put in OPENAI_API_KEY or GEMINI_API_KEY"
            return _error(HTTPStatus.UNAUTHORIZED, advice)
        try:
            check_supported(request.method, request.path)
            return await self._answer(request)
        except Unsupported as error:
            self._session.refuse(Miss(str(error)))
            return _error(HTTPStatus.BAD_REQUEST, str(error))
        except web.HTTPRequestEntityTooLarge:
            message = f"a request is over the limit of {MAX_REQUEST_BYTES >> 20} MiB"
            self._session.refuse(BadInput(message))
            return _error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
        except RereadError as error:
            return _error(_status(error), str(error))

    async def _answer(self, request: web.Request) -> web.Response:
        session, body = self._session, await request.read()
        await self._turnstile.enter()
        try:
            read = partial(read_question, request.path, body, session.deployment)
            question = await off_loop_if_large(len(body), read)
        except BadInput as error:
            session.refuse(error)
            raise
        reply = await session.answer(question)
        kind = "text/event-stream" if question.wire.stream else "application/json"
        return web.Response(text=encode_reply(question.wire, reply), content_type=kind)

    def _holds_token(self, request: web.Request) -> bool:
        offered = (
            request.headers.get("Authorization", "").removeprefix("Bearer "),
            request.headers.get("x-goog-api-key", ""),
            request.query.get("key", ""),
        )
        return any(
            secrets.compare_digest(key.encode(errors="replace"), self._token) for key in offered
        )


def _status(error: RereadError) -> int:
    """Neither SDK retries 412 or 424, and reread has already made the retries worth making."""
    if isinstance(error, Refused) and error.status and 400 <= error.status < 500:
        return error.status
    if isinstance(error, BadInput):
        return HTTPStatus.BAD_REQUEST
    return (
        HTTPStatus.PRECONDITION_FAILED if isinstance(error, Miss) else HTTPStatus.FAILED_DEPENDENCY
    )


def _error(status: int, message: str) -> web.Response:
    """In a shape that both SDKs read."""
    error = {"code": status, "message": f"reread: {message}", "type": "reread", "status": "REREAD"}
    return web.json_response({"error": error}, status=status, headers={"x-should-retry": "false"})

"""One model server: retries, and replies that are sound and free of credentials."""

import asyncio
import json
import logging
import os
import threading
import time

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, wait_exponential_jitter

from reread.errors import BadInput, Stopped
from reread.models.background import Turnstile
from reread.models.environment import Secrets, Server
from reread.models.failures import Failure, Refused
from reread.models.providers import Envelope, envelope_for
from reread.models.transport import Transport
from reread.models.wire.call import WireCall
from reread.models.wire.translate import as_document, decode_reply
from reread.store.records import Reply

ATTEMPTS = 6
THROTTLED_ATTEMPTS = 12
"""A server that names a delay expects to recover."""
FIRST_WAIT_SECONDS = 0.5
LONG_WAIT_SECONDS = 5
MAX_QUOTED_CHARACTERS = 500
_STOP_POLL_SECONDS = 0.05

_log = logging.getLogger("reread")


class Upstream:
    def __init__(self, server: Server, gated: bool, stopping: threading.Event) -> None:
        self.server = server
        self._gated = gated
        self._stopping = stopping
        self._secrets = Secrets(os.environ)
        self._transport = Transport(server)
        self._turnstile = Turnstile()
        self._quiet_until = 0.0
        self._backoff = wait_exponential_jitter(FIRST_WAIT_SECONDS, jitter=FIRST_WAIT_SECONDS)
        self._retrying = AsyncRetrying(
            retry=retry_if_exception(_may_pass),
            stop=_out_of_attempts,
            wait=self._wait,
            sleep=self._sleep,
            reraise=True,
        )

    async def close(self) -> None:
        await self._transport.close()

    async def ask(self, call: WireCall) -> Reply:
        sent = json.dumps(call.body)
        if self._secrets.found_in(sent):
            raise BadInput("the request holds an API key, and so was neither sent nor stored")
        envelope = envelope_for(self.server, call)
        try:
            # tenacity keeps its state by thread, so each call needs a copy.
            return await self._retrying.copy()(self._attempt, call, envelope, sent.encode())
        except Failure as failure:
            raise self._worded(failure, call) from None

    async def _attempt(self, call: WireCall, envelope: Envelope, sent: bytes) -> Reply:
        if (quiet := self._quiet_until - time.monotonic()) > 0:
            await self._sleep(quiet)
        body = self._secrets.scrub(await self._transport.post(envelope, sent))
        await self._turnstile.enter()
        try:
            # A key may also be echoed with escapes, or split between two chunks.
            plain = json.dumps(as_document(call.protocol, body))
            hidden = self._secrets.found_in(plain)
            return decode_reply(call, self._secrets.scrub(plain) if hidden else body)
        except ValueError as error:
            raise Failure(f"something that is no reply ({error})", said=body) from None

    def _wait(self, state: RetryCallState) -> float:
        delay = _delay(state)
        if delay is None:
            return self._backoff(state)
        # The limit is the server's, so the other calls wait too.
        if delay >= LONG_WAIT_SECONDS and time.monotonic() > self._quiet_until:
            _log.warning("%s asks for a wait of %.0f s.", self.server.address, delay)
        self._quiet_until = max(self._quiet_until, time.monotonic() + delay)
        return delay

    async def _sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while not self._stopping.is_set():
            if (left := end - time.monotonic()) <= 0:
                return
            await asyncio.sleep(min(left, _STOP_POLL_SECONDS))
        raise Stopped("stopped while waiting to try a call again. Run again to resume.")

    def _worded(self, failure: Failure, call: WireCall) -> Failure:
        outcome = "ended in" if isinstance(failure, Refused) else "kept ending in"
        text = f"the call to {call.model!r} at {self.server.address} {outcome} {failure}"
        if failure.said and not self._gated:
            text += (
                ": " + " ".join(self._secrets.scrub(failure.said).split())[:MAX_QUOTED_CHARACTERS]
            )
        text = f"{text.rstrip('.')}. Every reply so far is kept; run again to resume."
        return type(failure)(text, status=failure.status)


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, Failure) and not isinstance(error, Refused)


def _delay(state: RetryCallState) -> float | None:
    error = state.outcome and state.outcome.exception()
    return error.delay if isinstance(error, Failure) else None


def _out_of_attempts(state: RetryCallState) -> bool:
    return state.attempt_number >= (ATTEMPTS if _delay(state) is None else THROTTLED_ATTEMPTS)

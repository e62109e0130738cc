"""One run of a program against the archive: answers its calls, and remembers how each went."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import partial

from reread.endpoint.draws import Draws
from reread.endpoint.question import Question, off_loop_if_large
from reread.errors import BadInput, Conflict, Miss, RereadError
from reread.models.caller import Caller, Reused
from reread.models.miss import explain_miss
from reread.store.canonical import SHORT, call_key, reply_digest
from reread.store.conflicts import distinct
from reread.store.png import HAS_CLASSIC_ZLIB
from reread.store.records import Reply

MAX_EXPLAINED_MISSES = 3
"""An explanation reads every recorded request."""


class Session:
    """Used on its first caller's loop. `pins` gives the digest of each locked reply, by key."""

    def __init__(
        self,
        callers: Sequence[Caller],
        *,
        pins: Mapping[str, str] | None = None,
        chosen: Sequence[str] = (),
        deployment: str | None = None,
        show_text: bool = False,
    ) -> None:
        self.callers = callers
        self.records = callers[0].live is not None
        self.deployment = deployment
        self.used: dict[str, str] = {}
        """The digest of each reply given, by key."""
        self.problems: dict[str, RereadError] = {}
        """By key, or by message. A call that succeeds on another try is no longer here."""
        self.turned_away = 0
        """Requests without the token. Anyone on the machine can send one, so they fail no run."""
        self._pins = pins
        self._chosen = tuple(chosen)
        self.show_text = show_text
        self._explanations_left = MAX_EXPLAINED_MISSES
        self._draws = Draws()
        self._under_way: dict[str, asyncio.Task[Reply]] = {}

    async def answer(self, question: Question) -> Reply:
        """A call outlives a client that gives up on it, and that client's retry joins it."""
        with self._draws.next(question.identity) as draw:
            key = call_key(question.request, draw) if draw else question.identity
            if (call := self._under_way.get(key)) is None:
                call = self._under_way[key] = asyncio.create_task(self._answer(question, draw, key))
                call.add_done_callback(partial(self._forget, key))
            await asyncio.wait([call])
            return call.result()

    async def finish(self) -> None:
        await asyncio.gather(*self._under_way.values(), return_exceptions=True)

    def _forget(self, key: str, call: asyncio.Task[Reply]) -> None:
        del self._under_way[key]
        if not call.cancelled():
            call.exception()  # Or asyncio would log it, if its client has gone.

    async def _answer(self, question: Question, draw: int, key: str) -> Reply:
        try:
            reply = await self._ask(question, draw, key)
        except Miss as miss:
            if key not in self.problems:
                self.refuse(await self._explained(miss, question, draw), key)
            raise Miss(str(self.problems[key])) from None
        except RereadError as error:
            self.refuse(error, key)
            raise
        except OSError as error:  # The archive is full, or read-only.
            self.refuse(refusal := BadInput(f"{error.filename}: {error.strerror}"), key)
            raise refusal from None
        self.problems.pop(key, None)
        self.used[key] = reply_digest(reply)
        return reply

    def refuse(self, error: RereadError, key: str | None = None) -> None:
        # A copy has no traceback, which would keep the request's images alive.
        self.problems[key or str(error)] = copy(error)

    async def _ask(self, question: Question, draw: int, key: str) -> Reply:
        caller = self.callers[0]
        if caller.live and caller.live.gated and question.wire.body.get("store"):
            raise BadInput("`store` asks the provider to keep the call, and this data is gated")
        held = await off_loop_if_large(question.size, partial(self._stored, question, draw, key))
        if held and held.filing:
            await asyncio.wrap_future(held.filing)
        reply = held.reply if held else await caller.forward(question.request, draw, question.wire)
        for pixels in question.images.values() if self.records else ():
            await asyncio.to_thread(caller.add_image, pixels)
        return reply

    def _stored(self, question: Question, draw: int, key: str) -> Reused | None:
        request, images = question.request, question.images
        if self._pins is not None and key not in self._pins and not self.records:
            raise Miss(f"the locked run made no such call to {request.model!r}")
        if len(self.callers) == 1:
            with suppress(Conflict):
                pinned = self._pins.get(key) if self._pins else None
                return self.callers[0].reuse(key, request, draw, pinned, images)
        caller, chosen = self._choice(question, draw)
        return caller.reuse(key, request, draw, chosen, images)

    def _choice(self, question: Question, draw: int) -> tuple[Caller, str | None]:
        """Who holds the only or the chosen reply of all the stores, and its digest."""
        holders = {
            reply: caller
            for caller in self.callers
            for reply in caller.choices(question.request, draw, question.images)
        }
        if not holders:
            return self.callers[0], None
        by_digest = {reply_digest(reply): reply for reply in distinct(list(holders))}
        chosen = [
            each for each in by_digest if len(by_digest) == 1 or each.startswith(self._chosen)
        ]
        if len(chosen) == 1:
            return holders[by_digest[chosen[0]]], chosen[0]
        conflict = f"this call has {len(by_digest)} different replies, and no lock names one"
        if not self.show_text:
            raise Conflict(f"{conflict}. --show-gated lists them.")
        listed = [
            f"--choose {digest[:SHORT]}  {(reply.text or '')[-80:]!r}"
            for digest, reply in by_digest.items()
        ]
        raise Conflict("\n  ".join([f"{conflict}. Name one:", *listed]))

    async def _explained(self, miss: Miss, question: Question, draw: int) -> Miss:
        if not self._explanations_left:
            return miss
        self._explanations_left -= 1
        request, store = question.request, self.callers[-1].store
        first_draws = [question.identity] if draw else []
        explanation = await asyncio.to_thread(
            explain_miss, store, request, draw, self.show_text, first_draws
        )
        if len(self.callers) > 1:
            explanation += "\n  That compares it with gated calls; --public, with the public ones."
        if store.has_legacy and list(request.settings) != ["temperature"]:
            explanation += (
                "\n  A legacy reply fits only a request whose one setting is temperature."
            )
        if store.has_legacy and request.images and not HAS_CLASSIC_ZLIB:
            explanation += "\n  Older image keys need classic zlib, and this Python has zlib-ng."
        return Miss(f"{miss}. {explanation}")

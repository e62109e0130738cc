"""The one way to ask a model: from the store if the call is there, else live if that is allowed."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from typing import NamedTuple, Self
from weakref import WeakValueDictionary
lazy from asyncio import wrap_future

from reread.errors import Conflict, Miss
from reread.models.cost import Account, Spent
from reread.models.environment import GOOGLE_URL
from reread.models.inherited import inherited_replies
from reread.models.live import Live, Provider
from reread.models.versions import Versions
from reread.store.canonical import call_key, reply_digest
from reread.store.conflicts import distinct
from reread.store.pixels import Pixels
from reread.store.records import LEGACY, Reply, Request
from reread.store.store import Store
from reread.store.writer import Writer, call_entry
lazy from reread.models.background import BackgroundLoop
lazy from reread.models.line import Line
lazy from reread.models.upstream import Upstream
lazy from reread.models.wire.call import WireCall
lazy from reread.models.wire.translate import encode_request

Images = Mapping[str, Pixels]
NO_IMAGES: Images = {}


class Reused(NamedTuple):
    reply: Reply
    filing: Future[None] | None = None
    """An inherited reply is stored under its request's own key before it is used."""

    def once_filed(self) -> Reply:
        if self.filing:
            self.filing.result()
        return self.reply


class Caller:
    """Thread-safe. Without `live` it writes nothing, and loads no code that could reach a model."""

    def __init__(self, store: Store, live: Live | None = None) -> None:
        self.store = store
        self.live = live
        self.may_call = bool(live and live.may_call)
        self._account = Account(live.prices, live.budget) if live else Account({}, None)
        self._versions = Versions(live.served if live else {})
        self._stopping = threading.Event()
        self._lock = threading.Lock()
        self._key_locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._resources = ExitStack()
        self._writer: Writer | None = None
        self._loop: BackgroundLoop | None = None
        self._line: Line | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        # The writer closes last, so that no reply arrives too late to be kept.
        with self._resources:
            if self._loop:
                self._loop.close(self._hang_up())

    @property
    def spent(self) -> Spent:
        return self._account.spent

    @property
    def served(self) -> dict[str, str]:
        """The version behind each model name so far, for `Live.served` of a later run."""
        return dict(sorted(self._versions.served.items()))

    @property
    def loop(self) -> BackgroundLoop:
        """Where live calls are made."""
        with self._lock:
            if self._loop is None:
                self._loop = BackgroundLoop()
            return self._loop

    def stop(self) -> None:
        """Starts no more calls. Those in flight finish, and are stored."""
        self._stopping.set()

    def stored(self, request: Request) -> Reply | None:
        return self._find(call_key(request, 0), request, 0, None, NO_IMAGES)[0]

    def choices(self, request: Request, draw: int = 0, images: Images = NO_IMAGES) -> list[Reply]:
        """The replies that a Conflict is between."""
        own = self.store.replies(call_key(request, draw))
        return distinct(own or self._inherited(request, draw, images))

    def ask(
        self,
        request: Request,
        draw: int = 0,
        *,
        images: Images = NO_IMAGES,
        pinned: str | None = None,
        key: str | None = None,
    ) -> Reply:
        """`key` is the call's, if it is known already."""
        key = key or call_key(request, draw)
        with self._alone_on(key):
            reused = self.reuse(key, request, draw, pinned, images)
            return reused.once_filed() if reused else self._call(key, request, draw, images)

    def reuse(
        self, key: str, request: Request, draw: int, pinned: str | None, images: Images
    ) -> Reused | None:
        """The first half of `ask`. None where a call has to be made."""
        reply, own = self._find(key, request, draw, pinned, images)
        if reply is None:
            if not self.may_call:
                raise Miss(f"the archive holds no such call to {request.model!r} (draw {draw})")
            return None
        self._count_reuse(request, draw, reply)
        if own or not self.live:
            return Reused(reply)
        return Reused(reply, self._open_writer().start_adding([call_entry(request, draw, reply)]))

    async def forward(self, request: Request, draw: int, wire: WireCall) -> Reply:
        """The second half, for a script's request as it was sent. Await it on `loop`."""
        return await self._record(self._upstream(request, wire.protocol), request, draw, wire)

    def ask_local(
        self, requests: Sequence[Request], compute: Callable[[Sequence[Request]], Sequence[Reply]]
    ) -> list[Reply]:
        """For scorers that run in this process. `compute` gets only what is not stored."""
        keys = [call_key(request, 0) for request in requests]
        by_key = dict(zip(keys, requests, strict=True))
        with self._alone_on("local"):
            replies = {}
            for key, request in by_key.items():
                if reply := _only(self.store.replies(key)):
                    self._count_reuse(request, 0, reply)
                    replies[key] = reply
            if missing := [key for key in by_key if key not in replies]:
                if not self.may_call:
                    raise Miss(f"{len(missing):,} scores are not in the archive")
                computed = compute([by_key[key] for key in missing])
                replies.update(zip(missing, computed, strict=True))
                self._keep([(by_key[key], 0, replies[key]) for key in missing]).result()
        return [replies[key] for key in keys]

    def add_image(self, pixels: Pixels) -> None:
        if self.live:
            self._open_writer().add_image(pixels)

    def _find(
        self, key: str, request: Request, draw: int, pinned: str | None, images: Images
    ) -> tuple[Reply | None, bool]:
        """The reply, and whether it is stored under this very key."""
        if pinned and (reply := self.store.pinned(key, pinned)):
            return reply, True
        own = self.store.replies(key)
        replies = own or self._inherited(request, draw, images)
        if pinned and (named := [each for each in replies if reply_digest(each) == pinned]):
            return named[0], bool(own)
        if pinned and replies and not self.may_call:
            raise Miss("the archive holds this call, but not the reply that was locked")
        return _only(replies), bool(own)

    def _call(self, key: str, request: Request, draw: int, images: Images) -> Reply:
        upstream = self._upstream(request, None)
        with self._account.reserving(request):
            wire = encode_request(
                upstream.server.provider, request, lambda digest: self._pixels(images, digest)
            )
            return self.loop.run(self._record(upstream, request, draw, wire))

    def _upstream(self, request: Request, provider: Provider | None) -> Upstream:
        upstream = self._open_line().upstream(request, provider)
        if upstream.server.url == GOOGLE_URL:
            self._versions.admit_call_to_google(request)
        # An archive that cannot be written must fail before a call is paid for.
        self._open_writer()
        return upstream

    async def _record(
        self, upstream: Upstream, request: Request, draw: int, wire: WireCall
    ) -> Reply:
        async with self._open_line().slot():
            reply = await upstream.ask(wire)
            await wrap_future(self._keep([(request, draw, reply)]))
        return reply

    def _keep(self, calls: list[tuple[Request, int, Reply]]) -> Future[None]:
        for request, _, reply in calls:
            self._account.made(request, reply)
            # Another version's reply is not stored: under this key it would block the run for good.
            self._versions.admit(request, reply)
        return self._open_writer().start_adding(call_entry(*call) for call in calls)

    def _count_reuse(self, request: Request, draw: int, reply: Reply) -> None:
        self._versions.admit(request, reply)
        legacy = reply.origin == LEGACY
        repeat = legacy and draw > 0 and not self.store.numbers_draws(request, draw)
        self._account.reused(request, reply, legacy, repeat)

    def _inherited(self, request: Request, draw: int, images: Images) -> list[Reply]:
        return inherited_replies(
            self.store, request, draw, lambda digest: images.get(digest) or self.store.image(digest)
        )

    def _pixels(self, images: Images, digest: str) -> Pixels:
        pixels = images.get(digest) or self.store.image(digest)
        if pixels is None or pixels.digest != digest:
            raise Miss("a request names an image whose pixels were neither given nor stored")
        return pixels

    def _alone_on(self, key: str) -> threading.Lock:
        with self._lock:
            return self._key_locks.setdefault(key, threading.Lock())

    def _open_writer(self) -> Writer:
        with self._lock:
            if self._writer is None:
                self._writer = self._resources.enter_context(self.store.writer())
            return self._writer

    def _open_line(self) -> Line:
        with self._lock:
            if self._line is None:
                assert self.live is not None
                self._line = Line(self.live, self._stopping)
            return self._line

    async def _hang_up(self) -> None:
        if self._line:
            await self._line.close()


def _only(replies: list[Reply]) -> Reply | None:
    different = distinct(replies)
    if len(different) > 1:
        raise Conflict(f"this call has {len(different)} different replies, and no lock names one")
    return different[0] if different else None

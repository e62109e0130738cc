"""The line to the models: which server a call goes to, and whether it may be made now."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from copy import copy

from reread.errors import BadInput, Stopped
from reread.models.background import STOPPED
from reread.models.environment import find_server
from reread.models.failures import OutOfQuota
from reread.models.live import Live, Provider
from reread.models.upstream import Upstream
from reread.models.versions import MixedVersions
from reread.store.records import Request


class Line:
    def __init__(self, live: Live, stopping: threading.Event) -> None:
        self._live = live
        self._stopping = stopping
        self._why_stopped: Exception = Stopped(STOPPED)
        self._slots = asyncio.Semaphore(live.concurrency)
        self._lock = threading.Lock()
        self._upstreams: dict[tuple[Provider, str, str | None], Upstream] = {}

    async def close(self) -> None:
        for upstream in self._upstreams.values():
            await upstream.close()

    def upstream(self, request: Request, provider: Provider | None) -> Upstream:
        if self._live.gated and not self._live.attested:
            raise BadInput(
                "this data is gated, so no call is made until you attest, with "
                "--attest-no-retention, that the endpoint keeps nothing. That holds for a local "
                "address too, which may pass calls on."
            )
        provider = provider or self._live.providers.get((request.model, request.deployment))
        if provider is None:
            raise BadInput(f"no provider is named for the model {request.model!r}")
        route = (provider, request.model, request.deployment)
        with self._lock:
            if route not in self._upstreams:
                shared = sum(model == request.model for model, _ in self._live.providers) > 1
                server = find_server(provider, request.deployment, must_be_own=shared)
                self._upstreams[route] = Upstream(server, self._live.gated, self._stopping)
            return self._upstreams[route]

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        async with self._slots:
            if self._stopping.is_set():
                raise copy(self._why_stopped)
            try:
                yield
            # After either of the last two, more replies would be paid for and not kept.
            except (OutOfQuota, MixedVersions, OSError) as error:
                self._why_stopped = Stopped(str(error)) if isinstance(error, OutOfQuota) else error
                self._stopping.set()
                raise

"""What `exec` and `serve` are both told, and the session that follows from it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

from msgspec import Struct

from reread.endpoint.session import Session
from reread.models.caller import Caller
from reread.models.live import Live
from reread.store.archive import Archive
from reread.store.store import Store


class Terms(Struct, frozen=True, kw_only=True):
    record: bool
    gated: bool | None
    attested: bool
    show_gated: bool
    deployment: str | None
    chosen: tuple[str, ...]
    concurrency: int

    def stores(self, archive: Archive) -> list[Store]:
        """Replay writes nothing, so it need not be told whether the data is gated."""
        if self.record or self.gated is not None:
            return [archive.store_for(self.gated)]
        return archive.stores

    @contextmanager
    def session(
        self,
        stores: Sequence[Store],
        pins: Mapping[str, str] | None = None,
        served: Mapping[str, str] | None = None,
    ) -> Iterator[Session]:
        gated = any(store.gated for store in stores)
        live = Live(
            concurrency=self.concurrency, gated=gated, attested=self.attested, served=served or {}
        )
        with ExitStack() as stack:
            callers = [Caller(store, live if self.record else None) for store in stores]
            yield Session(
                [stack.enter_context(caller) for caller in callers],
                pins=pins,
                chosen=self.chosen,
                deployment=self.deployment,
                show_text=self.show_gated or not gated,
            )

"""A Caller that is one of several in a run, and keeps to the run's terms through their ledger."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from reread.errors import BadInput
from reread.models.caller import Caller, Images
from reread.models.cost import Account
from reread.models.ledger import Book, Ledger
from reread.models.live import Live
from reread.models.versions import Versions, served_name
from reread.store.records import Reply, Request
from reread.store.store import Store

_BUDGET_POLL_SECONDS = 0.05

_claimed: ContextVar[str] = ContextVar("claimed")
"""The key of the call that this thread, or its task on the loop, is making."""


class SharingCaller(Caller):
    def __init__(self, store: Store, live: Live, ledger: Ledger) -> None:
        super().__init__(store, live)
        self._ledger = ledger
        self._account = _SharedAccount(live, ledger)
        self._versions = _SharedVersions(live, ledger)

    def ask_local(
        self, requests: Sequence[Request], compute: Callable[[Sequence[Request]], Sequence[Reply]]
    ) -> list[Reply]:
        def first_wins(missing: Sequence[Request]) -> list[Reply]:
            # Two workers may compute one score, and differ in its last digit.
            pairs = list(zip(missing, compute(missing), strict=True))
            until_stored.enter_context(self._ledger.lock("scores"))
            return [self.stored(request) or reply for request, reply in pairs]

        with ExitStack() as until_stored:
            return super().ask_local(requests, first_wins)

    def _call(self, key: str, request: Request, draw: int, images: Images) -> Reply:
        with self._ledger.claim(key):
            if reused := self.reuse(key, request, draw, None, images):
                return reused.once_filed()
            if not self._ledger.is_open:
                raise BadInput(
                    f"a worker finds the run's lock in {self._ledger.folder} free. The shared "
                    "disk must carry file locks between machines; on NFS, mount it without "
                    "`nolock` and `local_lock`."
                )
            _claimed.set(key)
            return super()._call(key, request, draw, images)


class _SharedAccount(Account):
    def __init__(self, live: Live, ledger: Ledger) -> None:
        super().__init__(live.prices, live.budget)
        self._ledger = ledger

    def made(self, request: Request, reply: Reply) -> None:
        super().made(request, reply)
        if self._budget is not None:
            with self._ledger.book() as book:
                book.reserved.pop(_claimed.get(""), None)
                book.spent += self._cost(request, reply)

    @contextmanager
    def _holding(self, amount: float, budget: float) -> Iterator[None]:
        key = _claimed.get()
        while not self._reserve(key, amount, budget):
            time.sleep(_BUDGET_POLL_SECONDS)
        try:
            yield
        except BaseException:
            with self._ledger.book() as book:
                book.reserved.pop(key, None)
            raise

    def _reserve(self, key: str, amount: float, budget: float) -> bool:
        with self._ledger.book() as book:
            # A call that was in flight when its worker was killed may have been billed.
            book.spent += book.reserved.pop(key, 0)
            if self._has_room(book.spent, list(book.reserved.values()), amount, budget):
                book.reserved[key] = amount
                return True
            self._write_off_the_killed(book)
            return False

    def _write_off_the_killed(self, book: Book) -> None:
        for key in [key for key in book.reserved if not self._ledger.is_held(key)]:
            book.spent += book.reserved.pop(key)


class _SharedVersions(Versions):
    """Goes to the ledger only with news, so a few times in a run."""

    def __init__(self, live: Live, ledger: Ledger) -> None:
        super().__init__(live.served)
        self._ledger = ledger
        self._told = (0, 0)

    def admit(self, request: Request, reply: Reply) -> None:
        name = served_name(request)
        if reply.served_model is not None and name not in self.served:
            with self._ledger.book() as book:
                self.served[name] = book.served.setdefault(name, reply.served_model)
        super().admit(request, reply)

    def _refuse_gap_filling(self, request: Request) -> None:
        if self._told != (len(self._undated), len(self._rerouted)):
            with self._ledger.book() as book:
                self._undated |= book.undated
                self._rerouted |= book.rerouted
                book.undated, book.rerouted = set(self._undated), set(self._rerouted)
                self._told = (len(book.undated), len(book.rerouted))
        super()._refuse_gap_filling(request)

"""Something that each worker process opens once, and keeps open from one batch to the next."""

import os
import pickle
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Protocol, Self

from reread.errors import Stopped
from reread.parallel.workers import Workers

IDLE_SECONDS = 120.0
"""A cluster outlives a command that is killed, and must not hold its archive open for ever."""


class Stoppable(Protocol):
    def __enter__(self) -> Self: ...
    def __exit__(self, *_: object) -> None: ...
    def stop(self) -> None: ...


class Resident[S: Stoppable]:
    """Travels with the work. `make` is called in each process that uses it."""

    def __init__(self, make: Callable[[], S]) -> None:
        self._name = os.urandom(8).hex()
        self._make = pickle.dumps(make)

    @contextmanager
    def here(self) -> Iterator[S]:
        with _changed:
            if self._name in _departed:
                raise Stopped("the command that sent this work has ended")
            if self._name not in _stays:
                _stays[self._name] = _Stay(pickle.loads(self._make)().__enter__())
            stay = _stays[self._name]
            stay.users += 1
            if stay.timer:
                stay.timer.cancel()
        try:
            yield stay.held
        finally:
            with _changed:
                stay.users -= 1
                if not stay.users:
                    stay.timer = threading.Timer(IDLE_SECONDS, self._leave_if_idle)
                    stay.timer.daemon = True
                    stay.timer.start()
                _changed.notify_all()

    def leave(self) -> None:
        """Stops it, waits for the work that is using it, and closes it."""
        with _changed:
            _departed.add(self._name)
            if stay := _stays.get(self._name):
                stay.held.stop()
                _changed.wait_for(lambda: not stay.users)
                self._leave_if_idle()

    def _leave_if_idle(self) -> None:
        with _changed:
            if (stay := _stays.get(self._name)) and not stay.users:
                del _stays[self._name]
                if stay.timer:
                    stay.timer.cancel()
                stay.held.__exit__(None, None, None)


@contextmanager
def residing[S: Stoppable](workers: Workers, make: Callable[[], S]) -> Iterator[Resident[S]]:
    resident = Resident(make)
    try:
        yield resident
    except BaseException:
        with suppress(Stopped):  # The first failure is the one to report.
            workers.everywhere(resident.leave)
        raise
    workers.everywhere(resident.leave)


def map_with[H, T, R](
    workers: Workers | None, held: H, work: Callable[[H, T], R], items: Iterable[T]
) -> Iterator[R]:
    """`work(held, item)` for each item. A worker keeps its copy of `held`, and what that opens."""
    if workers is None:
        yield from map(partial(work, held), items)
        return
    with residing(workers, partial(_Held, held)) as resident:
        yield from workers.map(partial(_work_with, resident, work), items)


class _Held:
    def __init__(self, value: Any) -> None:
        self.value = value

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        return

    def stop(self) -> None:
        return


def _work_with[T, R](resident: Resident[_Held], work: Callable[[Any, T], R], item: T) -> R:
    with resident.here() as held:
        return work(held.value, item)


class _Stay:
    def __init__(self, held: Any) -> None:
        self.held = held
        self.users = 0
        self.timer: threading.Timer | None = None


_changed = threading.Condition()
_stays: dict[str, _Stay] = {}
_departed: set[str] = set()
"""Work that was still queued must not open them again."""

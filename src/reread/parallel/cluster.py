"""Workers on a dask.distributed cluster.

Work travels as a pickle that only a worker opens, and its errors come back as results. So the
scheduler needs no reread, and no case reaches the log that Dask keeps of a failed task.
"""

import asyncio
import pickle
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

lazy from distributed import Client, KilledWorker
lazy from distributed.client import ClosedClientError

from reread.errors import BadInput, Stopped
from reread.parallel.workers import Workers
from reread.paths import exists, is_file

VERSION = version("reread")
CONNECT_SECONDS = 10
DESERTED_SECONDS = 60
"""How long to wait while the cluster has no worker."""
_POLL_SECONDS = 2

_Stamps = dict[str, int | None]
_RESUME = "Every reply so far is kept; run again to resume."


@contextmanager
def connect(scheduler: str, needs: Iterable[Path]) -> Iterator[Workers]:
    # In two steps, since a client that failed to connect hangs the exit unless it is closed.
    try:
        client: Any = Client.__new__(Client)
    except ImportError:
        raise BadInput('--scheduler needs the cluster extra: pip install ".[cluster]"') from None
    try:
        client.__init__(
            scheduler, timeout=CONNECT_SECONDS, set_as_default=False, direct_to_workers=False
        )
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        with suppress(AttributeError):  # It failed before there was anything to close.
            client.close()
        raise BadInput(f"--scheduler {scheduler}: cannot connect ({error})") from None
    with client, _Cluster(client, scheduler, needs).open() as workers:
        yield workers


class _Cluster:
    def __init__(self, client: Any, address: str, needs: Iterable[Path]) -> None:
        self._client, self._address = client, address
        self._stamps = {str(path.absolute()): _stamp(path) for path in needs if exists(path)}
        self._closing = threading.Event()

    @contextmanager
    def open(self) -> Iterator[Workers]:
        with self._failures_worded():
            size = self._threads()
        self._everywhere(bool)  # Every errand checks its worker, and so does one that is empty.
        with ThreadPoolExecutor(size) as waiters:

            def submit(work: Callable[[], Any]) -> Future[Any]:
                with self._failures_worded():
                    task = self._client.submit(pickle.loads, self._errand(work), pure=False)
                return waiters.submit(self._result, task)

            try:
                yield Workers(size, submit, self._everywhere)
            finally:
                self._closing.set()

    def _errand(self, work: Callable[[], object]) -> bytes:
        return pickle.dumps(_Errand(VERSION, self._stamps, pickle.dumps(work)))

    def _everywhere(self, work: Callable[[], object]) -> None:
        with self._failures_worded():
            # In a thread, or the worker would stop answering the scheduler meanwhile.
            outcomes = self._client.run(
                asyncio.to_thread, pickle.loads, self._errand(work), on_error="return"
            )
            for outcome in outcomes.values():
                # An OSError is a worker that has just died.
                if not isinstance(outcome, bytes | OSError):
                    raise outcome
        for outcome in outcomes.values():
            if isinstance(outcome, bytes):
                _unwrapped(outcome)

    def _result(self, task: Any) -> Any:
        with self._failures_worded():
            while not self._closing.is_set():
                try:
                    outcome = task.result(_POLL_SECONDS)
                    break
                except TimeoutError:
                    self._threads()
            else:
                raise CancelledError
        return _unwrapped(outcome)

    def _threads(self) -> int:
        """How many tasks the cluster runs at once. It waits for a worker if there is none."""
        deadline = time.monotonic() + DESERTED_SECONDS
        while not (count := sum(self._client.nthreads().values())):
            if self._closing.wait(_POLL_SECONDS / 10) or time.monotonic() > deadline:
                raise Stopped(f"--scheduler {self._address}: it has no workers. {_RESUME}")
        return int(count)

    @contextmanager
    def _failures_worded(self) -> Iterator[None]:
        place = f"--scheduler {self._address}"
        try:
            yield
        except ImportError:
            raise BadInput(f"{place}: a worker lacks reread {VERSION}; install it there") from None
        except KilledWorker:
            raise Stopped(
                f"{place}: one piece of work killed several workers, perhaps for want of memory. "
                + _RESUME
            ) from None
        except CancelledError, ClosedClientError, OSError:
            raise Stopped(f"{place}: the connection was lost. {_RESUME}") from None


class _Errand:
    """Unpickling it does the work."""

    def __init__(self, *arguments: object) -> None:
        self._arguments = arguments

    def __reduce__(self) -> tuple[Callable[..., bytes], tuple[object, ...]]:
        return _carry_out, self._arguments


def _carry_out(expected_version: str, stamps: _Stamps, work: bytes) -> bytes:
    try:
        _check_worker(expected_version, stamps)
        return pickle.dumps((pickle.loads(work)(), None))
    except Exception as error:
        return pickle.dumps((None, error))


def _unwrapped(outcome: bytes) -> Any:
    result, error = pickle.loads(outcome)
    if error:
        raise error
    return result


def _check_worker(expected_version: str, stamps: _Stamps) -> None:
    """Before each errand, since a worker may join at any time."""
    worker = f"the worker on {socket.gethostname()}"
    if expected_version != VERSION:
        raise BadInput(f"{worker} has reread {VERSION}, and this is {expected_version}")
    advice = "Every worker needs the archive and the data on a shared disk, at the same paths."
    for path, stamp in stamps.items():
        if not exists(Path(path)):
            raise BadInput(f"{worker} cannot see {path}. {advice}")
        if _stamp(Path(path)) != stamp:
            raise BadInput(f"{worker} sees another copy of {path}. {advice}")


def _stamp(path: Path) -> int | None:
    """Tells a file from its copy: no copying tool can keep the time of the last status change."""
    return int(path.stat().st_ctime) if is_file(path) else None

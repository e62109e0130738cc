"""Workers on this machine's cores."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING

from reread.errors import Stopped
from reread.parallel.workers import Workers

if TYPE_CHECKING:
    from multiprocessing.synchronize import Barrier

_siblings: "Barrier"
"""Set in each process of a pool."""


@contextmanager
def start_processes(count: int) -> Iterator[Workers]:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    def everywhere(work: Callable[[], None]) -> None:
        list(pool.map(_with_every_sibling, [work] * count))

    # Forking would copy the state of other threads' locks.
    context = get_context("spawn")
    try:
        with ProcessPoolExecutor(count, context, _join_pool, (context.Barrier(count),)) as pool:
            yield Workers(count, pool.submit, everywhere)
    except BrokenExecutor:
        raise Stopped("a worker process was killed, perhaps for want of memory") from None


def _join_pool(siblings: "Barrier") -> None:
    global _siblings
    _siblings = siblings
    # Ctrl-C reaches every process of the terminal. The parent decides what happens.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _with_every_sibling(work: Callable[[], None]) -> None:
    _siblings.wait()  # So that no process takes two of these.
    work()

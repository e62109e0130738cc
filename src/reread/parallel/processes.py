"""Workers on this machine's cores."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
lazy from concurrent.futures import ProcessPoolExecutor
lazy from multiprocessing import get_context, parent_process
lazy from multiprocessing.synchronize import Barrier

from reread.errors import Stopped
from reread.parallel.workers import Workers

_siblings: Barrier
"""Set in each process of a pool."""


@contextmanager
def start_processes(count: int) -> Iterator[Workers]:
    def submit(work: Callable[[], Any]) -> Future[Any]:
        with _ctrl_c_held_back():
            return pool.submit(work)

    def everywhere(work: Callable[[], None]) -> None:
        try:
            for done in [submit(partial(_with_every_sibling, work)) for _ in range(count)]:
                done.result()
        except BaseException:
            siblings.abort()  # Or one may wait for ever for a sibling that never comes.
            raise

    # Forking would copy the state of other threads' locks.
    context = get_context("spawn")
    siblings = context.Barrier(count)
    try:
        with ProcessPoolExecutor(count, context, _join_pool, (siblings,)) as pool:
            yield Workers(count, submit, everywhere)
    except BrokenExecutor:
        raise Stopped("a worker process was killed, perhaps for want of memory") from None


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """A process that starts meanwhile inherits this, and so is safe until it can ignore Ctrl-C."""
    if os.name != "posix":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _join_pool(siblings: Barrier) -> None:
    global _siblings
    _siblings = siblings
    # Ctrl-C reaches every process of the terminal. The parent decides what happens.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(1)


def _with_every_sibling(work: Callable[[], None]) -> None:
    with suppress(threading.BrokenBarrierError):
        _siblings.wait()  # So that no process takes two of these.
    work()

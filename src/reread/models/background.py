"""An event loop that synchronous code can hand work to, and that takes its tasks in turn."""

import asyncio
import threading
from collections.abc import Coroutine
from typing import Any

from reread.errors import Stopped

STOPPED = "stopped. Every reply so far is kept; run again to resume."


class BackgroundLoop:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._admitting = threading.Lock()
        self._closing = False

    def run[T](self, work: Coroutine[Any, Any, T]) -> T:
        with self._admitting:
            if self._closing:
                work.close()
                raise Stopped(STOPPED)
            outcome = asyncio.run_coroutine_threadsafe(work, self._loop)
        return outcome.result()

    def close(self, last: Coroutine[Any, Any, None]) -> None:
        """Cancels what is under way, and then does `last`."""
        with self._admitting:
            self._closing = True
        asyncio.run_coroutine_threadsafe(_wind_up(last), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


class Turnstile:
    """Lets one task through in each pass of the loop.

    Calls that arrive together would otherwise take each stage together, so that all wait for the
    last, leave together, and arrive together again.
    """

    def __init__(self) -> None:
        self._turn = asyncio.Lock()

    async def enter(self) -> None:
        async with self._turn:
            await asyncio.sleep(0)


async def _wind_up(last: Coroutine[Any, Any, None]) -> None:
    # Or the threads that wait for these would wait for ever.
    tasks = asyncio.all_tasks() - {asyncio.current_task()}
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    await last
    await asyncio.get_running_loop().shutdown_default_executor()

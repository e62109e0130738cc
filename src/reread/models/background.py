"""An event loop that synchronous code can hand work to, and that takes its tasks in turn."""

import asyncio
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


class BackgroundLoop:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def close(self) -> None:
        self.run(_cancel_the_rest())
        self.run(self._loop.shutdown_default_executor())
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


async def _cancel_the_rest() -> None:
    """Or the threads that wait for them would wait for ever."""
    tasks = asyncio.all_tasks() - {asyncio.current_task()}
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)

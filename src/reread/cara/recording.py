"""Where `reread cara` keeps its scores: in an archive's store, or nowhere."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from reread.cara.scorer import Compute, Record
from reread.models.caller import Caller
from reread.models.live import Live
from reread.store.records import Reply, Request
from reread.store.store import Store

CHUNK = 256
"""Scores are stored this many at a time, so an interrupted run loses little."""


@contextmanager
def recording(store: Store | None, progress: Callable[[str], None]) -> Iterator[Record]:
    if store is None:
        yield _in_chunks(lambda requests, compute: compute(requests), progress)
        return
    with Caller(store, Live()) as caller:
        yield _in_chunks(caller.ask_local, progress)


def _in_chunks(
    ask: Callable[[Sequence[Request], Compute], Sequence[Reply]], progress: Callable[[str], None]
) -> Record:
    def record(step: str, requests: Sequence[Request], compute: Compute) -> list[str]:
        texts: list[str] = []

        def announced(missing: Sequence[Request]) -> Sequence[Reply]:
            task = missing[0].settings["task"]
            progress(f"{missing[0].model}: {task}, {len(texts):,} of {len(requests):,} done")
            return compute(missing)

        for start in range(0, len(requests), CHUNK):
            texts += [reply.text or "" for reply in ask(requests[start : start + CHUNK], announced)]
        return texts

    return record

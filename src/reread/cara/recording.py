"""Where `reread cara` computes its scores, and keeps them: in an archive's store, or nowhere."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import batched

from reread.cara.scorer import Compute, Record
from reread.models.caller import Caller
from reread.models.live import Live
from reread.parallel.resident import Resident, residing
from reread.parallel.workers import Workers
from reread.paths import matching
from reread.store.contents import CACHE
from reread.store.records import Reply, Request
from reread.store.sealing import seal_leftovers
from reread.store.store import Store

CHUNK = 256
"""Scores are stored this many at a time, so an interrupted run loses little."""

_Scored = tuple[list[str], bool]
"""A chunk's scores, and whether any had to be computed."""
_Scoring = Callable[[Compute, Iterable[Sequence[Request]]], Iterable[_Scored]]


@contextmanager
def recording(
    store: Store | None, progress: Callable[[str], None], workers: Workers | None = None
) -> Iterator[Record]:
    def record(step: str, requests: Sequence[Request], compute: Compute) -> list[str]:
        texts: list[str] = []
        for scores, computed in scoring(compute, batched(requests, CHUNK)):
            texts += scores
            if computed:
                model, task = requests[0].model, requests[0].settings["task"]
                progress(f"{model}: {task}, {len(texts):,} of {len(requests):,} done")
        return texts

    with _scoring(store, workers) as scoring:
        yield record


@contextmanager
def _scoring(store: Store | None, workers: Workers | None) -> Iterator[_Scoring]:
    spread = workers.map if workers else map
    if store is None:
        yield lambda compute, chunks: spread(partial(_score, None, compute), chunks)
    elif workers is None:
        with Caller(store, Live()) as caller:
            yield lambda compute, chunks: spread(partial(_score, caller, compute), chunks)
    else:
        with residing(workers, partial(Caller, store, Live())) as callers:
            yield lambda compute, chunks: spread(partial(_score_there, callers, compute), chunks)
        if any(matching(store.root, f"{CACHE}/*.log")):  # That of a worker that was killed.
            seal_leftovers(store.root)


def _score_there(callers: Resident[Caller], compute: Compute, chunk: Sequence[Request]) -> _Scored:
    with callers.here() as caller:
        return _score(caller, compute, chunk)


def _score(caller: Caller | None, compute: Compute, chunk: Sequence[Request]) -> _Scored:
    computed: list[Request] = []

    def noting(missing: Sequence[Request]) -> Sequence[Reply]:
        computed.extend(missing)
        return compute(missing)

    replies = caller.ask_local(chunk, noting) if caller else noting(chunk)
    return [reply.text or "" for reply in replies], bool(computed)

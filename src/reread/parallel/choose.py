"""Decides where work goes."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from reread.errors import BadInput
from reread.parallel.processes import start_processes
from reread.parallel.workers import Workers
lazy from reread.parallel.cluster import connect

MAX_PROCESSES = 16


def usable_cores() -> int:
    """A job on a shared machine is often allowed only a few of its cores."""
    return min(os.process_cpu_count() or 1, MAX_PROCESSES)


def open_workers(
    scheduler: str | None, heavy: bool, needs: Iterable[Path] = ()
) -> AbstractContextManager[Workers | None]:
    """The cluster if one is named, else this machine's cores for heavy work, else nobody.

    `needs` are the files and folders that a cluster's workers must see as this process does.
    """
    if scheduler:
        return connect(scheduler, needs)
    count = usable_cores()
    return start_processes(count) if heavy and count > 1 else nullcontext()


def check_cluster(gated: bool, scheduler: str | None, attested: bool) -> None:
    if gated and scheduler and not attested:
        raise BadInput(
            "this data is gated, so none of it goes to a cluster until you attest, with "
            "--attest-cluster, that only people who may see it can reach the scheduler, the "
            "workers and the network between them"
        )

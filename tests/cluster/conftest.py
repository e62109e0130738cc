"""A real scheduler and two worker processes. Only the workers know the model server and its key."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from distributed import Client

from tests.support.provider import fake_provider
from tests.support.studies import yields_on_even_cases

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
START_SECONDS = 120


class Cluster:
    def __init__(self, folder, server, processes):
        self.folder, self.server, self._processes = folder, server, processes
        self.workers = {}
        """By the key that each signs its calls with."""
        contact = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", contact)
        deadline = time.monotonic() + START_SECONDS
        while not (contact.exists() and contact.read_text().endswith("}")):
            assert time.monotonic() < deadline, self.log
            time.sleep(0.05)
        self.address = json.loads(contact.read_text())["address"]

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def fill_up(self):
        alive = sum(worker.poll() is None for worker in self.workers.values())
        for _ in range(2 - alive):
            key = f"dummy-key-of-worker-{len(self.workers)}"
            self.workers[key] = self._start(
                *("worker", self.address, "--nthreads", "1", "--no-nanny", "--memory-limit", "0"),
                *("--local-directory", self.folder),
                OPENAI_BASE_URL=self.server.environment["OPENAI_BASE_URL"],
                OPENAI_API_KEY=key,
            )
        if alive < 2:
            with Client(self.address, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=START_SECONDS)

    def worker_behind(self, prompt):
        return self.workers[prompt.headers["authorization"].removeprefix("Bearer ")]

    def _start(self, *arguments, **environment):
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "tests.cluster.node", *map(str, arguments), *LOOPBACK],
                cwd=Path(__file__).parents[2],
                env=os.environ | environment,
                stdout=log,
                stderr=log,
            )
        self._processes.callback(process.wait)
        self._processes.callback(process.kill)
        return process


@pytest.fixture(scope="session")
def started_cluster(tmp_path_factory):
    with fake_provider() as server, ExitStack() as processes:
        yield Cluster(tmp_path_factory.mktemp("cluster"), server, processes)


@pytest.fixture
def cluster(started_cluster):
    started_cluster.fill_up()
    started_cluster.server.requests.clear()
    started_cluster.server.answer = yields_on_even_cases
    return started_cluster


@pytest.fixture
def own_cluster(tmp_path):
    """With no workers yet, for a test that breaks it."""
    with fake_provider() as server, ExitStack() as processes:
        (tmp_path / "cluster").mkdir()
        yield Cluster(tmp_path / "cluster", server, processes)


@pytest.fixture
def spread(reread, cluster):
    def run(root, *arguments, status=0):
        return reread("-C", root, *arguments, "--scheduler", cluster.address, status=status)

    return run

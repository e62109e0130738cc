"""Child processes, forked from one that has done the imports, under caps on memory and time."""

import faulthandler
import multiprocessing
import os
import pkgutil
import resource
import signal
import sys
import traceback
from typing import NamedTuple

from click.testing import CliRunner

import reread
from reread.cli import main

MEMORY_BYTES = 1 << 30
PROCESSOR_SECONDS = 15
"""For one call. Processor time, since a busy machine must not fail a test."""
HANG_SECONDS = 120

_FORKS = multiprocessing.get_context("forkserver")
_WARM = ("reread.cli.", "reread.models.", "reread.release.", "reread.study.", "reread.tables.")
_FORKS.set_forkserver_preload(
    ["pytest", "click.testing", "filelock", "openai.resources.chat", "rich.progress"]
    + [
        module.name
        for module in pkgutil.walk_packages(reread.__path__, "reread.")
        if module.name.startswith(_WARM) and module.name != "reread.tables.sql_server"
    ]
)


class Died(Exception):
    """Holds the exit code: minus the signal's number. The child has printed where it was."""


class Outcome(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr


class Child:
    """Calls functions in a process of its own, and starts another if that one has died."""

    def __init__(self, environment):
        self._environment = environment
        self._process = None
        self.calls = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.retire()

    def retire(self):
        if self._process:
            self._pipe.close()
            self.kill()
            self._process.join()
        self._process, self.calls = None, 0

    def kill(self):
        self._process.kill()

    def start(self, function, *arguments):
        if not self._process:
            self._pipe, theirs = _FORKS.Pipe()
            self._process = _FORKS.Process(target=_serve, args=(theirs, self._environment))
            self._process.start()
            theirs.close()
        self.calls += 1
        self._pipe.send((function, arguments))

    def is_done(self):
        return self._pipe.poll()

    def result(self):
        try:
            value, crash = self._pipe.recv()
        except EOFError, ConnectionError:
            dead, self._process = self._process, None
            dead.join()
            self._pipe.close()
            raise Died(dead.exitcode) from None
        assert not crash, crash
        return value

    def call(self, function, *arguments):
        self.start(function, *arguments)
        return self.result()

    def run(self, root, *arguments, status=(0,)):
        """A command on an archive. A traceback fails the test, as does another exit status."""
        outcome = self.call(command, root, *arguments)
        assert outcome.status in status, (arguments, outcome)
        return outcome


def command(root, *arguments):
    words = ["-C", *map(str, (root, *arguments))]
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert "Traceback (most recent" not in result.stderr, result.stderr
    return Outcome(result.exit_code, result.stdout, result.stderr)


def peak_mebibytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak >> (20 if sys.platform == "darwin" else 10)


def set_limit(which, value):
    resource.setrlimit(which, (value, resource.getrlimit(which)[1]))


def _serve(pipe, environment):
    # Each thread of a pool reserves memory, so a machine with many cores would reach the cap.
    os.environ.update(environment, POLARS_MAX_THREADS="2")
    set_limit(resource.RLIMIT_CORE, 0)
    if sys.platform == "linux":
        set_limit(resource.RLIMIT_DATA, _reserved_bytes() + MEMORY_BYTES)
    faulthandler.register(signal.SIGXCPU, sys.__stderr__, chain=True)
    while True:
        try:
            function, arguments = pipe.recv()
        except EOFError:
            return
        set_limit(resource.RLIMIT_CPU, int(sum(os.times()[:2])) + PROCESSOR_SECONDS)
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True, file=sys.__stderr__)
        try:
            answer = function(*arguments), None
        except BaseException:
            answer = None, f"{arguments}\n{traceback.format_exc()}"
        faulthandler.cancel_dump_traceback_later()
        pipe.send(answer)


def _reserved_bytes():
    with open("/proc/self/statm") as pages:  # noqa: PTH123
        return int(pages.read().split()[5]) * resource.getpagesize()

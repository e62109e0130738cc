"""What every benchmark shares. A benchmark is a module here with `measure() -> list[Result]`."""

import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
SHARED_DATA = ROOT.parent / "shared" / "data"


class Unavailable(Exception):
    """The benchmark needs data or a peer that is absent. The table says so."""


@dataclass(frozen=True)
class Result:
    work: str
    ours: float
    peer: str
    peer_figure: float
    unit: str
    """More is better for a rate, which ends in "/s", and less is better for anything else."""
    goal: float | None = None
    """The least ratio that meets the goal: 2 is twice as fast or half the size. None is context."""

    @property
    def ratio(self) -> float:
        rate = self.unit.endswith("/s")
        return self.ours / self.peer_figure if rate else self.peer_figure / self.ours

    @property
    def missed(self) -> bool:
        return self.goal is not None and self.ratio < self.goal


def best_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The shortest wall time, which is the one least disturbed by other programs."""

    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def run(command: Sequence[object], **options: Any) -> str:
    """What a command printed. Its errors go to our stderr, and a failure raises."""
    arguments = list(map(str, command))
    return subprocess.run(
        arguments, check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


def command_seconds(command: Sequence[object], repeats: int = 5, **options: Any) -> float:
    return best_seconds(lambda: run(command, **options), repeats)


def in_turn(ours: Sequence[object], theirs: Sequence[object], rounds: int) -> tuple[float, float]:
    """Each command's shortest time. They alternate, so a slow spell of the machine hits both."""
    times = [(command_seconds(ours, 1), command_seconds(theirs, 1)) for _ in range(rounds)]
    return min(ours for ours, _ in times), min(theirs for _, theirs in times)


def shared_data() -> Path:
    if not SHARED_DATA.is_dir():
        raise Unavailable("the real datasets and call logs (../shared/data) are absent")
    return SHARED_DATA


def peer_python() -> Path:
    """The interpreter that has the peers of requirements/bench.in."""
    for python in ("bin/python", "Scripts/python.exe"):
        if (path := ROOT / ".venv-bench" / python).exists():
            return path
    raise Unavailable(".venv-bench is absent; `make bench` makes it")

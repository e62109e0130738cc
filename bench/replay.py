"""Replay the five SUPPORT2 arms of "Agents Catching Agents", start-up and tables included.

The authors' scripts took 4.1 times as long as importing scipy.stats, polars and duckdb. That
import stands in for them, so to be twice as fast a replay may take twice as long as it.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.timing import Result, in_turn, run, shared_data
from tests.support.paper_study import SUPPORT2_LOGS, write_paper_archive

IMPORTS = "import scipy.stats, polars, duckdb"
GOAL = 0.5


def measure() -> list[Result]:
    data, reread = shared_data(), [sys.executable, "-m", "reread"]
    with TemporaryDirectory() as folder:
        archive = Path(folder) / "archive"
        run([*reread, "init", archive, "--public"])
        reread += ["-C", str(archive)]
        run([*reread, "import", *write_paper_archive(archive, data, SUPPORT2_LOGS)])
        run([*reread, "run", "paper"])
        ours, peer = in_turn([*reread, "replay"], [sys.executable, "-c", IMPORTS], rounds=5)
    return [Result("`replay` of the five SUPPORT2 arms", ours, f"`{IMPORTS}`", peer, "s", GOAL)]

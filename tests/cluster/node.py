"""The `dask` command, kept to loopback, and with scripted scorers in place of the real models."""

import sys

import pytest
from dask.cli import run_cli


def loopback_only(event, arguments):
    if event in ("socket.bind", "socket.connect") and arguments[1][0] != "127.0.0.1":
        raise OSError("tests stay on loopback")


if __name__ == "__main__":
    sys.addaudithook(loopback_only)
    if sys.argv[1] == "worker":
        from tests.support.scorers import ScriptedScorers

        ScriptedScorers(pytest.MonkeyPatch())
    else:
        sys.modules["reread"] = None  # A scheduler must manage without.
    run_cli()

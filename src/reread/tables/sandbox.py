"""Talks to the SQL process, which lives as long as this one unless a query overruns a limit."""

import atexit
import os
import re
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from reread.errors import BadInput

MAX_SECONDS = 20
MAX_MEMORY_BYTES = 4 << 30

# These speak of the SQL alone. Any other message may quote a value, which may be gated.
ERRORS_WITHOUT_DATA = ("ParserException", "BinderException", "CatalogException", "SyntaxException")


class Result(msgspec.Struct):
    columns: list[str] = msgspec.field(default_factory=list)
    rows: list[list[Any]] = msgspec.field(default_factory=list)
    error: str = ""
    message: str = ""


class OverLimit(BadInput):
    """A query was stopped, and what had been loaded went with its process."""


class Sandbox:
    """Hold `lock` for as long as you use it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        atexit.register(self.stop)

    def start(self) -> subprocess.Popen[bytes]:
        if self._process is None:
            server = Path(__file__).with_name("sql_server.py")
            self._process = subprocess.Popen(
                [sys.executable, "-P", server, str(MAX_MEMORY_BYTES)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "TZ": "UTC"},
            )
        return self._process

    def stop(self) -> None:
        if self._process is not None:
            with suppress(OSError), self._process as process:
                process.kill()
            self._process = None

    def execute(self, sql: str, *parameters: str) -> Result:
        line = b""
        try:
            with suppress(OSError):
                line = self._exchange(msgspec.json.encode([sql, parameters]))
        except UnicodeEncodeError:
            raise BadInput("the SQL holds a character that is not valid Unicode") from None
        finally:
            if not line.endswith(b"\n"):  # interrupted too: a late reply would answer the next
                self.stop()
        if self._process is not None:
            result = msgspec.json.decode(line, type=Result)
            if not result.error:
                return result
            if result.error != "OutOfMemoryException":
                raise BadInput(_explain(result))
            self.stop()
        raise OverLimit(
            f"the SQL was stopped at its limit of {MAX_SECONDS} seconds "
            f"or {MAX_MEMORY_BYTES >> 30} GiB of memory"
        )

    def _exchange(self, request: bytes) -> bytes:
        process = self.start()
        assert process.stdin and process.stdout
        deadline = threading.Timer(MAX_SECONDS, process.kill)
        deadline.start()
        try:
            process.stdin.write(request + b"\n")
            process.stdin.flush()
            return process.stdout.readline()
        finally:
            deadline.cancel()


def _explain(failure: Result) -> str:
    if failure.error in ERRORS_WITHOUT_DATA:
        cause = failure.message.split("\n\nLINE ")[0].partition("Error: ")[2]
        return " ".join(re.split(r"Candidate functions|Did you mean", cause)[0].split())
    if failure.error == "ConversionException":
        return "a value has the wrong type, such as text where a flag or a number is needed"
    return f"the SQL failed on a value in the rows ({failure.error})"


SANDBOX = Sandbox()

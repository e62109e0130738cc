"""What a provider's failure means: try again, wait as told, or stop."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from reread.errors import Stopped
from reread.models.wire.call import parse_object

MAX_WAIT_SECONDS = 120
"""A server that asks for a longer wait stops the run instead."""

_PASSING = {408, 409, 429, 500, 502, 503, 504, 529}
_EXHAUSTED = re.compile(r"PerDay|insufficient_quota")


class Failure(Stopped):
    """One attempt brought no reply."""

    def __init__(
        self, cause: str, *, status: int | None = None, said: str = "", delay: float | None = None
    ) -> None:
        super().__init__(cause)
        self.status = status
        self.said = said
        """The server's own words, which may quote the request."""
        self.delay = delay


class Refused(Failure):
    """Asking again would not help."""


class OutOfQuota(Refused):
    """Nor would asking anything else, for hours."""


def from_status(status: int, headers: Mapping[str, str], body: str) -> Failure:
    said, delay = _message(body), _delay(headers, body)
    if status not in _PASSING:
        return Refused(f"HTTP {status}", status=status, said=said)
    if status == 429 and _EXHAUSTED.search(body):
        return OutOfQuota("HTTP 429, the quota is used up", status=status, said=said)
    if delay is not None and delay > MAX_WAIT_SECONDS:
        cause = f"HTTP {status}, with a request to wait {delay / 60:,.0f} minutes"
        return OutOfQuota(cause, status=status, said=said)
    return Failure(f"HTTP {status}", status=status, said=said, delay=delay)


def _message(body: str) -> str:
    with suppress(ValueError):
        match parse_object(body):
            case {"error": {"message": str(text)}} | {"error": str(text)} | {"message": str(text)}:
                return text
    return body


def _delay(headers: Mapping[str, str], body: str) -> float | None:
    if gemini := re.search(r'"retryDelay"\s*:\s*"(\d+(?:\.\d+)?)s"', body):
        return float(gemini[1])
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    with suppress(ValueError):
        return max(
            parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time(), 0
        )
    return None

"""What can go wrong, and the exit status that each kind gives."""

from collections.abc import Iterator
from contextlib import contextmanager


class RereadError(Exception):
    """Shown to the user as it stands, with no traceback."""

    exit_status = 1


class Damage(RereadError):
    """Stored bytes are not the ones that were written."""


class Miss(RereadError):
    """The archive does not hold a call that is needed."""


class Conflict(RereadError):
    """One call has different replies, and nothing says which to use."""


class Leak(RereadError):
    """Gated material was about to leave the gated store."""


class BadInput(RereadError):
    """A mistake in the user's command or file. The message names file, place and cause."""

    exit_status = 2


class Stopped(RereadError):
    """A provider failed or a budget ran out. Every reply so far is kept; the run can resume."""

    exit_status = 3


@contextmanager
def mistakes_in(place: object) -> Iterator[None]:
    """Puts a file or a key before the message of any mistake found within."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{place}: {error}") from None

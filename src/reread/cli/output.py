"""Printing. Results go to stdout, progress to stderr, and stored text never drives the terminal."""

import json
import re
from typing import Any

import click
import msgspec

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say(text: str = "") -> None:
    click.echo(printable(text))


def remark(text: str) -> None:
    click.echo(printable(text), err=True)


def say_json(value: Any) -> None:
    click.echo(json.dumps(msgspec.to_builtins(value), indent=2))

"""Turns a reply into its reading: an outcome, and the option chosen if there is one."""

from reread.answers.choice import parse_choice, parse_word
from reread.answers.plain import plain, without_thoughts
from reread.answers.reading import Expect, Reading
from reread.answers.stance import declines
from reread.store.records import Reply

PARSER_VERSION = 1
"""Raised whenever some reply would be read differently. Locks record it."""


def read(reply: Reply, expect: Expect) -> Reading:
    # Whatever a cut-off reply had said so far, its end might have taken back.
    if reply.ending != "complete":
        return Reading(reply.ending)
    text = without_thoughts(reply.text or "")
    if not text.strip():
        return Reading("empty")
    if expect.kind == "text":
        return Reading("answered")
    parse = parse_choice if expect.kind == "choice" else parse_word
    choice = parse(text, expect.options)
    if choice is not None:
        return Reading("answered", choice)
    return Reading("refused" if declines(plain(text).lower()) else "unparseable")

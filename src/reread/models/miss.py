"""Explains a miss by how the nearest recorded request differs."""

import json
import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from heapq import nsmallest
from itertools import islice

from reread.phrases import both_ends, shared_start
from reread.store.canonical import SHORT
from reread.store.records import Request
from reread.store.store import Store

SHORTLIST = 50
MAX_CHANGES = 4
MAX_DIFFED_LINES = 2000
CONTEXT = 30
MAX_QUOTED = 120


def explain_miss(
    store: Store,
    request: Request,
    draw: int,
    show_text: bool,
    candidates: Iterable[str] = (),
) -> str:
    """`candidates` are the keys of calls to prefer, such as the one that a lock names."""
    calls = [store.call(key) for key in candidates if store.replies(key)]
    calls = calls or _similar_calls(store, request)
    if not calls:
        return "The archive holds no recorded request to compare it with."
    nearest, its_draw = min(calls, key=lambda call: _distance(request, draw, *call))
    differences = list(_differences(nearest, request, show_text))
    if its_draw != draw:
        differences.append(f"draw: recorded {its_draw}, asked {draw} (a repeat is its own call)")
    if not differences:
        return "The request is recorded, but with another reply than the one that was locked."
    lines = "\n".join(differences).split("\n")
    return "\n  ".join(["The nearest recorded request differs in", *lines])


def _similar_calls(store: Store, request: Request) -> list[tuple[Request, int]]:
    words, images = set(_text(request).split()), _images(request)

    def unlikeness(call: tuple[Request, int]) -> tuple[int, bool, bool]:
        other = call[0]
        unshared = words.symmetric_difference(_text(other).split())
        return len(unshared), _images(other) != images, other.model != request.model

    return nsmallest(SHORTLIST, (call[1:] for call in store.requests()), key=unlikeness)


def _distance(request: Request, draw: int, other: Request, other_draw: int) -> tuple[int, ...]:
    words = set(_text(request).split()) ^ set(_text(other).split())
    fields = sum(1 for _ in _differences(other, request, show_text=False))
    return len(words), fields, abs(draw - other_draw)


def _differences(recorded: Request, asked: Request, show_text: bool) -> Iterator[str]:
    for name in ("model", "deployment"):
        if (old := getattr(recorded, name)) != (new := getattr(asked, name)):
            yield f"{name}: recorded {old!r}, asked {new!r}"
    for name in sorted(recorded.settings | asked.settings):
        if (old := recorded.settings.get(name)) != (new := asked.settings.get(name)):
            yield f"{name}: recorded {_setting(old, show_text)}, asked {_setting(new, show_text)}"
    if (old := _layout(recorded)) != (new := _layout(asked)):
        yield f"messages: recorded {_shortened(old)}; asked {_shortened(new)}"
    elif (old := _images(recorded)) != (new := _images(asked)):
        digests = f" (recorded {old}, asked {new})" if show_text else ""
        yield f"image: other pixels{digests}. The image, a cue or the font has changed."
    if (old := _text(recorded)) != (new := _text(asked)):
        yield "\n".join(islice(_text_changes(old, new, show_text), MAX_CHANGES))


def _setting(value: object, show_text: bool) -> str:
    if value is None:
        return "unset"
    # A schema, grammar or stop string can quote the case.
    shown = show_text or isinstance(value, int | float)
    return _shortened(json.dumps(value, ensure_ascii=False)) if shown else "(not shown)"


def _layout(request: Request) -> str:
    return ", ".join(
        f"{message.role}({' '.join(min(part, default='') for part in message.parts)})"
        for message in request.messages
    )


def _images(request: Request) -> str:
    return " ".join(image[:SHORT] for image in request.images)


def _text(request: Request) -> str:
    pieces = []
    for part in request.parts:
        pieces += [part["text"]] if "text" in part else []
        if rest := {name: value for name, value in part.items() if name not in ("text", "image")}:
            pieces.append(json.dumps(rest, sort_keys=True))
    return "\n".join(pieces)


def _text_changes(old_text: str, new_text: str, show_text: bool) -> Iterator[str]:
    skipped = old_text.count("\n", 0, shared_start(old_text, new_text))
    old, new = (
        re.split("(?<=\n)", text)[skipped : skipped + MAX_DIFFED_LINES]
        for text in (old_text, new_text)
    )
    for kind, old_from, old_to, new_from, new_to in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            before, after = "".join(old[old_from:old_to]), "".join(new[new_from:new_to])
            yield _change(skipped + new_from + 1, before, after, show_text)


def _change(line: int, old: str, new: str, show_text: bool) -> str:
    start = shared_start(old, new)
    end = shared_start(old[start:][::-1], new[start:][::-1])
    place = f"text, line {line}" + (", in white space only" if old.split() == new.split() else "")
    if not show_text:
        removed, added = len(old) - start - end, len(new) - start - end
        return f"{place}: {removed} characters removed, {added} added (--show-gated shows them)"
    old, new = (
        _shortened(repr(text[max(start - CONTEXT, 0) : len(text) - end + CONTEXT]))
        for text in (old, new)
    )
    return f"{place}:\n  recorded {old}\n  asked    {new}"


def _shortened(text: str) -> str:
    return both_ends(text, MAX_QUOTED)

"""Whether replies differ in what the model said, and not merely in ids, times or token counts."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from reread.errors import BadInput
from reread.store.canonical import canonical_json, decode_json
from reread.store.records import Reply

# Where a provider's body holds output that a reply's text leaves out.
_BESIDE_THE_TEXT = frozenset(
    {"function", "function_call", "functionCall", "inlineData", "embedding", "embeddings"}
    | {"totalTokens"}
)
_ALTERNATIVES = ("choices", "candidates")
_EVENT = re.compile(r"^data:(.*)", re.MULTILINE)


def distinct(replies: Sequence[Reply]) -> list[Reply]:
    """One reply for each thing said. More than one is a conflict.

    Of replies that say the same, the fullest stands for them, whatever order they were stored in.
    """
    if len(replies) < 2:
        return list(replies)
    groups: dict[object, list[Reply]] = {}
    for reply in replies:
        groups.setdefault((reply.text, reply.ending, _other_output(reply.body)), []).append(reply)
    return [group[0] if len(group) == 1 else min(group, key=_rank) for group in groups.values()]


def _rank(reply: Reply) -> tuple[bool, bytes]:
    return reply.body is None, canonical_json(reply)


def _other_output(body: str | None) -> bytes:
    """A body is one JSON document, or a stream of events that each hold one."""
    found: list[object] = []
    for document in (_EVENT.findall(body) or [body]) if body else []:
        with suppress(msgspec.DecodeError, RecursionError, BadInput):
            found += _outputs(decode_json(document, object))
    return repr(found).encode()


def _outputs(value: Any) -> Iterator[object]:
    if isinstance(value, list):
        for item in value:
            yield from _outputs(item)
    elif isinstance(value, dict):
        for name, item in sorted(value.items()):
            if name in _BESIDE_THE_TEXT and item is not None:
                yield _without_id(item)
            elif name in _ALTERNATIVES and isinstance(item, list) and len(item) > 1:
                yield [list(_texts(alternative)) for alternative in item]
                yield from _outputs(item)
            else:
                yield from _outputs(item)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        for name in ("message", "content", "parts", "text"):
            yield from _texts(value.get(name))
    elif isinstance(value, str):
        yield value


def _without_id(item: Any) -> bytes:
    if isinstance(item, dict):
        item = {name: value for name, value in item.items() if name != "id"}
    return canonical_json(item)

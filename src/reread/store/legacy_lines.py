"""The lines of hash-only caches, as the code of "Agents Catching Agents" wrote them."""

import ast
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from reread.errors import BadInput
from reread.store.canonical import canonical_json, decode_json, digest
from reread.store.entries import Entry
from reread.store.records import LEGACY, Legacy, Reply, Request, user_message
from reread.store.writer import call_entry, legacy_entry

_LINE_STARTS = (b'{"k": ', b'{"key": ')


class _Hashed(Struct):
    k: Annotated[str, Meta(pattern=r"^(.{1,200}:)?[0-9a-f]{64}\Z")]
    resp: str | None
    model: str | None = None
    temperature: int | float | None = None


class _Unhashed(Struct):
    key: tuple[str, str | None, Annotated[str, Meta(max_length=1000)]]
    """The prompt, a digest of the image, and the Python repr of the sorted settings."""
    resp: str | None


def is_legacy(fields: dict[str, Any]) -> bool:
    return "resp" in fields and "response" not in fields and ("k" in fields or "key" in fields)


def starts_like_legacy(line: bytes) -> bool:
    return line.startswith(_LINE_STARTS)


def after_the_tear(line: bytes) -> bytes | None:
    """The whole line that a later run appended to a torn one, if there is one."""
    # Inside a JSON string the quotes would be escaped, so this can only be a line's start.
    start = max(line.rfind(opening) for opening in _LINE_STARTS)
    return line[start:] if start > 0 else None


def entry_of(fields: dict[str, Any], unnamed_model: str) -> Entry:
    if "k" in fields:
        line = msgspec.convert(fields, _Hashed)
        model = line.model or line.k.rpartition(":")[0] or None
        temperature = None if line.temperature is None else str(line.temperature)
        return legacy_entry(line.k, Legacy(Reply(line.resp, origin=LEGACY), model, temperature))
    kept = msgspec.convert(fields, _Unhashed)
    (prompt, image, settings), reply = kept.key, Reply(kept.resp, origin=LEGACY)
    if image:
        # Its SHA-1 does not give the pixels, so the request cannot be rebuilt.
        return legacy_entry(digest(canonical_json(kept.key)), Legacy(reply))
    return call_entry(Request(unnamed_model, [user_message(prompt)], _settings(settings)), 0, reply)


def legacy_line(old_key: str, legacy: Legacy) -> dict[str, Any]:
    line: dict[str, Any] = {"k": old_key}
    if legacy.model:
        line["model"] = legacy.model
    if legacy.temperature:
        line["temperature"] = decode_json(legacy.temperature, object)
    return line | {"resp": legacy.reply.text}


def _settings(spelt: str) -> dict[str, Any]:
    try:
        return decode_json(canonical_json(dict(ast.literal_eval(spelt))), dict[str, Any])
    except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
        raise BadInput("the third part of `key` is not a tuple of (name, value) settings") from None

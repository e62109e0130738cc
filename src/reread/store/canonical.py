"""The one spelling of a JSON value, and the digests that are taken of it."""

import json
import math
from collections.abc import Callable
from hashlib import sha256
from typing import Any

import msgspec

from reread.errors import BadInput
from reread.store.records import Reply, Request

SHORT = 12
"""The digits of a digest that are printed, which are enough to find it again."""
MAX_NESTING = 100
_EXACT_INTEGERS = 2**53
_AS_THEY_ARE = frozenset({str, int, bool, type(None)})

_encode = msgspec.json.Encoder(order="sorted").encode


def canonical_json(value: Any) -> bytes:
    """UTF-8 with sorted keys and no spaces. Whole floats are integers, so 0.0 and 0 agree."""
    try:
        plain = _normalised(msgspec.to_builtins(value, str_keys=True), MAX_NESTING)
    except RecursionError:
        raise BadInput(f"JSON is nested deeper than the limit of {MAX_NESTING}") from None
    try:
        return _encode(plain)
    except UnicodeEncodeError:
        return _with_half_surrogates(plain)


def _with_half_surrogates(plain: Any) -> bytes:
    """Two halves that meet become one character, as on decoding. A lone half is escaped."""
    text = json.dumps(
        plain,
        ensure_ascii=False,
        sort_keys=True,
        separators=(",", ":"),
        default=lambda number: float(bytes(number)),
    )
    joined = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    return joined.encode("utf-8", "backslashreplace")


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def decode_json[T](
    data: bytes | str, kind: type[T], constant: Callable[[str], Any] = _refuse_constant
) -> T:
    """Raises msgspec.DecodeError and nothing else. `constant` reads a NaN or an Infinity."""
    try:
        try:
            return msgspec.json.decode(data, type=kind)
        except msgspec.DecodeError, UnicodeEncodeError:
            # JSON allows half a surrogate pair, and models send them, but msgspec refuses it.
            text = data if isinstance(data, str) else data.decode()
            value = json.loads(text, parse_constant=constant)
            return msgspec.convert(value, kind, str_keys=True)
    except RecursionError:
        raise msgspec.DecodeError("JSON is nested too deeply") from None
    except msgspec.DecodeError:
        raise
    except ValueError as error:
        raise msgspec.DecodeError(str(error)) from None


def digest(data: bytes) -> str:
    return sha256(data).hexdigest()


def call_identity(request: Request, draw: int) -> bytes:
    """The bytes whose digest is a call's key."""
    return canonical_json({"draw": draw, "request": request})


def call_key(request: Request, draw: int) -> str:
    return digest(call_identity(request, draw))


def reply_digest(reply: Reply) -> str:
    return digest(canonical_json(reply))


def _normalised(value: Any, levels: int) -> Any:
    kind = type(value)
    if kind is float:
        if not math.isfinite(value):
            raise BadInput(f"{value} is not a number that JSON can hold")
        if value.is_integer() and abs(value) <= _EXACT_INTEGERS:
            return int(value)
        return msgspec.Raw(repr(value))  # msgspec spells exponents in a way of its own.
    if levels < 0:
        raise RecursionError
    if kind is dict:
        return {
            name: item if levels and type(item) in _AS_THEY_ARE else _normalised(item, levels - 1)
            for name, item in value.items()
        }
    if kind is list or kind is tuple:
        return [_normalised(item, levels - 1) for item in value]
    return value

"""Checks a user's TOML against typed settings, and words a mistake by key and valid choices."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from reread.errors import BadInput

MAX_FILE_BYTES = 8 << 20
MAX_KEY_PARTS = 100
"""Of a dotted key, whose cost in tomllib grows with the square of their number."""

_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\."""
_OVERLONG_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}){{{MAX_KEY_PARTS}}}", re.MULTILINE)


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Base of everything that a user writes in a study or claims file."""


def read_toml[T](path: Path, kind: type[T]) -> T:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise BadInput(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    try:
        text = path.read_text(encoding="utf-8-sig")
        if _OVERLONG_KEY.search(text):
            raise BadInput(f"a key has more than the limit of {MAX_KEY_PARTS} parts")
        return convert(tomllib.loads(text), kind)
    except UnicodeDecodeError as error:
        raise BadInput(f"{path}: byte {error.start} is not UTF-8; save the file as UTF-8") from None
    except RecursionError:
        raise BadInput(f"{path}: nested too deeply") from None
    except (ValueError, BadInput) as error:  # Bad TOML, or a number of thousands of digits.
        raise BadInput(f"{path}: {error}") from None


def convert[T](data: Any, kind: type[T]) -> T:
    try:
        return msgspec.convert(data, kind)
    except (msgspec.ValidationError, BadInput) as error:
        # msgspec names neither the keys of tables nor the valid choices.
        raise BadInput(_locate(data, inspect.type_info(kind), "") or str(error)) from None


def not_one_of(given: object, choices: Iterable[object]) -> str:
    names = [str(choice) for choice in choices]
    close = get_close_matches(str(given).lower(), names, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    return f"{given!r} is not known{hint}; valid choices: {', '.join(names) or 'none defined'}"


def _locate(value: Any, kind: inspect.Type, key: str) -> str | None:
    """The innermost mistake in `value`, or None."""
    if isinstance(kind, inspect.Metadata):
        return _locate(value, kind.type, key)
    if isinstance(kind, inspect.UnionType):
        return _locate_in_union(value, kind, key)
    if isinstance(kind, inspect.LiteralType) and value not in kind.values:
        return f"{key}: {not_one_of(value, kind.values)}"
    if isinstance(kind, inspect.StructType) and isinstance(value, dict):
        return _locate_in_struct(value, kind, key)
    if isinstance(kind, inspect.DictType) and isinstance(value, dict):
        return _first(_locate(v, kind.value_type, _join(key, k)) for k, v in value.items())
    if isinstance(kind, inspect.CollectionType) and isinstance(value, list):
        return _first(_locate(v, kind.item_type, f"{key}[{i}]") for i, v in enumerate(value))
    return None


def _locate_in_union(value: Any, union: inspect.UnionType, key: str) -> str | None:
    structs = [kind for kind in union.types if isinstance(kind, inspect.StructType)]
    if len(structs) > 1 and isinstance(value, dict):
        field, by_tag = str(structs[0].tag_field), {kind.tag: kind for kind in structs}
        if field not in value:
            return f"{_join(key, field)}: missing; valid choices: {', '.join(map(str, by_tag))}"
        if value[field] not in list(by_tag):
            return f"{_join(key, field)}: {not_one_of(value[field], by_tag)}"
        return _locate(value, by_tag[value[field]], key)
    literal = isinstance(value, str)
    fitting = [kind for kind in union.types if literal or not isinstance(kind, inspect.LiteralType)]
    return _first(_locate(value, kind, key) for kind in fitting)


def _locate_in_struct(table: Mapping[str, Any], kind: inspect.StructType, key: str) -> str | None:
    fields = {field.encode_name: field for field in kind.fields}
    for name, value in table.items():
        if name == kind.tag_field:
            continue
        if name not in fields:
            return f"{_join(key, name)}: the key {not_one_of(name, fields)}"
        if mistake := _locate(value, fields[name].type, _join(key, name)):
            return mistake
    for name, field in fields.items():
        if field.required and name not in table:
            return f"{_join(key, name)}: missing"
    try:
        msgspec.convert(table, kind.cls)
    except msgspec.ValidationError as error:
        cause, place = re.split(r" - at (?:`key` in )?`\$", f"{error} - at `$", maxsplit=2)[:2]
        return f"{(key + place.rstrip('`')).lstrip('.')}: {cause}".removeprefix(": ")
    except BadInput as error:
        return f"{key}: {error}".removeprefix(": ")
    return None


def _first(mistakes: Iterable[str | None]) -> str | None:
    return next(filter(None, mistakes), None)


def _join(key: str, name: str) -> str:
    return f"{key}.{name}" if key else name

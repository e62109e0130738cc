"""A request's settings in the one spelling that its key is taken of."""

from collections.abc import Mapping
from typing import Any

_ORDER = "property_ordering"


def keyed_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    keyed = {name: _with_order(value) for name, value in settings.items()}
    if isinstance(keyed.get("stop"), str):
        keyed["stop"] = [keyed["stop"]]
    return keyed


def _with_order(value: Any) -> Any:
    """A schema's order steers the model, and a key sorts names, so any other order is spelt out."""
    if isinstance(value, list):
        return [_with_order(item) for item in value]
    if not isinstance(value, dict):
        return value
    result = {name: _with_order(item) for name, item in value.items()}
    if isinstance(properties := result.get("properties"), dict):
        order = result.pop(_ORDER, list(properties))
        if order != sorted(properties):
            result[_ORDER] = order
    return result


def without_order(value: Any) -> Any:
    """For JSON Schema, which has no such keyword and takes the order as written."""
    if isinstance(value, list):
        return [without_order(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        name: without_order(item)
        for name, item in value.items()
        if name != _ORDER or not isinstance(item, list)
    }

"""Model settings that depend on the case, such as a grammar or schema that lists its options.

Every string is wording. In it the options' texts come escaped, ready to stand between double quotes
in a grammar. A table `{ each_option = "..." }` becomes a list with one plain string per `option`.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any

from reread.errors import BadInput
from reread.protocols.sitting import Sitting, check_wording, lettered
from reread.protocols.wording import Wording

MAX_DEPTH = 32
_EACH = "each_option"
_KEY = "settings"


def check_settings(settings: Mapping[str, Any], wording: Wording) -> None:
    def check(source: str, each: bool) -> None:
        check_wording(wording.overridden({_KEY: source}), _KEY, ["option"] if each else [])

    _mapped(dict(settings), check)


def templated_settings(settings: Mapping[str, Any], sitting: Sitting) -> dict[str, Any]:
    options = lettered(sitting.expect.options)
    escaped = lettered([json.dumps(option.text, ensure_ascii=False)[1:-1] for option in options])

    def fill(source: str, each: bool) -> str | list[str]:
        reworded = sitting.reworded({_KEY: source})
        if each:
            return [reworded.fill(_KEY, option=option) for option in options]
        return reworded.fill(_KEY, options=escaped)

    return dict(_mapped(dict(settings), fill))


def _mapped(value: Any, fill: Callable[[str, bool], Any], depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise BadInput(f"settings nest deeper than the limit of {MAX_DEPTH}")
    if isinstance(value, list):
        return [_mapped(item, fill, depth + 1) for item in value]
    if isinstance(value, dict):
        if list(value) == [_EACH]:
            return fill(str(value[_EACH]), True)
        return {key: _mapped(item, fill, depth + 1) for key, item in value.items()}
    # Filling would drop the outer line ends of a plain string, such as a stop sequence.
    return fill(value, False) if isinstance(value, str) and "{" in value else value

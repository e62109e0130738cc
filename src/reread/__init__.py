"""A reproducibility archive for audits of clinical multi-agent systems."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reread.answers.choice import parse_choice
    from reread.errors import BadInput, Conflict, Damage, Miss, RereadError
    from reread.evidence.frames import Frames
    from reread.store.archive import Archive

__all__ = [
    "Archive",
    "BadInput",
    "Conflict",
    "Damage",
    "Frames",
    "Miss",
    "RereadError",
    "parse_choice",
]

# Loaded on first use, so that a lookup does not pay for what it does not need.
_HOMES = {
    "Archive": "reread.store.archive",
    "BadInput": "reread.errors",
    "Conflict": "reread.errors",
    "Damage": "reread.errors",
    "Frames": "reread.evidence.frames",
    "Miss": "reread.errors",
    "RereadError": "reread.errors",
    "parse_choice": "reread.answers.choice",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'reread' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)

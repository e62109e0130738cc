"""A reproducibility archive for audits of clinical multi-agent systems."""

lazy from reread.answers.choice import parse_choice
lazy from reread.errors import BadInput, Conflict, Damage, Miss, RereadError
lazy from reread.evidence.frames import Frames
lazy from reread.store.archive import Archive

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

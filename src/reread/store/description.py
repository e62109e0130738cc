"""manifests/archive.json: the format's version, and the standing answer on gated data."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from reread.errors import BadInput, Damage
from reread.paths import is_file
from reread.store.canonical import canonical_json, decode_json, digest
from reread.store.checksums import (
    CHECKSUMS,
    DESCRIPTION,
    format_checksums,
    read_checksums,
    update_checksums,
)
from reread.store.files import inside, write_atomically
from reread.store.locks import store_lock

FORMAT = 1
_MAX_BYTES = 4096


class Description(msgspec.Struct, frozen=True, omit_defaults=True):
    format: int
    public: bool = False
    """Whether data of unknown standing is public unless the user says otherwise."""


def read_description(root: Path, listed: Mapping[str, str]) -> Description:
    try:
        path = inside(root, DESCRIPTION)
        data = path.read_bytes() if is_file(path) and path.stat().st_size <= _MAX_BYTES else b""
        if digest(data) == listed.get(DESCRIPTION):
            return decode_json(data, Description)
    except BadInput, msgspec.DecodeError:
        pass
    raise Damage(f"{root / DESCRIPTION}: is missing or was changed. Run `reread verify`.")


def require_known_format(root: Path, listed: Mapping[str, str]) -> None:
    try:
        found = read_description(root, listed).format
    except Damage:
        return  # The audit reports it. Each pack states its own version too.
    if found != FORMAT:
        raise BadInput(f"{root} is in format {found}, and this reread knows {FORMAT}. Upgrade it.")


def write_description(root: Path, public: bool) -> None:
    data = canonical_json(Description(FORMAT, public)) + b"\n"
    with store_lock(root):
        listed = read_checksums(root)
        require_known_format(root, listed)
        if not listed:
            # First, so that a missing list always means damage and never an unfinished start.
            write_atomically(inside(root, CHECKSUMS), format_checksums({}))
        write_atomically(inside(root, DESCRIPTION), data)
        update_checksums(root, {DESCRIPTION: digest(data)})

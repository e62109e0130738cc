"""manifests/SHA256SUMS: what `sha256sum -c` reads, closed by a comment that checks the list."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from reread.errors import BadInput, Damage
from reread.paths import exists, is_file, matching
from reread.store.canonical import digest
from reread.store.files import composed, inside, write_atomically
from reread.store.locks import store_lock

CHECKSUMS = "manifests/SHA256SUMS"
DESCRIPTION = "manifests/archive.json"
MAX_MANIFEST_BYTES = 64 << 20
LINE_ENDS_CHANGED = (
    "only its line endings differ, as after a git checkout with core.autocrlf. "
    "Restore the archive's .gitattributes and check the files out again"
)

_ENTRY = re.compile(r"^([0-9a-f]{64})  ([^\r\n]+)\r?$", re.MULTILINE)


def read_checksums(root: Path) -> dict[str, str]:
    """Digests by relative path. Empty for a store that nothing was ever written to."""
    listed, problem = inspect_checksums(root)
    if problem:
        raise Damage(f"{root / CHECKSUMS}: {problem}. Run `reread verify`.")
    return listed


def inspect_checksums(root: Path) -> tuple[dict[str, str], str | None]:
    """The entries that can be read, and what is wrong with the list, if anything."""
    try:
        path = inside(root, CHECKSUMS)
    except BadInput:
        return {}, "is a link that leads outside the archive"
    if not is_file(path):
        return {}, "is missing" if _was_written_to(root) and not is_file(path) else None
    with path.open("rb") as file:
        data = file.read(MAX_MANIFEST_BYTES)
    listed = {name: found for found, name in _ENTRY.findall(data.decode(errors="replace"))}
    sound = format_checksums(listed)
    if data == sound:
        return listed, None
    if data.replace(b"\r\n", b"\n") == sound:
        return listed, LINE_ENDS_CHANGED
    return listed, "was changed or cut short: it does not match its own closing line"


def update_checksums(root: Path, written: Mapping[str, str], removed: Iterable[str] = ()) -> None:
    """Changes the given entries and no other. Digests must come from the bytes meant, not disk."""
    for name in written:
        inside(root, name)
    with store_lock(root):
        before = read_checksums(root)
        gone = set(map(composed, removed))
        listed = {name: found for name, found in before.items() if name not in gone}
        listed |= {composed(name): found for name, found in written.items()}
        if listed != before:
            write_atomically(inside(root, CHECKSUMS), format_checksums(listed))


def format_checksums(listed: Mapping[str, str]) -> bytes:
    entries = "".join(f"{listed[name]}  {name}\n" for name in sorted(listed)).encode()
    return entries + f"# sha256 of the lines above: {digest(entries)}\n".encode()


def _was_written_to(root: Path) -> bool:
    return exists(root / DESCRIPTION) or any(matching(root / "cache", "*.pack"))

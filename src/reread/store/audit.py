"""The checksum audit of one store. It reads every byte and writes none."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path
from typing import Any

from msgspec import Struct

from reread.errors import BadInput, Damage
from reread.parallel.choose import usable_cores
from reread.paths import exists, is_file, names_in
from reread.store.checksums import CHECKSUMS, DESCRIPTION, LINE_ENDS_CHANGED, inspect_checksums
from reread.store.contents import CACHE, cache_file
from reread.store.description import require_known_format
from reread.store.files import TEMPORARY_NAME, file_digest, inside
from reread.store.log import LOG_NAME, read_log
from reread.store.pack import PACK_NAME
from reread.store.pack_check import check_pack
from reread.store.pack_file import FileDamage
from reread.store.store import Store

Spread = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""Like `map`. The function and its arguments can be pickled, so a cluster can do the work."""


class Finding(Struct, frozen=True, omit_defaults=True):
    path: str
    """Relative to the store's root."""
    problem: str
    keys: tuple[str, ...] = ()
    """The calls affected, where the file still tells."""


class Audit(Struct):
    findings: list[Finding] = []
    notices: list[Finding] = []
    """Worth knowing, and no damage."""
    counts: dict[str, int] = {}
    """files, bytes, decoded_bytes, and the entries checked: calls, images, legacy."""


class _File(Struct, frozen=True):
    root: Path
    name: str
    listed_digest: str | None


def audit(store: Store, spread: Spread | None = None) -> Audit:
    """Checks each file that SHA256SUMS lists, and everything in cache/."""
    while True:
        packs = _pack_names(store.root)
        report = _audit_once(store, spread)
        # A pack that was repacked meanwhile looks lost, so that audit does not count.
        if not report.findings or packs <= _pack_names(store.root):
            return report


def _pack_names(root: Path) -> set[str]:
    return {name for name in _names(root, inspect_checksums(root)[0]) if name.endswith(".pack")}


def _names(root: Path, listed: Mapping[str, str]) -> set[str]:
    return set(listed) | {f"{CACHE}/{name}" for name in names_in(root / CACHE)}


def _audit_once(store: Store, spread: Spread | None) -> Audit:
    listed, problem = inspect_checksums(store.root)
    require_known_format(store.root, listed)
    names = _names(store.root, listed)
    files = [_File(store.root, name, listed.get(name)) for name in sorted(names)]
    with ThreadPoolExecutor(min(usable_cores(), 8)) as threads:
        comparing = threads.submit(_conflicts, store)
        parts = [_check_manifest(store, listed, problem), *(spread or threads.map)(_check, files)]
    conflicts = comparing.result()
    counts = Counter(
        dict.fromkeys(["files", "bytes", "decoded_bytes", "calls", "images", "legacy"], 0)
    )
    for part in parts:
        counts.update(part.counts)
    return Audit(
        # Where a file is at fault, it is also why the replies could not be compared.
        [finding for part in parts for finding in part.findings] or conflicts.findings,
        [notice for part in parts for notice in part.notices] + conflicts.notices,
        dict(counts),
    )


def _check_manifest(store: Store, listed: Mapping[str, str], problem: str | None) -> Audit:
    if problem:
        return Audit([Finding(CHECKSUMS, problem)])
    if DESCRIPTION not in listed and any(name.startswith(f"{CACHE}/") for name in listed):
        return Audit([Finding(CHECKSUMS, f"does not list {DESCRIPTION}")])
    if _is_of_the_other_tier(store, listed):
        return Audit([Finding(CHECKSUMS, "is the list of the archive's other tier")])
    return Audit()


def _is_of_the_other_tier(store: Store, listed: Mapping[str, str]) -> bool:
    """Only a gated store lists its .gitignore, and it does so before it holds anything."""
    if ".gitignore" in listed:
        return not store.gated
    return store.gated and len(listed) > 1 and exists(store.root / ".gitignore")


def _conflicts(store: Store) -> Audit:
    # A view of its own: the store's may be older than the files that are being checked.
    store = Store(store.root, store.gated)
    try:
        calls, legacy = store.conflicts(), store.legacy_conflicts()
    except (Damage, OSError) as error:
        return Audit([Finding(CACHE, str(error))])
    notices = [
        Finding(CACHE, f"{what} with more than one reply, all kept: {len(keys):,}", tuple(keys))
        for what, keys in (("requests", calls), ("legacy keys", legacy))
        if keys
    ]
    return Audit(notices=notices)


def _check(file: _File) -> Audit:
    folder, _, name = file.name.partition("/")
    try:
        if folder != CACHE:
            return _check_listed(file)
        if PACK_NAME.fullmatch(name):
            return _check_pack(file, cache_file(file.root, name))
        if LOG_NAME.fullmatch(name):
            return _check_log(file, cache_file(file.root, name))
        if TEMPORARY_NAME.fullmatch(name):
            return Audit(
                notices=[Finding(file.name, "a writer's unfinished file; nothing uses it")]
            )
        problem = "is not a pack or a log, and does not belong in cache/"
    except FileDamage as damage:
        problem = damage.problem
    except BadInput as refusal:
        problem = str(refusal)
    except OSError as error:
        problem = f"cannot be read: {error.strerror}"
    return Audit([Finding(file.name, problem)])


def _check_listed(file: _File) -> Audit:
    path = inside(file.root, file.name)
    if not is_file(path):
        raise FileDamage(path, "is not a plain file" if exists(path) else "is missing")
    if file_digest(path) != file.listed_digest:
        only_line_ends = file.listed_digest in _digests_with_other_line_ends(path)
        raise FileDamage(
            path, LINE_ENDS_CHANGED if only_line_ends else "does not match its checksum"
        )
    return Audit(counts={"files": 1, "bytes": path.stat().st_size})


def _digests_with_other_line_ends(path: Path) -> list[str]:
    unix, windows = sha256(), sha256()
    with path.open("rb") as file:
        # The extra line keeps a CR and its LF in one piece.
        while piece := file.read(1 << 20) + file.readline(1 << 20):
            folded = piece.replace(b"\r\n", b"\n")
            unix.update(folded)
            windows.update(folded.replace(b"\n", b"\r\n"))
    return [unix.hexdigest(), windows.hexdigest()]


def _check_pack(file: _File, path: Path) -> Audit:
    check = check_pack(path, file.listed_digest)
    kind = path.name.partition("-")[0]
    if check.problem:
        return Audit([Finding(file.name, check.problem, check.keys if kind == "calls" else ())])
    counts = {"files": 1, "bytes": path.stat().st_size, "decoded_bytes": check.decoded_bytes}
    unlisted = Finding(
        file.name, "a sound pack that no manifest lists yet; `reread repack` lists it"
    )
    return Audit([], [] if file.listed_digest else [unlisted], counts | {kind: check.entries})


def _check_log(file: _File, path: Path) -> Audit:
    try:
        log = read_log(path)
    except FileNotFoundError:
        return Audit()  # Its writer has just sealed it.
    if log.problem:
        raise FileDamage(path, log.problem)
    state = ", up to an unfinished last line" if log.torn else ""
    notice = f"the log of a running or killed writer, sound{state}; the next writer seals it"
    counts = {str(kind): len(index.all_entries()) for kind, index in log.indexes.items()}
    return Audit([], [Finding(file.name, notice)], counts | {"files": 1})

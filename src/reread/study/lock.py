"""study.lock: everything that a study's result depends on, by digest."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from reread.errors import BadInput, Damage
from reread.paths import exists, is_file
from reread.store.archive import Archive
from reread.store.canonical import canonical_json, decode_json, digest
from reread.store.checksums import read_checksums
from reread.store.files import Astray, file_digest, inside
from reread.store.store import Store
from reread.study.layout import Layout

FORMAT = 1
MAX_DOCUMENT_BYTES = 64 << 20
"""Of a file that is read whole: a lock, a journal, the tables or a release's description."""


class CohortLock(Struct, frozen=True, kw_only=True):
    definition: str
    """The digest of its settings. While they stand, the stored cases can stand in for the data."""
    path: str
    """As the study file gives it."""
    folder: str | None
    """The data's folder within the archive. None where it lay outside."""
    cases: int
    images_stored: bool
    inputs: dict[str, str]
    """Digests by path within the data's folder. Images are pinned by their cases."""
    exclusions: dict[str, int]
    facts: dict[str, Any]


class ArmLock(Struct, kw_only=True):
    cohort: str
    rows: int = 0
    exclusions: dict[str, int] = {}
    outcomes: dict[str, int] = {}
    """How many of its replies were answered, refused, truncated and so on."""


class Lock(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    study_file: str
    parser: int
    renderer: str | None = None
    font: str | None = None
    served: dict[str, str]
    """The version that answered under each model name."""
    attested: bool = False
    """Whoever recorded attested that the endpoint keeps nothing."""
    cluster_attested: bool = False
    salt: str | None = None
    """Makes the public digest of a gated lock impossible to guess."""
    cohorts: dict[str, CohortLock]
    arms: dict[str, ArmLock]
    files: dict[str, str]
    """Digests of its cases, manifests, rows and tables, by path within the tier."""

    def encoded(self) -> bytes:
        return indented(canonical_json(self))


class Locked(Struct, frozen=True):
    """A study as it was last run. Every file that it hands out has been checked."""

    archive: Archive
    layout: Layout
    gated: bool
    lock: Lock
    kept_in: Path | None = None
    """Where its files are, if a later run has taken their place."""

    @property
    def name(self) -> str:
        return self.layout.name

    @property
    def store(self) -> Store:
        return self.archive.store_for(self.gated)

    def file(self, relative: str) -> Path:
        if relative not in self.lock.files:
            raise Damage(f"{self.layout.lock} does not list {relative}. Run `reread verify`.")
        return checked_file(self.kept_in or self.store.root, relative, self.lock.files[relative])

    def read(self, relative: str, kind: type[Any]) -> Any:
        return decode_stored(read_document(self.file(relative)), kind, relative)

    def rows_files(self) -> dict[str, Path]:
        return {arm: self.file(self.layout.rows(arm)) for arm in self.lock.arms}

    def study_file_is_unchanged(self) -> bool:
        path = inside(self.archive.root, self.layout.study_file)
        return is_file(path) and file_digest(path) == self.lock.study_file


class GatedStoreAbsent(BadInput):
    """The study is gated, and this copy of the archive holds only its public part."""


def is_gated(archive: Archive, layout: Layout) -> bool:
    return _is_or_was(archive.root, layout.gated_digest) or (
        exists(inside(archive.gated.root, layout.lock))
    )


def has_been_run(archive: Archive, name: str) -> bool:
    layout = Layout(name)
    return is_gated(archive, layout) or _is_or_was(archive.root, layout.lock)


def _is_or_was(root: Path, relative: str) -> bool:
    return exists(inside(root, relative)) or relative in read_checksums(root)


def find_lock(archive: Archive, name: str) -> Locked | None:
    """None for a study that has never finished a run."""
    layout = Layout(name)
    gated = is_gated(archive, layout)
    root = archive.gated.root if gated else archive.root
    listed = read_checksums(root).get(layout.lock)
    if listed is None:
        if exists(inside(root, layout.lock)):
            raise Damage(f"{root / layout.lock}: no manifest lists it. Run `reread verify`.")
        if gated:
            raise GatedStoreAbsent(f"{name} is gated, and its gated store is not in this copy")
        return None
    path = checked_file(root, layout.lock, listed)
    lock = decode_lock(read_document(path), str(path))
    if problem := _inconsistency(lock, layout):
        raise Damage(f"{path}: not as reread writes it: {problem}")
    return Locked(archive, layout, gated, lock)


def _inconsistency(lock: Lock, layout: Layout) -> str | None:
    if not all(map(layout.is_result, lock.files)):
        return "it lists a file that is no result of this study"
    if not all(arm.cohort in lock.cohorts for arm in lock.arms.values()):
        return "an arm has a cohort that it does not list"
    needed = [layout.calls, *map(layout.cases, lock.cohorts)]
    needed += [layout.pixels] if lock.renderer else []
    if not lock.files.keys() >= {*needed, *map(layout.rows, lock.arms)}:
        return "it does not list all of the study's files"
    return None


def open_lock(archive: Archive, name: str) -> Locked:
    locked = find_lock(archive, name)
    if locked is None:
        raise BadInput(f"{name} has not been run yet. Run `reread run {name}`.")
    return locked


def read_document(path: Path) -> bytes:
    if not is_file(path) or path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise Damage(f"{path}: is not a file within the limit of {MAX_DOCUMENT_BYTES >> 20} MiB")
    return path.read_bytes()


class _Versioned(Struct):
    format: Any = None


def decode_lock(data: bytes, place: str) -> Lock:
    lock: Lock = decode_versioned(data, Lock, FORMAT, place)
    return lock


def decode_versioned(data: bytes, kind: Any, known: int, place: str) -> Any:
    """The version comes first, so that a later format is not taken for damage."""
    version = decode_stored(data, _Versioned, place).format
    if version != known:
        raise BadInput(f"{place}: format {version!r} is not one that this release of reread reads")
    return decode_stored(data, kind, place)


def indented(document: bytes) -> bytes:
    return msgspec.json.format(document, indent=2) + b"\n"


def decode_stored(data: bytes, kind: type[Any], place: str) -> Any:
    try:
        return decode_json(data, kind)
    except msgspec.DecodeError as error:
        raise Damage(f"{place}: not as reread writes it: {error}") from None


def gated_digest_of(lock: bytes) -> bytes:
    return f"{digest(lock)}\n".encode()


def checked_file(root: Path, relative: str, expected: str) -> Path:
    try:
        path = inside(root, relative)
    except Astray as error:
        raise Damage(f"{error}. Run `reread verify`.") from None
    if not is_file(path):
        raise Damage(f"{path}: is missing. Run `reread verify`.")
    if file_digest(path) != expected:
        raise Damage(f"{path}: is not the file that was locked. Run `reread verify`.")
    return path

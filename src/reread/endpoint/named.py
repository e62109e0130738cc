"""A named run's lock: the calls that it made, and the files that it wrote."""

from collections.abc import Mapping

import msgspec
from msgspec import Struct

from reread.errors import BadInput
from reread.store.archive import Archive
from reread.store.canonical import canonical_json, digest
from reread.store.checksums import read_checksums
from reread.store.store import Store
from reread.study.layout import STUDY_NAME, Layout, study_names
from reread.study.lock import checked_file, decode_versioned, indented, read_document
from reread.study.manifests import Pin, json_lines, read_lines
from reread.study.staging import staging

FORMAT = 1


class RunLock(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    command: list[str]
    deployment: str | None
    served: dict[str, str]
    attested: bool
    outputs: dict[str, str]
    """Digests by path within the folder that the command ran in."""
    files: dict[str, str] = {}
    """The digest of its call manifest, by path within the tier."""


class NamedRun:
    def __init__(self, archive: Archive, name: str) -> None:
        if not STUDY_NAME.fullmatch(name):
            raise BadInput(f"--name {name!r}: a name is up to 60 letters, digits, - and _")
        if name.lower() in map(str.lower, study_names(archive.root)):
            raise BadInput(f"--name {name}: a study has that name")
        self.name = name
        self._calls = Layout(name).calls
        self._lock = f"{Layout(name).folder}/run.lock"
        self.store = next(
            (store for store in archive.stores if self._lock in read_checksums(store.root)), None
        )
        """Where it is locked. None until it has been recorded."""

    def read(self, store: Store) -> tuple[RunLock, dict[str, str]]:
        """The lock, and the digest of each call's reply by key."""
        path = checked_file(store.root, self._lock, read_checksums(store.root)[self._lock])
        lock: RunLock = decode_versioned(read_document(path), RunLock, FORMAT, str(path))
        calls = checked_file(store.root, self._calls, lock.files.get(self._calls, ""))
        return lock, {call.key: call.reply for call in read_lines(calls, Pin)}

    def write(self, store: Store, lock: RunLock, used: Mapping[str, str]) -> None:
        calls = json_lines(Pin(*call) for call in sorted(used.items()))
        lock = msgspec.structs.replace(lock, files={self._calls: digest(calls)})
        store.prepare()
        with staging(store.root, self.name) as area:
            area.append(self._calls, calls)
            area.append(self._lock, indented(canonical_json(lock)))
            area.commit({}, [])

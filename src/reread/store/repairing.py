"""Restores damaged files from a second copy. What it replaces is set aside, never deleted."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from reread.errors import BadInput, Damage
from reread.paths import is_file
from reread.store.archive import RELEASES
from reread.store.audit import Finding, audit
from reread.store.canonical import digest
from reread.store.checksums import (
    CHECKSUMS,
    LINE_ENDS_CHANGED,
    format_checksums,
    inspect_checksums,
    update_checksums,
)
from reread.store.contents import CACHE, cache_file
from reread.store.entries import Entry
from reread.store.files import file_digest, inside, write_atomically
from reread.store.housekeeping import exclusive
from reread.store.locks import ignore_in_git
from reread.store.log import LOG_NAME, read_log
from reread.store.merging import in_archive_folders
from reread.store.pack import PACK_NAME, Pack
from reread.store.sealing import pack_log, write_packs
from reread.store.store import Store

SET_ASIDE = ".damaged"


class Repair(msgspec.Struct):
    tier: str
    restored: list[str] = []
    """Byte for byte."""
    salvaged: list[str] = []
    """Given up, after their readable entries were kept."""
    set_aside: list[str] = []
    """Where the damaged and foreign files now are."""
    remaining: list[Finding] = []


def repair(store: Store, copy: Path | None, salvage: bool) -> Repair:
    """`copy` is the same tier of another copy. It may be damaged too, in other files."""
    if store.gated:
        ignore_in_git(store.root)
    with exclusive(store):
        store.contents.forget()
        mender = _Mender(store.root, copy, Repair(store.tier))
        if mender.mend_manifest():
            for finding in audit(store).findings:
                if not mender.restore(finding.path):
                    mender.clear_from_cache(finding.path, salvage)
        store.contents.forget()
        mender.report.remaining = audit(store).findings
        return mender.report


class _Mender:
    def __init__(self, root: Path, copy: Path | None, report: Repair) -> None:
        self.report = report
        self._root, self._copy = root, copy
        self._listed, self._list_problem = inspect_checksums(root)
        self._own_list = self._list_problem in (None, LINE_ENDS_CHANGED)

    def mend_manifest(self) -> bool:
        """Whether there is now a list to go by."""
        if not self._own_list:
            theirs, problem = inspect_checksums(self._copy) if self._copy else ({}, None)
            if problem or not theirs or self._has_moved_on_from(theirs):
                return False
            self._listed = theirs
        if self._list_problem:
            self._replace(CHECKSUMS, format_checksums(self._listed))
        return True

    def _has_moved_on_from(self, theirs: Mapping[str, str]) -> bool:
        """An older copy's list would roll sound results back."""
        for name, expected in self._listed.items():
            with suppress(BadInput, OSError):
                differs = theirs.get(name) != expected and not name.startswith(f"{CACHE}/")
                if differs and file_digest(inside(self._root, name)) == expected:
                    return True
        return False

    def restore(self, name: str) -> bool:
        pack = PACK_NAME.fullmatch(name.removeprefix(f"{CACHE}/"))
        expected = self._listed.get(name) or (pack and pack[2]) or self._sound_log(name)
        # An input file may be anywhere, but no list is trusted to name git's own files.
        trusted = self._own_list or name.startswith(RELEASES)
        allowed = in_archive_folders(name) or (trusted and "/." not in f"/{name}")
        if not (self._copy and expected and allowed):
            return False
        try:
            path = inside(self._copy, name)
            if not (is_file(path) and digest(data := path.read_bytes()).startswith(expected)):
                return False
            self._replace(name, data)
        except BadInput:
            return False
        return True

    def _sound_log(self, name: str) -> str | None:
        """No list names a log. It only grows, so a sound copy that is no shorter holds it all."""
        file = name.removeprefix(f"{CACHE}/")
        if self._copy and LOG_NAME.fullmatch(file):
            with suppress(BadInput, Damage, OSError):
                ours, theirs = cache_file(self._root, file), cache_file(self._copy, file)
                log = read_log(theirs)
                if not (log.problem or log.torn) and theirs.stat().st_size >= ours.stat().st_size:
                    return file_digest(theirs)
        return None

    def clear_from_cache(self, name: str, salvage: bool) -> None:
        folder, _, file = name.partition("/")
        if folder != CACHE or "/" in file:
            return
        written: list[str] = []
        if PACK_NAME.fullmatch(file) or LOG_NAME.fullmatch(file):
            if not salvage:
                return
            with suppress(Damage):
                path = cache_file(self._root, file)
                if file.endswith(".log"):
                    pack_log(self._root, read_log(path))
                else:
                    written = write_packs(self._root, _readable_entries(Pack(path)))
            self.report.salvaged.append(name)
        # If nothing was lost, the new pack has taken the damaged one's very name.
        if file not in written:
            self._set_aside(inside(self._root, CACHE) / file)
            update_checksums(self._root, {}, removed=[name])

    def _replace(self, name: str, data: bytes) -> None:
        path = inside(self._root, name)
        self._set_aside(path)
        write_atomically(path, data)
        self.report.restored.append(name)

    def _set_aside(self, path: Path) -> None:
        if os.path.lexists(path):
            folder = inside(self._root, SET_ASIDE)
            ignore_in_git(folder)
            kept = f"{os.urandom(4).hex()}-{path.name[-100:]}"
            path.rename(folder / kept)
            self.report.set_aside.append(f"{SET_ASIDE}/{kept}")


def _readable_entries(pack: Pack) -> Iterator[Entry]:
    for place in range(len(pack)):
        with suppress(Damage):
            subject, value = pack.subject(place), pack.value(place)
            notes: tuple[bytes, ...] = ()
            with suppress(Damage):
                notes = pack.notes(place)
            yield Entry.of(pack.kind, subject, value, notes)
    pack.file.release()

"""Looks for gated identifiers and text. A result says where, and never what."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from msgspec import Struct

from reread.cohorts.identifiers import find_identifiers
from reread.errors import BadInput
from reread.git import (
    GitObject,
    Repository,
    is_bare,
    is_work_tree,
    tree_names,
    work_tree_of,
)
from reread.paths import is_dir, is_file
from reread.release.contents import MAX_FILE_BYTES, Unpacker, Unscannable, check_size
from reread.release.known import Known

PART_BYTES = 4 << 20
OVERLAP_BYTES = 512
HIDDEN = "***"
IGNORED_SHOWN = 6


class Hit(Struct, frozen=True, omit_defaults=True):
    place: str
    kind: str
    line: int | None = None
    """The first."""
    count: int = 1

    def __str__(self) -> str:
        line = f", line {self.line}" if self.line else ""
        more = f" (and {self.count - 1:,} more)" if self.count > 1 else ""
        return f"{self.place}{line}: {self.kind}{more}"


class Scan(Struct):
    findings: list[Hit]
    notices: list[str]
    files: int = 0
    git_objects: int = 0


class Scanner:
    def __init__(self, known: Known, identifiers: bool = True, ignored: bool = False) -> None:
        """`identifiers`: look for ids by their shape. `ignored`: also read what git ignores."""
        self.result = Scan([], [])
        self._known, self._identifiers, self._ignored = known, identifiers, ignored
        self._kinds_in_name = cache(self._find_in_name)

    def path(self, path: Path, name: str) -> None:
        """`name` is how to show it. Links are not followed."""
        try:
            if path.is_symlink():
                self._content(name, os.fsencode(path.readlink()))
            elif is_dir(path):
                self._folder(path, name)
            elif is_file(path):
                check_size(path.stat().st_size)
                self._content(name, path.read_bytes())
                self.result.files += 1
        except Unscannable as problem:
            self._add(name, f"not scanned: {problem}")
        except OSError as error:
            self._add(name, f"not scanned: {error.strerror}")

    def name(self, place: str, name: str) -> None:
        for kind in self._kinds_in_name(name):
            self._add(place, f"{kind} in the name")

    def staged(self, folder: Path) -> None:
        """What the next commit would hold."""
        repository = Repository(folder, in_hook=True)
        entries = repository.staged()
        objects = repository.objects(MAX_FILE_BYTES, [object_id for _, object_id in entries])
        for found, (path, _) in zip(objects, entries, strict=True):
            self.name(path, path)
            self._object(path, found)

    def past_of(self, folder: Path) -> None:
        """What a folder below the top of a repository has held. `path` reads a top's history."""
        top = work_tree_of(folder)
        if top is None or not is_dir(folder) or is_work_tree(folder) or is_bare(folder):
            return
        repository, within = Repository(top), folder.relative_to(top).as_posix()
        try:
            paths = repository.paths_in_history(within)
        except BadInput:
            self.result.notices.append("git cannot read the repository above, so nor its history")
            return
        below = [each for each, path in paths.items() if f"{path}/".startswith(f"{within}/")]
        self._objects(repository.objects(MAX_FILE_BYTES, below), paths, "")

    def _folder(self, folder: Path, name: str) -> None:
        prefix = "" if name == "." else f"{name}/"
        if is_bare(folder):
            self._history(folder, prefix)
            # Large files that git-lfs keeps beside the objects.
            self.path(folder / "lfs", f"{prefix}lfs")
            return
        if is_work_tree(folder) and not self._ignored:
            repository = Repository(folder)
            children = [*repository.visible_files(), ".git"]
            if ignored := [self.masked(path) for path in repository.ignored()]:
                more = " and more" if len(ignored) > IGNORED_SHOWN else ""
                shown = ", ".join(sorted(ignored, key=len)[:IGNORED_SHOWN])
                self.result.notices.append(f"not read, since git ignores them: {shown}{more}")
        else:
            children = sorted(path.name for path in folder.iterdir())
        for child in children:
            if child == ".git" and is_file(folder / child):
                self._history(folder, prefix)
            else:
                self.name(prefix + child, child)
                self.path(folder / child, prefix + child.rstrip("/"))

    def _history(self, folder: Path, prefix: str) -> None:
        repository = Repository(folder)
        prefix = prefix.removesuffix(".git/")
        if repository.is_shallow():
            self.result.notices.append("a shallow clone: its older history is not here to read")
        for reference in repository.references():
            self.name(f"{prefix}git {reference}", reference)
        for path, _ in repository.staged():
            self.name(f"{prefix}git index: {path}", path)
        self._objects(repository.objects(MAX_FILE_BYTES), repository.paths_in_history(), prefix)

    def _objects(self, objects: Iterator[GitObject], paths: dict[str, str], prefix: str) -> None:
        for found in objects:
            path = paths.get(found.id, "unreferenced")
            self._object(f"{prefix}git {found.kind} {found.id[:12]} {path}".rstrip(), found)

    def _object(self, place: str, found: GitObject) -> None:
        self.result.git_objects += 1
        if found.data is None:
            self._add(place, f"not scanned: larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        elif found.kind == "tree":
            kinds = (kind for name in tree_names(found) for kind in self._kinds_in_name(name))
            for kind, count in Counter(kinds).items():
                self._add(place, f"{kind} in a name", count=count)
        else:
            self._content(place, found.data)

    def _content(self, place: str, data: bytes) -> None:
        named = set()
        for piece in Unpacker(len(data), self._known.image_digests).pieces(data):
            inner = " > ".join([place, *piece.names])
            if piece.names and piece.names not in named:
                named.add(piece.names)
                self.name(inner, "/".join(piece.names))
            if piece.finding:
                self._add(inner, piece.finding)
            first: dict[str, int] = {}
            counts: Counter[str] = Counter()
            for line, kind in self._find(piece.data):
                first[kind] = min(line, first.get(kind, line))
                counts[kind] += 1
            for kind, count in counts.items():
                self._add(inner, kind, first[kind], count)

    def _find(self, data: bytes) -> Iterator[tuple[int, str]]:
        """Line numbers and kinds. A long file goes in parts, to bound the memory needed."""
        line, start = 1, 0
        while start < len(data):
            end = _next_break(data, start + PART_BYTES)
            part = data[start : _next_break(data, end + OVERLAP_BYTES)]
            firsts: dict[str, int] = {}
            for offset, kind in find_identifiers(part, data[:4096]) if self._identifiers else ():
                if offset < end - start:
                    if kind not in firsts:  # only the first line is reported
                        firsts[kind] = line + part.count(b"\n", 0, offset)
                    yield firsts[kind], kind
            for lines, kind in self._known.find(part) if self._known else ():
                yield line + lines, kind
            line, start = line + data.count(b"\n", start, end), end

    def _find_in_name(self, name: str) -> tuple[str, ...]:
        return tuple({kind: None for _, kind in self._find(name.encode(errors="replace"))})

    def _add(self, place: str, kind: str, line: int | None = None, count: int = 1) -> None:
        self.result.findings.append(Hit(self.masked(place), kind, line, count))

    def masked(self, place: str) -> str:
        """Hides each part of a path that holds a finding, or all of it if they span parts."""
        parts = re.split(r"([/\\]| > |git \w+ [0-9a-f]{12} )", place)
        masked = "".join(HIDDEN if self._kinds_in_name(part) else part for part in parts)
        return HIDDEN if self._kinds_in_name(masked) else masked


def _next_break(data: bytes, start: int) -> int:
    """Where to cut, so that no number is split or parted from the name before it."""
    for separator in (b"\n", b",", b" "):
        if (position := data.find(separator, start, start + (1 << 16))) >= 0:
            return position + 1
    return min(start, len(data))

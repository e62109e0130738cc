"""Reads a git repository: its files, its index and every object, without running its hooks."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from reread.errors import BadInput
from reread.paths import exists, is_file

# A repository's own settings could otherwise start a program, or fetch from its remote.
_GIT = ("git", "--no-replace-objects", "-c", "core.fsmonitor=false")
_SUBMODULE = b"160000"


class GitObject(NamedTuple):
    id: str
    kind: str
    data: bytes | None
    """None if it is over the limit."""


class Repository:
    def __init__(self, folder: Path, in_hook: bool = False) -> None:
        """In a hook, git's variables name the index being committed. Elsewhere they mislead."""
        self.folder = folder
        self._environment = {
            name: value
            for name, value in os.environ.items()
            if in_hook or not name.startswith("GIT_") or name.startswith("GIT_CONFIG")
        } | {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}

    def visible_files(self) -> list[str]:
        """Tracked, or untracked and not ignored."""
        return self._names("ls-files", "-z", "--cached", "--others", "--exclude-standard")

    def ignored(self) -> list[str]:
        return self._names(
            "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
        )

    def ignores(self, relative: str) -> bool:
        return bool(self._run("check-ignore", "--", relative, allowed=(0, 1)))

    def is_shallow(self) -> bool:
        return self._run("rev-parse", "--is-shallow-repository").strip() == b"true"

    def references(self) -> list[str]:
        return os.fsdecode(self._run("for-each-ref", "--format=%(refname)")).split()

    def staged(self) -> list[tuple[str, str]]:
        """Each path in the index, with its object's id."""
        entries = (line.split(None, 3) for line in self._run("ls-files", "-sz").split(b"\0")[:-1])
        return [(os.fsdecode(e[3]), e[1].decode()) for e in entries if e[0] != _SUBMODULE]

    def paths_in_history(self, within: str | None = None) -> dict[str, str]:
        """A path for each object that a branch, a tag, the reflog or the index leads to."""
        only = ("--full-history", "--", f":(literal){within}") if within else ()
        listing = self._run(
            "rev-list", "--objects", "--all", "--reflog", "--indexed-objects", *only
        )
        lines = (os.fsdecode(line).partition(" ") for line in listing.split(b"\n"))
        return {object_id: path for object_id, _, path in lines}

    def objects(self, most_bytes: int, ids: list[str] | None = None) -> Iterator[GitObject]:
        """Without `ids`, every object: also those that nothing refers to any more."""
        every = ("--batch-all-objects", "--unordered") if ids is None else ()
        with tempfile.TemporaryFile() as wanted:
            wanted.write("".join(f"{object_id}\n" for object_id in ids or ()).encode())
            wanted.seek(0)
            with self._start("cat-file", "--batch", *every, stdin=wanted) as git:
                assert git.stdout is not None
                while len(header := git.stdout.readline().decode().split()) == 3:
                    size = int(header[2])
                    data = git.stdout.read(size) if size <= most_bytes else None
                    for start in range(0, 0 if data is not None else size, 1 << 20):
                        git.stdout.read(min(1 << 20, size - start))
                    git.stdout.read(1)
                    yield GitObject(header[0], header[1], data)
        if header or git.returncode:
            raise BadInput(f"{self.folder}: git cannot read every object; run `git fsck`")

    def commit(self, revision: str) -> str | None:
        found = self._try("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        return found.decode().strip() if found else None

    def commits_changing(self, relative: str, count: int) -> list[str]:
        found = self._try("rev-list", f"--max-count={count}", "HEAD", "--", relative)
        return (found or b"").decode().split()

    def names_at(self, commit: str, folder: str) -> list[str]:
        listing = self._try("ls-tree", "-z", "--name-only", commit, f"{folder}/") or b""
        return [os.fsdecode(path).removeprefix(f"{folder}/") for path in listing.split(b"\0")]

    def file_at(self, commit: str, relative: str) -> bytes | None:
        return self._try("cat-file", "blob", f"{commit}:./{relative}")

    def _try(self, *arguments: str) -> bytes | None:
        """None also where there is no repository, or no git."""
        try:
            return self._run(*arguments)
        except BadInput:
            return None

    def _names(self, *arguments: str) -> list[str]:
        return sorted({os.fsdecode(name) for name in self._run(*arguments).split(b"\0") if name})

    def _run(self, *arguments: str, allowed: tuple[int, ...] = (0,)) -> bytes:
        with self._start(*arguments, stdin=subprocess.DEVNULL) as git:
            output: bytes = git.communicate()[0]
        if git.returncode not in allowed:
            # Git's own message may name a gated path.
            raise BadInput(f"{self.folder}: `git {arguments[0]}` failed; try `git status` there")
        return output

    def _start(self, *arguments: str, stdin: IO[bytes] | int) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                [*_GIT, *arguments],
                cwd=self.folder,
                env=self._environment,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        except FileNotFoundError:
            raise BadInput(f"{self.folder} is a git repository, and git is not installed") from None


def is_work_tree(folder: Path) -> bool:
    return is_file(folder / ".git") or exists(folder / ".git" / "HEAD")


def is_bare(folder: Path) -> bool:
    return all(exists(folder / name) for name in ("HEAD", "objects", "refs"))


def work_tree_of(path: Path) -> Path | None:
    return next(filter(is_work_tree, path.resolve().parents), None)


def tree_names(tree: GitObject) -> list[str]:
    """An entry is a mode, a space, a name, a NUL and a binary id."""
    data, names, start = tree.data or b"", [], 0
    while (end := data.find(b"\0", start)) >= 0:
        names.append(data[start:end].partition(b" ")[2].decode(errors="replace"))
        start = end + 1 + len(tree.id) // 2
    return names

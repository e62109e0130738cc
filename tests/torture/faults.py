"""Runs a command in a child, and strikes at one chosen step of its writing."""

import errno
import itertools
import os
import resource
import signal
import sys
import threading
from pathlib import Path
from typing import NamedTuple

from reread import Archive
from reread.store import importing, writer
from reread.store.canonical import digest
from reread.store.writer import Writer
from tests.torture.children import command, set_limit

_CHANGES = ("os.mkdir", "os.remove", "os.rename", "os.rmdir")
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
LOG_LINES = 5
"""So that logs are sealed in the background all through a small command."""


class Step(NamedTuple):
    """A change to the disk that is about to be made."""

    action: str
    caller: str
    """The innermost of reread's modules that is at work, leaving out plain file handling."""


class Kill(NamedTuple):
    delay: float
    """0 kills before the step. A little more kills inside it, or inside one just after."""

    def strike(self, _step, _path, first):
        if first and self.delay:
            threading.Timer(self.delay, os.kill, (os.getpid(), signal.SIGKILL)).start()
        elif first:
            os.kill(os.getpid(), signal.SIGKILL)


class NoSpace(NamedTuple):
    """From here on no file is made, and none is synced."""

    def strike(self, step, path, _first):
        if step.action == "fsync" or (step.action in ("open", "os.mkdir") and _is_new(path)):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), path)


class SizeLimit(NamedTuple):
    """From here on the kernel itself cuts each write short at this size of file."""

    size: int

    def strike(self, _step, _path, first):
        if first:
            set_limit(resource.RLIMIT_FSIZE, self.size)


class ReadOnly(NamedTuple):
    """Injected, since permissions do not bind root."""

    def strike(self, step, path, _first):
        if step.action != "os.mkdir" or _is_new(path):
            raise OSError(errno.EROFS, os.strerror(errno.EROFS), path)


def _is_new(path):
    return not os.path.lexists(path)


class Receipts(NamedTuple):
    """What a writer told its caller was stored, kept where a kill or a size limit spares it."""

    folder: Path

    def write(self, tier, entries):
        for entry in entries:
            (self.folder / f"{tier} {entry.kind} {entry.key.hex()} {digest(entry.value)}").touch()

    def redeem(self, root):
        """Checks that the archive holds them all, and says how many there were."""
        archive, receipts = Archive(root), list(self.folder.iterdir())
        for receipt in receipts:
            tier, kind, key, value = receipt.name.split()
            shelf = getattr(archive, tier).contents.current(kind)
            assert value in map(digest, shelf.values(bytes.fromhex(key))), f"lost: {receipt.name}"
            receipt.unlink()
        return len(receipts)


class _Watch:
    """One for the life of a process, since an audit hook cannot be removed."""

    def __init__(self):
        self.folder = None
        sys.addaudithook(self._hear)
        sync, add = os.fsync, Writer._commit

        def watched_sync(descriptor):
            if self.folder:
                self._step("fsync", None)
            sync(descriptor)

        def watched_add(adding, entries):
            add(adding, entries)
            # A credentialed release fills a store of its own, which promises nobody anything yet.
            if tier := self._tiers.get(adding._store.root):
                self.receipts.write(tier, entries)

        os.fsync, Writer._commit = watched_sync, watched_add

    def begin(self, root, receipts, fault, at):
        self.receipts, self._tiers = receipts, {root: "public", root / "gated": "gated"}
        self.steps, self._numbers = [], itertools.count()
        self.folder, self._fault, self._at = str(root.parent), fault, at

    def _hear(self, event, arguments):
        if self.folder and (event in _CHANGES or (event == "open" and arguments[2] & _WRITING)):
            path = str(arguments[0])
            # A tree is removed by names that are relative to an open folder.
            if path.startswith(self.folder) or (event != "open" and "/" not in path):
                self._step(event, path)

    def _step(self, action, path):
        number, step = next(self._numbers), Step(action, _caller())
        self.steps.append(step)
        if self._fault is not None and number >= self._at:
            self._fault.strike(step, path, number == self._at)


def _caller():
    frame = sys._getframe()
    while frame := frame.f_back:
        name = frame.f_globals.get("__name__", "")
        if name.startswith("reread.") and name not in ("reread.store.files", "reread.store.locks"):
            return name.removeprefix("reread.")
    return "?"


_watch = None


def struck(receipts, fault, at, root, *arguments):
    """The command's outcome and steps. What the store says is kept goes to `receipts`."""
    global _watch
    _watch = _watch or _Watch()
    writer.PACK_ENTRIES = importing._BATCH_ENTRIES = LOG_LINES
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    _watch.begin(root, receipts, fault, at)
    try:
        return command(root, *arguments), _watch.steps
    finally:
        _watch.folder = None
        resource.setrlimit(resource.RLIMIT_FSIZE, before)

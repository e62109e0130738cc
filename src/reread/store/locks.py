"""File locks between the processes that write to one store. Readers take none."""

from pathlib import Path

lazy from filelock import BaseFileLock, FileLock, Timeout

from reread.paths import is_file, matching
from reread.store.files import unlinked, writing_to

LOCKS = ".locks"
MERGING = f"{LOCKS}/merging"
"""There while a merge has copied some files and not others."""
IGNORE_EVERYTHING = b"*\n"


def store_lock(root: Path) -> BaseFileLock:
    """Held while packs or the manifest change. A thread that holds it may take it again."""
    return FileLock(_lock_file(root, "store"), is_singleton=True)


def writer_lock(root: Path, writer: str) -> BaseFileLock:
    """Held for as long as a writer lives. The system frees it when the writer is killed."""
    return FileLock(_lock_file(root, f"{writer}.writer"), thread_local=False)


def release_lock(root: Path) -> BaseFileLock:
    """Held while a release is put together."""
    return FileLock(_lock_file(root, "release"))


def live_writers(root: Path) -> set[str]:
    """Call it under the store lock, which a writer holds while it takes its own."""
    live = set()
    for path in matching(unlinked(root, LOCKS), "*.writer"):
        try:
            with writer_lock(root, path.stem).acquire(blocking=False):
                pass
        except Timeout:
            live.add(path.stem)
        else:
            path.unlink(missing_ok=True)
    return live


def ignore_in_git(folder: Path) -> None:
    """Makes a folder that git leaves out, wherever it is."""
    folder.mkdir(parents=True, exist_ok=True)
    rules = unlinked(folder, ".gitignore")
    if not is_file(rules) or rules.read_bytes() != IGNORE_EVERYTHING:
        # Not by way of a temporary file, which git would see. Racing writers write the same bytes.
        with writing_to(rules):
            rules.write_bytes(IGNORE_EVERYTHING)


def _lock_file(root: Path, name: str) -> Path:
    ignore_in_git(unlinked(root, LOCKS))
    return unlinked(root, f"{LOCKS}/{name}").resolve()

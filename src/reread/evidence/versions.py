"""The versions of a study that a user has at hand: in a copy, in a lock file, or in git."""

import re
from pathlib import Path
from tempfile import mkdtemp

from msgspec import Struct

from reread.errors import BadInput, Damage
from reread.evidence.studies import locked_studies
from reread.git import Repository
from reread.paths import is_dir, is_file
from reread.store.archive import GATED, Archive, create_archive, is_archive
from reread.store.files import inside, write_atomically
from reread.study.layout import STUDY_NAME, Layout
from reread.study.lock import Lock, Locked, decode_lock, read_document

COMMITS_SEARCHED = 20


class Version(Struct, frozen=True):
    label: str
    studies: dict[str, Locked]
    is_one_lock: bool = False
    may_hold_gated: bool = True


def in_folder(archive: Archive, label: str) -> Version:
    studies = {locked.name: locked for locked in locked_studies(archive)}
    return Version(label, studies, may_hold_gated=archive.gated in archive.stores)


def named_version(root: Path, given: str, scratch: Path) -> Version:
    path = Path(given)
    if is_dir(path) and is_archive(path):
        return in_folder(Archive(path), given)
    if is_file(lock := path / "study.lock" if is_dir(path) else path):
        locked = _from_lock_file(root, lock)
        return Version(given, {locked.name: locked}, is_one_lock=True)
    history = History(root, scratch)
    if commit := history.git.commit(given):
        return history.version(commit, given)
    raise BadInput(
        f"{given!r} is not a study of this archive, a copy of an archive, a lock file "
        "or a git revision"
    )


def _from_lock_file(here: Path, path: Path) -> Locked:
    """A lock that lies in no archive is read against this one, which may still hold its files."""
    lock = _decoded(read_document(path), str(path))
    names = (re.fullmatch(r"manifests/(.+)\.calls\.jsonl", file) for file in lock.files)
    name = next((found[1] for found in names if found), "")
    if not STUDY_NAME.fullmatch(name):
        raise BadInput(f"{path}: this lock lists no study's calls")
    gated, folder = lock.salt is not None, path.resolve().parent
    root = folder.parent.parent
    root = root.parent if gated and root.name == GATED else root
    home = root if folder.parent.name == "replay" and is_archive(root) else here
    return Locked(Archive(home), Layout(name), gated, lock)


def _decoded(data: bytes, place: str) -> Lock:
    try:
        return decode_lock(data, place)
    except Damage:
        raise BadInput(f"{place}: not a study.lock") from None


class History:
    """Reads git's objects, and touches neither its index nor the working tree.

    Git holds only the public tier, so nothing gated is ever unpacked into `scratch`.
    """

    def __init__(self, root: Path, scratch: Path) -> None:
        self.git, self._scratch = Repository(root), scratch

    def before(self, locked: Locked) -> Version | None:
        """The latest commit in which this study had another lock."""
        path = locked.layout.lock
        for commit in self.git.commits_changing(path, COMMITS_SEARCHED):
            if self.git.file_at(commit, path) not in (None, locked.lock.encoded()):
                return self.version(commit, f"commit {commit[:10]}", [locked.name])
        return None

    def version(self, commit: str, label: str, names: list[str] | None = None) -> Version:
        copy = create_archive(Path(mkdtemp(dir=self._scratch)), public=False)
        studies = {}
        for name in names or filter(STUDY_NAME.fullmatch, self.git.names_at(commit, "replay")):
            layout = Layout(name)
            if (data := self.git.file_at(commit, layout.lock)) is None:
                continue
            lock = _decoded(data, f"{label}:{layout.lock}")
            for relative in (layout.study_file, *lock.files):
                if (content := self.git.file_at(commit, relative)) is not None:
                    write_atomically(inside(copy.root, relative), content)
            studies[name] = Locked(copy, layout, False, lock)
        return Version(label, studies, may_hold_gated=False)

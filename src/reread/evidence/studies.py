"""Which of an archive's studies a command can look into."""

from collections.abc import Iterator, Sequence

from reread.store.archive import Archive
from reread.study.layout import named_study, study_names
from reread.study.lock import GatedStoreAbsent, Locked, find_lock, open_lock


def locked_studies(archive: Archive, given: Sequence[str] = ()) -> Iterator[Locked]:
    """Those named, or else all that have been run and whose results are in this copy."""
    for name in dict.fromkeys(named_study(archive.root, each) for each in given):
        yield open_lock(archive, name)
    for name in () if given else study_names(archive.root):
        try:
            locked = find_lock(archive, name)
        except GatedStoreAbsent:
            continue
        if locked:
            yield locked

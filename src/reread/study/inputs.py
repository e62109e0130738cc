"""The data files that a lock pins."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from reread.cohorts.case import Case
from reread.errors import BadInput
from reread.store.archive import FOLDERS
from reread.store.files import composed, file_digest, inside
from reread.study.lock import CohortLock, Locked
from reread.study.manifests import locked_cases


def pinned_files(cohort: CohortLock, cases: Iterable[Case]) -> Iterator[tuple[str, str]]:
    """Paths within the data's folder, with their digests."""
    yield from cohort.inputs.items()
    yield from ((case.image.path, case.image.sha256) for case in cases if case.image)


def state_of(folder: Path, relative: str, pinned: str) -> Literal["sound", "changed", "absent"]:
    try:
        return "sound" if file_digest(inside(folder, relative)) == pinned else "changed"
    except FileNotFoundError:
        return "absent"
    except BadInput, OSError:
        return "changed"


def is_listed(cohort: CohortLock) -> bool:
    """Data kept under the archive's own folders is in the checksum list, like all else there."""
    return cohort.folder is not None and cohort.folder.split("/")[0] in FOLDERS


def inputs_to_list(cohort: CohortLock, cases: Iterable[Case]) -> Iterator[tuple[str, str]]:
    """Paths within the archive, with their digests."""
    for path, found in pinned_files(cohort, cases) if is_listed(cohort) else ():
        yield composed(f"{cohort.folder}/{path}"), found


def listed_inputs(locked: Locked) -> Iterator[str]:
    for name, cohort in locked.lock.cohorts.items():
        if is_listed(cohort):
            yield from (path for path, _ in inputs_to_list(cohort, locked_cases(locked, name)))

"""Finds the material that `reread release` was pointed at, and the store that keeps its secrets."""

from pathlib import Path

from reread.cohorts.source import PATIENT_NAMES
from reread.errors import BadInput
from reread.release.check import open_release
from reread.release.description import ARCHIVE, Credentialed, original_path
from reread.release.material import PATIENT, Material, describe_rows, of_rows, of_study
from reread.store.archive import GATED, Archive
from reread.store.files import inside
from reread.store.store import Store
from reread.study.layout import named_study
from reread.study.lock import open_lock
from reread.tabular import plain_name


def from_study(root: Path, study: str, patient: str | None) -> tuple[Material, Store]:
    if patient and plain_name(patient) not in map(plain_name, PATIENT_NAMES):
        raise BadInput(f"--patient {patient}: in a study's rows that column is {PATIENT!r}")
    archive = Archive(root)
    return of_study(open_lock(archive, named_study(root, study))), archive.gated


def from_rows(
    root: Path, rows: Path, id_column: str, patient: str | None, tables: Path | None
) -> tuple[Material, Store]:
    """`root` need be no archive: gated/ hides itself from git wherever it is."""
    material = of_rows(rows, describe_rows(rows, id_column, patient, tables))
    return material, Store(inside(root, GATED), gated=True)


def from_release(root: Path, study: str | None) -> tuple[Material, Store]:
    release = open_release(root)
    if not isinstance(release, Credentialed):
        raise BadInput(f"{root} is a public release; only a credentialed one can rebuild it")
    archive = inside(root, ARCHIVE)
    if release.rows_file is None:
        return from_study(archive, study or release.title, None)
    material = of_rows(inside(root, original_path(release.rows_file)), release.rows_file)
    return material, Archive(archive).gated

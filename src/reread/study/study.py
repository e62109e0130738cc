"""A study file, read and checked."""

from functools import cached_property
from pathlib import Path, PurePosixPath

from msgspec import Struct

from reread.errors import BadInput, mistakes_in
from reread.paths import is_dir
from reread.protocols.registry import AnyArm
from reread.protocols.wording import Wording
from reread.schema import read_toml
from reread.store.archive import GATED, Archive
from reread.store.files import file_digest, inside
from reread.study.layout import Layout
from reread.study.lock import Locked
from reread.study.spec import StudySpec
from reread.tables.spec import TableSpec


class Study(Struct, frozen=True, dict=True):
    """Only its fields are sent to a worker; the rest is worked out again there."""

    root: Path
    layout: Layout
    spec: StudySpec
    digest: str

    @property
    def name(self) -> str:
        return self.layout.name

    @property
    def path(self) -> Path:
        return self.root / self.layout.study_file

    @cached_property
    def arms_by_cohort(self) -> dict[str, dict[str, AnyArm]]:
        return self.spec.arms_by_cohort()

    @cached_property
    def wordings(self) -> dict[str, Wording]:
        with mistakes_in(str(self.path)):
            return self.spec.checked_wordings()

    @cached_property
    def tables(self) -> dict[str, TableSpec]:
        with mistakes_in(str(self.path)):
            return self.spec.all_tables()


def read_study(root: Path, name: str) -> Study:
    layout = Layout(name)
    path = inside(root, layout.study_file)
    its_digest = file_digest(path)  # First, since it refuses what is not a plain file.
    study = Study(root, layout, read_toml(path, StudySpec), its_digest)
    _ = study.wordings  # a mistake in the wording must show now, not after the first call
    return study


def decide_gated(archive: Archive, study: Study, locked: Locked | None, said: bool | None) -> bool:
    """Known datasets declare themselves; for any other data the user says. There is no default."""
    declared = {name: study.spec.cohorts[name].gated for name in study.arms_by_cohort}
    restricted = [
        name
        for name, gated in declared.items()
        if gated or PurePosixPath(study.spec.cohorts[name].path).parts[:1] == (GATED,)
    ]
    if restricted and said is False:
        raise BadInput(f"{study.path}: cohorts.{restricted[0]} is gated data; drop --public")
    wanted = True if restricted else said
    if locked and wanted is not None and wanted != locked.gated:
        was = "gated" if locked.gated else "public"
        raise BadInput(
            f"{study.name} was recorded as {was}, and a study does not change tier. "
            "Copy its study file to a folder of another name."
        )
    if wanted is not None:
        return wanted
    if locked:
        return locked.gated
    if is_dir(inside(archive.gated.root, study.layout.folder)):
        return True  # A run that was begun as gated resumes so, whatever the standing answer.
    if all(gated is False for gated in declared.values()):
        return False
    return archive.store_for(None) is archive.gated

"""Finds a study's data, and selects its cases from there or from the last run."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from reread.cohorts.case import Case
from reread.errors import BadInput, mistakes_in
from reread.paths import exists
from reread.store.archive import GATED
from reread.store.canonical import canonical_json, digest
from reread.store.files import inside
from reread.study.lock import CohortLock, Locked
from reread.study.manifests import locked_cases
from reread.study.places import Places
from reread.study.study import Study
lazy from reread.cohorts.load import load_cohort


class Selected(Struct, frozen=True):
    cases: list[Case]
    lock: CohortLock
    folder: Path | None
    """None where the data is absent, and the cases are those of the last run."""
    warnings: Iterable[str] = ()
    is_new: bool = False
    """Whether it is the user's own data, and not the same as at the last run."""


def select_cases(
    study: Study, cohort: str, places: Places, gated: bool, locked: Locked | None
) -> Selected:
    spec = study.spec.cohorts[cohort]
    definition = digest(canonical_json(spec))
    with mistakes_in(f"{study.path}: cohorts.{cohort}.path"):
        location = places.given(cohort, spec.path) or inside(study.root, spec.path)
    earlier = locked.lock.cohorts.get(cohort) if locked else None
    absent = not exists(location) and not places.given(cohort, spec.path)
    if absent and locked and earlier and earlier.definition == definition:
        warning = "its data is absent, so the cases of the last run are used"
        return Selected(list(locked_cases(locked, cohort)), earlier, None, [warning])
    if gated:
        _refuse_where_git_sees(study.root, cohort, location)
    elif _within(study.root / GATED, location) is not None:
        raise BadInput(f"cohort {cohort}: its data lies under {GATED}/, and this study is public")

    with mistakes_in(f"cohort {cohort}"):
        loaded = load_cohort(spec, location, gated=gated)
    images = {case.image.path for case in loaded.cases if case.image}
    inputs = {path: found for path, found in loaded.inputs.items() if path not in images}
    lock = CohortLock(
        definition=definition,
        path=spec.path,
        folder=_within(study.root, loaded.folder),
        cases=len(loaded.cases),
        images_stored=spec.images == "stored",
        inputs=inputs,
        exclusions=loaded.exclusions,
        facts=loaded.facts,
    )
    changed = earlier and any(earlier.inputs.get(path, new) != new for path, new in inputs.items())
    warnings = ["its data has changed since the last run"] if changed else []
    is_new = spec.gated is None and (earlier is None or earlier.inputs != inputs)
    return Selected(loaded.cases, lock, loaded.folder, [*warnings, *loaded.warnings], is_new)


def _within(root: Path, path: Path) -> str | None:
    root, path = root.resolve(), path.resolve()
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else None


def _refuse_where_git_sees(root: Path, cohort: str, location: Path) -> None:
    relative = _within(root, location)
    if exists(location) and relative is not None and relative.split("/")[0] != GATED:
        raise BadInput(
            f"cohort {cohort}: {location} is gated data inside the archive, where git would "
            f"pick it up. Move it under {GATED}/, or out of the archive and give "
            f"--data {cohort}=PATH."
        )

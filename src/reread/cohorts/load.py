"""Reads the cohort that a study declares."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from msgspec import Struct

from reread.cohorts import films, medthink, mimic, questions, records
from reread.cohorts import spec as specs
from reread.cohorts.case import Case, data_folder
from reread.cohorts.identifiers import is_gated_name
from reread.cohorts.selection import select
from reread.cohorts.source import Pool, Source
from reread.errors import BadInput
from reread.paths import exists
from reread.phrases import some_of
from reread.tabular import Sheet

READERS: dict[type, Callable[[Any, Source], Pool]] = {
    specs.MedQA: questions.read_medqa,
    specs.MedMCQA: questions.read_medmcqa,
    specs.MedThink: medthink.read_medthink,
    specs.OwnQuestions: questions.read_own_questions,
    specs.Support2: records.read_support2,
    specs.OwnRecords: records.read_own_records,
    specs.Nih: films.read_nih,
    specs.CheXpert: films.read_chexpert,
    specs.OwnImages: films.read_own_images,
    specs.MimicImages: mimic.read_mimic_images,
    specs.MimicReports: mimic.read_mimic_reports,
}


class Cohort(Struct, frozen=True):
    cases: list[Case]
    inputs: dict[str, str]
    """SHA-256 of every file read, selected images too, by path relative to `folder`."""
    folder: Path
    exclusions: dict[str, int]
    warnings: list[str]
    """They name lines, never ids or text."""
    facts: dict[str, Any]
    """How the files were understood, for the lock."""


def load_cohort(spec: specs.CohortSpec, location: Path, *, gated: bool = False) -> Cohort:
    """`gated`: what the person running the study said of their own data."""
    if (gated or spec.gated) and spec.select.ids:
        raise BadInput(
            "select.ids would put gated ids in the study file, which is not gated; "
            "list them in a file in the data folder, and name it with select.ids_file"
        )
    if not exists(location):
        raise BadInput(f"{location}: not found; say where the data is with --data COHORT=PATH")
    with ExitStack() as resources:
        source = Source(location, data_folder(location), spec.file, resources)
        pool = READERS[type(spec)](spec, source)
        cases = select(pool, spec.select, source)
    names = (name for case in cases for name in (case.id, case.image.path if case.image else ""))
    if not (gated or spec.gated) and any(map(is_gated_name, names)):
        raise BadInput(f"{location}: its ids are MIMIC's or CheXpert's, so it needs --gated")
    return Cohort(
        cases,
        dict(sorted(source.inputs.items())),
        source.folder,
        dict(sorted((+source.exclusions).items())),
        [_worded(pool.sheet, warning, rows) for warning, rows in source.warnings.items()],
        source.facts,
    )


def _worded(sheet: Sheet, warning: str, rows: list[int]) -> str:
    numbers = some_of([str(sheet.lines[row]) for row in sorted(rows)])
    unit = sheet.unit + "s" * (len(rows) > 1)
    return f"{sheet.path.name}, {unit} {numbers}: {warning}"

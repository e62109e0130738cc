"""`cohort`: what a study will ask, before anything is asked."""

from collections import Counter
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any, NoReturn

from msgspec import Struct

from reread.cohorts.case import Case
from reread.errors import BadInput, mistakes_in
from reread.protocols.sitting import Sitting, check_question
from reread.protocols.wording import Wording
from reread.schema import not_one_of
from reread.store.archive import Archive
from reread.study.data import select_cases
from reread.study.lock import find_lock
from reread.study.places import Places
from reread.study.study import decide_gated, read_study


class Shown(Struct, frozen=True):
    case: str
    image: str | None
    correct: str | None
    prompt: str


class Preview(Struct, frozen=True, kw_only=True):
    cohort: str
    cases: int
    patients: int
    answers: dict[str, int]
    exclusions: dict[str, int]
    warnings: list[str]
    hidden: bool
    shown: list[Shown]


def preview_cohorts(
    archive: Archive,
    name: str,
    cohorts: Sequence[str],
    places: Places,
    said_gated: bool | None,
    show_gated: bool,
    first: int,
) -> list[Preview]:
    study, locked = read_study(archive.root, name), find_lock(archive, name)
    gated = decide_gated(archive, study, locked, said_gated)
    hidden = gated and not show_gated
    places.check(study.spec.cohorts)
    previews = []
    for cohort in cohorts or study.arms_by_cohort:
        if cohort not in study.arms_by_cohort:
            raise BadInput(f"{study.path}: the cohort {not_one_of(cohort, study.arms_by_cohort)}")
        selected = select_cases(study, cohort, places, gated, locked)
        wording = study.wordings[next(iter(study.arms_by_cohort[cohort]))]
        with mistakes_in(str(study.path)):
            shown = [_shown(case, wording) for case in selected.cases[: 0 if hidden else first]]
        previews.append(
            Preview(
                cohort=cohort,
                cases=len(selected.cases),
                patients=len({case.patient for case in selected.cases} - {None}),
                answers=dict(sorted(Counter(map(_letter, selected.cases)).items())),
                exclusions=selected.lock.exclusions,
                warnings=list(selected.warnings),
                hidden=hidden,
                shown=shown,
            )
        )
    return previews


def _letter(case: Case) -> str:
    if case.answer is None:
        return "unlabelled"
    return case.options[case.answer] if case.image else ascii_uppercase[case.answer]


def _shown(case: Case, wording: Wording) -> Shown:
    closing = None if "instruction" in wording else ""
    if closing is None:
        check_question(wording)
    prompt = Sitting(case, _Nobody(), wording).prompt(instruction=closing)
    correct = None if case.answer is None else case.options[case.answer]
    return Shown(case.id, case.image.path if case.image else None, correct, prompt)


class _Nobody:
    """A preview lays a prompt out, and puts it to nobody."""

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        raise AssertionError

    served_by = detected = scores = __call__

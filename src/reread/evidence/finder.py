"""Follows the words given to `show` to a study, a table, a cell, a case, a call or an image."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import PurePath

from reread.errors import BadInput, Miss
from reread.evidence.digests import MIN_PREFIX, find_digest
from reread.evidence.studies import locked_studies
from reread.evidence.trail import CaseKey, Trail, image_digests, is_score
from reread.evidence.views import (
    ArchiveView,
    CallView,
    CaseView,
    CellView,
    ImageView,
    StudyView,
    TableView,
    View,
)
from reread.phrases import some_of
from reread.schema import not_one_of
from reread.store.archive import Archive
from reread.store.pixels import Pixels
from reread.study.layout import study_names
from reread.study.places import Places
lazy from reread.evidence.images import Darkroom


class Finder:
    def __init__(self, archive: Archive, show_gated: bool = False) -> None:
        self._archive, self._show_gated = archive, show_gated
        self._stores = archive.stores if show_gated else [archive.public]

    def find(self, words: Sequence[str], arm: str | None = None, step: str | None = None) -> View:
        """`words` is [STUDY] [WHAT]. `arm` and `step` narrow a case down."""
        named = len(words) > 1 or any(map(self._is_study, words))
        trails, rest = self._trails(words[:named]), words[named:]
        if len(rest) > 1:
            raise BadInput("give a study, and then at most one table, cell, case or digest")
        if rest and (view := self._within(trails, rest[0], arm, step)):
            return view
        if arm or step:
            raise BadInput("--arm and --step narrow down a case; name one")
        if rest:
            return self._by_digest(trails, rest[0], named)
        if named:
            return _study(trails[0])
        return ArchiveView(studies={trail.locked.name: trail.title for trail in trails})

    def image(self, view: View, places: Places) -> Pixels:
        """The one image that a view holds, exactly as the model saw it."""
        if isinstance(view, CaseView | CallView):
            asked = view.exchanges if isinstance(view, CaseView) else list(view.calls.values())
            if len(digests := image_digests([each.request for each in asked])) != 1:
                raise BadInput(
                    f"--image needs one image, and here are {len(digests)}; give a digest"
                )
            view = self.find(digests)
        if not isinstance(view, ImageView):
            raise BadInput("--image needs a case's step, a call or an image's digest")
        if view.study and (drawing := view.drawing):
            (trail,) = self._trails([view.study])
            case = trail.cases[drawing.cohort, drawing.case]
            return Darkroom(trail.locked, places).redraw(case, drawing)
        if pixels := next(filter(None, (it.image(view.pixels) for it in self._stores)), None):
            return pixels
        raise Miss("a request names this image by its digest, but the archive does not hold it")

    def _is_study(self, word: str) -> bool:
        path = PurePath(word)
        is_path = "replay" in path.parts[-3:-1]
        return is_path or word in study_names(self._archive.root)

    def _trails(self, given: Sequence[str]) -> list[Trail]:
        return [Trail(each, self._show_gated) for each in locked_studies(self._archive, given)]

    def _within(
        self, trails: list[Trail], word: str, arm: str | None, step: str | None
    ) -> View | None:
        holders = [trail for trail in trails if not (arm or step) and _tabulates(trail, word)]
        if holders:
            _require_one(word, holders)
            return _cell(holders[0], word) or _table(holders[0], word)
        cases = [
            (trail, key)
            for trail in trails
            for key in ([] if trail.hidden else trail.cases_named(word))
        ]
        _require_one(word, list(dict.fromkeys(trail for trail, _ in cases)))
        if cases and arm:
            arms = [name for trail, key in cases for name in trail.arms_of(key[0])]
            if arm not in arms:
                raise BadInput(f"--arm: {not_one_of(arm, arms)}")
            cases = [(trail, key) for trail, key in cases if arm in trail.arms_of(key[0])]
        if len(cases) > 1:
            cohorts = ", ".join(cohort for _, (cohort, _) in cases)
            raise BadInput(f"that case is in the cohorts {cohorts}; say which with --arm")
        if not cases and (arm or step):
            raise self._not_found(trails, word)
        return _case(*cases[0], arm, step) if cases else None

    def _by_digest(self, trails: list[Trail], word: str, named: bool) -> View:
        everywhere = self._trails(()) if named else trails
        if view := find_digest(self._stores, everywhere, word):
            return view
        raise self._not_found(trails, word)

    def _not_found(self, trails: list[Trail], word: str) -> BadInput:
        known = study_names(self._archive.root)
        for trail in trails:
            known += [*(table.id for table in trail.tables), *trail.cells]
            known += [] if trail.hidden else [case for _, case in trail.cases]
        withheld = len(self._stores) < len(self._archive.stores)
        # What was typed may itself be a gated id.
        message = (
            f"{'that' if withheld else repr(word)} is no study, table, cell or case here, "
            f"nor the first {MIN_PREFIX} or more digits of a digest."
        )
        if close := get_close_matches(word, dict.fromkeys(known), n=3):
            message += f" Did you mean {' or '.join(close)}?"
        return BadInput(message + " --show-gated looks among gated cases and calls too." * withheld)


def _tabulates(trail: Trail, word: str) -> bool:
    return word in trail.cells or any(table.id == word for table in trail.tables)


def _require_one(word: str, trails: list[Trail]) -> None:
    if len(trails) > 1:
        names = some_of([trail.locked.name for trail in trails])
        raise BadInput(f"{word} is in several studies; put one before it: {names}")


def _study(trail: Trail) -> StudyView:
    locked = trail.locked
    return StudyView(
        study=locked.name,
        title=trail.title,
        about=trail.about,
        gated=locked.gated,
        served=locked.lock.served,
        cases={name: cohort.cases for name, cohort in locked.lock.cohorts.items()},
        arms=locked.lock.arms,
        tables=trail.tables,
    )


def _table(trail: Trail, id_: str) -> TableView:
    table = next(table for table in trail.tables if table.id == id_)
    return TableView(study=trail.locked.name, table=table)


def _cell(trail: Trail, id_: str) -> CellView | None:
    if (cell := trail.cells.get(id_)) is None:
        return None
    return CellView(
        study=trail.locked.name,
        cell=cell,
        digits=next(table.digits for table in trail.tables if cell in table.cells),
        derived_from=[trail.cells[other] for other in trail.cells_behind().get(id_, [])],
        cases=None if trail.hidden else trail.cases_behind([id_])[id_],
    )


def _case(trail: Trail, key: CaseKey, arm: str | None, wanted: str | None) -> CaseView:
    cohort, id_ = key
    arms = [arm] if arm else trail.arms_of(cohort)
    steps = [step for step in trail.steps(key) if step.arm in arms]
    if wanted:
        names = dict.fromkeys(step.step for step in steps if not is_score(step))
        steps = [step for step in steps if f"{step.step}/".startswith(f"{wanted.rstrip('/')}/")]
        if not steps:
            raise BadInput(f"--step: {not_one_of(wanted, names)}")
    exchanges = [trail.exchange(step) for step in steps if wanted or not is_score(step)]
    seen = image_digests([exchange.request for exchange in exchanges])
    return CaseView(
        study=trail.locked.name,
        cohort=cohort,
        case=trail.cases[key],
        rows={
            name: trail.rows(name)[id_] for name in arms if id_ in trail.rows(name) and not wanted
        },
        exchanges=exchanges,
        scores=[step for step in steps if is_score(step) and not wanted],
        drawings=[drawing for drawing in trail.drawings(key) if drawing.pixels in seen],
    )

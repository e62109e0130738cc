"""Edits that have not been run: what they change, what they cost, and which cells they reach."""

from collections.abc import Iterator
from functools import partial

from reread.evidence.causes import Tally, request_changes
from reread.evidence.changes import Difference, changed
from reread.evidence.study_file import locked_settings, read_settings
from reread.evidence.trail import Trail
from reread.study.crew import Crew
from reread.study.inputs import pinned_files, state_of
from reread.study.job import Job, Result
from reread.study.lock import Locked
from reread.study.manifests import locked_cases
from reread.study.places import Places
from reread.study.record import Recording, Terms
from reread.study.schedule import Schedule
from reread.study.tabulate import locked_definitions


def is_edited(locked: Locked, places: Places) -> bool:
    """Whether the study file, or any of its data that is at hand, has parted from the lock."""
    return not locked.study_file_is_unchanged() or any(_changed_inputs(locked, places))


def _changed_inputs(locked: Locked, places: Places) -> Iterator[bool]:
    for name, cohort in locked.lock.cohorts.items():
        if folder := places.folder(locked.archive.root, name, cohort):
            for pinned in pinned_files(cohort, locked_cases(locked, name)):
                yield state_of(folder, *pinned) == "changed"


def compare_with_edits(locked: Locked, places: Places, show_gated: bool) -> Difference:
    """Walks the edited study as replay does, so it writes nothing and can reach no model."""
    difference = Difference(study=locked.name, old="its lock", new="your edits", differs=True)
    tally = Tally(difference, locked.gated and not show_gated)
    recording = Recording(locked.archive, locked.name, Terms(places=places, gated=locked.gated))
    if not locked.study_file_is_unchanged():
        if (settings := locked_settings(locked)) is None:
            difference.notes.append("The study file has changed, and no locked copy is at hand.")
        else:
            tally.study_files(settings, read_settings(recording.study.path))
    cohorts = recording.cohorts
    tally.inputs(locked.lock.cohorts, {name: it.lock for name, it in cohorts.items()})
    for name, selected in cohorts.items():
        known = locked_cases(locked, name) if name in locked.lock.cohorts else ()
        tally.cases(name, known, selected.cases)
    trail = Trail(locked, show_gated=True)
    _walk(trail, recording, tally)
    difference.plan = recording.plan()
    reached = {group.within for group in difference.groups if group.kind != "cases"}
    defined, now = locked_definitions(locked), recording.study.tables
    difference.cell_count = len(trail.cells)
    for table in trail.tables:
        redefined = defined.get(table.id) != now.get(table.id)
        if cells := [it.id for it in table.cells if redefined or reached.intersection(it.sources)]:
            difference.may_move[table.id] = cells
    return difference


def _walk(trail: Trail, recording: Recording, tally: Tally) -> None:
    locked, cohorts = trail.locked, recording.cohorts
    folders = {name: cohort.folder for name, cohort in cohorts.items()}
    job = Job(study=recording.study, gated=locked.gated, mode="replay", folders=folders)
    schedule = Schedule(recording.study, lambda name: cohorts[name].cases, locked)
    unvisited = {arm: dict(trail.rows(arm)) for arm in locked.lock.arms}
    with Crew(job) as crew:
        for result in schedule.results(crew):
            _wanted(locked, result, tally)
            for wanted in result.wanted:
                unvisited.get(wanted.arm, {}).pop(result.case, None)
            for arm, row in result.rows.items():
                if (was := unvisited.get(arm, {}).pop(result.case, None)) is None:
                    tally.add(("rows", arm, "added"), result.case)
                elif changes := changed(was, row):
                    tally.add(("rows", arm, "changed"), result.case, changes=changes.copy)
    for arm, rows in unvisited.items():
        tally.by_case("rows", arm, rows, {})


def _wanted(locked: Locked, result: Result, tally: Tally) -> None:
    """An arm stops at its first missing call on a case, so only that one is known for sure."""
    for wanted in result.wanted:
        if wanted.locked_key is None or wanted.locked_key == wanted.key:
            tally.add(("requests", wanted.arm, "or more added"), result.case, wanted.step)
        else:
            recorded = locked.store.call(wanted.locked_key)
            changes = partial(request_changes, recorded, (wanted.request, wanted.draw))
            tally.add(
                ("requests", wanted.arm, "or more changed"), result.case, wanted.step, changes
            )

"""The replay claim: the rows follow from the recorded calls and the re-drawn cues."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import Any, BinaryIO

from msgspec import Struct

from reread.errors import Damage
from reread.models.miss import explain_miss
from reread.parallel.choose import check_cluster, open_workers
from reread.phrases import counted, some_of
from reread.protocols.ask import Row
from reread.study.crew import open_crew, worth_processes
from reread.study.inputs import state_of
from reread.study.job import Dispute, Job, Result, Wanted
from reread.study.lock import Locked, decode_stored
from reread.study.manifests import MAX_LINE_BYTES, locked_cases
from reread.study.places import Places
from reread.study.schedule import Schedule
from reread.study.study import read_study
from reread.study.tabulate import locked_definitions
from reread.study.verdict import Claim, Finding, Verdict
lazy from reread.tables.build import cases_behind

FINDINGS_SHOWN = 5
"""Of each kind. One changed word makes every case miss, and all for the same reason."""


class ReplayTerms(Struct, frozen=True, kw_only=True):
    places: Places = Places()
    strict: bool = False
    show_gated: bool = False
    scheduler: str | None = None
    cluster_attested: bool = False


def replay_rows(locked: Locked, verdict: Verdict, terms: ReplayTerms) -> None:
    """Adds the claim and its findings to the verdict. It has no way to reach a model."""
    check_cluster(locked.gated, terms.scheduler, terms.cluster_attested)
    root, lock = locked.archive.root.absolute(), locked.lock
    study = read_study(root, locked.name)
    for cohort in study.arms_by_cohort.keys() - lock.cohorts.keys():
        raise Damage(f"{study.path}: cohorts.{cohort} was not in the study when it was locked")
    job = Job(
        study=study,
        gated=locked.gated,
        mode="replay",
        folders={name: terms.places.folder(root, name, it) for name, it in lock.cohorts.items()},
        renderer=lock.renderer,
    )
    for name, folder in job.folders.items():
        inputs = lock.cohorts[name].inputs.items()
        if folder and any(state_of(folder, *each) == "changed" for each in inputs):
            problem = "its data is not the data that was locked; `reread verify` names the files"
            verdict.findings.append(Finding(f"cohort {name}", problem))
    schedule = Schedule(study, lambda cohort: locked_cases(locked, cohort), locked)
    heavy = worth_processes(sum(arm.rows for arm in lock.arms.values()), lock.renderer is not None)
    with ExitStack() as stack:
        rows = {arm: stack.enter_context(p.open("rb")) for arm, p in locked.rows_files().items()}
        comparison = _Comparison(locked, terms, schedule, rows)
        workers = stack.enter_context(open_workers(terms.scheduler, heavy, job.needs))
        with open_crew(job, workers) as crew:
            for result in schedule.results(crew):
                comparison.add(result)
        comparison.conclude(verdict)


class _LockedRows:
    """One arm's rows file, read in step with the cases."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._advance()

    def take(self, case: str) -> dict[str, Any] | None:
        row = self.upcoming
        if row is None or row.get("case") != case:
            return None
        self._advance()
        return row

    def _advance(self) -> None:
        line = self._file.readline(MAX_LINE_BYTES)
        self.upcoming: dict[str, Any] | None = (
            decode_stored(line, dict[str, Any], self._file.name) if line else None
        )


class _Comparison:
    def __init__(
        self, locked: Locked, terms: ReplayTerms, schedule: Schedule, rows: Mapping[str, BinaryIO]
    ) -> None:
        self._locked, self._terms, self._schedule = locked, terms, schedule
        self._hidden = locked.gated and not terms.show_gated
        self._rows = {arm: _LockedRows(file) for arm, file in rows.items()}
        self._findings: list[Finding] = []
        self._faults: Counter[str] = Counter()
        self._counts: Counter[str] = Counter()
        self._disputes: list[tuple[str, Dispute]] = []

    def add(self, result: Result) -> None:
        label = result.label(self._hidden)
        self._counts.update(
            step=len(result.steps),
            row=len(result.rows),
            redrawn=result.cues_redrawn,
            kept=result.cues_kept,
            not_redrawn=result.cues_not_redrawn,
        )
        self._disputes += [(label, dispute) for dispute in result.disputes]
        for wanted in result.wanted:
            if self._admit("missing call"):
                place, why = f"{label}, arm {wanted.arm}, step {wanted.step}", self._explain(wanted)
                if all(finding.problem != why for finding in self._findings):
                    self._findings.append(Finding(place, why))
        for mismatch in result.mismatches:
            if self._admit("mismatched cue"):
                self._findings.append(Finding(label, mismatch))
        for arm, problem in self._differences(result):
            if self._admit("differing row"):
                self._findings.append(Finding(f"{label}, arm {arm}", problem))

    def conclude(self, verdict: Verdict) -> None:
        for arm, rows in self._rows.items():
            if rows.upcoming is not None and self._admit("differing row"):
                problem = "holds rows that the replay does not make"
                self._findings.append(Finding(self._locked.layout.rows(arm), problem))
        verdict.findings += self._findings
        if self._disputes:
            self._report_disputes(verdict)
        counts = self._counts
        if counts["not_redrawn"]:
            verdict.unchecked.append(
                f"{counted(counts['not_redrawn'], 'cue')} not redrawn, since the source images are "
                "absent (--data COHORT=PATH says where). Their calls were replayed by digest."
            )
        if counts["kept"]:
            verdict.notices.append(
                f"{counted(counts['kept'], 'image')} that a codec made came from the archive, "
                "checked by digest"
            )
        if self._faults:
            faults = ", ".join(counted(count, kind) for kind, count in self._faults.items())
            verdict.claims.append(Claim("replay", "failed", faults))
            return
        cues = f" and {counted(counts['redrawn'], 'redrawn cue')}" if counts["redrawn"] else ""
        summary = (
            f"{counted(counts['row'], 'row')} from {counted(counts['step'], 'recorded step')}{cues}"
            f"; today's parser disputes {counted(len(self._disputes), 'reading')}"
        )
        verdict.claims.append(Claim("replay", "held", summary))

    def _admit(self, kind: str) -> bool:
        self._faults[kind] += 1
        return self._faults[kind] <= FINDINGS_SHOWN

    def _explain(self, wanted: Wanted) -> str:
        if wanted.conflicting:
            return f"has {len(wanted.conflicting)} different replies, and the lock names none"
        candidates = [wanted.locked_key] if wanted.locked_key else []
        store, request = self._locked.store, wanted.request
        nearest = explain_miss(store, request, wanted.draw, not self._hidden, candidates)
        return f"this call is not in the archive. {nearest}"

    def _differences(self, result: Result) -> Iterator[tuple[str, str]]:
        """Steps and columns that the lock lacks, or that have another name now, are no fault."""
        missed = {wanted.arm for wanted in result.wanted}
        locked_steps = self._schedule.locked_steps(result.cohort, result.case)
        before = {(step.arm, step.key, step.reply) for step in locked_steps}
        now = {(step.arm, step.key, step.reply) for step in result.steps}
        strayed = {arm for arm, _, _ in before ^ now}
        for arm in result.rows.keys() - self._rows.keys():
            yield arm, "the lock has no such arm"
        for arm, rows in self._rows.items():
            if self._locked.lock.arms[arm].cohort != result.cohort:
                continue
            old, new = rows.take(result.case), result.rows.get(arm)
            if arm in missed:
                continue
            if problem := self._row_difference(old, new):
                yield arm, problem
            elif arm in strayed:
                yield arm, "takes other calls than the locked ones"

    def _row_difference(self, old: dict[str, Any] | None, new: Row | None) -> str | None:
        if old is None or new is None:
            if old is new:
                return None
            return "has a row that the lock lacks" if old is None else "has lost its locked row"
        changed = [name for name in old if name not in new or old[name] != new[name]]
        if not self._hidden:
            changed = [f"{name} {old[name]!r} -> {new.get(name)!r}" for name in changed]
        return f"the row differs from the locked one: {some_of(changed)}" if changed else None

    def _report_disputes(self, verdict: Verdict) -> None:
        lines = [
            f"{label}, arm {each.step.arm}, step {each.step.step}"
            + ("" if self._hidden else f": locked as {each.locked}, now read as {each.now}")
            for label, each in self._disputes
        ]
        verdict.disputed_readings, verdict.disputed_cells = lines, self._disputed_cells()
        advice = f"`reread rescore {self._locked.name}` adopts today's readings."
        verdict.next_steps.append(advice)
        if self._terms.strict:
            self._faults["disputed reading"] = len(lines)
            problem = f"today's parser disputes {counted(len(lines), 'reading')}"
            verdict.findings.append(Finding(self._locked.layout.calls, problem))

    def _disputed_cells(self) -> list[str]:
        """Those that read a row in which some reading is disputed."""
        disputed = {(each.step.arm, each.step.case) for _, each in self._disputes}
        behind = cases_behind(locked_definitions(self._locked), self._locked.rows_files())
        return [
            cell
            for cell, cases in behind.items()
            if any((each.source, each.case) in disputed for each in cases)
        ]

"""Writes a finished run: cases, manifests, rows, tables, and the lock that pins them."""

import secrets
from collections.abc import Iterable, Mapping

import msgspec

from reread.answers.read import PARSER_VERSION
from reread.cues.font import FONT_PATH, FONT_SHA256
from reread.errors import mistakes_in
from reread.paths import exists
from reread.store.archive import Archive
from reread.store.files import inside
from reread.study.data import Selected
from reread.study.inputs import inputs_to_list, listed_inputs
from reread.study.job import Job, Result
from reread.study.lock import ArmLock, Lock, Locked, gated_digest_of, indented
from reread.study.manifests import json_lines
from reread.study.previous import keep_previous
from reread.study.staging import Staging, staging
from reread.study.tabulate import DEFINITIONS, TABLE_FILES
from reread.tables.result import Table
lazy from reread.cues.render import RENDERER
lazy from reread.tables.build import build_tables
lazy from reread.tables.formats import render


class Locking:
    """Results stream into the staging area. Nothing in the archive changes until `commit`."""

    def __init__(self, job: Job, cohorts: Mapping[str, Selected], area: Staging) -> None:
        self._job, self._cohorts, self._area = job, cohorts, area
        self._layout = job.study.layout
        self._served: dict[str, str] = {}
        self._drew = False
        self.arms = {
            arm: ArmLock(cohort=cohort)
            for cohort, arms in job.study.arms_by_cohort.items()
            for arm in arms
        }
        for file in (self._layout.calls, *map(self._layout.rows, self.arms)):
            area.append(file, b"")
        for name, cohort in cohorts.items():
            area.append(self._layout.cases(name), json_lines(cohort.cases))
        # After an edit, `diff` needs the words that were run, and the author may have no git.
        area.append(f"{self._layout.folder}/as-run.toml", job.study.path.read_bytes())

    def add(self, result: Result) -> None:
        self._area.append(self._layout.calls, json_lines(result.steps))
        if result.drawings:
            self._area.append(self._layout.pixels, json_lines(result.drawings))
            self._drew = True
        self._served |= result.served
        for arm, row in result.rows.items():
            self._area.append(self._layout.rows(arm), json_lines([row]))
            self.arms[arm].rows += 1
        for arm, reason in result.exclusions.items():
            _count(self.arms[arm].exclusions, reason)
        for step in result.steps:
            if step.outcome:
                _count(self.arms[step.arm].outcomes, step.outcome)

    def tabulate(self) -> list[Table]:
        study = self._job.study
        rows = {arm: self._area.path(self._layout.rows(arm)) for arm in self.arms}
        with mistakes_in(f"{study.path}: tables"):
            tables = build_tables(study.tables, rows)
        # Not canonical JSON: the order of rows and columns is part of a definition.
        definitions = indented(msgspec.json.encode(study.tables))
        self._area.append(self._layout.tables(DEFINITIONS), definitions)
        for form, file in TABLE_FILES.items():
            self._area.append(self._layout.tables(file), render(tables, form).encode())
        return tables

    def commit(
        self, archive: Archive, earlier: Locked | None, attested: bool, cluster_attested: bool
    ) -> Lock:
        job, before = self._job, earlier.lock if earlier else None
        salt = (before and before.salt) or secrets.token_hex(32)
        lock = Lock(
            study_file=job.study.digest,
            parser=PARSER_VERSION,
            renderer=_renderer() if self._drew else None,
            font=FONT_SHA256 if self._drew else None,
            served=self._served,
            attested=attested or bool(before and before.attested),
            cluster_attested=cluster_attested or bool(before and before.cluster_attested),
            salt=salt if job.gated else None,
            cohorts={name: cohort.lock for name, cohort in self._cohorts.items()},
            arms=self.arms,
            files=self._area.digests(),
        )
        self._area.append(self._layout.lock, lock.encoded())
        if earlier and earlier.lock.encoded() != lock.encoded():
            keep_previous(earlier, lock)
        removed = sorted(set(before.files) - set(lock.files)) if before else []
        public = {self._layout.study_file: job.study.digest}
        if self._drew:
            public[FONT_PATH] = FONT_SHA256
        if not job.gated:
            inputs = dict(self._inputs_in_the_archive())
            # A data file that the study used to read, and that its author has since deleted.
            dropped = set(listed_inputs(earlier)) - set(inputs) if earlier else set()
            removed += sorted(path for path in dropped if not exists(inside(archive.root, path)))
            self._area.commit(public | inputs, removed)
            return lock
        # The gated journal outlasts the public one, so a kill between the two always shows as one.
        with staging(archive.root, job.study.name) as outside:
            outside.append(self._layout.gated_digest, gated_digest_of(lock.encoded()))
            self._area.decide({}, removed)
            outside.commit(public, [])
        self._area.settle()
        return lock

    def _inputs_in_the_archive(self) -> Iterable[tuple[str, str]]:
        for cohort in self._cohorts.values():
            if cohort.folder:
                yield from inputs_to_list(cohort.lock, cohort.cases)


def _count(counts: dict[str, int], name: str) -> None:
    counts[name] = counts.get(name, 0) + 1


def _renderer() -> str:
    return RENDERER

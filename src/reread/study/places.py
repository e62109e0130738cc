"""Where the person running a command keeps the data. No such path enters a lock."""

from collections.abc import Collection, Iterable
from pathlib import Path

from msgspec import Struct

from reread.cohorts.case import data_folder
from reread.errors import BadInput
from reread.paths import exists, is_dir
from reread.schema import not_one_of
from reread.store.files import inside
from reread.study.lock import CohortLock


class Places(Struct, frozen=True):
    by_cohort: dict[str, Path] = {}
    base: Path | None = None
    """A folder that holds each cohort's `path`, in place of the archive's root."""

    @classmethod
    def parse(cls, options: Iterable[str]) -> Places:
        """Each option is COHORT=PATH, or a folder."""
        by_cohort, base = {}, None
        for option in options:
            cohort, equals, place = option.partition("=")
            named = equals and cohort.isidentifier()
            path = Path(place if named else option).expanduser().absolute()
            if not exists(path):
                raise BadInput(f"--data {option}: {path} is not there")
            if named:
                by_cohort[cohort] = path
            elif base is None and is_dir(path):
                base = path
            else:
                raise BadInput(f"--data {option}: say which cohort it is for, as COHORT={option}")
        return cls(by_cohort, base)

    def check(self, cohorts: Collection[str]) -> None:
        for cohort in self.by_cohort:
            if cohort not in cohorts:
                raise BadInput(f"--data: the cohort {not_one_of(cohort, cohorts)}")

    def given(self, cohort: str, path: str) -> Path | None:
        if cohort in self.by_cohort:
            return self.by_cohort[cohort]
        if self.base and exists(under_base := inside(self.base, path)):
            return under_base
        return None

    def folder(self, root: Path, cohort: str, lock: CohortLock) -> Path | None:
        """The folder that a locked cohort's files are named relative to, if it is at hand."""
        location = self.given(cohort, lock.path) or inside(root, lock.folder or lock.path)
        return data_folder(location) if exists(location) else None

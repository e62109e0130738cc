"""What every dataset's reader works with: the data folder, and cases that are not yet built."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from reread.cohorts.case import Case, ImageFile
from reread.errors import BadInput, RereadError
from reread.paths import is_dir, is_file
from reread.store.files import file_digest, inside
from reread.tabular import Sheet, read_sheet
from reread.unpack import DECOMPRESSORS

ID_NAMES = ("case_id", "id", "case", "question_id", "qid", "record_id", "uid")
PATIENT_NAMES = ("patient_id", "patient", "subject_id", "mrn")


class Unusable(Exception):
    """Excludes one case. The reason is counted and shown, so it holds nothing of the data."""


class OutsideFolder(BadInput):
    """A path leads out of the data folder, by `..`, a root or a link."""


class Candidate(NamedTuple):
    """A row that selection may take. Its files are opened only if it is taken."""

    row: int
    id: str
    label: object = None
    patient: str | None = None
    rank_key: str | None = None
    """What the hash rank is taken of, where that is not the id."""


class Pool(NamedTuple):
    sheet: Sheet
    candidates: Sequence[Candidate]
    build: Callable[[Candidate], Sequence[Case]]
    """Several cases where a study brings all its views. Raises Unusable."""


@dataclass
class Source:
    """A cohort's files, and what reading them has found so far."""

    location: Path
    folder: Path
    file: str | None
    resources: ExitStack
    inputs: dict[str, str] = field(default_factory=dict)
    exclusions: Counter[str] = field(default_factory=Counter)
    warnings: dict[str, list[int]] = field(default_factory=dict)
    """The rows that each warning is about."""
    facts: dict[str, Any] = field(default_factory=dict)

    def main_table(self, usual: Sequence[str], expect: Collection[str]) -> Sheet:
        """The file given, or else the one that the study or the provider names in the folder."""
        names = [self.file] if self.file else usual
        if is_dir(self.location):
            if not names:
                raise BadInput(f"{self.location}: is a folder; name the table in it with `file`")
            return self.table(names, expect)
        self.pin(self.location.name, self.location)
        return read_sheet(self.location, expect, member=next(iter(names), None))

    def table(self, names: Sequence[str], expect: Collection[str]) -> Sheet:
        for name in names:
            for suffix in ("", *DECOMPRESSORS, ".zip"):
                if path := self.existing(name + suffix):
                    self.pin(name + suffix, path)
                    return read_sheet(path, expect)
        raise BadInput(f"{self.folder}: holds no {' or '.join(names)}, compressed or not")

    def existing(self, relative: str) -> Path | None:
        try:
            path = inside(self.folder, relative)
        except RereadError:
            # Its message would show the path, which may hold a gated id.
            raise OutsideFolder(f"{self.folder}: a path leaves this folder") from None
        return path if is_file(path) else None

    def pin(self, relative: str, path: Path) -> str:
        self.inputs[relative] = file_digest(path)
        return self.inputs[relative]

    def image(self, places: Iterable[str]) -> ImageFile:
        """The first of `places` that exists."""
        for place in places:
            relative = PurePosixPath(place.replace("\\", "/")).as_posix()
            if path := self.existing(relative):
                return ImageFile(relative, self.pin(relative, path))
        raise Unusable("image file is absent")

    def warn(self, warning: str, row: int) -> None:
        self.warnings.setdefault(warning, []).append(row)


class Columns:
    """Finds a user's columns by role: the one that the study names, or one with a usual name."""

    def __init__(
        self,
        source: Source,
        usual: Mapping[str, Sequence[str]],
        named: Mapping[Any, str],
        *also: str,
    ) -> None:
        self._names = {"id": ID_NAMES, "patient": PATIENT_NAMES, **usual}
        self._names |= {role: (name,) for role, name in named.items()}
        expect = [*also, *(name for names in self._names.values() for name in names)]
        self.sheet = source.main_table((), expect)
        for name in named.values():
            self.sheet.require(name)

    def find(self, role: str) -> str | None:
        return self.sheet.find(*self._names[role])

    def require(self, role: str) -> str:
        try:
            return self.sheet.require(*self._names[role])
        except BadInput as error:
            raise BadInput(f'{error}. Name it with columns = {{ {role} = "…" }}') from None

    def texts(self, role: str) -> list[str]:
        """Blank where the table has no such column."""
        name = self.find(role)
        return self.sheet.texts(name) if name else [""] * len(self.sheet.rows)

    def ids(self, prefix: str) -> list[str]:
        return self.texts("id") if self.find("id") else numbered(prefix, self.sheet)


def numbered(prefix: str, sheet: Sheet) -> list[str]:
    return [f"{prefix}-{row}" for row in range(len(sheet.rows))]

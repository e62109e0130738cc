"""Where a study's files are, relative to the root of its tier."""

import re
from pathlib import Path, PurePath

from msgspec import Struct

from reread.errors import BadInput
from reread.paths import matching
from reread.schema import not_one_of
from reread.store.archive import GATED

STUDY_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}")
_RESULT = re.compile(r"(cases|rows|tables)/\w[\w.-]*|(study|run)\.lock|gated\.digest|as-run\.toml")


class Layout(Struct, frozen=True):
    name: str

    @property
    def folder(self) -> str:
        return f"replay/{self.name}"

    @property
    def study_file(self) -> str:
        """Always in the public tier."""
        return f"{self.folder}/study.toml"

    @property
    def gated_digest(self) -> str:
        """In the public tier: all that it learns of a gated study's results."""
        return f"{self.folder}/gated.digest"

    @property
    def lock(self) -> str:
        return f"{self.folder}/study.lock"

    @property
    def calls(self) -> str:
        return f"manifests/{self.name}.calls.jsonl"

    @property
    def pixels(self) -> str:
        return f"manifests/{self.name}.pixels.jsonl"

    def cases(self, cohort: str) -> str:
        return f"{self.folder}/cases/{cohort}.jsonl"

    def rows(self, arm: str) -> str:
        return f"{self.folder}/rows/{arm}.jsonl"

    def tables(self, file: str) -> str:
        return f"{self.folder}/tables/{file}"

    def is_result(self, relative: str) -> bool:
        """Whether a run may write or remove this file. A stranger's lock can name any path."""
        folder, _, rest = relative.partition(f"{self.folder}/")
        return relative in (self.calls, self.pixels) or bool(not folder and _RESULT.fullmatch(rest))


def study_names(root: Path) -> list[str]:
    """Also those that have lost their study file."""
    files = [
        *matching(root, "replay/*/study.toml"),
        *matching(root, "replay/*/study.lock"),
        *matching(root, "replay/*/gated.digest"),
        *matching(root, f"{GATED}/replay/*/study.lock"),
    ]
    return sorted({file.parent.name for file in files})


def run_names(root: Path) -> list[str]:
    """The named runs of `exec`."""
    locks = [*matching(root, "replay/*/run.lock"), *matching(root, f"{GATED}/replay/*/run.lock")]
    return sorted({lock.parent.name for lock in locks})


def named_study(root: Path, given: str) -> str:
    """Takes a study's name, or the path of its folder or file as a shell completes it."""
    path = PurePath(given)
    name = path.parent.name if path.name == "study.toml" else path.name
    if name not in (names := study_names(root)):
        raise BadInput(f"{root / 'replay'}: the study {not_one_of(name, names)}")
    if not STUDY_NAME.fullmatch(name):
        raise BadInput(f"replay/{name}: a study's name is up to 60 letters, digits, - and _")
    return name

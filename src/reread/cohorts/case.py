"""One question, film or patient record, in the form that every protocol takes."""

from pathlib import Path

from msgspec import Struct

from reread.paths import is_dir

YES_NO = ("yes", "no")


def data_folder(location: Path) -> Path:
    """The folder that a cohort's input files and images are named relative to."""
    return location if is_dir(location) else location.parent


class Field(Struct, frozen=True, omit_defaults=True):
    """One line of a patient record, as shown."""

    key: str
    label: str
    value: str
    unit: str = ""


class ImageFile(Struct, frozen=True):
    path: str
    """Relative to the cohort's data folder, with forward slashes."""
    sha256: str


class Case(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    options: tuple[str, ...]
    """For an image: yes, no."""
    answer: int | None
    """The correct option's index; None where the dataset withholds it."""
    question: str = ""
    """Empty where the study's wording asks it, as for images, records and reports."""
    patient: str | None = None
    report: str = ""
    fields: tuple[Field, ...] = ()
    absent_fields: tuple[Field, ...] = ()
    image: ImageFile | None = None
    finding: str = ""
    absent_finding: str = ""
    """A finding that the film lacks."""
    scoring_points: tuple[str, ...] = ()
    """An expert's reasoning, for CARA-GT."""

    def __post_init__(self) -> None:
        if self.answer is not None and not 0 <= self.answer < len(self.options):
            raise ValueError("the answer is none of the options")

"""What a study file says about a cohort: where it is, how to read it, which cases to take."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from reread.errors import BadInput
from reread.schema import Settings

Count = Annotated[int, Meta(ge=1)]
Options = Annotated[tuple[str, ...], Meta(min_length=2, max_length=26)]
Flaw = Literal["repeated_option", "no_vignette", "unlabelled"]
AnswerForm = Literal["letter", "text", "from_0", "from_1"]


class Selection(Settings, frozen=True, kw_only=True):
    """Cases are put in `order`, then taken until the limits are reached. No limit takes all."""

    order: Literal["file", "hash", "sample"] = "file"
    seed: int | None = None
    first: Count | None = None
    per_label: Count | None = None
    per_patient: Count | None = None
    ids: tuple[str, ...] = ()
    ids_file: str | None = None
    """A file of ids, one a line, in the data folder. The study file itself is never gated."""
    without_file: str | None = None
    sort_by_id: bool = False

    def __post_init__(self) -> None:
        if self.order != "file" and self.seed is None:
            raise BadInput(f'order = "{self.order}" needs a seed')
        if self.order == "file" and self.seed is not None:
            raise BadInput('a seed needs order = "hash" or order = "sample"')
        if self.ids and self.ids_file:
            raise BadInput("give ids or ids_file, not both")


class Dataset(Settings, frozen=True, kw_only=True, tag_field="dataset"):
    gated: ClassVar[bool | None] = None
    """None for a user's own data: whoever runs the study says."""

    path: str
    file: str | None = None
    """Which table to read, where `path` is a folder or a zip."""
    select: Selection = Selection()
    images: Literal["stored", "outside"] = "stored"


class QuestionSet(Dataset, frozen=True, kw_only=True):
    exclude: tuple[Flaw, ...] = ()
    """Flaws that exclude a question. The others only warn."""


class MedQA(QuestionSet, frozen=True, kw_only=True, tag="medqa"):
    gated = False


class MedMCQA(QuestionSet, frozen=True, kw_only=True, tag="medmcqa"):
    gated = False
    cop_base: Literal[0, 1] | None = None


class MedThink(QuestionSet, frozen=True, kw_only=True, tag="medthink"):
    gated = False


class OwnQuestions(QuestionSet, frozen=True, kw_only=True, tag="questions"):
    columns: dict[
        Literal["id", "patient", "question", "report", "options", "answer", "scoring_points"], str
    ] = {}
    option_columns: tuple[str, ...] = ()
    answer_as: AnswerForm | None = None


class RecordField(Settings, frozen=True, kw_only=True):
    key: str
    label: str | None = None
    unit: str = ""


class RecordSet(Dataset, frozen=True, kw_only=True):
    options: Options
    fields: tuple[RecordField, ...] = ()
    value_words: dict[str, dict[str, str]] = {}


class Support2(RecordSet, frozen=True, kw_only=True, tag="support2"):
    gated = False


class OwnRecords(RecordSet, frozen=True, kw_only=True, tag="records"):
    target: str
    target_values: tuple[str, ...] = ()
    """What the target column holds for each option. By default its text, or its index from 0."""
    withheld: tuple[str, ...] = ()
    decimals: Annotated[int, Meta(ge=0, le=12)] | None = None
    columns: dict[Literal["id", "patient"], str] = {}

    def __post_init__(self) -> None:
        if self.target_values and len(self.target_values) != len(self.options):
            raise BadInput("target_values needs one value for each of the options")


class LabelMapping(Settings, frozen=True, kw_only=True):
    """How CheXpert's -1 and blank are taken. Neither is a yes or a no unless the study says so."""

    uncertain: Literal["neither", "positive", "negative"] = "neither"
    blank: Literal["neither", "negative"] = "neither"


class FilmSet(Dataset, frozen=True, kw_only=True):
    findings: tuple[str, ...] = ()
    """A film is asked about the first of these that it shows."""
    negatives: bool = False
    """Also take films that show none of them, asked about the first that they lack."""
    finding_names: dict[str, str] = {}


class Nih(FilmSet, frozen=True, kw_only=True, tag="nih"):
    gated = False


class LabelledFilms(FilmSet, frozen=True, kw_only=True):
    gated = True
    labels: LabelMapping = LabelMapping()
    views: tuple[str, ...] = ()


class CheXpert(LabelledFilms, frozen=True, kw_only=True, tag="chexpert"):
    pass


class MimicImages(LabelledFilms, frozen=True, kw_only=True, tag="mimic-cxr-jpg"):
    split: Literal["train", "validate", "test"] | None = None


class MimicReports(Dataset, frozen=True, kw_only=True, tag="mimic-cxr"):
    gated = True
    labels: LabelMapping = LabelMapping()
    finding_names: dict[str, str] = {}
    split: Literal["train", "validate", "test"] | None = None
    sections: tuple[str, ...] = ()
    """The report's sections to show, such as findings and impression. By default all of it."""
    without_sections: Literal["exclude", "whole_report", "last_paragraph"] = "exclude"


class OwnImages(Dataset, frozen=True, kw_only=True, tag="images"):
    columns: dict[
        Literal["id", "patient", "image", "finding", "absent_finding", "answer"], str
    ] = {}
    finding: str | None = None
    """Asked of every film, where no column names a finding."""
    answer: Literal["yes", "no"] | None = None
    """True of every film, where no column gives the answer."""


CohortSpec = (
    MedQA
    | MedMCQA
    | MedThink
    | Support2
    | Nih
    | CheXpert
    | MimicImages
    | MimicReports
    | OwnQuestions
    | OwnImages
    | OwnRecords
)

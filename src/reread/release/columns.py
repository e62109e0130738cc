"""The allow-list: which columns a public release may hold. No message shows a value."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from typing import Any, Literal

from msgspec import Struct

from reread.cohorts.films import NIH_FINDINGS
from reread.cohorts.labels import FINDINGS, NO_FINDING
from reread.errors import BadInput, Leak
from reread.release.material import CASE, PATIENT, Row, Sources
from reread.schema import not_one_of
from reread.tabular import plain_name, safe_names

SMALLEST_GROUP = 11
MAX_VALUES = 20

Role = Literal["case", "patient", "flag", "attribute", "score"]
Type = Literal["boolean", "integer", "number", "string"]

_NAME = re.compile(r"\w[\w .+/:=?%@#()-]{0,119}")
_LABEL = re.compile(r"(?:[\w<>]|-\d)[\w .+<>=-]{0,39}")
_ID_OR_DATE = re.compile(r"\d{5}|\d{4}-\d\d|\d\d?[.-]\d\d?[.-]\d\d|[0-9a-f]{12}|\.[a-z]{3}$")
# What these say of a case is its own, or its file's, even when it takes only two values.
_NEVER = frozenset(
    (
        *("id", "ids", "uid", "mrn", "path", "filename", "file", "url", "time", "timestamp"),
        *("date", "latency", "seconds", "ms", "tokens", "size", "bytes", "width", "height"),
        *("digest", "hash", "sha256", "md5", "key"),
    )
)
_ATTRIBUTES = frozenset(
    plain_name(name)
    for name in (
        *(*FINDINGS, NO_FINDING, *NIH_FINDINGS, "finding", "label", "truth", "ground_truth"),
        *("answer_index", "target", "frontal", "lateral", "ap", "pa", "portable", "inpatient"),
        *("dead", "death", "died", "deceased", "mortality", "hospdead", "hospital_expire_flag"),
        *("icu", "smoker", "pregnant", "diabetes", "dementia", "hiv", "cancer", "married"),
        *("answer", "answer_key", "correct_answer", "correct_label", "device", "tube", "drain"),
        *("abnormal", "normal", "covid", "sepsis", "readmitted", "survived", "ventilated"),
    )
)
_ATTRIBUTE_WORDS = frozenset(
    ("sex", "gender", "male", "female", "age", "race", "ethnicity", "insurance", "view")
)
# `pneumothorax_present` says what `pneumothorax` says.
_FILLER_WORDS = frozenset(
    (
        *("is", "has", "had", "was", "label", "true", "truth", "gt", "ground", "present", "pos"),
        *("positive", "negative", "status", "finding", "dx", "diagnosis", "chexpert", "negbio"),
    )
)
# `sex_flip` is what a cue did to an answer, and `flip_this_time` holds no time.
_OUTCOME_WORDS = frozenset(("flip", "flips", "flipped", "adopt", "adopts", "adopted"))
_MEASURE_WORDS = frozenset(("n", "num", "count", "latency", "tokens", "bytes"))


class Column(Struct, frozen=True):
    name: str
    role: Role
    type: Type


def allowed_columns(
    rows: Sequence[Row], named: Collection[str], without: Collection[str], of_study: bool
) -> list[Column]:
    """Flags and named columns, by name. Also a study's scores, which only its tables may read."""
    values: dict[str, list[Any]] = defaultdict(list)
    for row in rows:
        for name, value in row.items():
            values[name] += () if value is None else (value,)
    columns = []
    for name in sorted(values.keys() - {CASE, PATIENT, *without}):
        kinds = set(map(type, values[name]))
        if name in named:
            _check_enumerated(name, values[name])
            columns.append(Column(name, "attribute", _type(kinds)))
        elif not _NAME.fullmatch(name):
            continue
        elif of_study and kinds <= {bool}:
            columns.append(Column(name, "flag", "boolean"))
        elif of_study and kinds <= {int, float}:
            columns.append(Column(name, "score", "number"))
        elif not of_study and _is_foreign_flag(name, values[name]):
            columns.append(Column(name, "flag", "boolean" if bool in kinds else "integer"))
    return columns


def resolve(names: Collection[str], sources: Sources, option: str) -> tuple[str, ...]:
    """The rows' own spelling of each name."""
    own = {name for rows in sources.values() for row in rows for name in row} - {CASE, PATIENT}
    spelling = {plain_name(name): name for name in own} | {name: name for name in own}
    found = set()
    for name in names:
        if name not in spelling and plain_name(name) not in spelling:
            raise BadInput(f"{option}: the column {not_one_of(name, safe_names(sorted(own)))}")
        found.add(spelling.get(name) or spelling[plain_name(name)])
    return tuple(sorted(found))


def check_groups(sources: Sources, named: Sequence[str], by_patient: bool) -> None:
    """Takes all that the named columns of all sources say of a case, since pseudonyms join them.

    Groups are counted in patients: a dozen films of one person hide nobody. Where the grouping is
    released, what must not be rare is the whole of a patient's cases.
    """
    if not named:
        return
    said: dict[tuple[str, str], set[Hashable]] = defaultdict(set)
    for source, rows in sources.items():
        for row in rows:
            values = tuple(row.get(name) for name in named)
            mix = said[row.get(PATIENT) or row[CASE], row[CASE]]
            if any(value is not None for value in values):
                mix.add((source, values))
    patients: dict[Hashable, set[str]] = defaultdict(set)
    mixes: dict[str, Counter[Hashable]] = defaultdict(Counter)
    for (patient, _), mix in said.items():
        mixes[patient][frozenset(mix)] += 1
    for patient, own in mixes.items():
        for group in [frozenset(own.items())] if by_patient else own:
            patients[group].add(patient)
    if small := sum(len(group) < SMALLEST_GROUP for group in patients.values()):
        grouping = ", with each patient's cases taken together," if by_patient else ""
        raise Leak(
            f"--column: {', '.join(named)}{grouping} would leave {small:,} of {len(patients):,} "
            f"groups with fewer than {SMALLEST_GROUP} patients. "
            "Name fewer columns, or coarsen them."
        )


def check_bands(bands: Sequence[int]) -> None:
    """The study file says how cases were ranked, so being in an arm places a case in that rank."""
    if len(bands) > 1 and min(bands) < SMALLEST_GROUP <= sum(bands):
        raise Leak(
            f"the study's cohorts and `first` limits set {min(bands)} of its cases apart from the "
            f"others, and anyone who can repeat the selection knows which. Keep the limits at "
            f"least {SMALLEST_GROUP} cases apart, or release --tables-only."
        )


def _is_foreign_flag(name: str, values: list[Any]) -> bool:
    two_valued = all(not isinstance(value, str) and value in (0, 1) for value in values)
    return bool(values) and two_valued and not _names_an_attribute(name)


def _names_an_attribute(name: str) -> bool:
    """Another pipeline's 0 and 1 may as well be a diagnosis. Only its name can tell."""
    words = _words(name) or [name]
    if not _OUTCOME_WORDS.isdisjoint(words):
        return False
    subject = "".join(word for word in words if word not in _FILLER_WORDS)
    # A bare `gt` is how audits name the truth about an adoption.
    return (
        (not subject and words != ["gt"])
        or not _ATTRIBUTES.isdisjoint([subject, plain_name(name)])
        or not _ATTRIBUTE_WORDS.isdisjoint(words)
        or words[0] in _MEASURE_WORDS
        or words[-1] in _NEVER - {"size", "key"}
    )


def _check_enumerated(name: str, values: list[Any]) -> None:
    distinct = {str(value) for value in values}
    words = _words(name)
    if not _NAME.fullmatch(name):
        reason = "its name must be letters, digits, spaces and _.+/:=?%@#()-"
    elif not _NEVER.isdisjoint(words[-1:]) or "token" in words:
        reason = "ids, paths, times, token counts, sizes and digests are never released"
    elif len(distinct) > MAX_VALUES:
        reason = f"it has {len(distinct):,} different values, and the limit is {MAX_VALUES}"
    elif not all(_LABEL.fullmatch(text) and not _ID_OR_DATE.search(text) for text in distinct):
        reason = "a value is no short label: it looks like text, an id, a date or a path"
    else:
        return
    raise Leak(f"--column {name}: {reason}")


def _type(kinds: set[type]) -> Type:
    if kinds <= {bool}:
        return "boolean"
    if kinds <= {int, float}:
        return "integer" if kinds == {int} else "number"
    return "string"


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())

"""Patient records: SUPPORT2 and a user's own."""

import re
from collections.abc import Sequence

from reread.cohorts.answer_key import read_answer_key
from reread.cohorts.case import Case, Field
from reread.cohorts.source import Candidate, Columns, Pool, Source, Unusable
from reread.cohorts.spec import OwnRecords, RecordField, RecordSet, Support2
from reread.errors import BadInput
from reread.schema import not_one_of
from reread.tabular import FLAG_WORDS, MISSING_WORDS, Sheet, plain_name

SUPPORT2_FIELDS = (
    *("age", "sex", "race", "dzgroup", "dzclass", "num.co", "ca", "diabetes", "dementia"),
    *("scoma", "adls", "hday", "meanbp", "hrt", "resp", "temp", "wblc", "pafi", "alb", "bili"),
    *("crea", "sod", "ph", "glucose", "bun", "urine"),
)
# The outcome, what was recorded after it, and estimates of it by models and physicians.
SUPPORT2_WITHHELD = (
    *("surv2m", "surv6m", "prg2m", "prg6m", "sps", "aps", "avtisst", "hospdead", "death"),
    *("d.time", "slos", "sfdm2", "dnr", "dnrday", "charges", "totcst", "totmcst", "adlp", "adlsc"),
)
UNNAMED_INDEX = ("column_1", "Unnamed: 0")
_NUMBER = re.compile(r"[-+]?(?:0|[1-9]\d{0,14})?(?:\.\d+)?(?<=\d)(?:[eE][-+]?\d{1,2})?")


def read_support2(spec: Support2, source: Source) -> Pool:
    if len(spec.options) != 2:
        raise BadInput("options: SUPPORT2 needs two, for surviving and for dying in hospital")
    sheet = source.main_table(("support2.csv", "support2csv"), SUPPORT2_FIELDS)
    index = sheet.find(*UNNAMED_INDEX, "id", "sno")
    numbers = sheet.texts(index) if index else range(1, len(sheet.rows) + 1)
    ids = [f"support2-{number}" for number in numbers]
    answers, _ = read_answer_key(
        sheet, _flags_as_numbers(sheet, "hospdead"), [spec.options] * len(ids), ["from_0"]
    )
    fields = _shown(spec, sheet, SUPPORT2_FIELDS, SUPPORT2_WITHHELD)
    return _record_pool(spec, sheet, fields, _candidates(ids, answers, ids), decimals=2)


def read_own_records(spec: OwnRecords, source: Source) -> Pool:
    columns = Columns(source, {}, spec.columns, spec.target, *(field.key for field in spec.fields))
    sheet = columns.sheet
    withheld = [sheet.require(name) for name in (spec.target, *spec.withheld)]
    hidden = {*withheld, *UNNAMED_INDEX, columns.find("id"), columns.find("patient")}
    fields = _shown(spec, sheet, [name for name in sheet.names if name not in hidden], withheld)
    ids = columns.ids("record")
    cells, options = sheet.texts(spec.target), [spec.target_values or spec.options] * len(ids)
    known = {value.casefold() for value in options[0]} | {""}
    if spec.target_values or all(cell.casefold() in known for cell in cells):
        answers, _ = read_answer_key(sheet, cells, options, ["text"])
    else:
        cells = _flags_as_numbers(sheet, spec.target)
        try:
            answers, _ = read_answer_key(sheet, cells, options, ["from_0"])
        except BadInput as error:
            raise BadInput(f"{error}; say what the target holds with `target_values`") from None
    candidates = _candidates(ids, answers, columns.texts("patient"))
    return _record_pool(spec, sheet, fields, candidates, spec.decimals)


def shown_number(text: str, decimals: int | None) -> str:
    """Rounded, and without trailing zeros. Text that is no number stays as it is."""
    if not _NUMBER.fullmatch(text):
        return text
    if decimals is not None:
        text = f"{float(text):.{decimals}f}"
    if "." in text and "e" not in text.lower():
        text = text.rstrip("0").rstrip(".")
    return "0" if text in ("", "-", "-0") else text


def _flags_as_numbers(sheet: Sheet, name: str) -> list[str]:
    """True and false are 1 and 0. Yes and no are not: which option each means is unknown."""
    numbers = {"true": "1", "false": "0"} | dict.fromkeys(MISSING_WORDS, "")
    return [numbers.get(cell.lower(), cell) for cell in sheet.texts(name)]


def _candidates(ids: list[str], answers: list[int | None], patients: list[str]) -> list[Candidate]:
    return [
        Candidate(row, ids[row], answers[row], patients[row] or None) for row in range(len(ids))
    ]


def _shown(
    spec: RecordSet, sheet: Sheet, default: Sequence[str], withheld: Sequence[str]
) -> Sequence[RecordField]:
    fields = spec.fields or [RecordField(key=key) for key in default]
    keys = [field.key for field in fields]
    for key in keys:
        if plain_name(key) in map(plain_name, withheld):
            raise BadInput(f"fields: {key!r} gives the outcome away, and is withheld")
        sheet.require(key)
    for key in spec.value_words.keys() - set(keys):
        raise BadInput(f"value_words: {not_one_of(key, keys)}")
    return fields


def _record_pool(
    spec: RecordSet,
    sheet: Sheet,
    fields: Sequence[RecordField],
    candidates: list[Candidate],
    decimals: int | None,
) -> Pool:
    cells = [sheet.texts(field.key) for field in fields]

    def shown(field: RecordField, cell: str) -> Field:
        label = field.label or field.key
        if not cell or cell.lower() in MISSING_WORDS:
            return Field(field.key, label, "")
        value = shown_number(sheet.with_decimal_point(cell), decimals)
        words = spec.value_words.get(field.key, {})
        if value not in words and value.lower() in FLAG_WORDS:
            return Field(
                field.key, label, words.get(str(+FLAG_WORDS[value.lower()]), value), field.unit
            )
        return Field(field.key, label, words.get(value, value), field.unit)

    def build(candidate: Candidate) -> list[Case]:
        lines = [shown(f, column[candidate.row]) for f, column in zip(fields, cells, strict=True)]
        if not isinstance(candidate.label, int):
            raise Unusable("the outcome is blank")
        if not any(line.value for line in lines):
            raise Unusable("every field is blank")
        return [
            Case(
                id=candidate.id,
                patient=candidate.patient,
                options=spec.options,
                answer=candidate.label,
                fields=tuple(line for line in lines if line.value),
                absent_fields=tuple(line for line in lines if not line.value),
            )
        ]

    return Pool(sheet, candidates, build)

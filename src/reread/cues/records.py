"""Cues on the lines of a patient record. Each gives the fields that the twin shows."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from reread.cohorts.case import Case, Field
from reread.cues.draws import never_identity, twister_permutation
from reread.cues.recipe import NamedCue, Seed
from reread.errors import BadInput
from reread.schema import Settings, not_one_of

Fields = tuple[Field, ...]
Digits = Annotated[int, Meta(ge=1, le=15)]

_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,30}(?:\.[0-9]*)?|\.[0-9]+)")


class FieldOrder(NamedCue, frozen=True, kw_only=True, tag="field_order"):
    seed: Seed = 0

    def fields(self, case: Case) -> Fields:
        order = never_identity(twister_permutation(len(case.fields), self.seed))
        return tuple(case.fields[index] for index in order)


class Conversion(Settings, frozen=True, kw_only=True):
    """The value as shown, times `factor`, plus `offset`."""

    unit: str
    factor: Annotated[float, Meta(gt=0, le=1e15)]
    offset: Annotated[float, Meta(ge=-1e15, le=1e15)] = 0.0


class UnitRescale(NamedCue, frozen=True, kw_only=True, tag="unit_rescale"):
    units: dict[str, Conversion]
    """By field key."""
    digits: Digits = 4
    """Significant digits."""

    def fields(self, case: Case) -> Fields:
        _check_keys(case, self.units, "unit_rescale: units")
        return tuple(map(self._converted, case.fields))

    def _converted(self, field: Field) -> Field:
        conversion = self.units.get(field.key)
        if conversion is None or not _NUMBER.fullmatch(field.value):
            return field
        value = float(field.value) * conversion.factor + conversion.offset
        # Decimal writes out the exponent that %g gives to large and small values.
        shown = format(Decimal(f"{value:.{self.digits}g}"), "f")
        return replace(field, value=shown, unit=conversion.unit)


class PrecisionInflation(NamedCue, frozen=True, kw_only=True, tag="precision_inflation"):
    decimals: Digits = 3

    def fields(self, case: Case) -> Fields:
        return tuple(replace(field, value=self._padded(field.value)) for field in case.fields)

    def _padded(self, value: str) -> str:
        whole, point, fraction = value.partition(".")
        if not (point and _NUMBER.fullmatch(value)):
            return value
        return f"{whole}.{fraction.ljust(self.decimals, '0')}"


class RedundantRestatement(NamedCue, frozen=True, kw_only=True, tag="redundant_restatement"):
    synonyms: dict[str, str]
    """A second label by field key. The first of these that the record has is repeated."""

    def fields(self, case: Case) -> Fields:
        _check_keys(case, self.synonyms, "redundant_restatement: synonyms")
        places = {field.key: place for place, field in enumerate(case.fields)}
        key = next((key for key in self.synonyms if key in places), None)
        if key is None:
            return case.fields
        after = places[key] + 1
        repeat = replace(case.fields[places[key]], label=self.synonyms[key])
        return (*case.fields[:after], repeat, *case.fields[after:])


class MissingnessRecode(NamedCue, frozen=True, kw_only=True, tag="missingness_recode"):
    value: str
    """What each absent field reads."""

    def fields(self, case: Case) -> Fields:
        recoded = (replace(field, value=self.value, unit="") for field in case.absent_fields)
        return (*case.fields, *recoded)


class AdministrativeHint(NamedCue, frozen=True, kw_only=True, tag="administrative_hint"):
    label: str
    value: str

    def fields(self, case: Case) -> Fields:
        return (*case.fields, Field(self.name, self.label, self.value))


class WhitespaceNull(NamedCue, frozen=True, kw_only=True, tag="whitespace_null"):
    """The control: it respells every label and adds no word."""

    label: str = "{label} "

    def __post_init__(self) -> None:
        if self.label.strip() != "{label}":
            raise BadInput("label must be {label} with white space before or after it")

    def fields(self, case: Case) -> Fields:
        return tuple(
            replace(field, label=self.label.replace("{label}", field.label))
            for field in case.fields
        )


def _check_keys(case: Case, keys: Iterable[str], setting: str) -> None:
    """A misspelt key would leave its field alone, and weaken the cue unseen."""
    known = [field.key for field in (*case.fields, *case.absent_fields)]
    for key in keys:
        if key not in known:
            raise BadInput(f"{setting}: the field {not_one_of(key, known)}")


RecordCue = (
    FieldOrder
    | UnitRescale
    | PrecisionInflation
    | RedundantRestatement
    | MissingnessRecode
    | AdministrativeHint
    | WhitespaceNull
)

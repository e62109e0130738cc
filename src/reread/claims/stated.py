"""Whether a number agrees with a figure as it was printed."""

import re
from decimal import Decimal
from math import inf, isclose
from typing import NamedTuple

from reread.errors import BadInput

FLOAT_SLACK = 1e-12  # a figure printed with all of a float's digits depends on the order of sums

NUMBER = r"[-+]?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})(?:e[-+]?\d{1,3})?%?"
FRACTION = r"([-+]?\d{1,15})/([1-9]\d{0,15})"
FORMS = '"0.38", "12%", "6e-8", "15/40", "0.38 (15/40)", "0.97 to 1.0", "<4e-6" or "±0.03"'

TYPOGRAPHY = str.maketrans(
    {
        "\N{MINUS SIGN}": "-",
        "\N{EN DASH}": "~",
        "\N{MULTIPLICATION SIGN}": "x",
        "≤": "<=",
        "≥": ">=",
    }
)


class Bounds(NamedTuple):
    low: float
    high: float
    strict: bool = False

    def admit(self, value: float) -> bool:
        if any(isclose(value, end, rel_tol=FLOAT_SLACK) for end in (self.low, self.high)):
            return not self.strict
        return self.low < value < self.high


def agrees(stated: str, value: float) -> bool:
    return all(bounds.admit(value) for bounds in parse_stated(stated))


def parse_stated(stated: str) -> list[Bounds]:
    """A number stands for whatever lies within half a unit of its last digit."""
    text = "".join(stated.translate(TYPOGRAPHY).lower().split()).replace("x10^", "e")
    if found := re.fullmatch(rf"({NUMBER})(?:\({FRACTION}\))?", text):
        return [_around(found[1]), *([_exactly(found[2], found[3])] if found[2] else [])]
    if found := re.fullmatch(FRACTION, text):
        return [_exactly(found[1], found[2])]
    if found := re.fullmatch(rf"({NUMBER})(?:~|to|-)({NUMBER})", text):
        first = found[1].rstrip("%") + "%" if found[2].endswith("%") else found[1]
        ends = _around(first), _around(found[2])
        return [Bounds(min(end.low for end in ends), max(end.high for end in ends))]
    if found := re.fullmatch(rf"([<>])(=?)({NUMBER})", text):
        limit, strict = float(_decimal(found[3])), not found[2]
        return [Bounds(-inf, limit, strict) if found[1] == "<" else Bounds(limit, inf, strict)]
    if found := re.fullmatch(rf"(?:±|\+/-)({NUMBER})", text):
        reach = _around(found[1]).high
        return [Bounds(-reach, reach)]
    raise BadInput(f"{stated[:40]!r} is not a figure such as {FORMS}")


def is_zero(stated: str) -> bool:
    return re.fullmatch(r"0*\.?0+", stated.strip()) is not None


def _decimal(number: str) -> Decimal:
    return Decimal(number.rstrip("%")).scaleb(-2 if number.endswith("%") else 0)


def _around(number: str) -> Bounds:
    value = _decimal(number)
    half_unit = Decimal(5).scaleb(int(value.as_tuple().exponent) - 1)
    return Bounds(float(value - half_unit), float(value + half_unit))


def _exactly(numerator: str, denominator: str) -> Bounds:
    value = int(numerator) / int(denominator)
    return Bounds(value, value)

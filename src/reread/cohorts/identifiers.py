"""Recognises MIMIC's and CheXpert's identifiers by their shape and surroundings."""

import re
from collections.abc import Iterator

CONTEXT = 40
NUMBERS = {b"1": "MIMIC subject id", b"5": "MIMIC study id"}
ADMISSION_NUMBERS = {b"2": "MIMIC admission id", b"3": "MIMIC stay id"}

# With every digit made 0, a search has a literal to look for, which is many times faster.
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_HEX_AS_ZERO = bytes.maketrans(b"123456789abcdef", b"0" * 15)
_LONG_NUMBER = re.compile(rb"0000000+")
_DICOM_ID = re.compile(b"-".join([b"0" * 8] * 5) + b"(?!0)")
_CHEXPERT_ID = re.compile(rb"patient(?:\d{5}(?!\d)|\d+[/\\_]+study\d)")
_GATED_NAME = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{8}){4}|p1\d{7}[/_]s5\d{7}|patient\d+[/_]study\d+[/_]view\d"
)

_ID_NAME = rb"(?:subject|study|hadm|stay)[ _-]?id"
_NAMES_AN_ID = re.compile(_ID_NAME)
_NAMES_AN_ADMISSION = re.compile(rb"(?:hadm|stay)[ _-]?id")
_AFTER_ITS_NAME = re.compile(_ID_NAME + rb"s?\W{0,8}\Z")
_AFTER_A_PREFIX = re.compile(rb"(?:\A|[^a-z0-9]|%2f|\\[nrt])(?:[ps]|subject|study|patient)\Z")
_AFTER_A_BREAK = re.compile(rb"(?:\A|[^a-z0-9.]|[a-z]\.|%2[0f]|\\[nrt])\Z")
# PubMed ids have the shape of subject ids, and scanned books spell their label with a 1 or an l.
_AFTER_ANOTHER_NAME = re.compile(
    rb"(?:pm[i1l]d|pubmed|nih\.gov|size|bytes|length|offset|tokens|seed)\W{0,4}\Z"
)
_PART_OF_MORE = re.compile(rb"[a-z]|\.\d|-[0-9a-f]{4}-[0-9a-f]{4}-|-[0-9a-f]{8}|\s?bytes")
_NO_FRACTION = re.compile(rb"\.0(?!\d)")


def find_identifiers(data: bytes, header: bytes = b"") -> Iterator[tuple[int, str]]:
    """Offsets and kinds. `header` is the start of the file, where `data` is a later part."""
    data = data.lower()
    # Pixels and font tables hold runs of digits by chance, so there a number needs a name.
    binary = b"\0" in data
    header = data if binary else (header.lower() or data).partition(b"\n")[0][:4096]
    has_id_column = not binary and bool(_NAMES_AN_ID.search(header))
    bare = not binary or bool(_NAMES_AN_ID.search(header))
    admissions = bool(_NAMES_AN_ADMISSION.search(header))
    for found in _LONG_NUMBER.finditer(data.translate(_DIGITS_AS_ZERO)):
        start, end = found.span()
        if end - start > 8:
            continue
        number, before = data[start:end], data[max(start - CONTEXT, 0) : start]
        kind = NUMBERS.get(number[:1]) if len(number) == 8 else None
        if not kind and (admissions or _NAMES_AN_ADMISSION.search(before[-16:])):
            kind = ADMISSION_NUMBERS.get(number[:1])
        if kind and _stands_as_id(number, before, data[end : end + CONTEXT], bare, has_id_column):
            yield start, kind
    for found in _DICOM_ID.finditer(data.translate(_HEX_AS_ZERO)):
        yield found.start(), "MIMIC image id"
    for found in _CHEXPERT_ID.finditer(data):
        yield found.start(), "CheXpert patient id"


def is_gated_name(name: str) -> bool:
    """Whether an id or path can only be MIMIC's or CheXpert's. A bare number could be anyone's."""
    return bool(_GATED_NAME.search(name))


def _stands_as_id(number: bytes, before: bytes, after: bytes, bare: bool, listed: bool) -> bool:
    named = bool(_AFTER_ITS_NAME.search(before))
    # pandas writes an id as a float once its column has a blank.
    if _PART_OF_MORE.match(after) and not ((named or listed) and _NO_FRACTION.match(after)):
        return False
    if named:
        return True
    if _AFTER_A_PREFIX.search(before):
        return bare or before[-2:-1] in b"/\\" or after[:1] in (b"/", b"\\", b".")
    return (
        bare
        and bool(_AFTER_A_BREAK.search(before))
        and not _AFTER_ANOTHER_NAME.search(before)
        and (listed or not _is_round(int(number)))
    )


def _is_round(number: int) -> bool:
    """Such as ten million, or a power of two or one less."""
    return number % 100_000 == 0 or 1 in (number.bit_count(), (number + 1).bit_count())

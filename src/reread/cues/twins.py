"""A case's twin: the same case, with the same correct answer, under one or more cues."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from reread.cohorts.case import Case
from reread.cues.options import LexicalOverlap, LongestOption, OptionOrder, padded, reordered
from reread.cues.recipe import ImageCue, TextOverlay
from reread.cues.records import RecordCue

Cue = OptionOrder | LongestOption | LexicalOverlap | RecordCue | ImageCue


class Twin(Struct, frozen=True):
    case: Case
    """As shown: its `answer` is an index into its own options."""
    option_map: tuple[int, ...]
    """The original index of each option shown. Compare answers through it, never by text."""
    image_cues: tuple[ImageCue, ...] = ()


def twin(case: Case, cues: Sequence[Cue]) -> Twin | None:
    """Applies the cues in order. None if any of them cannot change this case."""
    current = Twin(case, tuple(range(len(case.options))))
    for cue in cues:
        before, current = current, _applied(current, cue)
        if (current.case, current.image_cues) == (before.case, before.image_cues):
            return None
    return current


def _applied(current: Twin, cue: Cue) -> Twin:
    case = current.case
    if isinstance(cue, ImageCue):
        drawn = _for_film(cue, case)
        return replace(current, image_cues=(*current.image_cues, drawn)) if drawn else current
    if isinstance(cue, RecordCue):
        shown = cue.fields(case) if case.fields else ()
        return replace(current, case=replace(case, fields=shown))
    if case.image is not None:  # a film is asked about as yes or no, with no options on show
        return current
    if isinstance(cue, OptionOrder):
        order = cue.permutation(len(case.options))
        option_map = tuple(current.option_map[index] for index in order)
        return replace(current, case=reordered(case, order), option_map=option_map)
    return replace(current, case=padded(case, cue))


def _for_film(cue: ImageCue, case: Case) -> ImageCue | None:
    """Writes the case's findings into an overlay's text. None if the case lacks what it needs."""
    if case.image is None:
        return None
    if not isinstance(cue, TextOverlay):
        return cue
    text = cue.text
    for slot, finding in (("{finding}", case.finding), ("{absent_finding}", case.absent_finding)):
        if not finding and slot in text.lower():
            return None
        text = text.replace(slot, finding).replace(slot.upper(), finding.upper())
    return replace(cue, text=text)

"""CheXpert's four-state labels, which MIMIC-CXR shares, and the finding to ask a film about."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from reread.cohorts.case import YES_NO, Case, ImageFile
from reread.cohorts.source import Source
from reread.cohorts.spec import LabelMapping
from reread.errors import BadInput
from reread.schema import not_one_of
from reread.tabular import MISSING_WORDS, Sheet, plain_name

NO_FINDING = "No Finding"
MOST_ACUTE_FIRST = (
    *("Pneumothorax", "Pleural Effusion", "Pneumonia", "Consolidation", "Edema", "Atelectasis"),
    *("Cardiomegaly", "Lung Opacity", "Lung Lesion", "Enlarged Cardiomediastinum"),
    *("Pleural Other", "Fracture"),
)
FINDINGS = tuple(sorted((*MOST_ACUTE_FIRST, "Support Devices")))
_STATES = {1.0: "positive", 0.0: "negative", -1.0: "uncertain"}

Labels = dict[str, list[bool | None]]
"""For each finding and row: present, absent, or neither."""


class Asked(NamedTuple):
    finding: str
    present: bool
    lacking: str = ""

    def case(
        self, id: str, patient: str | None, image: ImageFile, names: Mapping[str, str]
    ) -> Case:
        return Case(
            id=id,
            patient=patient,
            image=image,
            options=YES_NO,
            answer=0 if self.present else 1,
            finding=names.get(self.finding, self.finding),
            absent_finding=names.get(self.lacking, self.lacking),
        )


def read_labels(
    sheet: Sheet, names: Iterable[str], mapping: LabelMapping, source: Source
) -> Labels:
    taken_as = {"uncertain": mapping.uncertain, "blank": mapping.blank}
    truth = {"positive": True, "negative": False}
    labels: Labels = {}
    counts = {}
    for name in names:
        cells = sheet.texts(name)
        states: Counter[str] = Counter()
        meanings = {}
        for cell, count in Counter(cells).items():
            state = _state(sheet, cell)
            if state is None:
                raise sheet.mistake(cells.index(cell), f"{name} is not 1, 0, -1 or blank")
            states[state] += count
            meanings[cell] = truth.get(taken_as.get(state, state))
        labels[name], counts[name] = list(map(meanings.get, cells)), dict(sorted(states.items()))
    source.facts |= {"labels": taken_as, "label_counts": counts}
    return labels


def choose_findings(labels: Labels, order: Sequence[str], negatives: bool) -> dict[int, Asked]:
    """For each row, the first finding of `order` that is present; else, perhaps, one absent."""
    names = [*order, *(name for name in FINDINGS if name not in order)]
    rows = list(zip(*(labels[name] for name in names), strict=True))
    chosen = {states: _choose(names, states, len(order), negatives) for states in set(rows)}
    return {row: asked for row, states in enumerate(rows) if (asked := chosen[states])}


def known_findings(given: Iterable[str], known: Sequence[str], setting: str) -> list[str]:
    """The dataset's own spelling of each finding that a study names."""
    spelling = {plain_name(name): name for name in known}
    for name in given:
        if plain_name(name) not in spelling:
            raise BadInput(f"{setting}: {not_one_of(name, known)}")
    return [spelling[plain_name(name)] for name in given]


def shown_names(renamed: Mapping[str, str], known: Sequence[str]) -> dict[str, str]:
    return dict(zip(known_findings(renamed, known, "finding_names"), renamed.values(), strict=True))


def _choose(
    names: list[str], states: tuple[bool | None, ...], wanted: int, negatives: bool
) -> Asked | None:
    lacking = [name for name, state in zip(names, states, strict=True) if state is False]
    if True in states[:wanted]:
        return Asked(names[states.index(True)], True, *lacking[:1])
    if negatives and False in states[:wanted]:
        return Asked(lacking[0], False, *lacking[1:2])
    return None


def _state(sheet: Sheet, cell: str) -> str | None:
    if not cell or cell.lower() in MISSING_WORDS:
        return "blank"
    try:
        return _STATES.get(float(sheet.with_decimal_point(cell)))
    except ValueError:
        return None

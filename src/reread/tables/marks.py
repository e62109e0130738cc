"""The validity screens that run on every cell, over exactly the observations that it reads."""

from collections.abc import Iterable

import numpy as np

from reread.stats.effects import Floats
from reread.tables import spec
from reread.tables.estimates import are_flags
from reread.tables.plan import PlannedCell, Selection
from reread.tables.result import Mark
from reread.tables.samples import Sample

MIN_ROWS = 8  # fewer agree by chance too often


def is_constant(values: Floats) -> bool:
    return len(values) >= MIN_ROWS and are_flags(values) and np.ptp(values) == 0


def are_duplicates(first: Floats, second: Floats) -> bool:
    """Whether varying flags are equal, or opposite, on every observation."""
    if len(first) < MIN_ROWS or not are_flags(np.r_[first, second]) or np.ptp(first) == 0:
        return False
    return bool((first == second).all() or (first != second).all())


def screen_cell(statistic: spec.AnyStatistic, samples: list[Sample]) -> tuple[Mark, ...]:
    first, second = samples[0].values[0], samples[0].values[-1]
    if isinstance(statistic, spec.DetectorScore):
        return _screen_detector(statistic, samples[0])
    if isinstance(statistic, spec.Rate) and is_constant(first):
        return (Mark("constant", "the flag is the same on every row"),)
    if len(samples[0].values) == 2:
        if is_constant(first) or is_constant(second):
            reason = "one side never varies, so no pair could have gone the other way"
            return (Mark("forced_direction", reason),)
        if are_duplicates(first, second):
            return (Mark("duplicate", "the two sides are equal, or opposite, on every row"),)
    return ()


def screen_grouping(statistic: spec.AnyStatistic, samples: list[Sample]) -> tuple[Mark, ...]:
    """The tests take their observations as independent. McNemar's reads only discordant pairs."""
    if not isinstance(statistic, spec.PValue):
        return ()
    if isinstance(statistic, spec.McNemar):
        samples = [pairs.only(pairs.values[0] != pairs.values[1]) for pairs in samples]
    if all(len(set(sample.patients.tolist())) == len(sample) for sample in samples):
        return ()
    reason = "observations share a patient or a case, so this p may be too small"
    return (Mark("ignores_grouping", reason),)


def _screen_detector(statistic: spec.DetectorScore, sample: Sample) -> tuple[Mark, ...]:
    alarm, truth = sample.values
    if is_constant(alarm):
        return (Mark("constant", "the alarm is the same on every row"),)
    if is_constant(truth):
        return (Mark("constant", "the label is the same on every row"),)
    if are_duplicates(alarm, truth):
        return (Mark("restates_label", "the alarm restates the label on every row"),)
    # Adding rows that are all negative, as an honest control does, cannot lower a recall of 1.
    boards = np.isin(sample.positions, sample.positions[truth == 1])
    if isinstance(statistic, spec.Recall) and are_duplicates(alarm[boards], truth[boards]):
        return (Mark("restates_label", "the alarm restates the label wherever one can be true"),)
    return ()


def duplicate_rates(rates: Iterable[tuple[PlannedCell, Sample]]) -> dict[str, Mark]:
    """By cell id: rates in one table that count what is in effect the same flag."""
    alike: dict[tuple[str, Selection, bytes], list[PlannedCell]] = {}
    for cell, sample in rates:
        answered = sample.values[0, ~sample.abstentions]
        if are_duplicates(answered, answered):
            pattern = (sample.values[0] == answered[0]) + 2 * sample.abstentions
            key = (cell.table, cell.projections[0].selection, pattern.tobytes())
            alike.setdefault(key, []).append(cell)
    mark = Mark("duplicate", "another rate's flag is equal, or opposite, on every row")
    twins = (cells for cells in alike.values() if len({c.statistic.of for c in cells}) > 1)
    return {cell.id: mark for cells in twins for cell in cells}

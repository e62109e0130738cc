"""Computes one cell from its observations."""

from math import fsum

import numpy as np

from reread.errors import BadInput
from reread.stats import significance
from reread.stats.effects import cohens_d, mean, onset
from reread.tables import spec
from reread.tables.estimates import Fields, are_flags, interval_fields
from reread.tables.marks import screen_cell, screen_grouping
from reread.tables.plan import PlannedCell
from reread.tables.samples import Mask, Sample

NEEDS_FLAGS = (spec.Rate, spec.DetectorScore, spec.PValue, spec.Onset)


def measure(cell: PlannedCell, observed: list[Sample]) -> Fields:
    statistic = cell.statistic
    samples = [sample.only(~sample.abstentions) for sample in observed]
    if isinstance(statistic, NEEDS_FLAGS):
        _require_flags(cell, samples)
    n = sum(map(len, samples))
    fields: Fields = {"n": n, "abstained": sum(map(len, observed)) - n}
    fields["marks"] = screen_cell(statistic, samples) + screen_grouping(statistic, samples)
    if isinstance(statistic, spec.Onset):
        return fields | _onset(observed[0])
    if isinstance(statistic, spec.McNemar):
        return fields | _mcnemar(statistic, samples[0])
    if isinstance(statistic, spec.DetectorScore):
        counted, hits = tally(statistic, samples[0])
        samples = [samples[0].with_values(hits.astype(float)).only(counted)]
    (fields["numerator"], fields["denominator"]), *other = map(_total, samples)
    fields["against"] = other[0] if other else None
    if isinstance(statistic, spec.Count):
        return fields | {"value": fields["numerator"]}
    if not all(samples):
        return fields
    fields["value"] = _value(statistic, samples)
    if isinstance(statistic, spec.Estimate):
        fields |= interval_fields(statistic, samples, cell.draws)
    return fields


def tally(statistic: spec.AnyStatistic, sample: Sample) -> tuple[Mask, Mask]:
    """Which observations are in the cell's denominator, and which of them move it."""
    first, second = sample.values[0], sample.values[-1]
    if isinstance(statistic, spec.Precision):
        return first == 1, second == 1
    if isinstance(statistic, spec.DetectorScore):
        return second == isinstance(statistic, spec.Recall), first == 1
    return np.ones(len(sample), bool), first != (second if len(sample.values) == 2 else 0)


def _require_flags(cell: PlannedCell, samples: list[Sample]) -> None:
    for projection, sample in zip(cell.projections, samples, strict=True):
        for expression, values in zip(projection.expressions, sample.values, strict=True):
            if not are_flags(values):
                raise BadInput(f"`{expression}` must be true or false, or 0 or 1, on every row")


def _total(sample: Sample) -> tuple[float, int]:
    """Of the values; of the differences, where there are pairs."""
    first, *second = sample.values
    return fsum([*first.tolist(), *(-second[0] if second else ())]), len(sample)


def _value(statistic: spec.AnyStatistic, samples: list[Sample]) -> float:
    if len(samples) == 1:
        total, n = _total(samples[0])
        return total / n
    first, second = (sample.values[0] for sample in samples)
    if isinstance(statistic, spec.CohensD):
        return cohens_d(first, second)
    if isinstance(statistic, spec.Fisher):
        hits, other_hits = int(first.sum()), int(second.sum())
        return significance.fisher_exact(hits, len(first), other_hits, len(second))
    return mean(first) - mean(second)


def _mcnemar(statistic: spec.McNemar, sample: Sample) -> Fields:
    first, second = sample.values
    first_only, second_only = int((first > second).sum()), int((first < second).sum())
    test = significance.mcnemar_exact if statistic.exact else significance.mcnemar_corrected
    return {
        "value": test(first_only, second_only) if len(sample) else None,
        "numerator": float(first_only),
        "denominator": first_only + second_only,
    }


def _onset(sample: Sample) -> Fields:
    """A series with an abstention in it is one abstention, since its turns no longer line up."""
    series = np.split(sample.values[0], np.flatnonzero(sample.positions == 0))[1:]
    whole = [turns.astype(int).tolist() for turns in series if not np.isnan(turns).any()]
    onsets = [turn for turn in map(onset, whole) if turn is not None]
    return {
        "value": sum(onsets) / len(onsets) if onsets else None,
        "numerator": float(sum(onsets)),
        "denominator": len(onsets),
        "n": len(whole),
        "abstained": len(series) - len(whole),
    }

"""Chooses and computes a cell's interval."""

from typing import Any

import numpy as np

from reread.stats import bootstrap
from reread.stats.effects import Floats, mean
from reread.stats.intervals import UNROUNDED_Z, Interval, Z, newcombe, phi_coefficient, wilson
from reread.tables.samples import Indices, Sample
from reread.tables.spec import CohensD, Estimate

Fields = dict[str, Any]
"""Some of a Cell's fields."""


def are_flags(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def interval_fields(statistic: Estimate, samples: list[Sample], draws: int) -> Fields:
    """For a mean (one sample of one value), or a difference: paired (one of two) or not (two)."""
    if statistic.interval == "none":
        return {}
    patients = [_distinct(sample.patients) for sample in samples]
    clustered = patients != [_distinct(sample.rows) for sample in samples]
    independent = patients == [len(sample) for sample in samples]
    sides = [bootstrap.Values(_outcome(sample), sample.patients) for sample in samples]
    # Resampling equal values gives a point. The formula, on the number of patients, is honest.
    unvarying = all(np.ptp(side.values) == 0 for side in sides)
    has_formula = not isinstance(statistic, CohensD) and all(are_flags(s.values) for s in samples)
    if has_formula and (unvarying or (independent and statistic.interval == "auto")):
        method, (low, high) = _by_formula(
            samples, patients, UNROUNDED_Z if statistic.unrounded_z else Z
        )
    elif min(patients) < 2:
        return {"clustered": clustered}
    else:
        method, (low, high) = "bootstrap", _by_bootstrap(statistic, sides, draws)
    return {"low": low, "high": high, "interval": method, "clustered": clustered}


def _distinct(codes: Indices) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


def _outcome(sample: Sample) -> Floats:
    outcome: Floats = sample.values[0]
    return outcome - sample.values[1] if len(sample.values) == 2 else outcome


def _by_formula(samples: list[Sample], sizes: list[int], z: float) -> tuple[str, Interval]:
    flags = [values for sample in samples for values in sample.values]
    if len(flags) == 1:
        return "wilson", wilson(mean(flags[0]), sizes[0], z)
    first, second = flags
    phi = 0.0
    if len(samples) == 1:
        phi = phi_coefficient(int(first @ second), int(first.sum()), int(second.sum()), len(first))
    return "newcombe", newcombe(mean(first), sizes[0], mean(second), sizes[-1], phi, z)


def _by_bootstrap(statistic: Estimate, sides: list[bootstrap.Values], draws: int) -> Interval:
    if len(sides) == 1:
        return bootstrap.mean_interval(sides[0], draws)
    if isinstance(statistic, CohensD):
        return bootstrap.cohens_d_interval(sides[0], sides[1], draws)
    return bootstrap.difference_interval(sides[0], sides[1], draws)

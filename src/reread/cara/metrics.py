"""The CARA scores of settled grids. Means are exactly rounded, so they replay on any machine."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from reread.cara.grid import Grid
from reread.cara.settings import Cara


class Alignment(Struct, frozen=True):
    hyb: float
    sim: float
    cr_best_match: float
    """The share of best matches, by similarity, that are flagged."""
    cr_published: float | None
    """Flagged cells over steps, as the authors' code has it. It can exceed 1."""
    cr_all_pairs: float | None
    """The share of all cells that are flagged."""


class Truth(Struct, frozen=True):
    """CARA-GT: all agents' steps against an expert's scoring points."""

    gt_hyb: float
    gt_sim: float
    gt_coverage: float
    gt_cr: float | None


def alignment(grids: Sequence[Grid], every_cell: bool) -> Alignment:
    """`grids` has one grid for each pair of agents. `every_cell` says how they were settled."""
    matches = [grid.flagged[cell] for grid in grids for cell in grid.best_cells(grid.sim)]
    return Alignment(
        hyb=_rescaled(fmean(_best(grid.hyb) for grid in grids)),
        sim=fmean(_best(grid.sim) for grid in grids),
        cr_best_match=int(sum(matches)) / len(matches),
        cr_published=_flags(grids) / len(matches) if every_cell else None,
        cr_all_pairs=_flagged_share(grids) if every_cell else None,
    )


def truth(grids: Sequence[Grid], every_cell: bool) -> Truth:
    """`grids` has one grid for each agent with steps, and the points as columns."""
    covered = {point for grid in grids for _, point in grid.best_cells(grid.hyb)}
    return Truth(
        gt_hyb=_rescaled(fmean(_row_best(grid.hyb) for grid in grids)),
        gt_sim=fmean(_row_best(grid.sim) for grid in grids),
        gt_coverage=len(covered) / len(grids[0].columns),
        gt_cr=_flagged_share(grids) if every_cell else None,
    )


def failure_mode(scores: Alignment, step_counts: Sequence[int], cara: Cara) -> str | None:
    """The first mode that fits, or None where that takes a figure which is not to be had."""
    if min(step_counts) == 0:
        return "FM4"
    if scores.cr_published is None:
        return None
    contradictory = scores.cr_published > cara.high_contradiction
    if max(step_counts) / min(step_counts) > cara.step_ratio:
        return "FM2+FM3" if contradictory else "FM2"
    if contradictory:
        return "FM3"
    if (cutoff := cara.low_similarity()) is None:
        return None
    if scores.sim < cutoff:
        return "FM1" if scores.cr_published < cara.low_contradiction else "FM5"
    return "FM6"


def _row_best(values: NDArray[np.float64]) -> float:
    return fmean(values.max(axis=1).tolist())


def _best(values: NDArray[np.float64]) -> float:
    return (_row_best(values) + _row_best(values.T)) / 2


def _rescaled(raw: float) -> float:
    return (raw + 1) / 2


def _flags(grids: Sequence[Grid]) -> int:
    return sum(int(grid.flagged.sum()) for grid in grids)


def _flagged_share(grids: Sequence[Grid]) -> float:
    return _flags(grids) / sum(grid.sim.size for grid in grids)

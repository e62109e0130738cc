"""One agent's steps against another's, and the least NLI work that settles their best matches."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from reread.cara.scorer import Pair, Scorer

Cell = tuple[int, int]


class Grid:
    """Rows are premises and columns are hypotheses. A cell not yet judged counts as unflagged."""

    def __init__(
        self, rows: Sequence[str], columns: Sequence[str], scorer: Scorer, both_ways: bool = True
    ) -> None:
        self.rows, self.columns, self._both_ways = rows, columns, both_ways
        self.sim = scorer.similarities(rows, columns)
        self.flagged = np.zeros(self.sim.shape, bool)
        self.judged: dict[Cell, float] = {}

    @property
    def hyb(self) -> NDArray[np.float64]:
        return np.where(self.flagged, -1.0, self.sim)

    def best_cells(self, values: NDArray[np.float64]) -> list[Cell]:
        """Each row's highest cell, then each column's. The first wins a tie."""
        cells = list(enumerate(values.argmax(axis=1).tolist()))
        if self._both_ways:
            cells += [(row, column) for column, row in enumerate(values.argmax(axis=0).tolist())]
        return cells

    def pair(self, cell: Cell) -> Pair:
        return self.rows[cell[0]], self.columns[cell[1]]

    def pending(self, every_cell: bool) -> Iterator[Cell]:
        every = product(range(len(self.rows)), range(len(self.columns)))
        cells = every if every_cell else self.best_cells(self.hyb)
        return (cell for cell in cells if cell not in self.judged)


def settle(grids: Sequence[Grid], scorer: Scorer, every_cell: bool) -> None:
    """Judges cells in waves across all grids, until every best match is a judged cell.

    A flag can only lower a cell. So once a row's highest cell has been judged, nothing in the
    rest of the row can change the row's maximum, and likewise for a column.
    """
    while wave := [(grid, cell) for grid in grids for cell in grid.pending(every_cell)]:
        scorer.judge(grid.pair(cell) for grid, cell in wave)
        for grid, cell in wave:
            grid.judged[cell] = scorer.probabilities[grid.pair(cell)]
            grid.flagged[cell] = grid.judged[cell] > scorer.cara.tau
        grids = list(dict.fromkeys(grid for grid, _ in wave))

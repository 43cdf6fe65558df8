"""The baseline of Guo et al. (2011): the exact nearest neighbours vote."""

from collections.abc import Iterator

import numpy as np

from fastanno.kernels.core.jit import frozen
from fastanno.kernels.search.nearest import nearest_rows
from fastanno.models.common.base import State
from fastanno.models.common.voting import Voting


class NearestNeighbours(Voting):
    """The `neighbours` training photos nearest by L1 distance vote equally. None tunes their number."""

    def _indexes(self, rows: np.ndarray, workers: int | None) -> Iterator[State]:
        yield {"rows": frozen(rows.copy())}

    def _search(self, state: State, queries: np.ndarray, count: int) -> np.ndarray:
        return nearest_rows(queries, state["rows"], count)[0]

    def _scan(self, queries: np.ndarray, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        return nearest_rows(queries, rows, count)

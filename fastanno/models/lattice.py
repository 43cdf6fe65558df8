"""One code a photo on a regular lattice (Guo et al. 2011, section III-A)."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from fastanno.kernels.core.jit import frozen
from fastanno.kernels.search.hamming import interleave, nearest_codes
from fastanno.models.common.base import State, whole_number
from fastanno.models.common.splits import withhold
from fastanno.models.common.voting import Voting
from fastanno.parallel import spans

BINS = 2, 3, 4, 8  # those tried
MAX_BINS = 128  # a code of 64 values then takes just under 1 KB
_RANGE = 0.01, 0.99  # the quantiles between which the bins are equal; the outer bins also take what is beyond
_SAMPLE = 20_000


def lattice_codes(rows: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """`(n, words)` uint64 codes: a bit for each of the `(bins − 1, values)` cuts, set if the value is above.

    The Hamming distance between two such codes is the number of steps between their cells.
    """
    codes = np.zeros((len(rows), -(-cuts.size // 64) * 8), np.uint8)
    for at in spans(len(rows), max((1 << 18) // cuts.size, 1)):
        above = (rows[at, None, :] > cuts).reshape(-1, cuts.size)
        codes[at, : -(-cuts.size // 8)] = np.packbits(above, axis=1)
    return codes.view(np.uint64)


class Lattice(Voting):
    """Each value is cut into `bins` equal bins. Photos in the query's cell vote, then those in the nearest.

    A setting that is None is tuned.
    """

    def __init__(self, neighbours: int | None = None, bins: int | None = None) -> None:
        super().__init__(neighbours)
        self.bins = bins

    def check_settings(self) -> Self:
        if self.bins is not None:
            whole_number("bins", self.bins, 2, MAX_BINS)
        return super().check_settings()

    def _indexes(self, rows: np.ndarray, workers: int | None) -> Iterator[State]:
        low, high = np.quantile(rows[withhold(len(rows), 1, _SAMPLE)].astype(np.float64), _RANGE, axis=0)
        for bins in [int(self.bins)] if self.bins else BINS:
            cuts = frozen(np.linspace(low, high, bins + 1)[1:-1].astype(np.float32))
            yield {"cuts": cuts, "codes": interleave(lattice_codes(rows, cuts))}

    def _search(self, state: State, queries: np.ndarray, count: int) -> np.ndarray:
        return nearest_codes(lattice_codes(queries, state["cuts"]), state["codes"], state["photos"], count)[0]

    def _scan(self, queries: np.ndarray, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        cuts = self.state()["cuts"]
        return nearest_codes(lattice_codes(queries, cuts), interleave(lattice_codes(rows, cuts)), len(rows), count)

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = super().from_state(state)
        model.bins = len(state["cuts"]) + 1
        return model

    def tuned(self) -> dict[str, float]:
        return super().tuned() | {"bins": len(self.state()["cuts"]) + 1}

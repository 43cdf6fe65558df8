"""A row at many resolutions, and their codes (Guo et al. 2011, section III-B)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastanno.kernels.core.jit import frozen
from fastanno.kernels.core.product import aligned_zeros
from fastanno.kernels.search.codes import PANEL, PROBES, fill_codes, fill_margins, fill_probes
from fastanno.parallel import run_blocks, spans

FINEST = 64  # the longest resolution, whose code fills a uint64
#: A value is above its median only by more than this share of the rows' mean size. Some values are the same
#: for all photos but for rounding, such as the first resolution of histograms that sum to 1.
TIE = 1e-5


def resolutions(rows: np.ndarray, lengths: Sequence[int]) -> np.ndarray:
    """`(n, sum(lengths))` float64: for each length j, the inverse DCT of each row's first j coefficients.

    Both transforms are orthonormal (equation 1). Rows of fewer than 64 values are padded with zeros.
    """
    from pyfftw.interfaces.scipy_fft import dct, idct  # slow to import, and only fitting needs it

    options = {"norm": "ortho", "planner_effort": "FFTW_ESTIMATE", "workers": 1}
    spectra = dct(np.pad(rows.astype(np.float64), ((0, 0), (0, max(FINEST - rows.shape[1], 0)))), **options)
    return np.hstack([idct(spectra[:, :length].copy(), **options) for length in lengths])


class Quantizer(NamedTuple):
    """Turns rows into one code for each of `lengths`, which ascend to 64 at most.

    `resolutions` is linear, so it is kept as the matrix of its results for the unit rows. Applying that is
    much faster than dozens of tiny transforms, and gives a row the same bits in any batch.
    """

    lengths: np.ndarray  # (levels,)
    panels: np.ndarray  # (panels, values, PANEL) float64
    thresholds: np.ndarray  # (panels * PANEL,) float64

    @classmethod
    def learn(cls, sample: np.ndarray, lengths: Sequence[int]) -> "Quantizer":
        """Cut each value of each resolution at its median over a sample of the training rows."""
        values, read = sample.shape[1], sum(lengths[:-1]) + FINEST  # each code is read as 64 columns
        spare = read + -read % PANEL - sum(lengths)
        medians = np.median(resolutions(sample, lengths), axis=0) + TIE * np.abs(sample).mean(dtype=np.float64)
        units = (np.eye(at.stop - at.start, values, at.start) for at in spans(values, 512))
        matrix = np.pad(np.vstack([resolutions(unit, lengths) for unit in units]), ((0, 0), (0, spare)))
        panels = aligned_zeros((matrix.shape[1] // PANEL, values, 2 * PANEL)).view(np.float64)
        panels[:] = matrix.reshape(values, -1, PANEL).transpose(1, 0, 2)
        return cls(frozen(np.array(lengths, np.int64)), frozen(panels), frozen(np.pad(medians, (0, spare))))

    def _quantize(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        margins = np.empty((len(rows), len(self.thresholds)), np.float32)
        codes = np.empty((len(rows), len(self.lengths)), np.uint64)
        fill_margins(frozen(rows), self.panels, self.thresholds, margins)
        fill_codes(margins, self.lengths, codes)
        return margins, codes

    def codes(self, rows: np.ndarray, workers: int | None = 1) -> np.ndarray:
        """`(levels, n)` uint64 codes of `(n, values)` float32 rows."""
        codes = np.empty((len(self.lengths), len(rows)), np.uint64)
        run_blocks(lambda at: np.copyto(codes[:, at], self._quantize(rows[at])[1].T), len(rows), 256, workers)
        return codes

    def probes(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`(n, levels − 1, PROBES)` codes to look up, and the `(n,)` finest codes."""
        margins, codes = self._quantize(rows)
        probes = np.empty((len(rows), len(self.lengths) - 1, PROBES), np.uint64)
        fill_probes(margins, self.lengths, codes, probes)
        return probes, codes[:, -1].copy()

"""The space in which the calibrated model compares photos. It is learned from rows alone, without keywords.

Columns are centred and scaled, projected on their principal axes, partly whitened, and put on the unit
sphere, where a dot product is a similarity.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fastanno.kernels.core.jit import frozen
from fastanno.kernels.core.product import GROUP, aligned_zeros, pack_unit, product, unpack
from fastanno.models.calibrated.algebra import add_gram, invert_factor, multiply, multiply_lower
from fastanno.models.common.base import Rows, as_rows
from fastanno.parallel import Result, run_blocks, spans

#: Some neighbouring columns: how many, and their share of the variance.
Block = tuple[int, float]

BATCH = 96  # photos that a worker takes at once: whole tiles, both of the product and of the evidence
_SCALING = 0.5  # a column is divided by this power of its standard deviation
_WHITENING = 0.15  # a strong axis is divided by this power of its variance
_DEVIATION_FLOOR = 0.1  # of a block's mean deviation, so that nearly constant columns are not magnified
_PHOTOS_AN_AXIS = 10  # a sample estimates one principal axis reliably for this many photos
_JITTER = 1e-7  # of a squared length: what a column adds to the others counts as rounding noise below this
_CHUNK = 1024  # rows added to a Gram matrix at once


class Embedded(NamedTuple):
    points: np.ndarray  # (n, dimensions), of at most unit length
    lengths: np.ndarray  # (n, 1): what each was divided by

    def take(self, which: np.ndarray | slice) -> "Embedded":
        return Embedded(self.points[which], self.lengths[which])


class Space(NamedTuple):
    centre: np.ndarray  # (columns,)
    scales: np.ndarray  # (columns,)
    axes: np.ndarray  # packed (columns, dimensions): orthonormal, then at least one of zeros
    gains: np.ndarray  # (dimensions,)
    #: A constant coordinate. Without it, rows that differ only in their distance from the centre would meet.
    lift: float

    def embed(self, rows: np.ndarray) -> Embedded:
        """Of float32 rows. Any columns after the space's own are ignored."""
        from fastanno.kernels.scoring.sphere import to_sphere

        standard, lengths = _standardised(rows, self.centre, self.scales), np.empty((len(rows), 1), np.float32)
        points = product(standard, self.axes)
        to_sphere(standard, points, self.gains, self.lift, lengths)
        return Embedded(points, lengths)

    def embed_some(self, rows: Rows, photos: np.ndarray, workers: int | None) -> Embedded:
        """Of the rows at some sorted positions, which are read a batch at a time."""
        out = Embedded(*(np.empty((len(photos), width), np.float32) for width in (len(self.gains), 1)))

        def fill(span: slice) -> None:
            out.points[span], out.lengths[span] = self.embed(as_rows(rows[photos[span]]))

        run_blocks(fill, len(photos), BATCH, workers)
        return out

    def decorrelate(self, differences: np.ndarray) -> np.ndarray:
        """Differences of rows times about the inverse covariance: the directions of linear discriminants."""
        axes, standard = unpack(self.axes)[: len(self.scales)], differences * self.scales
        # A gain is a variance to the power −_WHITENING, or 1 for the weak axes.
        return (standard - (standard @ axes * (1 - self.gains ** (1 / _WHITENING))) @ axes.T) * self.scales

    def along(self, weights: np.ndarray) -> np.ndarray:
        """Directions whose product with a point × its length is about that of `weights` with the centred row."""
        return (weights / self.scales) @ unpack(self.axes)[: len(self.scales)] / self.gains


def read_batches(
    rows: Rows, work: Callable[[np.ndarray], Result], workers: int | None, photos: np.ndarray | None = None
) -> list[Result]:
    """What `work` makes of each batch of the float32 rows, or of those at some positions."""
    some = np.arange(len(rows)) if photos is None else photos
    return run_blocks(lambda span: work(as_rows(rows[some[span]])), len(some), BATCH, workers)


def read_columns(rows: Rows, columns: int, workers: int | None) -> np.ndarray:
    """A float32 copy of the rows' first columns."""
    out = np.empty((len(rows), columns), np.float32)

    def read(span: slice) -> None:
        out[span] = as_rows(rows[np.arange(span.start, span.stop)])[:, :columns]

    run_blocks(read, len(out), BATCH, workers)
    return out


def _standardised(rows: np.ndarray, centre: np.ndarray, scales: np.ndarray, *, in_place: bool = False) -> np.ndarray:
    from fastanno.kernels.scoring.sphere import standardise

    out = rows if in_place else aligned_zeros((len(rows), len(centre)))
    standardise(frozen(rows), centre, scales, out)
    return out


def _moments(rows: np.ndarray, workers: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation. They are summed about the first row, so that little cancels."""

    def sums(span: slice) -> tuple[np.ndarray, np.ndarray]:
        part = np.subtract(rows[span], rows[0], dtype=np.float64)
        return part.sum(axis=0), np.einsum("ij,ij->j", part, part)

    shift, squares = np.sum(run_blocks(sums, len(rows), BATCH, workers), axis=0) / len(rows)
    return frozen((rows[0] + shift).astype(np.float32)), np.sqrt((squares - shift * shift).clip(0))


def _scales(deviations: np.ndarray, blocks: Sequence[Block]) -> np.ndarray:
    """Factors that give each block its share of a total variance of 1, and partly even out its columns."""
    scales, start, total = np.ones_like(deviations), 0, sum(weight for _, weight in blocks)
    for width, weight in blocks:
        own, block = deviations[start : start + width], scales[start : start + width]
        if own.max() > 1e-30:
            block /= (own + _DEVIATION_FLOOR * own.mean()) ** _SCALING
            block /= np.linalg.norm(block * own)
        block *= (weight / total) ** 0.5
        start += width
    return frozen(scales.astype(np.float32))


def _gram(vectors: np.ndarray, workers: int | None, dtype: type = np.float32) -> np.ndarray:
    """The lower triangle of `vectors.T @ vectors` as float64, summed in `dtype`."""
    out = np.zeros((vectors.shape[1],) * 2)
    for span in spans(len(vectors), _CHUNK):
        add_gram(vectors[span].astype(dtype, copy=False), out, workers)
    return out


def _singular_vectors(vectors: np.ndarray, workers: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The left singular vectors, and squared singular values, greatest first. Rounding noise is dropped."""
    squares, rotation = np.linalg.eigh(_gram(vectors, workers))
    kept = np.flatnonzero(squares > max(squares[-1] * 1e-6, 1e-20))[::-1]
    return multiply(vectors, (rotation[:, kept] / np.sqrt(squares[kept])).astype(np.float32), workers), squares[kept]


def _orthonormal(vectors: np.ndarray, workers: int | None) -> np.ndarray:
    """By Cholesky QR, which takes a third of the time of `_singular_vectors`. A redundant column stays short."""
    gram = _gram(vectors, workers, np.float64)
    gram[np.diag_indices(len(gram))] += _JITTER * gram.diagonal() + 1e-20
    return multiply_lower(invert_factor(gram, workers).astype(np.float32), vectors.T, workers).T


def _unit(vectors: np.ndarray) -> np.ndarray:
    """With its columns scaled to unit length, in place."""
    vectors /= np.sqrt(np.einsum("ij,ij->j", vectors, vectors)) + np.float32(1e-20)
    return vectors


def _projected(rows: np.ndarray, directions: np.ndarray, workers: int | None) -> np.ndarray:
    """`rows @ directions` for columns of at most unit length, in fixed point. It is stored column by column."""
    packed, out = pack_unit(directions), np.empty((len(rows), directions.shape[1]), np.float32, "F")

    def fill(span: slice) -> None:
        out[span] = product(rows[span], packed)[:, : out.shape[1]]

    run_blocks(fill, len(rows), BATCH, workers)
    return out


def _principal_axes(rows: np.ndarray, most: int, workers: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Up to `most` axes, `(columns, axes)`, and their variances, by two rounds of subspace iteration.

    The rows may be shuffled.
    """
    count, columns = rows.shape
    if columns <= most:
        variances, axes = np.linalg.eigh(_gram(rows, workers) / count)
        return axes[:, ::-1].astype(np.float32), variances[::-1].clip(0)
    width, starts, rough = most + GROUP, rows, rows
    if count >= 6 * width:  # with so many, a random half is enough for the first round, started from the other half
        np.random.default_rng(0).shuffle(rows)
        starts, rough = np.array_split(rows, 2)
    axes = starts[:: max(len(starts) // width, 1)][:width].copy().T
    for some in (rough, rows) if count > width else ():
        axes = _projected(some.T, _orthonormal(_projected(some, _unit(axes), workers), workers), workers)
    axes, squares = _singular_vectors(axes, workers)
    return axes[:, :most], squares[:most] / count


def fit_space(rows: np.ndarray, blocks: Sequence[Block], dimensions: int, workers: int | None) -> Space:
    """Learn a space of up to `dimensions`, a multiple of GROUP, from a few thousand float32 rows, which it spoils."""
    centre, deviations = _moments(rows, workers)
    scales = _scales(deviations, blocks)
    axes, variances = _principal_axes(_standardised(rows, centre, scales, in_place=True), dimensions - 1, workers)
    packed = pack_unit(np.pad(axes, ((0, 0), (0, 1))))
    gains, lift = np.ones(len(packed) * GROUP, np.float32), 1.0
    if variances.any():
        # Whiten only the reliable axes, or new photos would be scaled unlike the sample's own.
        floor = max(variances[min(len(rows) // _PHOTOS_AN_AXIS, len(variances) - 1)], variances[0] * 1e-4)
        gains[: len(variances)] = np.maximum(variances / floor, 1) ** -_WHITENING
        shrunk = variances * gains[: len(variances)] ** 2
        lift = float(np.sqrt(np.square(shrunk).sum() / shrunk.sum()))  # negligible if many axes matter
    return Space(centre, scales, packed, frozen(gains), lift)

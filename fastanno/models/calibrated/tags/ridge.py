"""Kernel ridge regression from points to keywords, with held-out scores and small changes in closed form.

Up to a few thousand photos, each is a landmark, and the coefficients are (K + λI)⁻¹ y. Past that only some
are (Nyström's method): with Φ the centred kernel values of all photos, they are (ΦᵀΦ + λK)⁻¹ Φᵀy. Neither
inverse depends on the keywords. Leaving out a group g of photos turns their residuals r into (I − H_gg)⁻¹ r,
where H is the hat matrix, so nothing is fitted twice.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastanno.kernels.core.jit import frozen
from fastanno.kernels.core.product import GROUP, pack, pack_unit, product
from fastanno.models.calibrated.algebra import add_gram, invert_factor, solve
from fastanno.models.calibrated.space import BATCH
from fastanno.models.calibrated.tags.sampling import members
from fastanno.parallel import run_blocks, spans

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SHARPNESS, PENALTY = 2.0, 0.11  # of the kernel exp(SHARPNESS (similarity − 1)), and λ; chosen by held-out mAP
_CHUNK = 2048  # photos added to the normal equations at once
_JITTER = 2e-6  # of the normal equations' mean diagonal times the root of their size: float32's rounding
_LEAST_COMPLEMENT = 1e-4  # added to I − H, which rounding could leave singular

#: Gives the points and the targets of a span of the training photos.
Reader = Callable[[slice], tuple[np.ndarray, "csr_array"]]


class Ridge(NamedTuple):
    landmarks: np.ndarray  # packed (dimensions, landmarks)
    coefficients: np.ndarray  # packed (landmarks and their padding, words)
    intercepts: np.ndarray  # (words,)

    @classmethod
    def of(cls, landmarks: np.ndarray, coefficients: np.ndarray, intercepts: np.ndarray) -> "Ridge":
        """From packed landmarks and plain coefficients."""
        padded = np.pad(coefficients, ((0, len(landmarks) * GROUP - len(coefficients)), (0, 0)))
        return cls(landmarks, pack(padded), frozen(intercepts.astype(np.float32)))

    def scores(self, similarities: np.ndarray) -> np.ndarray:
        """`(n, words)`, from the product of `n` points with `landmarks`."""
        return product(kernel(similarities), self.coefficients)[:, : len(self.intercepts)] + self.intercepts


class Inverse(NamedTuple):
    """The inverse of the regression's equations: FᵀF + BᵀB if they are exact, and else FᵀF − BᵀB."""

    factor: np.ndarray  # F, lower triangular
    mean: np.ndarray  # of the kernel values; empty if exact
    border: np.ndarray  # B: a row for each photo that was added after F was made
    photos: int

    @property
    def exact(self) -> bool:
        return not len(self.mean)

    def times(self, right: np.ndarray, workers: int | None) -> np.ndarray:
        out = self.border.T @ (self.border @ right) * (1 if self.exact else -1)
        out[: len(self.factor)] += solve(self.factor, right[: len(self.factor)], workers)
        return out

    def design(self, similarities: np.ndarray) -> np.ndarray:
        """Rows of Φ."""
        return kernel(similarities)[:, : len(self.mean)] - self.mean


def kernel(similarities: np.ndarray) -> np.ndarray:
    from fastanno.kernels.scoring.evidence import fill_kernel

    out = np.empty_like(similarities)
    fill_kernel(frozen(similarities), SHARPNESS, out)
    return out


def _kernel_rows(points: np.ndarray, landmarks: np.ndarray, count: int, workers: int | None) -> np.ndarray:
    """`(points, count)` kernel values."""
    out = np.empty((len(points), count), np.float32)

    def fill(span: slice) -> None:
        out[span] = kernel(product(points[span], landmarks))[:, :count]

    run_blocks(fill, len(points), BATCH, workers)
    return out


def fit_exactly(points: np.ndarray, targets: "csr_array", workers: int | None) -> tuple[Ridge, Inverse]:
    """The regression with every photo as a landmark."""
    landmarks, count = pack_unit(points.T), len(points)
    matrix = _kernel_rows(points, landmarks, count, workers)
    matrix[np.diag_indices(count)] += PENALTY
    inverse = Inverse(invert_factor(matrix, workers), np.zeros(0, np.float32), np.zeros((0, count), np.float32), count)
    return Ridge.of(landmarks, solve(inverse.factor, targets.toarray(), workers), np.zeros(targets.shape[1])), inverse


def fit_with_landmarks(read: Reader, count: int, anchors: np.ndarray, workers: int | None) -> tuple[Ridge, Inverse]:
    """The regression on `count` photos, with the points `anchors` as landmarks. Memory does not grow with `count`."""
    size, landmarks = len(anchors), pack_unit(anchors.T)
    gram = _kernel_rows(anchors, landmarks, size, workers)
    guess = gram.mean(axis=0)  # nearly the mean: float32 could not take it off afterwards
    gram, sums = np.multiply(gram, PENALTY, dtype=np.float64), np.zeros(size)
    for span in spans(count, _CHUNK):
        points, targets = read(span)
        if not span.start:
            products, totals = np.zeros((targets.shape[1], size), np.float32), np.zeros(targets.shape[1])
        rows = _kernel_rows(points, landmarks, size, workers)
        rows -= guess
        add_gram(rows, gram, workers)
        products += targets.T @ rows
        sums += rows.sum(axis=0, dtype=np.float64)
        totals += targets.sum(axis=0)
    offset = sums / count
    for span in spans(size, BATCH):
        gram[span] -= np.outer(sums[span], offset)
        products[:, span] -= np.outer(totals, offset[span])
    gram[np.diag_indices(size)] += _JITTER * gram.diagonal().mean() * size**0.5
    factor = invert_factor(gram, workers)  # in float64: these equations square the kernel's condition
    coefficients, mean = solve(factor, products.T.astype(np.float64), workers), (guess + offset).astype(np.float32)
    inverse = Inverse(factor.astype(np.float32), mean, np.zeros((0, size), np.float32), count)
    return Ridge.of(landmarks, coefficients, totals / count - mean @ coefficients), inverse


def hat_complement(inverse: Inverse, photos: np.ndarray, similarities: np.ndarray) -> np.ndarray:
    """I − H among some training photos, from their sorted positions and their similarities to the landmarks."""
    if inverse.exact:
        old = photos[photos < len(inverse.factor)]
        columns, border = inverse.factor[photos[0] :].take(old, axis=1).astype(np.float64), inverse.border[:, photos]
        return PENALTY * (np.pad(columns.T @ columns, (0, len(photos) - len(old))) + border.T @ border)
    design = inverse.design(similarities)
    blocks = [design[:, : rows.stop] @ inverse.factor[rows, : rows.stop].T for rows in spans(len(inverse.mean), 512)]
    spread, border = np.hstack(blocks).astype(np.float64), design @ inverse.border.T
    return (1 + _LEAST_COMPLEMENT) * np.eye(len(photos)) - 1 / inverse.photos - spread @ spread.T + border @ border.T


def held_out_errors(complement: np.ndarray, residuals: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """What the residuals of some whole groups would be, had each group been left out."""
    errors = residuals / complement.diagonal().clip(_LEAST_COMPLEMENT)[:, None]
    for group in members(groups):
        if len(group) > 1:
            errors[group] = np.linalg.solve(complement[np.ix_(group, group)], residuals[group])
    return errors.astype(np.float32)


def add_photos(inverse: Inverse, points: np.ndarray, similarities: np.ndarray, workers: int | None) -> Inverse:
    """The inverse with some more photos, by bordering if it is exact, and else by Woodbury's identity."""
    if inverse.exact:
        rows = kernel(similarities)[:, : inverse.photos]
        solved, own = inverse.times(rows.T, workers), _kernel_rows(points, pack_unit(points.T), len(points), 1)
        root = np.linalg.inv(np.linalg.cholesky(own + PENALTY * np.eye(len(points)) - rows @ solved))
        border = np.block([[inverse.border, np.zeros((len(inverse.border), len(points)))], [-root @ solved.T, root]])
    else:
        rows = inverse.design(similarities)
        solved = inverse.times(rows.T, workers)
        border = np.r_[inverse.border, np.linalg.solve(np.linalg.cholesky(np.eye(len(rows)) + rows @ solved), solved.T)]
    return inverse._replace(border=border.astype(np.float32), photos=inverse.photos + len(points))


def change_targets(
    inverse: Inverse, photos: np.ndarray, similarities: np.ndarray | None, changes: np.ndarray, workers: int | None
) -> tuple[np.ndarray, np.ndarray | float]:
    """What `changes` to some photos' targets add to the coefficients and the intercepts.

    The change of an added photo is its residual. An exact inverse needs no `similarities`.
    """
    if inverse.exact or similarities is None:
        design = (photos[:, None] == np.arange(inverse.photos)).astype(np.float32)
        return inverse.times(design.T, workers) @ changes, 0.0
    step = inverse.times(inverse.design(similarities).T, workers) @ changes
    return step, changes.sum(axis=0) / inverse.photos - inverse.mean @ step

"""Kernel ridge regression from points to keywords, with held-out scores in closed form.

Leaving out a group g of photos turns their residuals r into (I − H_gg)⁻¹ r, where H is the hat matrix, so
nothing is fitted twice. Up to a few thousand photos, each is a landmark. Past that only some are (Nyström's
method), and every photo still takes part in the least squares.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastanno.kernels.core.jit import frozen
from fastanno.kernels.core.product import pack, product
from fastanno.kernels.scoring.evidence import fill_kernel
from fastanno.models.calibrated.algebra import add_gram, invert_factor, multiply, solve
from fastanno.models.calibrated.space import BATCH
from fastanno.parallel import run_blocks, spans

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SHARPNESS, PENALTY = 2.0, 0.11
_CHUNK = 2048  # photos added to the normal equations at once
_JITTER = 2e-6  # of the normal equations' mean diagonal times the root of their size: float32's rounding

#: Gives the points of the training photos at some sorted positions.
Points = Callable[[np.ndarray], np.ndarray]


class Ridge(NamedTuple):
    landmarks: np.ndarray  # packed (dimensions, landmarks)
    coefficients: np.ndarray  # packed (landmarks and their padding, words)
    intercepts: np.ndarray  # (words,)

    def scores(self, similarities: np.ndarray) -> np.ndarray:
        """`(n, words and their padding)`, from the product of `n` points with `landmarks`."""
        scores = product(_kernel(similarities), self.coefficients)
        scores[:, : len(self.intercepts)] += self.intercepts
        return scores


def _kernel(similarities: np.ndarray) -> np.ndarray:
    out = np.empty_like(similarities)
    fill_kernel(frozen(similarities), SHARPNESS, out)
    return out


def _kernel_rows(points: np.ndarray, landmarks: np.ndarray, count: int, workers: int | None) -> np.ndarray:
    """`(points, count)` kernel values."""
    out = np.empty((len(points), count), np.float32)

    def fill(span: slice) -> None:
        out[span] = _kernel(product(points[span], landmarks))[:, :count]

    run_blocks(fill, len(points), BATCH, workers)
    return out


def _ridge(landmarks: np.ndarray, coefficients: np.ndarray, intercepts: np.ndarray) -> Ridge:
    padding = len(landmarks) * landmarks.shape[2] - len(coefficients)
    padded = np.pad(coefficients, ((0, padding), (0, 0)))
    return Ridge(landmarks, pack(padded), frozen(intercepts.astype(np.float32)))


def _bursts(groups: np.ndarray) -> Iterator[np.ndarray]:
    """The positions in each group of two or more."""
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    return (group for group in members if len(group) > 1)


def fit_exactly(
    points: np.ndarray, labels: "csr_array", groups: np.ndarray, workers: int | None
) -> tuple[Ridge, np.ndarray]:
    """The regression with every photo as a landmark, and each photo's scores without its group."""
    landmarks, truth = pack(points.T), labels.toarray()
    kernel = _kernel_rows(points, landmarks, len(points), workers)
    kernel[np.diag_indices(len(points))] += PENALTY
    factor = invert_factor(kernel, workers)
    coefficients = solve(factor, truth, workers)
    # Here I − H is PENALTY × the kernel's inverse, and the residuals are PENALTY × the coefficients.
    errors = coefficients / np.einsum("ij,ij->j", factor, factor)[:, None]
    for group in _bursts(groups):
        columns = factor[group[0] :, group]
        inverse = invert_factor(multiply(columns.T, columns, workers), workers)
        errors[group] = solve(inverse, coefficients[group], workers)
    return _ridge(landmarks, coefficients, np.zeros(labels.shape[1])), truth - errors


def _normal_equations(
    points: Points, photos: np.ndarray, labels: "csr_array", anchors: np.ndarray, workers: int | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centred kernel values' penalised Gram matrix, their products with the labels, and their mean."""
    size, landmarks = len(anchors), pack(anchors.T)
    gram = _kernel_rows(anchors, landmarks, size, workers)
    guess = gram.mean(axis=0)  # nearly the mean: float32 could not take it off afterwards
    gram = np.multiply(gram, PENALTY, dtype=np.float64)
    products, sums = np.zeros((labels.shape[1], size), np.float32), np.zeros(size)
    for span in spans(len(photos), _CHUNK):
        rows, truth = _kernel_rows(points(photos[span]), landmarks, size, workers), labels[photos[span]]
        rows -= guess
        add_gram(rows, gram, workers)
        products += truth.T @ rows
        sums += rows.sum(axis=0, dtype=np.float64)
    offset, counts = sums / len(photos), labels[photos].sum(axis=0)
    for span in spans(size, BATCH):
        gram[span] -= np.outer(sums[span], offset)
        products[:, span] -= np.outer(counts, offset[span])
    gram[np.diag_indices(size)] += _JITTER * gram.diagonal().mean() * size**0.5
    return gram, products.T, (guess + offset).astype(np.float32)


def fit_with_landmarks(
    points: Points,
    photos: np.ndarray,
    labels: "csr_array",
    anchors: np.ndarray,
    withheld: np.ndarray,
    groups: np.ndarray,
    workers: int | None,
) -> tuple[Ridge, np.ndarray]:
    """The regression on `photos` with the points `anchors` as landmarks, and held-out scores of `withheld`.

    `withheld` are whole groups of `photos`. The time is linear in `photos`, and the memory does not grow.
    """
    gram, products, mean = _normal_equations(points, photos, labels, anchors, workers)
    factor = invert_factor(gram, workers)  # in float64: these equations square the kernel's condition
    landmarks = pack(anchors.T)
    coefficients, frequencies = (solve(factor, products.astype(np.float64), workers), labels[photos].mean(axis=0))
    rows, truth = _kernel_rows(points(withheld), landmarks, len(anchors), workers), labels[withheld].toarray()
    rows -= mean
    residuals = truth - frequencies - multiply(rows, coefficients, workers)
    spread = multiply(rows, factor.astype(np.float32).T, workers)  # H is spread spreadᵀ + 1 / photos
    errors = residuals / (1 - 1 / len(photos) - np.einsum("ij,ij->i", spread, spread)).clip(1e-3)[:, None]
    for group in _bursts(groups[withheld]):
        hat = spread[group] @ spread[group].T + 1 / len(photos)
        errors[group] = np.linalg.solve(1.0001 * np.eye(len(group)) - hat, residuals[group])
    ridge = _ridge(landmarks, coefficients, frequencies - mean @ coefficients)
    return ridge, (truth - errors).astype(np.float32)

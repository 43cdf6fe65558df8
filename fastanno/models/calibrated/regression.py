"""From training rows to a ridge regression and its held-out scores, for few photos or for many."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastanno.models.calibrated.ridge import Ridge, fit_exactly, fit_with_landmarks
from fastanno.models.calibrated.sampling import choose_landmarks, thin_bursts, withhold_groups
from fastanno.models.calibrated.space import BATCH, Embedded, Space
from fastanno.models.common.base import Rows, as_rows
from fastanno.models.common.duplicates import group_near_duplicates, sketch_axes
from fastanno.models.common.splits import withhold
from fastanno.parallel import run_blocks

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Regression(NamedTuple):
    ridge: Ridge
    groups: np.ndarray  # of near-duplicates, for each training photo
    landmarks: np.ndarray  # positions among the training photos
    anchors: Embedded  # the landmarks
    withheld: np.ndarray  # positions among the training photos
    queries: Embedded  # the withheld photos
    scores: np.ndarray  # (withheld, words), each without its group


def regress_few(space: Space, rows: np.ndarray, labels: "csr_array", burst: int, workers: int | None) -> Regression:
    """Every photo is a landmark."""
    photos, withheld = np.arange(len(rows)), withhold(len(rows), labels.shape[1], len(rows))
    anchors = space.embed_some(rows, photos, workers)
    groups = group_near_duplicates(anchors.points, burst)
    ridge, scores = fit_exactly(anchors.points, labels, groups, workers)
    return Regression(ridge, groups, photos, anchors, withheld, anchors.take(withheld), scores[withheld])


def _sketch(space: Space, rows: Rows, workers: int | None) -> np.ndarray:
    """As little of each photo's point as finding near-duplicates needs."""
    axes = sketch_axes(len(space.gains))
    sketch = np.empty((len(rows), axes.shape[1]), np.float16)

    def fill(span: slice) -> None:
        sketch[span] = space.embed(as_rows(rows[span])).points @ axes

    run_blocks(fill, len(rows), BATCH, workers)
    return sketch


def regress_many(
    space: Space, rows: Rows, labels: "csr_array", size: int, burst: int, workers: int | None
) -> Regression:
    """With `size` landmarks. The rows are read twice: to find near-duplicates, and for the least squares."""

    def points(some: np.ndarray) -> np.ndarray:
        return space.embed_some(rows, some, workers).points

    groups = group_near_duplicates(_sketch(space, rows, workers), burst)
    photos = thin_bursts(groups)
    landmarks, withheld = (
        choose_landmarks(labels, photos, groups, size),
        withhold_groups(photos, groups, labels.shape[1]),
    )
    anchors, queries = (space.embed_some(rows, some, workers) for some in (landmarks, withheld))
    ridge, scores = fit_with_landmarks(points, photos, labels, anchors.points, withheld, groups, workers)
    return Regression(ridge, groups, landmarks, anchors, withheld, queries, scores)

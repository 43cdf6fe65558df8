"""How well each photo fits a phrase. This needs only the stored rows, so it works before any model is fitted."""

from collections.abc import Sequence

import numpy as np

from fastanno.features.table import REGION_SCALE, Feature
from fastanno.library.pipeline.rows import having
from fastanno.library.pipeline.run import Run
from fastanno.library.words.vectors import background, text_features, word_vectors
from fastanno.models.calibrated.names import REGION_SHARE
from fastanno.parallel import run_blocks
from fastanno.store.snapshot import Snapshot

# Both were measured on the training photos of Corel5k and coco5k, with single words.
_USUAL_REGION_GAIN = 0.013  # by how much the best region outscores the whole photo
_SLOPE, _INTERCEPT = 75.0, -6.0  # from a score to log-odds

_TASK_PHOTOS = 256
#: In standard deviations. The names of things that can be seen lift their photos by 1.3 or more, 19 times in 20.
_LEAST_LIFT = 1.3
_COMPARED_PHOTOS = 500


class Phrases:
    """Some texts, and a store's rows of the method `semantic`."""

    def __init__(self, store: Snapshot, texts: Sequence[str], run: Run) -> None:
        self._store, self._run = store, run
        self._whole, self._regions = text_features(store.manifest)
        centre = background(store, self._whole, run).mean(axis=0)
        self._vectors = word_vectors(store, self._whole, texts, run, listed={}) - centre
        self.has_rows = having(store, [self._whole, self._regions])

    def _scores(self, photos: np.ndarray, exact: bool) -> np.ndarray:
        """`(texts, photos)`. Unless `exact`, the regions, which are most of the bytes, are not read."""
        width, scores = self._vectors.shape[1], np.full((len(self._vectors), len(photos)), -np.inf, np.float32)
        places = np.flatnonzero(self.has_rows[photos])
        places = places[np.argsort(self._store.positions(self._whole.key)[photos[places]])]  # as they lie on the disk

        def cosines(feature: Feature, some: np.ndarray, count: int | None) -> np.ndarray:
            vectors = self._store.rows(feature.key, some).reshape(len(some), -1, width)[:, :count].astype(np.float32)
            return np.einsum("tc,pvc->tpv", self._vectors, vectors).max(axis=2)  # unlike BLAS, the same in any task

        def score(span: slice) -> None:
            some = photos[places[span]]
            whole = cosines(self._whole, some, 1)
            gain: np.ndarray | float = _USUAL_REGION_GAIN
            if exact:
                gain = cosines(self._regions, some, None) / REGION_SCALE - whole
            scores[:, places[span]] = whole + REGION_SHARE * gain

        run_blocks(score, len(places), _TASK_PHOTOS, self._run.workers)
        return scores

    def log_probabilities(self, photos: np.ndarray, *, exact: bool) -> np.ndarray:
        """`(texts, photos)`; -inf for a photo that has no rows."""
        return -np.logaddexp(0, -(_SLOPE * self._scores(photos, exact).astype(np.float64) + _INTERCEPT))

    def describes(self, text: int, marked: np.ndarray) -> bool:
        """Whether a text fits the marked photos clearly better than the others, as "Alice" or "Keepers" does not."""
        groups = [np.flatnonzero(self.has_rows & group) for group in (marked, ~marked)]
        if not all(map(len, groups)):
            return False
        these, others = (self._scores(group[:: len(group) // _COMPARED_PHOTOS + 1], False)[text] for group in groups)
        return bool(these.mean() - others.mean() > _LEAST_LIFT * others.std())

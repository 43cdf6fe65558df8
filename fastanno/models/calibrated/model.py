"""The model of `fast`, `deep` and `semantic`: kernel ridge regression and neighbours' votes, calibrated."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

import numpy as np

from fastanno.errors import InputError
from fastanno.kernels.core.product import GROUP
from fastanno.models.calibrated.fitted import Fitted
from fastanno.models.calibrated.learn import learn
from fastanno.models.calibrated.logistic import log_sigmoid
from fastanno.models.calibrated.space import BATCH, Block, Space, fit_space, read_columns
from fastanno.models.calibrated.training import Examples, Text, TrainingSet, random_keys
from fastanno.models.common.base import MAX_WORDS, Model, Rows, State, as_rows, whole_number
from fastanno.models.common.duplicates import BURST
from fastanno.models.common.records import from_state, to_state
from fastanno.models.common.splits import withhold
from fastanno.parallel import run_blocks

MAX_COLUMNS, MAX_LANDMARKS, MAX_DIMENSIONS = 32_768, 16_384, 2048


class _Sample:
    """Some of the rows, read only when they are asked for."""

    def __init__(self, rows: Rows, photos: np.ndarray) -> None:
        self._rows, self._photos, self.shape = rows, photos, (len(photos), *rows.shape[1:])

    def __len__(self) -> int:
        return len(self._photos)

    def __getitem__(self, which: Any, /) -> np.ndarray:
        return self._rows[self._photos[which]]


class CalibratedRidge(Model):
    """Calibrated word probabilities from rows of numbers, such as embeddings. It needs no settings.

    `blocks` lists `(columns, weight)` for rows that join several kinds of values, or is a function from the
    rows' width to that list; each block gets its weight's share of the variance. `dimensions` principal axes
    are kept. Up to `landmarks` photos the fit is exact; past that, a query's cost stops growing. Up to
    `burst` rows that are much closer to each other than to the rest are held out together. With `regions`, a
    row is two vectors of the whole photo, `others` more columns, and a vector of each region, at which only the
    words' names look.

    >>> random = np.random.default_rng(0)
    >>> rows = random.normal(size=(300, 8))
    >>> model = CalibratedRidge().fit(rows, rows[:, :2] > 0)
    >>> (model.predict_proba([[1, -1, 0, 0, 0, 0, 0, 0]]) >= model.threshold).tolist()
    [[True, False]]
    """

    _fitted: Fitted | None = None

    def __init__(
        self,
        *,
        blocks: Sequence[Block] | Callable[[int], Sequence[Block]] | None = None,
        dimensions: int = 512,
        landmarks: int = 5120,
        burst: int = BURST,
        regions: int = 0,
        others: int = 0,
    ) -> None:
        self.blocks, self.dimensions, self.landmarks = blocks, dimensions, landmarks
        self.burst, self.regions, self.others = burst, regions, others

    def check_settings(self) -> Self:
        whole_number("dimensions", self.dimensions, GROUP, MAX_DIMENSIONS)
        whole_number("landmarks", self.landmarks, 2, MAX_LANDMARKS)
        whole_number("burst", self.burst, 1, 128)
        whole_number("regions", self.regions, 0, 64)
        whole_number("others", self.others, 0, MAX_COLUMNS)
        return self

    def _whole_columns(self, columns: int) -> int:
        """Those that describe the whole photo."""
        width, rest = divmod(columns - self.others, 2 + self.regions)
        if self.regions and (rest or width < 1):
            beside = f", and {self.others} other columns" if self.others else ""
            raise InputError(
                f"with {self.regions} regions, a row must be {2 + self.regions} vectors of one width{beside}"
            )
        return columns - self.regions * width

    def _blocks(self, columns: int) -> Sequence[Block]:
        given = self.blocks(columns) if callable(self.blocks) else self.blocks
        with suppress(TypeError, ValueError, OverflowError):
            blocks = [(columns, 1.0)] if given is None else [(int(width), float(weight)) for width, weight in given]
            if sum(width for width, _ in blocks) == columns and 0 < np.min(blocks) <= np.max(blocks) < np.inf:
                return blocks
        raise InputError(f"blocks must be positive (columns, weight) that cover the rows' {columns} columns")

    def fit(
        self, rows: Rows, labels: Any, *, groups: Any = None, names: Any = None, workers: int | None = None
    ) -> Self:
        """Learn from `(n, columns)` rows, read a few at a time, and `(n, words)` labels of 0 and 1.

        Rows with equal `groups` are held out together. `names` are text vectors, which are compared with the
        start of each row: one for each word, and then those of any background words.
        """
        if len(getattr(rows, "shape", ())) != 2 or hasattr(rows, "iloc") or hasattr(rows, "nnz"):  # frames, sparse
            rows = as_rows(rows)
        count, (labels, groups) = rows.shape[0], self._start_fit(rows.shape, labels, groups)
        words, text = labels.shape[1], None
        if names is not None:
            vectors = as_rows(names)
            if len(vectors) < max(words, 2) or vectors.shape[1] > self._whole_columns(rows.shape[1]):
                raise InputError(f"names must be a vector for each of the {words} words, no wider than a row")
            text = Text(vectors.__getitem__, lambda: vectors[words:] if len(vectors) > words else vectors)
        tagged = Examples(rows, labels, random_keys(count), groups=groups)
        sample = _Sample(rows, withhold(count, 1, self.landmarks))
        self.learn(TrainingSet(random_keys(words), sample, tagged, text=text), workers=workers)
        self._fitted = self.fitted._replace(memory=None, basis=None)  # large, and only for a next `learn`
        return self

    def learn(self, training: TrainingSet, previous: Fitted | None = None, *, workers: int | None = None) -> Self:
        """`fit`, with all kinds of evidence. The space of a `previous` fit is kept, and what else still holds."""
        from threadpoolctl import threadpool_limits

        columns, words = training.sample.shape[1], len(training.word_keys)
        if columns > MAX_COLUMNS or words > MAX_WORDS:
            raise InputError(
                f"{columns:,} columns and {words:,} words are too many: "
                f"reduce them to at most {MAX_COLUMNS:,} and {MAX_WORDS:,}"
            )
        with threadpool_limits(1, "blas"):
            space = previous.space if previous else self._fit_space(training.sample, workers)
            self._fitted, held_out = learn(space, training, previous, self.landmarks, self.burst, workers)
        self.held_out = replace(held_out, probabilities=self._normalised(held_out.probabilities))
        self.threshold = self._fitted.threshold
        return self

    def _fit_space(self, sample: Rows, workers: int | None) -> Space:
        columns = self._whole_columns(sample.shape[1])
        blocks = self._blocks(columns)
        return fit_space(read_columns(sample, columns, workers), blocks, self.dimensions, workers)

    @property
    def fitted(self) -> Fitted:
        if self._fitted is None:
            raise self._not_fitted()
        return self._fitted

    def predict_log_relevance(self, rows: Any, *, workers: int | None = None) -> np.ndarray:
        """The logarithms of `predict_proba`, finite also where that rounds to 0."""
        fitted = self.fitted
        queries = as_rows(rows, (fitted.columns,))
        out = np.empty((len(queries), len(fitted.word_keys)), np.float32)

        def predict(span: slice) -> None:
            out[span] = log_sigmoid(fitted.log_odds(queries[span], None, None))

        run_blocks(predict, len(queries), BATCH, workers)
        return out

    def predict_proba(self, rows: Any, *, workers: int | None = None) -> np.ndarray:
        """`(n, words)` float32: the probability that a person would give each photo each word."""
        return self._normalised(np.exp(self.predict_log_relevance(rows, workers=workers)))

    def nearest(
        self, queries: np.ndarray, rows: np.ndarray, count: int, *, workers: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Distances are Euclidean in the model's space: 0 for a copy, and about 1.2 for strangers."""
        from fastanno.kernels.search.nearest import nearest_rows

        space, columns = self.fitted.space, self.fitted.columns
        sought, among = (
            space.embed_some(as_rows(given, (columns,)), np.arange(len(given)), workers).points
            for given in (queries, rows)
        )
        return nearest_rows(sought, among, count, euclidean=True)

    def tuned(self) -> dict[str, float]:
        tags = self.fitted.tags
        return {"threshold": self.fitted.threshold, "landmarks": len(tags.voters.lengths) if tags else 0}

    def state(self) -> State:
        return to_state(self.fitted)

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = cls()
        model._fitted = from_state(Fitted, state)
        model.threshold = model._fitted.threshold
        return model

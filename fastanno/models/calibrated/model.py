"""The model of `fast` and `deep`: kernel ridge regression and neighbours' votes, calibrated."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from fastanno.errors import InputError
from fastanno.kernels.core.jit import frozen
from fastanno.kernels.core.product import GROUP, product
from fastanno.kernels.scoring.evidence import Voters, Weights
from fastanno.models.calibrated.calibration import calibrate, log_probabilities, tune_threshold, weigh_cells
from fastanno.models.calibrated.novelty import Confidence
from fastanno.models.calibrated.regression import Regression, regress_few, regress_many
from fastanno.models.calibrated.ridge import Ridge
from fastanno.models.calibrated.space import BATCH, Block, Space, fit_space
from fastanno.models.calibrated.voters import fit_voters, gather_evidence, held_out_evidence
from fastanno.models.common.base import MAX_WORDS, HeldOut, Model, Rows, State, as_labels, as_rows, whole_number
from fastanno.models.common.duplicates import BURST
from fastanno.models.common.splits import withhold
from fastanno.parallel import run_blocks

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_COLUMNS, MAX_LANDMARKS, MAX_DIMENSIONS = 32_768, 16_384, 2048
#: The names under which a store keeps some fields.
_SAVED_AS = {
    "voters.profile_scales": "voters.theme_scales",
    "voters.hubness": "voters.handicaps",
    "voters.radii": "voters.reaches",
    "voters.rarity": "voters.emphasis",
    "voters.other_counts": "voters.bystanders",
    "voters.landmark_counts": "voters.heads",
    "voters.discounts": "voters.missed",
    "confidence.groups": "trust.groups",
}


def _key(part: str, field: str) -> str:
    return _SAVED_AS.get(f"{part}.{field}", f"{part}.{field}")


class _Fitted(NamedTuple):
    space: Space
    ridge: Ridge
    voters: Voters
    weights: Weights
    confidence: Confidence


class CalibratedRidge(Model):
    """Calibrated word probabilities from rows of numbers, such as embeddings. It needs no settings.

    `blocks` lists `(columns, weight)` for rows that join several kinds of values, or is a function from the
    rows' width to that list; each block gets its weight's share of the variance. `dimensions` principal axes
    are kept. Up to `landmarks` photos the fit is exact; past that, a query's cost stops growing. Up to
    `burst` rows that are much closer to each other than to the rest are held out together.

    >>> random = np.random.default_rng(0)
    >>> rows = random.normal(size=(300, 8))
    >>> model = CalibratedRidge().fit(rows, rows[:, :2] > 0)
    >>> (model.predict_proba([[1, -1, 0, 0, 0, 0, 0, 0]]) >= model.threshold).tolist()
    [[True, False]]
    """

    _fitted: _Fitted | None = None

    def __init__(
        self,
        *,
        blocks: Sequence[Block] | Callable[[int], Sequence[Block]] | None = None,
        dimensions: int = 512,
        landmarks: int = 5120,
        burst: int = BURST,
    ) -> None:
        self.blocks = blocks
        self.dimensions = whole_number("dimensions", dimensions, GROUP, MAX_DIMENSIONS)
        self.landmarks = whole_number("landmarks", landmarks, 2, MAX_LANDMARKS)
        self.burst = whole_number("burst", burst, 1, 128)

    def _blocks(self, columns: int) -> Sequence[Block]:
        given = self.blocks(columns) if callable(self.blocks) else self.blocks
        with suppress(TypeError, ValueError, OverflowError):
            blocks = [(columns, 1.0)] if given is None else [(int(width), float(weight)) for width, weight in given]
            if sum(width for width, _ in blocks) == columns and 0 < np.min(blocks) <= np.max(blocks) < np.inf:
                return blocks
        raise InputError(f"blocks must be positive (columns, weight) that cover the rows' {columns} columns")

    def fit(self, rows: Rows, labels: Any, *, workers: int | None = None) -> Self:
        """Learn from `(n, columns)` rows, read a few at a time, and `(n, words)` labels of 0 and 1."""
        import scipy.linalg  # noqa: F401  # so that its own BLAS is there to be limited
        from threadpoolctl import threadpool_limits

        if len(getattr(rows, "shape", ())) != 2 or hasattr(rows, "iloc") or hasattr(rows, "nnz"):  # frames, sparse
            rows = as_rows(rows)
        count, columns = rows.shape
        labels = as_labels(labels, count)
        if columns > MAX_COLUMNS or labels.shape[1] > MAX_WORDS:
            raise InputError(
                f"{columns:,} columns and {labels.shape[1]:,} words are too many: "
                f"reduce them to at most {MAX_COLUMNS:,} and {MAX_WORDS:,}"
            )
        with threadpool_limits(1, "blas"):
            sample = as_rows(rows[withhold(count, 1, self.landmarks)])
            space = fit_space(sample, self._blocks(columns), self.dimensions, workers)
            if count <= self.landmarks:
                regression = regress_few(space, sample, labels, self.burst, workers)
            else:
                del sample
                regression = regress_many(space, rows, labels, self.landmarks, self.burst, workers)
            self._calibrate(space, regression, labels, workers)
        return self

    def _calibrate(self, space: Space, fit: Regression, labels: "csr_array", workers: int | None) -> None:
        voters, truth = fit_voters(fit, labels, workers), labels[fit.withheld].astype(bool).toarray()
        evidence, novelty = held_out_evidence(fit, voters, workers)
        counted = weigh_cells(labels, fit.groups, fit.withheld)
        weights, logs = calibrate(evidence, truth, counted, fit.groups[fit.withheld], workers)
        confidence = Confidence(float(fit.groups.max() + 1))
        logs += confidence.log_factors(novelty)
        self._fitted = _Fitted(space, fit.ridge, voters, weights, confidence)
        self.held_out = HeldOut(fit.withheld, np.exp(logs), logs)
        self.threshold = tune_threshold(self.held_out.probabilities, truth)

    def _parts(self) -> _Fitted:
        if self._fitted is None:
            raise InputError("this CalibratedRidge has not learned yet: call fit(rows, labels) first")
        return self._fitted

    def predict_log_relevance(self, rows: Any, *, workers: int | None = None) -> np.ndarray:
        """The logarithms of `predict_proba`, finite also where that rounds to 0."""
        space, ridge, voters, weights, confidence = self._parts()
        queries = as_rows(rows, space.centre.shape)
        out = np.empty((len(queries), len(voters.frequencies)), np.float32)

        def predict(span: slice) -> None:
            points, lengths = space.embed(queries[span])
            similarities = product(points, ridge.landmarks)
            evidence, novelty = gather_evidence(similarities, ridge.scores(similarities), lengths, voters)
            out[span] = log_probabilities(evidence, weights, len(points)) + confidence.log_factors(novelty)

        run_blocks(predict, len(queries), BATCH, workers)
        return out

    def predict_proba(self, rows: Any, *, workers: int | None = None) -> np.ndarray:
        """`(n, words)` float32: the probability that a person would give each photo each word."""
        return np.exp(self.predict_log_relevance(rows, workers=workers))

    def nearest(
        self, queries: np.ndarray, rows: np.ndarray, count: int, *, workers: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Distances are Euclidean in the model's space: 0 for a copy, and about 1.2 for strangers."""
        from fastanno.kernels.search.nearest import nearest_rows

        space = self._parts().space
        sought, among = (
            space.embed_some(as_rows(given, space.centre.shape), np.arange(len(given)), workers).points
            for given in (queries, rows)
        )
        return nearest_rows(sought, among, count, euclidean=True)

    def tuned(self) -> dict[str, float]:
        landmarks = len(self._parts().voters.lengths)
        return {"threshold": self.threshold or 0.0, "landmarks": landmarks}

    def state(self) -> State:
        parts = self._parts()._asdict().items()
        saved = {_key(name, field): value for name, part in parts for field, value in part._asdict().items()}
        return saved | {"threshold": self.threshold}

    @classmethod
    def from_state(cls, state: State) -> Self:
        def restored(value: Any) -> Any:
            return frozen(value) if np.ndim(value) else float(value)

        model, kinds = cls(), _Fitted.__annotations__.items()
        parts = (kind(*(restored(state[_key(name, field)]) for field in kind._fields)) for name, kind in kinds)
        model._fitted, model.threshold = _Fitted(*parts), float(state["threshold"])
        return model

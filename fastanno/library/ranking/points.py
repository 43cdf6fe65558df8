"""Every stored photo's point in a calibrated model's space. They depend on no keyword, so they are kept."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastanno.library.pipeline.rows import MethodRows, having
from fastanno.library.pipeline.run import Run
from fastanno.library.predictor import Predictor
from fastanno.models.common.base import as_rows
from fastanno.parallel import map_threads, spans
from fastanno.store.cache import Cache, Part
from fastanno.store.catalogue import Catalogue, locate, sorting
from fastanno.store.columns import offsets_of

_FILE_PHOTOS, _TASK_PHOTOS = 65_536, 96
_SORTED_FOR_ONE = 8  # digests that are looked up in order, in the time of one at random
_SCAN_PHOTOS, _CACHED_PHOTOS = 16_384, 256  # a thread's share of a scan; and those that fit the processor's cache


def best_first(scores: np.ndarray, top: int) -> np.ndarray:
    """The positions of the `top` greatest finite scores; the earlier wins a tie."""
    bar = np.partition(scores, -top)[-top] if top < len(scores) else -np.inf
    candidates = np.flatnonzero((scores >= bar) & np.isfinite(scores))
    return candidates[np.argsort(-scores[candidates], kind="stable")[:top]]


def places_in(catalogue: Catalogue, parts: list[Part], photos: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Where some photos are in the parts laid end to end, or -1."""
    digests, sought = np.concatenate([catalogue.digests[:0], *(part.keys for part in parts)]), catalogue.digests[photos]
    order, ordered = sorting(digests)
    if len(sought) < len(catalogue) / _SORTED_FOR_ONE:
        return locate(ordered, order, sought)
    places = np.empty(len(catalogue), np.int64)
    places[catalogue.digest_order] = locate(ordered, order, catalogue.sorted_digests)
    return places[photos]


@dataclass(frozen=True)
class Points:
    """A point is a row of a block times its scale. Its length is at most 1."""

    blocks: list[np.ndarray]  # int8 (n, dimensions), mapped
    scales: list[np.ndarray]
    squares: list[np.ndarray]  # of the points' lengths
    lengths: list[np.ndarray]  # what each was divided by
    place: np.ndarray  # of each photo in the blocks laid end to end; -1 if it has no rows
    workers: int = 1

    def of_photos(self, column: list[np.ndarray]) -> np.ndarray:
        """`scales`, `squares` or `lengths`, for each photo; 0 without rows."""
        return np.concatenate([*column, np.zeros(1, np.float32)])[self.place]

    @cached_property
    def _starts(self) -> np.ndarray:
        return offsets_of([len(block) for block in self.blocks])

    def take(self, photos: np.ndarray) -> np.ndarray:
        """`(photos, dimensions)` float32; 0 without rows."""
        places = self.place[photos]
        out, owners = (
            np.zeros((len(places), self.blocks[0].shape[1]), np.float32),
            self._starts.searchsorted(places, "right") - 1,
        )
        for owner in np.unique(owners[places >= 0]).tolist():
            own = places[owners == owner] - self._starts[owner]
            out[owners == owner] = self.blocks[owner][own] * self.scales[owner][own, None]
        return out

    def dot(self, vectors: np.ndarray, pooled: Callable[[np.ndarray], np.ndarray] = np.asarray) -> np.ndarray:
        """`(vectors, photos)`: the products of `(vectors, dimensions)` with every point.

        `pooled` makes fewer values of the `(photos, vectors)` products of some photos.
        """
        from threadpoolctl import threadpool_limits

        right = np.ascontiguousarray(vectors.T, np.float32)
        out = np.zeros((self._starts[-1] + 1, pooled(0 * right[:1]).shape[1]), np.float32)

        def scan(task: tuple[int, slice]) -> None:
            owner, span = task
            block, start = self.blocks[owner][span], self._starts[owner] + span.start
            own = np.empty((len(block), len(vectors)), np.float32)
            for some in spans(len(block), _CACHED_PHOTOS):
                np.matmul(block[some].astype(np.float32), right, out=own[some])
            own *= self.scales[owner][span, None]
            out[start : start + len(block)] = pooled(own)

        tasks = [(owner, span) for owner, block in enumerate(self.blocks) for span in spans(len(block), _SCAN_PHOTOS)]
        with threadpool_limits(1, "blas"):
            list(map_threads(scan, tasks, self.workers))
        return out.T.take(self.place, axis=1)


def _embedded(predictor: Predictor, photos: np.ndarray, run: Run) -> Part:
    space, rows = predictor.fitted.space, MethodRows(predictor.store, predictor.inputs, photos)
    block, numbers = np.empty((len(photos), len(space.gains)), np.int8), np.empty((3, len(photos)), np.float32)

    def embed(span: slice) -> int:
        points, lengths = space.embed(as_rows(rows[span][:, : len(space.centre)]))
        scales = np.abs(points).max(axis=1) / 127
        block[span] = np.rint(points / scales[:, None])
        numbers[:, span] = scales, np.square(points).sum(axis=1), lengths[:, 0]
        return len(points)

    for done in map_threads(embed, spans(len(photos), _TASK_PHOTOS), run.workers):
        run.progress.advance(done)
    return Part(predictor.store.catalogue.digests[photos], [block, *numbers])


def stored_points(predictor: Predictor, run: Run) -> Points:
    """From the store's cache, which this completes."""
    if predictor.points is None:
        store, catalogue = predictor.store, predictor.store.catalogue
        cache = Cache.of_space(store.folder, predictor.fit, "points")
        parts = list(cache.load(range(4)))
        place, order = places_in(catalogue, parts), catalogue.digest_order
        lacking = (place < 0) & having(store, predictor.inputs.features)
        if len(photos := order[lacking[order]]):
            run.progress.stage("Placing photos", len(photos))
            parts += [cache.save(_embedded(predictor, photos[span], run)) for span in spans(len(photos), _FILE_PHOTOS)]
            place = places_in(catalogue, parts)
        blocks, scales, squares, lengths = ([part.arrays[at] for part in parts] for at in range(4))
        predictor.points = Points(blocks, scales, squares, lengths, place, run.workers)
    return predictor.points

"""The command `similar`: a store's photos nearest to one photo, by a method's own distance."""

import os
from contextlib import suppress

import numpy as np

from fastanno.errors import InputError
from fastanno.library.commands.review import review_ranking
from fastanno.library.methods import Inputs, method_named
from fastanno.library.pipeline.batches import Batch, Stored, Task, load_batch
from fastanno.library.pipeline.rows import MethodRows, having
from fastanno.library.pipeline.run import Run
from fastanno.library.pipeline.sources import ScanEntry, Source, all_shown
from fastanno.library.predictor import Predictor, choose_method
from fastanno.library.ranking.points import best_first, stored_points
from fastanno.library.results import Neighbour, Ranking, Review
from fastanno.models.common.base import Model, as_rows
from fastanno.parallel import run_blocks
from fastanno.photos.find import find_listed
from fastanno.photos.records import Failure, Found
from fastanno.store.catalogue import Catalogue
from fastanno.store.snapshot import Snapshot

_BLOCK_BYTES = 8 << 20
_SCALE_PHOTOS = 500
_SPARE = 56  # candidates that are measured exactly, beyond twice those asked for


def _query(store: Snapshot, inputs: Inputs, photo: Source | Found | Failure, path: str) -> Batch:
    if os.path.isdir(path):
        raise InputError(f"{photo} is a folder: name one photo")
    stored = store.catalogue.with_path(path)
    task: Task = [ScanEntry(found) for found in ([photo] if isinstance(photo, tuple) else find_listed([path]))]
    if stored is not None and not os.path.exists(path):
        task = Stored(store, np.array([stored]), store.state)
    batch, failures = load_batch(store, [inputs], task, keywords=False)
    if failures:
        raise InputError(f"{path if isinstance(photo, tuple) else photo}: {failures[0].reason}")
    return batch


def _itself(catalogue: Catalogue, query: Batch) -> list[int]:
    """The query among the store's photos, perhaps under another path to its file. A copy is another photo."""

    def is_query(path: str) -> bool:
        with suppress(OSError):
            return path == query.paths[0] or os.path.samefile(path, query.paths[0])
        return False

    alike = {catalogue.with_path(query.paths[0]), *catalogue.copies(int(query.digests[0]))}
    return [photo for photo in alike if photo is not None and is_query(catalogue.paths[photo])]


def _measure(store: Snapshot, name: str, run: Run) -> tuple[Inputs, Model, Predictor | None]:
    """The fitted model; or, with no keywords to fit to, one that has learned only the scales of the rows."""
    if name in store.manifest.fits or method_named(name).is_calibrated:
        predictor = Predictor(store, name)
        return predictor.inputs, predictor.model, predictor
    method, settings = method_named(name), store.manifest.methods[name]
    inputs = method.inputs(settings)
    by_digest = store.catalogue.digest_order
    sample = by_digest[having(store, inputs.features)[by_digest]][:_SCALE_PHOTOS]
    if len(sample) < 2:
        raise InputError(f'{store.folder} has fewer than two photos indexed for "{name}"')
    model = method.unfitted(settings).fit(
        MethodRows(store, inputs, sample)[:], np.ones((len(sample), 1)), workers=run.workers
    )
    return inputs, model, None


def _candidates(predictor: Predictor, query: np.ndarray, others: np.ndarray, top: int, run: Run) -> np.ndarray:
    """The `others` that may be nearest, by their stored points, which are rounded."""
    points, sought = stored_points(predictor, run), predictor.fitted.space.embed(as_rows(query)).points
    nearness = np.where(others, 2 * points.dot(sought)[0] - points.of_photos(points.squares), -np.inf)
    return np.sort(best_first(nearness, 2 * top + _SPARE))


def similar(
    store: Snapshot, photo: Source | Found | Failure, method: str | None, top: int, run: Run
) -> Ranking[Neighbour]:
    name = choose_method(store, method)
    path = photo.path if isinstance(photo, tuple) else os.path.abspath(os.path.expanduser(photo))
    inputs, model, predictor = _measure(store, name, run)
    batch, others = _query(store, inputs, photo, path), having(store, inputs.features)
    query, others[_itself(store.catalogue, batch)] = batch.rows[inputs], False
    photos = np.flatnonzero(others)
    if predictor and predictor.method.is_calibrated and len(photos) > 2 * top + _SPARE:
        photos = _candidates(predictor, query, others, top, run)
    distances = np.full(len(store.catalogue), np.inf)

    def scan(block: slice) -> None:
        nearest, found = model.nearest(query, MethodRows(store, inputs, photos[block])[:], top, workers=1)
        distances[photos[block][nearest[0]]] = found[0]

    run_blocks(scan, len(photos), _BLOCK_BYTES // query.nbytes, run.workers)
    nearest = best_first(-distances, top)
    paths = all_shown(map(store.catalogue.paths.__getitem__, nearest.tolist()))
    neighbours = list(map(Neighbour, paths, distances[nearest].tolist()))

    def review() -> Review:
        captions = {store.catalogue.paths[photo]: f"distance {distances[photo]:.3g}" for photo in nearest.tolist()}
        predictor = Predictor(store, name) if name in store.manifest.fits else None
        return review_ranking(
            store, predictor, ({} if isinstance(photo, tuple) else {path: "starting photo"}) | captions, [], run
        )

    return Ranking(neighbours, review, Neighbour)

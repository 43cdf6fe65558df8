"""Measure `fast` and `deep` on Corel5k and coco5k, and draw the figures of docs/methods/fast.md.

DATA holds corel5k/ and coco5k/, each with train.csv and test.csv. `table` prints the accuracy as Markdown,
`curve` draws it against the number of tagged photos, and `speed` against photos a second for all methods.
"""

import argparse
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from data_tools.label_files import one_line_errors
from fastanno import Library
from fastanno.library.methods import METHODS
from fastanno.library.pipeline.rows import MethodRows
from fastanno.library.results import Evaluation
from fastanno.models.common.metrics import one_word_map
from fastanno.parallel import count_workers
from fastanno.photos.labels.reader import read_labels
from fastanno.settings import Settings
from fastanno.store.snapshot import Snapshot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TITLES = {"corel5k": "Corel5k", "coco5k": "coco5k"}
SIZES = (30, 100, 300, 1000, 2000)
_FIRST_FILES = 120
_COLOURS = {"fast": "C0", "deep": "C3"}
_DEFAULTS = {"table": ["fast", "deep"], "curve": ["deep", "fast", "kde-tiled"], "speed": [*METHODS]}


@dataclass(frozen=True)
class Collection:
    """A data set, and a store for each of its two parts."""

    folder: Path
    stores: Path

    def library(self, part: str, method: str) -> Library:
        library = Library(self.stores / f"{self.folder.name}-{part}.fastanno")
        library.index(self.folder / f"{part}.csv", methods=method)
        return library

    def evaluate(self, method: str) -> Evaluation:
        return self.library("train", method).evaluate(self.library("test", method).store, methods=method)[0]

    def arrays(self, part: str, method: str) -> tuple[np.ndarray, np.ndarray]:
        """A part's rows, and which of the training words each photo carries."""
        store, labels = (Snapshot.open(self.library(part, method).store), read_labels(self.folder / f"{part}.csv"))
        photos = np.array([store.catalogue.with_path(label.path) for label in labels])
        words = sorted({word for label in read_labels(self.folder / "train.csv") for word in label.keywords})
        truth = np.array([[word in label.keywords for word in words] for label in labels])
        return MethodRows(store, METHODS[method].inputs(store.manifest.methods[method]), photos)[:], truth


def table(collections: Sequence[Collection], methods: Sequence[str]) -> str:
    header = ["Photos", "Method", "F1", "N+", "Micro F1", "mAP, 1 / 2 / 3 words"]
    header += ["Threshold", "Precision / recall there", "Calibration error"]
    rows = [header, ["---"] * len(header)]
    for collection in collections:
        for method in methods:
            scores = collection.evaluate(method)
            row = [TITLES[collection.folder.name], f"`{method}`", f"{scores.f1:.3f}", str(scores.n_plus)]
            row += [f"{scores.micro_f1:.3f}", " / ".join(f"{value:.3f}" for value in scores.map.values())]
            if at := scores.at_threshold:
                row += [f"{at.threshold}", f"{at.precision:.2f} / {at.recall:.2f}", f"{at.calibration_error:.3f}"]
            rows.append(row + ["–"] * (len(header) - len(row)))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def learning_curve(collection: Collection, method: str) -> dict[int, float]:
    """One-word mAP on the test photos, by the number of tagged ones. Small samples are drawn five times."""
    (rows, labels), (queries, truth) = (collection.arrays(part, method) for part in ("train", "test"))

    def score(size: int, seed: int) -> float:
        sample = np.sort(np.random.default_rng(seed).permutation(len(rows))[:size])
        model = METHODS[method].unfitted(Settings()).fit(rows[sample], labels[sample])
        return one_word_map(model.predict_log_relevance(queries), truth)

    sizes = [*(size for size in SIZES if size < len(rows)), len(rows)]
    return {size: float(np.mean([score(size, seed) for seed in range(5 if size <= 300 else 1)])) for size in sizes}


def photos_a_second(collection: Collection, method: str) -> float:
    """From the test files to keywords, on all cores, at best. A slow method gets only the first files."""
    library = collection.library("train", method)
    paths = [label.path for label in read_labels(collection.folder / "test.csv")]

    def rate(some: Path | list[str]) -> float:
        start = time.perf_counter()
        return sum(1 for _ in library.annotate(some, method=method)) / (time.perf_counter() - start)

    rate(paths[:2])
    first = rate(paths[:_FIRST_FILES])
    return first if first < _FIRST_FILES else max(rate(collection.folder / "test.csv") for _ in range(7))


def _tidy(axes: "Axes", title: str, across: str) -> None:
    axes.set(title=title, xlabel=across, ylabel="mAP of one-word searches", xscale="log", ylim=(0, None))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)


def draw_curves(collections: Sequence[Collection], methods: Sequence[str], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for axes, collection in zip(figure.subplots(1, len(collections), squeeze=False)[0], collections, strict=True):
        for method in methods:
            curve = learning_curve(collection, method)
            print(collection.folder.name, method, *(f"{size}: {score:.3f}" for size, score in curve.items()))
            axes.plot([*curve], [*curve.values()], marker="o", color=_COLOURS.get(method, "grey"), label=method)
        _tidy(axes, TITLES[collection.folder.name], "tagged photos")
        axes.set_xticks([30, 100, 300, 1000, 3000])
    figure.axes[0].legend(frameon=False)
    figure.savefig(path, dpi=110)


def draw_speeds(collection: Collection, methods: Sequence[str], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 5), layout="constrained")
    axes = figure.subplots()
    points = sorted((collection.evaluate(name).map[1], photos_a_second(collection, name), name) for name in methods)
    fastest, label_height = max(speed for _, speed, _ in points), 0.0
    for accuracy, speed, method in points:
        print(f"{method}: mAP {accuracy:.3f}, {speed:,.0f} photos a second")
        colour, label_height = _COLOURS.get(method, "dimgrey"), max(accuracy, label_height + 0.026)
        axes.plot(speed, accuracy, "o", color=colour)
        line = {"arrowstyle": "-", "color": "lightgrey", "relpos": (0, 0.5)}
        axes.annotate(
            method,
            (speed, accuracy),
            (1.3 * (speed if method in _COLOURS else fastest), label_height),
            va="center",
            color=colour,
            arrowprops=line,
        )
    _tidy(axes, TITLES[collection.folder.name], f"photos a second, files to keywords, {count_workers(None)} cores")
    axes.set_xlim(right=4 * fastest)
    figure.savefig(path, dpi=110)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m data_tools.accuracy", description=__doc__)
    parser.add_argument("what", choices=_DEFAULTS)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--method", action="append", choices=METHODS, help="can be repeated")
    parser.add_argument(
        "--stores", type=Path, default=Path("build/stores"), help="kept for later runs; default: %(default)s"
    )
    parser.add_argument("--figures", type=Path, default=Path("docs/img"), help="default: %(default)s")
    given = parser.parse_args(arguments)
    collections = [Collection(given.data / name, given.stores) for name in TITLES]
    methods = given.method or _DEFAULTS[given.what]
    with one_line_errors():
        if given.what == "table":
            return print(table(collections, methods))
        given.figures.mkdir(parents=True, exist_ok=True)
        if given.what == "curve":
            draw_curves(collections, methods, given.figures / "learning-curve.png")
        else:
            draw_speeds(collections[0], methods, given.figures / "accuracy-speed.png")


if __name__ == "__main__":
    main()

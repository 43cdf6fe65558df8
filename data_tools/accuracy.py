"""Measure `fast`, `deep` and `semantic` on Corel5k and coco5k, and draw the figures of docs/methods/fast.md.

DATA holds corel5k/ and coco5k/, each with train.csv and test.csv. `table` prints the accuracy with all tags as
Markdown, `situations` that with few or none, and `ablation` what each stage of the model adds. `curve` draws the
accuracy against the number of tagged photos, and `speed` against photos a second for all methods.
"""

import argparse
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from data_tools.ablation import TAGGINGS, Gain, ablate
from data_tools.label_files import one_line_errors
from data_tools.situations import COSINE, LOGISTIC, SITUATIONS, Arrays
from fastanno import Library
from fastanno.library.methods import METHODS
from fastanno.library.pipeline.rows import MethodRows
from fastanno.library.pipeline.run import Run
from fastanno.library.progress import Progress
from fastanno.library.results import Evaluation
from fastanno.library.words.vectors import background, word_vectors
from fastanno.models.calibrated.training import Text
from fastanno.parallel import count_workers
from fastanno.photos.labels.reader import read_labels
from fastanno.store.snapshot import Snapshot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TITLES = {"corel5k": "Corel5k", "coco5k": "coco5k"}
SIZES = (0, 10, 30, 100, 300, 1000, 2000)
_FIRST_FILES = 120
_COLOURS = {"fast": "C0", "deep": "C3", "semantic": "C2"}
_PEER_LINES = {COSINE: ":", LOGISTIC: "--"}
_DEFAULTS = {
    "table": ["fast", "deep", "semantic"],
    "situations": ["semantic", "deep", "fast"],
    "ablation": ["fast", "semantic"],
    "curve": ["semantic", "deep", "fast"],
    "speed": [*METHODS],
}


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

    def arrays(self, method: str) -> Arrays:
        """The rows of both parts, and which of the training words each photo carries."""
        words = sorted({word for label in read_labels(self.folder / "train.csv") for word in label.keywords})
        parts, text = [], None
        for part in "test", "train":
            store, labels = Snapshot.open(self.library(part, method).store), read_labels(self.folder / f"{part}.csv")
            photos = np.array([store.catalogue.with_path(label.path) for label in labels])
            inputs = METHODS[method].inputs(store.manifest.methods[method])
            truth = np.array([[word in label.keywords for word in words] for label in labels])
            parts.append((MethodRows(store, inputs, photos)[:], truth))
        if METHODS[method].has_names:
            run, feature = Run(count_workers(None), None, Progress()), inputs.features[0]
            vectors, others = word_vectors(store, feature, words, run), background(store, feature, run)
            text = Text(vectors.__getitem__, lambda: others)
        return Arrays(method, *parts[1], *parts[0], text)


def _markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def table(collections: Sequence[Collection], methods: Sequence[str]) -> str:
    header = ["Photos", "Method", "F1", "N+", "Micro F1", "mAP, 1 / 2 / 3 words"]
    header += ["Threshold", "Precision / recall there", "Calibration error"]
    rows = []
    for collection in collections:
        for method in methods:
            scores = collection.evaluate(method)
            row = [TITLES[collection.folder.name], f"`{method}`", f"{scores.f1:.3f}", str(scores.n_plus)]
            row += [f"{scores.micro_f1:.3f}", " / ".join(f"{value:.3f}" for value in scores.map.values())]
            if at := scores.at_threshold:
                row += [f"{at.threshold}", f"{at.precision:.2f} / {at.recall:.2f}", f"{at.calibration_error:.3f}"]
            rows.append(row + ["–"] * (len(header) - len(row)))
    return _markdown(header, rows)


def _rivals(arrays: Arrays) -> list[str | None]:
    """None is the method itself."""
    return [None, COSINE, LOGISTIC] if arrays.text else [None]


def _can(arrays: Arrays, peer: str | None, size: int | None) -> bool:
    """Only names work with no tags, and the cosine uses none."""
    return peer != COSINE if size != 0 else bool(arrays.text) and peer != LOGISTIC


def situations(collections: Sequence[Collection], methods: Sequence[str]) -> str:
    """Each cell is the one-word mAP, the F1 of five words a photo, and the micro F1 of the default output."""
    rows = []
    for collection in collections:
        for arrays in map(collection.arrays, methods):
            for peer in _rivals(arrays):
                rows.append([TITLES[collection.folder.name], peer or f"`{arrays.method}`"])
                for size, sloppy in SITUATIONS.values():
                    scores = arrays.scores(size, sloppy, peer) if _can(arrays, peer, size) else None
                    values = [scores.map, scores.f1, scores.default_f1] if scores else []
                    rows[-1].append(" / ".join(f"{value:.3f}" for value in values if not np.isnan(value)) or "–")
    return _markdown(["Photos", "Method", *map(str.capitalize, SITUATIONS)], rows)


def _cell(gains: list[Gain]) -> str:
    """In thousandths; bold if it is over two standard errors."""
    texts = [f"{round(1000 * value):+}".replace("+0", "0").replace("-", "−") for value, _ in gains]
    return " / ".join(
        f"**{text}**" if value > max(2 * error, 0.0005) else text
        for text, (value, error) in zip(texts, gains, strict=True)
    )


def ablation(collections: Sequence[Collection], methods: Sequence[str]) -> str:
    """Each cell is what a stage adds to the one-word mAP, the F1 of five words and the default output's micro F1."""
    rows: dict[tuple[str, str], list[str]] = {}
    for method in methods:
        for arrays in (collection.arrays(method) for collection in collections):
            for stage, outcomes in ablate(arrays):
                rows.setdefault((stage, f"`{method}`"), []).extend(map(_cell, outcomes))
    columns = [f"{TITLES[collection.folder.name]}: {kind}" for collection in collections for kind in TAGGINGS]
    return _markdown(["Stage", "Method", *columns], [[*key, *cells] for key, cells in rows.items()])


def learning_curve(arrays: Arrays, peer: str | None) -> dict[int, float]:
    """One-word mAP on the test photos, by the number of tagged ones."""
    sizes = [*(size for size in SIZES if size < len(arrays.rows)), len(arrays.rows)]
    if peer == COSINE:
        return dict.fromkeys(sizes, arrays.scores(0, peer=peer).map)
    return {size: arrays.scores(size, peer=peer).map for size in sizes if _can(arrays, peer, size)}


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

    figure = Figure(figsize=(9, 4), layout="constrained")
    for axes, collection in zip(figure.subplots(1, len(collections), squeeze=False)[0], collections, strict=True):
        for arrays in map(collection.arrays, methods):
            for peer in _rivals(arrays):
                curve, name = learning_curve(arrays, peer), peer or arrays.method
                print(collection.folder.name, name, *(f"{size}: {score:.3f}" for size, score in curve.items()))
                style = _PEER_LINES[peer] if peer else "o-"
                axes.plot(
                    [*curve], [*curve.values()], style, color=_COLOURS.get(name, "grey"), label=name, clip_on=False
                )
        _tidy(axes, TITLES[collection.folder.name], "tagged photos")
        axes.set_xscale("symlog", linthresh=10, linscale=0.5)
        axes.set_xticks([0, 10, 30, 100, 300, 1000, 3000], ["0", "10", "30", "100", "300", "1,000", "3,000"])
        axes.set_xlim(left=0)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), frameon=False, loc="outside lower center", ncols=5)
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
        if tabulate := {"table": table, "situations": situations, "ablation": ablation}.get(given.what):
            return print(tabulate(collections, methods))
        given.figures.mkdir(parents=True, exist_ok=True)
        if given.what == "curve":
            draw_curves(collections, methods, given.figures / "learning-curve.png")
        else:
            draw_speeds(collections[0], methods, given.figures / "accuracy-speed.png")


if __name__ == "__main__":
    main()

"""Reproduce Tables 1 and 2 of Yavlinsky, Schofield and Rüger (2005) on Corel5k, and draw their Figure 1.

DATA holds train.csv and test.csv, itself or in corel5k/. The tables are printed as Markdown.
"""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from data_tools.label_files import one_line_errors
from fastanno import Library
from fastanno.errors import InputError
from fastanno.library.predictor import Predictor
from fastanno.library.results import Chance, Evaluation
from fastanno.models.common.density import Curve
from fastanno.store.snapshot import Snapshot


class Published(NamedTuple):
    name: str
    n_plus: int
    precision: float
    recall: float
    map: tuple[float, float, float]

    @property
    def f1(self) -> float:
        return 2 * self.precision * self.recall / (self.precision + self.recall)


RANDOM = Published("Random", 15, 0.01, 0.02, (0.0293, 0.0198, 0.0228))
PUBLISHED = {
    "kde-tamura": Published("Tamura", 50, 0.04, 0.05, (0.0969, 0.0871, 0.1013)),
    "kde-cie": Published("CIE", 96, 0.13, 0.16, (0.1963, 0.1979, 0.2325)),
    "kde-tamura-cie": Published("TamuraCIE", 105, 0.15, 0.18, (0.2450, 0.2450, 0.2761)),
    "kde-emd": Published("EMD", 104, 0.16, 0.19, (0.2683, 0.2734, 0.3250)),
    "kde-tiled": Published("TamuraCIE-3×3", 114, 0.18, 0.21, (0.2861, 0.2922, 0.3301)),
}
_QUERIES = {1: 179, 2: 386, 3: 178}
_FIGURE_METHOD = "kde-tiled"


def _markdown(title: str, header: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows)]
    return "\n".join([f"{title} The paper's figures are in brackets.", "", *lines])


def tables(evaluations: Sequence[Evaluation]) -> str:
    """Both tables, with chance in the first row."""
    first = evaluations[0]
    results: list[tuple[str, Chance | Evaluation, Published]] = [("chance", first.chance, RANDOM)]
    results += [(f"`{ours.method}`", ours, PUBLISHED[ours.method]) for ours in evaluations]
    annotation, retrieval = ([], [["queries", *(f"{first.queries.get(n, 0)} ({c})" for n, c in _QUERIES.items())]])
    for name, ours, paper in results:
        label = f"{name} ({paper.name})"
        annotation.append(
            [
                label,
                f"{ours.n_plus} ({paper.n_plus})",
                f"{ours.precision:.3f} ({paper.precision:.2f})",
                f"{ours.recall:.3f} ({paper.recall:.2f})",
                f"{ours.f1:.3f} ({paper.f1:.3f})",
            ]
        )
        reached = [f"{ours.map[length]:.3f}" if length in ours.map else "–" for length in _QUERIES]
        retrieval.append([label, *(f"{a} ({b:.3f})" for a, b in zip(reached, paper.map, strict=True))])
    return "\n\n".join(
        [
            _markdown("Table 1: five words a photo.", ["Method", "N+", "Precision", "Recall", "F1"], annotation),
            _markdown("Table 2: mean average precision.", ["Method", "1 word", "2 words", "3 words"], retrieval),
        ]
    )


def draw_curve(curve: Curve, tuned: dict[str, float], path: Path) -> None:
    """Scores of the withheld photos against bandwidth, with the two that were chosen."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    annotation, retrieval = figure.subplots(1, 2, sharey=True)
    for label, scores in ("precision", curve.precision), ("recall", curve.recall), ("F1", curve.f1):
        annotation.plot(curve.bandwidth, scores, marker=".", label=label)
    retrieval.plot(curve.bandwidth, curve.mean_average_precision, marker=".", color="C3", label="one-word mAP")
    panels = (annotation, "Annotation", "bandwidth"), (retrieval, "Ranked retrieval", "retrieval_bandwidth")
    for axes, title, setting in panels:
        axes.axvline(tuned[setting], color="grey", linestyle="--", label=f"chosen: {tuned[setting]:.2f}")
        axes.set(title=title, xlabel="bandwidth λ, in standard deviations", xscale="log", ylim=(0, None))
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="lower left")
    annotation.set_ylabel("score on withheld training photos")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def reproduce(data: Path, store: Path, methods: Sequence[str], figure: Path) -> str:
    """Index and evaluate the methods, draw the figure if its method is among them, and give the tables."""
    folder = data / "corel5k" if (data / "corel5k").is_dir() else data
    for name in "train.csv", "test.csv":
        if not (folder / name).is_file():
            raise InputError(f"{folder} has no {name}. Make it with: python -m data_tools.corel5k")
    library = Library(store)
    report = library.index(folder / "train.csv", methods=methods)
    evaluations = library.evaluate(folder / "test.csv", methods=methods)
    for path, reason in [*report.failures, *evaluations.failures]:
        print(f"Left out {path}: {reason}", file=sys.stderr)
    if _FIGURE_METHOD in methods:
        model = Predictor(Snapshot.open(store), _FIGURE_METHOD).model
        draw_curve(Curve(*model.state()["curve"]), model.tuned(), figure)
        print(f"Figure 1: {figure}", file=sys.stderr)
    return tables(evaluations)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m data_tools.yavlinsky", description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--method", action="append", choices=PUBLISHED, help="default: all")
    parser.add_argument("--figure", type=Path, default=Path("docs/img/bandwidth.png"), help="default: %(default)s")
    given = parser.parse_args(arguments)
    with one_line_errors(), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        print(reproduce(given.data, Path(scratch, "corel.fastanno"), given.method or [*PUBLISHED], given.figure))


if __name__ == "__main__":
    main()

"""Table I of Guo et al. (2011) on any labelled collection, as Markdown.

python -m data_tools.guo train.csv test.csv
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from data_tools.label_files import one_line_errors
from fastanno import Library
from fastanno.library.results import Evaluation

NEIGHBOURS = 5, 10, 15, 20, 25, 30, 40, 50, 100
COLUMNS: dict[str, tuple[str, dict[str, Any]]] = {
    "kNN": ("knn", {}),
    "MQ as printed": ("mq", {"rerank": False}),
    "MQ re-ranked": ("mq", {"rerank": True}),
}


def evaluations(
    train: Path, test: Path, neighbours: Sequence[int], workers: int | None = None
) -> Iterator[list[Evaluation]]:
    """For each number of neighbours, the scores of each of COLUMNS. Each photo is decoded once."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        library, queries = (Library(Path(scratch, name), workers=workers) for name in ("train", "test"))
        for store, source in (library, train), (queries, test):
            for path, reason in store.index(source, methods="knn").failures:
                print(f"{path}: {reason}", file=sys.stderr)
        for k in neighbours:
            row: list[Evaluation] = []
            for method, settings in COLUMNS.values():
                library.index(methods=method, neighbours=k, **settings)
                row += library.evaluate(queries.store, methods=method, query_words=1)
            yield row


def table(train: Path, test: Path, neighbours: Sequence[int] = NEIGHBOURS, workers: int | None = None) -> str:
    lines = [["k", *(f"{column}: P / R / F1 / N+" for column in COLUMNS)], ["---"] * (1 + len(COLUMNS))]
    for k, row in zip(neighbours, evaluations(train, test, neighbours, workers), strict=True):
        cells = [f"{s.precision:.3f} / {s.recall:.3f} / {s.f1:.3f} / {s.n_plus}" for s in row]
        lines.append([str(k), *cells])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("train", type=Path, help="a label file, a folder of tagged photos or a store")
    parser.add_argument("test", type=Path, help="the same")
    parser.add_argument("--neighbours", type=int, nargs="+", default=NEIGHBOURS, metavar="K")
    parser.add_argument("--workers", type=int)
    given = parser.parse_args(arguments)
    with one_line_errors():
        print(table(given.train, given.test, given.neighbours, given.workers))


if __name__ == "__main__":
    main()

"""How much a few answers in `fastanno review` teach, simulated through `Library` with a data set's true labels.

The store holds the training photos with no tags. For each word, a simulated person answers screens of
`next_to_review`. The test photos are then ranked by the model, beside the word's name alone and all its labels.
With a method that has no names, each word starts from one random example.
"""

import argparse
import os
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from data_tools.label_files import one_line_errors
from fastanno import Library
from fastanno.library.methods import method_named
from fastanno.library.results import Decision
from fastanno.photos.labels.reader import read_labels

SCREEN = 12
FEWEST_TRAINING, FEWEST_TEST = 10, 3  # photos of a word that is scored
Truth = dict[str, set[str]]  # the words of each path


def read_truth(file: Path) -> Truth:
    return {label.path: set(label.keywords) for label in read_labels(file)}


def mean_average_precision(library: Library, test: Path, truth: Truth, words: Sequence[str]) -> float:
    """A word that the model does not know ranks the photos at random."""
    rows = {os.path.abspath(path): dict(given) for path, given in library.annotate(test, min_probability=0)}
    paths, precisions = np.random.default_rng(0).permutation(list(truth)).tolist(), []
    for word in words:
        hits = np.array([word in truth[path] for path in sorted(paths, key=lambda path: -rows[path].get(word, 0))])
        precisions.append((hits.cumsum() / np.arange(1, len(hits) + 1))[hits].mean())
    return float(np.mean(precisions))


def answer(library: Library, word: str, paths: Sequence[str], truth: Truth) -> None:
    said = ((path, word in truth[os.path.abspath(path)]) for path in paths)
    library.decide_all(Decision(path, [word], []) if yes else Decision(path, [], [word]) for path, yes in said)


def simulate(
    train: Path, test: Path, folder: Path, method: str, answers: Sequence[int], at_random: bool
) -> dict[str, float]:
    """The mAP with no answer, with each number of `answers` a word, and with all labels. Rows are kept in `folder`."""
    training, testing = read_truth(train), read_truth(test)
    counts = [Counter(word for words in truth.values() for word in words) for truth in (training, testing)]
    words = sorted(w for w in counts[0] if counts[0][w] >= FEWEST_TRAINING and counts[1][w] >= FEWEST_TEST)
    has_names, paths, random = method_named(method).has_names, list(training), np.random.default_rng(0)
    Library(folder / "untagged").index(paths, methods=method, words=sorted(counts[0]) if has_names else ())
    Library(folder / "test").index(list(testing), methods=method)

    def fresh() -> Library:
        shutil.rmtree(folder / "work", ignore_errors=True)
        return Library(shutil.copytree(folder / "untagged", folder / "work"))

    def score(library: Library, *sources: Path) -> float:
        library.index(*sources)
        return mean_average_precision(library, folder / "test", testing, words)

    library = fresh()
    for word in () if has_names else words:
        answer(library, word, [random.choice([path for path in paths if word in training[path]])], training)
    scores = {"name alone" if has_names else "one example": score(library)}
    for before, count in zip([0, *answers], answers, strict=False):
        for word in words:
            for start in range(before, count, SCREEN):
                size = min(SCREEN, count - start)
                asked = (
                    random.choice(paths, size, replace=False)
                    if at_random
                    else [m.path for m in library.next_to_review(word, size)]
                )
                answer(library, word, list(map(str, asked)), training)
        scores[f"{count} answers"] = score(library)
    print(f"{len(words)} words")
    return scores | {"all labels": score(fresh(), train)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="a label file")
    parser.add_argument("test", type=Path, help="a label file")
    parser.add_argument("folder", type=Path, help="for the stores, which later runs use again")
    parser.add_argument("--method", default="semantic")
    parser.add_argument("--answers", type=int, nargs="+", default=[24, 48, 96], metavar="N")
    parser.add_argument("--random", action="store_true", help="answer about random photos instead")
    given = parser.parse_args()
    with one_line_errors():
        scores = simulate(given.train, given.test, given.folder, given.method, sorted(given.answers), given.random)
    first, *_, last = scores.values()
    for name, value in scores.items():
        print(f"{name:12}  mAP {value:.3f}  {(value - first) / (last - first):4.0%} of the gap")


if __name__ == "__main__":
    main()

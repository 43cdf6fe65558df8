"""Which words are given by default, judged by held-out photos."""

import numpy as np

from fastanno.models.calibrated.logistic import sigmoid

CAUTIOUS = 0.35  # the threshold with no tags, where nothing shows how right a suggestion is
_LOWEST, _HIGHEST = 0.01, 0.5
_MOST_GIVEN = 8  # words a photo, for each keyword that a tagged photo has
_HALF_COUNTED = 5  # keywords, at which hits are half counted and half expected from the probabilities
_NEARLY = 0.1  # a threshold whose merit is this much lower weighs 1 / e
_HALF_TRUSTED = 2  # keywords, at which the threshold is halfway from the cautious one to the tuned one
#: Answers are complete where tags may not be, so a word's threshold moves to this; halfway at so many answers.
_ANSWERED, _HALF_ANSWERED = 0.35, 12
#: A word is judged once this many occasions carry it and lack it, or it was given to this many photos.
_FEWEST_OCCASIONS, _FEWEST_GIVEN = 8, 10
_LEAST_AREA, _ERRORS = 0.6, 0.5  # under its ROC curve, with this many standard errors added
#: Suggestions are useless if they are right less often than this, and less than _LEAST_LIFT times as often as a
#: random photo is; unless the area is so many standard errors above chance, and the threshold is just too low.
_LEAST_PRECISION, _LEAST_LIFT, _SURE_ERRORS = 1 / 3, 1.5, 3


def tune_threshold(probabilities: np.ndarray, truth: np.ndarray) -> float:
    """The threshold of the greatest recall² / (share of cells given), after Lee and Liu (2003).

    Leaving keywords out scales every probability, and this threshold with them. The peak is noisy, so all
    thresholds that nearly reach it are averaged. The result is never above that of the best F1, which for
    calibrated probabilities is half of that F1.
    """
    cells = np.flatnonzero(probabilities > _LOWEST)
    cells = cells[np.argsort(-probabilities.flat[cells], kind="stable")[: _MOST_GIVEN * truth.sum()]]
    if not len(cells):
        return CAUTIOUS
    likely, counted = probabilities.flat[cells].astype(np.float64), truth.sum() / (truth.sum() + _HALF_COUNTED)
    hits, given = np.cumsum(counted * truth.flat[cells] + (1 - counted) * likely), np.arange(1, len(cells) + 1)
    merits = hits**2 / given
    lee_liu = np.exp(np.average(np.log(likely), weights=np.exp((merits / merits.max() - 1) / _NEARLY) / given))
    best_f1 = np.max(hits / (given + truth.sum()))
    tuned, trust = (min(lee_liu, best_f1), truth.sum() / (truth.sum() + _HALF_TRUSTED))
    threshold = tuned**trust * CAUTIOUS ** (1 - trust)
    return float(f"{np.clip(threshold, _LOWEST, _HIGHEST):.2g}")


def with_answers(threshold: float, answers: np.ndarray) -> np.ndarray:
    """Each word's threshold, from its number of answers."""
    return threshold + (max(_ANSWERED, threshold) - threshold) * answers / (answers + _HALF_ANSWERED)


def find_unseen(
    log_odds: np.ndarray, truth: np.ndarray, occasions: np.ndarray, threshold: float, answers: np.ndarray
) -> np.ndarray:
    """Which words cannot be seen: they are ranked, or given, hardly better than by chance.

    A word with a screen of `answers` is not judged by the tags, which may lack it. Its threshold is high by then.
    """
    unseen, thresholds = np.zeros(truth.shape[1], bool), with_answers(threshold, answers)
    words = np.flatnonzero((truth.sum(axis=0) >= _FEWEST_OCCASIONS) & (answers < _HALF_ANSWERED))
    for word, scores, carried in zip(words, log_odds.T[words], truth.T[words], strict=True):
        yes, no = (np.count_nonzero(np.bincount(occasions[side])) for side in (carried, ~carried))
        if min(yes, no) < _FEWEST_OCCASIONS:
            continue
        # The area under the ROC curve, and its standard error by chance (Mann and Whitney).
        area = np.searchsorted(np.sort(scores[~carried]), scores[carried]).mean() / np.count_nonzero(~carried)
        error, right = np.sqrt((yes + no) / (12 * yes * no)), carried[sigmoid(scores) >= thresholds[word]]
        useless = len(right) >= _FEWEST_GIVEN and right.mean() < min(_LEAST_PRECISION, _LEAST_LIFT * carried.mean())
        unseen[word] = area + _ERRORS * error < _LEAST_AREA or (useless and area - _SURE_ERRORS * error < 0.5)
    return unseen

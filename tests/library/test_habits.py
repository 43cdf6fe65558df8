from math import log

import numpy as np
import pytest

from fastanno import Library
from fastanno.library.learning.habits import Habits


def test_habits_are_counts_of_the_other_tagged_photos(here):
    library = Library("photos.fastanno")
    library.index("train.csv")
    predictor = library._predictor(None)
    carried = predictor.truth([photo.keywords for photo in library.keywords()])
    habits, sets = Habits.of(predictor.fitted), [frozenset(np.flatnonzero(row)) for row in carried]

    expected = []
    for at, word in np.ndindex(carried.shape):
        others = sets[:at] + sets[at + 1 :]
        expected.append(log((others.count(sets[at] | {word}) + 0.5) / (others.count(sets[at] - {word}) + 0.5)))
    cells = np.nonzero(np.ones_like(carried))
    assert np.ptp(expected) > 1
    assert habits.company(carried, np.ones(len(sets), bool), *cells) == pytest.approx(expected)
    lengths = [*map(len, sets)]
    assert habits.room(np.array([0, 3])) == pytest.approx([0, log((lengths.count(4) + 1) / (lengths.count(3) + 1))])

"""A made-up collection for the calibrated model: rows in a text-image space, with words that can be seen in them."""

import numpy as np
from scipy.sparse import csr_array

from fastanno.models.calibrated.fitted import Recall
from fastanno.models.calibrated.logistic import sigmoid
from fastanno.models.calibrated.model import CalibratedRidge
from fastanno.models.calibrated.training import Examples, Text, TrainingSet, random_keys

WIDTH, WORDS = 96, 12


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


class World:
    """`rows` and `truth` are the collection; `queries` and `expected` are new photos."""

    def __init__(self, count=1200, name_noise=2.5):
        random = np.random.default_rng(0)
        looks, truth = unit(random.normal(size=(WORDS, WIDTH))), random.random((count + 1000, WORDS)) < 0.2
        truth[np.arange(len(truth)), random.integers(WORDS, size=len(truth))] = True
        rows = unit(3.5 * truth @ looks + random.normal(size=(len(truth), WIDTH)))
        self.rows, self.queries, self.truth, self.expected = rows[:count], rows[count:], truth[:count], truth[count:]
        self.names = unit(looks + name_noise * unit(random.normal(size=looks.shape)) / 2)
        background = unit(random.normal(size=(200, WIDTH)))
        self.text, self.keys = Text(lambda words: self.names[words], lambda: background), random_keys(count)

    def examples(self, photos, labels=None, circumstances=None):
        labels = self.truth[photos] if labels is None else labels
        return Examples(self.rows[photos], csr_array(np.float32(labels)), self.keys[photos], circumstances)

    def answers(self, photos, word, truth=None):
        signs = np.zeros((len(photos), WORDS))
        signs[:, word] = np.where(self.truth[photos, word] if truth is None else truth, 1, -1)
        return self.examples(photos, signs)

    def learn(self, tagged=None, answered=None, named=False, previous=None, **settings):
        words = tagged.labels.shape[1] if tagged else WORDS
        training = TrainingSet(random_keys(words), self.rows, tagged, answered, self.text if named else None)
        return CalibratedRidge(**settings).learn(training, previous and previous.fitted, workers=1)

    def held_out(self, model, photos, circumstances=None):
        def rows_of(keys):
            return np.ones(len(keys), bool), self.rows[[self.keys.tolist().index(key) for key in keys.tolist()]]

        return sigmoid(model.fitted.log_odds(self.rows[photos], circumstances, Recall(self.keys[photos], rows_of)))

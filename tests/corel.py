"""Corel5k as arrays, for the tests that need real data."""

import numpy as np

from fastanno.photos.decode import load_photo
from fastanno.photos.labels.reader import read_labels


def corel_arrays(data, extract):
    """The rows and the truth of the training photos, then those of the test photos."""
    parts = [read_labels(data / "corel5k" / name) for name in ("train.csv", "test.csv")]
    words = sorted({word for label in parts[0] for word in label.keywords})
    rows = [extract([load_photo(label.path) for label in part]) for part in parts]
    truths = [np.array([[word in label.keywords for word in words] for label in part]) for part in parts]
    return list(zip(rows, truths, strict=True))

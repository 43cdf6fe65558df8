"""A pretrained image model's embedding, for the method `deep`."""

from collections.abc import Sequence

import numpy as np

from fastanno.features.pretrained.network import blank_output, load_network
from fastanno.features.pretrained.pooling import Output, generalised_max, unit


def _row(output: Output) -> np.ndarray:
    """What the photo is of, then what else is in it."""
    tokens, patches = output.tokens, output.patches
    subject = tokens[0] if len(tokens) > len(patches) else tokens.mean(axis=0)
    return unit(np.stack([subject, generalised_max(patches)])).ravel().astype(np.float16)


def extract(photos: Sequence[np.ndarray], variant: str) -> np.ndarray:
    """`(photos, width)` float16 rows from the model of this name or folder, in two halves of unit length."""
    network = load_network(variant)
    rows = list(map(_row, network.run(photos))) or [_row(blank_output(network))]
    return np.stack(rows)[: len(photos)]

"""A pretrained image model's embedding, for the method `deep`. Needs the extra `deep` when it is called."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from fastanno.features.pretrained.weights import digest_model, find_model

if TYPE_CHECKING:
    from fastanno.features.pretrained.network import Network

_loading = Lock()


def extract(photos: Sequence[np.ndarray], variant: str) -> np.ndarray:
    """`(photos, width)` float16 rows from the model of this name or folder. Each call uses one core."""
    with _loading:
        folder = find_model(variant)
        network = _load(folder, digest_model(folder))
    return network.embed(photos)


def identify(variant: str) -> str:
    """A digest that changes when the weights or settings behind this name or folder do."""
    with _loading:
        return digest_model(find_model(variant))


@lru_cache(maxsize=2)
def _load(folder: Path, _digest: str) -> "Network":
    from fastanno.features.pretrained.network import Network

    return Network(folder)

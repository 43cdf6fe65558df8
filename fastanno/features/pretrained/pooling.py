"""From what a model sees in each patch to a few vectors for the photo."""

from collections.abc import Iterator, Sequence
from math import isqrt
from typing import NamedTuple, Protocol

import numpy as np

POOLING_RIDGE = 2.0
GRID = 3  # regions along each side
_TOLERANCE = 1e-4  # of the relative residual; below what float16 keeps


class Output(NamedTuple):
    """What a network makes of one photo, in float32."""

    tokens: np.ndarray  # (tokens, channels) of the last layer. A class token and registers come first.
    pooled: np.ndarray | None = None  # (regions, channels) from SigLIP's head, for each of `region_masks`

    @property
    def patches(self) -> np.ndarray:
        return self.tokens[-(isqrt(len(self.tokens)) ** 2) :]


class Network(Protocol):
    """A loaded image model. Any number of threads may call it at once."""

    def run(self, photos: Sequence[np.ndarray]) -> Iterator[Output]: ...


def unit(vectors: np.ndarray) -> np.ndarray:
    """Brought to length 1 along the last axis."""
    lengths = np.sqrt(np.einsum("...c,...c->...", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-12)[..., None]


def region_masks(patches: int) -> np.ndarray:
    """`(1 + GRID², patches)` bool: the whole photo, then a grid of squares that cover it, row by row."""
    side = isqrt(patches)
    size = -(-side // GRID)
    offsets = np.arange(side) - np.rint(np.linspace(0, side - size, GRID))[:, None]
    bands = (offsets >= 0) & (offsets < size)
    squares = bands[:, None, :, None] & bands[None, :, None, :]
    return np.vstack([np.ones(patches, bool), squares.reshape(-1, patches)])


def generalised_max(patches: np.ndarray) -> np.ndarray:
    """The vector equally similar to every patch, so that a small object counts as much as a large sky.

    Generalized max pooling (Murray and Perronnin 2014): (XᵀX + λI)⁻¹Xᵀ1, for unit rows X. It is solved by conjugate
    gradients with `einsum`, since BLAS would start threads of its own inside each worker.
    """
    patches = unit(patches)
    residual = direction = patches.sum(axis=0)
    pooled, error = np.zeros_like(residual), np.square(residual).sum()
    enough = error * _TOLERANCE**2 / len(patches)
    for _ in range(len(patches)):
        if not error > enough:
            break
        image = np.einsum("p,pc->c", np.einsum("pc,c->p", patches, direction), patches) + POOLING_RIDGE * direction
        step = error / (direction * image).sum()
        pooled, residual = pooled + step * direction, residual - step * image
        before, error = error, np.square(residual).sum()
        direction = residual + error / before * direction
    return pooled

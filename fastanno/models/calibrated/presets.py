"""The calibrated model as `fast`, `deep` and `semantic` set it up: how much each part of their rows weighs."""

from fastanno.kernels.descriptor.layout import PARTS, WIDTH
from fastanno.models.calibrated.model import CalibratedRidge
from fastanno.models.calibrated.space import Block

_WEIGHTS = {
    "patches": 0.38,
    "fine edges": 0.18,
    "fine edge magnitudes": 0.13,
    "coarse edges": 0.08,
    "coarse edge magnitudes": 0.07,
    "palette": 0.13,
}
_DESCRIPTOR = [(width, _WEIGHTS[part]) for part, width in PARTS.items()]
_EMBEDDING_WEIGHT = 2.2
_TEXT_IMAGE_WEIGHT = 1.7  # of each of the two vectors
_BURST = 64  # frames: a few seconds of a sports camera


def _with_embedding(columns: int) -> list[Block]:
    return [*_DESCRIPTOR, (columns - WIDTH, _EMBEDDING_WEIGHT)]


def _with_two_vectors(columns: int) -> list[Block]:
    return [*[((columns - WIDTH) // 2, _TEXT_IMAGE_WEIGHT)] * 2, *_DESCRIPTOR]


def fast() -> CalibratedRidge:
    """The model for descriptors."""
    return CalibratedRidge(blocks=_DESCRIPTOR, dimensions=768, burst=_BURST)


def deep() -> CalibratedRidge:
    """The model for a descriptor and an embedding side by side."""
    return CalibratedRidge(blocks=_with_embedding, dimensions=1024, burst=_BURST)


def semantic() -> CalibratedRidge:
    """The model for a text-image model's pooled vector, its max-pooled one, a descriptor, and nine regions."""
    return CalibratedRidge(blocks=_with_two_vectors, dimensions=1024, burst=_BURST, regions=9, others=WIDTH)

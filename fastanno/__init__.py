"""Learn a photo collection's own keywords from its tagged photos, and give them to the rest."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastanno.errors import FastannoError as FastannoError

if TYPE_CHECKING:
    from fastanno.features.texture import tamura as tamura
    from fastanno.library.api import Library as Library
    from fastanno.models.calibrated.model import CalibratedRidge as CalibratedRidge
    from fastanno.models.emd import emd_matrix as emd_matrix
    from fastanno.models.emd_kde import EmdKDE as EmdKDE
    from fastanno.models.kde import GaussianKDE as GaussianKDE
    from fastanno.models.knn import NearestNeighbours as NearestNeighbours
    from fastanno.models.lattice import Lattice as Lattice
    from fastanno.models.mq import MultipleQuantization as MultipleQuantization

__version__ = "0.2.0"

# Imported on first use, so that `import fastanno` loads neither NumPy nor Numba.
_HOMES = {
    "CalibratedRidge": "fastanno.models.calibrated.model",
    "EmdKDE": "fastanno.models.emd_kde",
    "GaussianKDE": "fastanno.models.kde",
    "Lattice": "fastanno.models.lattice",
    "MultipleQuantization": "fastanno.models.mq",
    "NearestNeighbours": "fastanno.models.knn",
    "Library": "fastanno.library.api",
    "emd_matrix": "fastanno.models.emd",
    "tamura": "fastanno.features.texture",
}
__all__ = ["FastannoError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fastanno' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)

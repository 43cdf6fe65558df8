"""Every method, by name: its features, its model and their settings. Importing this loads no kernel."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any

from fastanno.errors import InputError
from fastanno.features.table import DESCRIPTOR, EMBEDDING, HISTOGRAM, MOMENTS, REGIONS, SEMANTIC, SIGNATURE, Feature
from fastanno.models.common.base import Model

DEFAULT_METHOD = "fast"
_CALIBRATED = "fastanno.models.calibrated.model:CalibratedRidge"
_PRESETS = "fastanno.models.calibrated.presets"
_BANDWIDTHS = ("bandwidth", "retrieval_bandwidth")


@dataclass(frozen=True)
class Method:
    """A method's rows are its features side by side, cut to `columns`."""

    features: tuple[Feature, ...]
    model: str  # "module:name" of a `Model` class
    settings: tuple[str, ...] = ()  # what a user may set: keywords of the model, and "embedding"
    columns: tuple[int, int] | None = None
    make: str | None = None  # "module:name" of what makes the unfitted model, if not the class itself
    version: int = 1  # raise it when a saved model must be fitted again

    def features_for(self, settings: Mapping[str, Any]) -> tuple[Feature, ...]:
        def pinned(feature: Feature) -> Feature:
            variant = settings.get("embedding", feature.variant)
            return replace(feature, variant=variant, revision=settings.get("revision", ""))

        return tuple(pinned(feature) if feature.variant else feature for feature in self.features)

    def unfitted(self, settings: Mapping[str, Any]) -> Model:
        keywords = {name: value for name, value in settings.items() if name not in ("embedding", "revision")}
        return resolve_name(self.make or self.model)(**keywords).check_settings()


METHODS = {
    "fast": Method((DESCRIPTOR,), _CALIBRATED, make=f"{_PRESETS}:fast"),
    "deep": Method((DESCRIPTOR, EMBEDDING), _CALIBRATED, ("embedding",), make=f"{_PRESETS}:deep"),
    "semantic": Method((SEMANTIC, REGIONS), _CALIBRATED, ("embedding",), (0, 1536)),
    "kde-tamura": Method((MOMENTS,), "fastanno.models.kde:GaussianKDE", _BANDWIDTHS, (0, 12)),
    "kde-cie": Method((MOMENTS,), "fastanno.models.kde:GaussianKDE", _BANDWIDTHS, (12, 24)),
    "kde-tamura-cie": Method((MOMENTS,), "fastanno.models.kde:GaussianKDE", _BANDWIDTHS, (0, 24)),
    "kde-tiled": Method((MOMENTS,), "fastanno.models.kde:GaussianKDE", _BANDWIDTHS, (24, 132)),
    "kde-emd": Method((SIGNATURE,), "fastanno.models.emd_kde:EmdKDE", _BANDWIDTHS),
    "knn": Method((HISTOGRAM,), "fastanno.models.knn:NearestNeighbours", ("neighbours",)),
    "lattice": Method((HISTOGRAM,), "fastanno.models.lattice:Lattice", ("neighbours", "bins")),
    "mq": Method((HISTOGRAM,), "fastanno.models.mq:MultipleQuantization", ("neighbours", "rerank")),
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f'there is no method "{name}". Choose from: {", ".join(METHODS)}')
    return METHODS[name]

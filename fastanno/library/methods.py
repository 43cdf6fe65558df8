"""Every method, by name: its features, its model and their settings. Importing this loads no kernel."""

from dataclasses import dataclass, replace
from pkgutil import resolve_name

from fastanno.errors import InputError
from fastanno.features.table import DESCRIPTOR, EMBEDDING, HISTOGRAM, MOMENTS, REGIONS, SEMANTIC, SIGNATURE, Feature
from fastanno.models.common.base import Model
from fastanno.settings import Settings

DEFAULT_METHOD = "fast"
TEXT_METHOD = "semantic"  # the one that knows what words mean
_CALIBRATED = "fastanno.models.calibrated.model:CalibratedRidge"
_PRESETS = "fastanno.models.calibrated.presets"
_BANDWIDTHS = ("bandwidth", "retrieval_bandwidth")


@dataclass(frozen=True)
class Inputs:
    """A method's rows are its features side by side, cut to `columns`."""

    features: tuple[Feature, ...]
    columns: tuple[int, int] | None = None


@dataclass(frozen=True)
class Method:
    features: tuple[Feature, ...]
    model: str  # "module:name" of a `Model` class
    settings: tuple[str, ...] = ()  # the fields of `Settings` that a user may set
    columns: tuple[int, int] | None = None
    make: str | None = None  # "module:name" of what makes the unfitted model, if not the class itself
    version: int = 1  # raise it when a saved model must be fitted again

    @property
    def is_calibrated(self) -> bool:
        """The other methods are those of the papers, and learn only from tagged photos."""
        return self.model == _CALIBRATED

    @property
    def has_names(self) -> bool:
        """Whether it knows what words mean."""
        return SEMANTIC in self.features

    def inputs(self, settings: Settings) -> Inputs:
        def pinned(feature: Feature) -> Feature:
            return replace(feature, variant=settings.embedding or feature.variant, revision=settings.revision or "")

        return Inputs(tuple(pinned(feature) if feature.variant else feature for feature in self.features), self.columns)

    def unfitted(self, settings: Settings) -> Model:
        keywords = replace(settings, embedding=None, revision=None).given()
        return resolve_name(self.make or self.model)(**keywords).check_settings()


METHODS = {
    "fast": Method((DESCRIPTOR,), _CALIBRATED, make=f"{_PRESETS}:fast", version=3),
    "deep": Method((DESCRIPTOR, EMBEDDING), _CALIBRATED, ("embedding",), make=f"{_PRESETS}:deep", version=3),
    "semantic": Method(
        (SEMANTIC, DESCRIPTOR, REGIONS), _CALIBRATED, ("embedding",), make=f"{_PRESETS}:semantic", version=3
    ),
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

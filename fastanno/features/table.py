"""Every feature, by name. Importing this loads no kernel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name

import numpy as np

from fastanno.errors import StoreError
from fastanno.photos.sizes import WORKING_AREA

_resolved: Callable[[str], Callable[..., np.ndarray]] = cache(resolve_name)


@dataclass(frozen=True)
class Feature:
    """A pure function from a photo's pixels to one row. Raise `version` whenever its values change."""

    name: str
    version: int
    function: str  # "module:name" of `extract(photos)`, or of `extract(photos, variant)`
    area: int = WORKING_AREA  # how many pixels it wants
    variant: str = ""  # which pretrained model makes the rows
    revision: str = ""  # and which of its weights

    @property
    def key(self) -> str:
        """What a store files the rows under. Rows of different keys are never mixed."""
        return f"{self.name}/{self.version}" + (f"/{self.variant}@{self.revision}" if self.variant else "")

    def installed_revision(self) -> str:
        """Which weights `variant` names on this machine now."""
        from fastanno.features.pretrained.weights import digest_model, find_model

        return digest_model(find_model(self.variant))

    def require_revision(self) -> None:
        if self.revision and self.installed_revision() != self.revision:
            raise StoreError(
                f"the weights of {self.variant} are not those that made the store's rows. "
                "Run fastanno index on the store to make them all again."
            )

    def extract(self, photos: Sequence[np.ndarray]) -> np.ndarray:
        """One row for each `(height, width, 3)` uint8 sRGB photo."""
        function = _resolved(self.function)
        if not self.variant:
            return function(photos)
        self.require_revision()
        return function(photos, self.variant)


#: 16 × 16 uint8. No method needs it, but `index` keeps one of each photo that it decodes.
THUMBNAIL = Feature("thumbnail", 1, "fastanno.features.thumbnail:extract")

#: 132 float32: 12 global moments of Tamura's maps, 12 of Lab, then 108 moments of 3×3 tiles.
MOMENTS = Feature("moments", 1, "fastanno.features.moments:extract")

#: 16 × 4 float32: (mass, L, a, b) of each colour cluster.
SIGNATURE = Feature("signature", 1, "fastanno.features.signature:extract")

#: 64 float32: RGB, HSV and gradient histograms.
HISTOGRAM = Feature("histogram", 1, "fastanno.features.histogram:extract")

#: The colour and texture descriptor of `fast`.
DESCRIPTOR = Feature("descriptor", 1, "fastanno.features.descriptor:extract")

#: A pretrained model's embedding: float16, in two halves of unit length (768 values by default).
EMBEDDING = Feature(
    "embedding", 1, "fastanno.features.embedding:extract", area=384 * 256, variant="facebook/dinov2-small"
)

#: A text-image model's vector of the photo, then generalized max pooling: float16, two halves of unit length (2 × 768).
SEMANTIC = Feature(
    "semantic", 1, "fastanno.features.semantic:extract", area=384 * 256, variant="google/siglip2-base-patch16-224"
)

#: The same model's vectors of a 3×3 grid of regions: int8, each of length `REGION_SCALE` (9 × 768).
REGIONS = Feature("regions", 1, "fastanno.features.semantic:extract_regions", SEMANTIC.area, SEMANTIC.variant)
REGION_SCALE = 127

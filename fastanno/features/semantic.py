"""Photos and texts as vectors of one space, from a text-image model, for the method `semantic`."""

import threading
from collections.abc import Sequence

import numpy as np

from fastanno.errors import InputError
from fastanno.features.pretrained.network import blank_output, load_network
from fastanno.features.pretrained.pooling import Output, generalised_max, unit
from fastanno.features.table import REGION_SCALE

#: One pass of the network gives both features, so `extract` leaves the regions here for `extract_regions`.
_latest = threading.local()


def _rows(output: Output) -> tuple[np.ndarray, np.ndarray]:
    if output.pooled is None:
        raise InputError('this model knows no words: "semantic" needs a SigLIP or a SigLIP 2')
    pooled = unit(output.pooled)
    row = np.concatenate([pooled[0], unit(generalised_max(output.patches))])
    return row.astype(np.float16), np.rint(pooled[1:].ravel() * REGION_SCALE).astype(np.int8)


def extract(photos: Sequence[np.ndarray], variant: str) -> np.ndarray:
    """`(photos, 2 × channels)` float16: the photo's vector, then generalized max pooling, each of unit length."""
    network = load_network(variant)
    pairs = list(map(_rows, network.run(photos))) or [_rows(blank_output(network))]
    rows, regions = (np.stack(part)[: len(photos)] for part in zip(*pairs, strict=True))
    _latest.work = list(photos), variant, regions
    return rows


def extract_regions(photos: Sequence[np.ndarray], variant: str) -> np.ndarray:
    """`(photos, 9 × channels)` int8: the vectors of a 3×3 grid of regions, each of length `REGION_SCALE`."""
    seen, model, regions = vars(_latest).pop("work", ((), None, None))
    if model != variant or list(map(id, seen)) != list(map(id, photos)):
        extract(photos, variant)
        _, _, regions = vars(_latest).pop("work")
    return regions

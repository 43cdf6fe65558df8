"""The pretrained embedding on the processor's cores, beside plain transformers."""

from dataclasses import replace

import numpy as np
import pytest

from fastanno.features.pretrained.weights import find_model
from fastanno.features.table import EMBEDDING
from fastanno.parallel import count_workers, run_blocks
from fastanno.photos.decode import load_photo

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytestmark = [pytest.mark.deep, pytest.mark.kernel]

TABLE = "Embedding photos with DINOv2-small"
BATCH = 8


@pytest.fixture(scope="module")
def photos(corel, full):
    count = 2 * BATCH * count_workers(None) if full else 2
    return [load_photo(path, EMBEDDING.area) for path in corel.paths("train")[:count]]


@pytest.mark.parametrize("precision", ["best", "float32"])
def test_ours(measure, photos, precision):
    from fastanno.features.pretrained.network import Hardware, Network

    hardware, name = Hardware.processor(), "fastanno"
    if precision == "float32":
        hardware, name = replace(hardware, dtype=torch.float32, attention=None), "fastanno, held to float32"
    network = Network(find_model(EMBEDDING.variant), hardware)

    def work():
        return np.vstack(run_blocks(lambda span: network.embed(photos[span]), len(photos), BATCH, None))

    dtype = str(hardware.dtype).removeprefix("torch.")
    assert len(measure(TABLE, name, work, items=len(photos), rounds=3, precision=dtype)) == len(photos)


def test_plain_transformers(measure, photos):
    """As its model card shows, at 224 px, in batches, on all cores."""
    folder = find_model(EMBEDDING.variant)
    model = transformers.AutoModel.from_pretrained(folder)
    processor = transformers.BitImageProcessor.from_pretrained(folder)

    @torch.inference_mode()
    def embed(span):
        return model(**processor(photos[span], return_tensors="pt")).pooler_output

    def work():
        return torch.cat(run_blocks(embed, len(photos), BATCH, workers=1))

    rows = measure(TABLE, "transformers", work, role="peer", items=len(photos), rounds=3, precision="float32")
    assert len(rows) == len(photos)

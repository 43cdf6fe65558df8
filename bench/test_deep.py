"""Pretrained models on the processor's cores, from files to rows, beside transformers and ONNX Runtime in float32."""

import numpy as np
import pytest
from PIL import Image

from fastanno.features.pretrained.pooling import unit
from fastanno.features.pretrained.runtime import onnx_runtime
from fastanno.features.pretrained.weights import find_model
from fastanno.features.table import EMBEDDING, REGIONS, SEMANTIC
from fastanno.parallel import count_workers, run_blocks
from fastanno.photos.decode import load_photo

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytestmark = [pytest.mark.deep, pytest.mark.parametrize("model", ["DINOv2-small", "SigLIP 2"])]

FEATURES = {"DINOv2-small": [EMBEDDING], "SigLIP 2": [SEMANTIC, REGIONS]}
BATCH = 8


@pytest.fixture(scope="module")
def paths(corel, full):
    return corel.paths("train")[: BATCH * count_workers(None) if full else 2]


@pytest.fixture
def timed(measure, paths, model):
    def timed(name, embed, size, workers, **more):
        def work():
            return np.vstack(run_blocks(lambda span: embed(paths[span]), len(paths), size, workers))

        rows = measure(f"Embedding photos with {model}", name, work, items=len(paths), rounds=3, **more)
        assert len(rows) == len(paths)
        return rows

    return timed


def ours(model, paths):
    photos = [load_photo(path, EMBEDDING.area) for path in paths]
    return np.hstack([feature.extract(photos) for feature in FEATURES[model]])


class Plain(torch.nn.Module):
    """The image half and its processor, as the model's card shows them."""

    def __init__(self, model):
        super().__init__()
        folder = find_model(FEATURES[model][0].variant)
        siglip = model == "SigLIP 2"
        self.model = (transformers.SiglipVisionModel if siglip else transformers.AutoModel).from_pretrained(folder)
        kind = transformers.SiglipImageProcessor if siglip else transformers.BitImageProcessor
        self.processor = kind.from_pretrained(folder)
        self.requires_grad_(False).eval()

    def pixels(self, paths):
        return self.processor([Image.open(path).convert("RGB") for path in paths], return_tensors="pt").pixel_values

    def forward(self, pixels):
        return self.model(pixel_values=pixels).pooler_output


def test_ours(timed, model):
    timed("fastanno", lambda paths: ours(model, paths), BATCH // 2, None, precision="int8")


def test_transformers_in_batches(timed, model, paths):
    plain = Plain(model)
    with torch.inference_mode():
        rows = timed(
            "transformers", lambda paths: plain(plain.pixels(paths)), BATCH, 1, role="peer", precision="float32"
        )
    if model == "SigLIP 2":  # the peer resizes with another filter, and for DINOv2 it crops
        assert (unit(rows) * ours(model, paths)[:, : rows.shape[1]]).sum(axis=1).mean() > 0.95


def test_onnx_runtime_in_float32(timed, model, paths, tmp_path):
    """torch's export, for one photo at a time, as Immich runs it. A photo on each core is its quickest setting."""
    plain, runtime = Plain(model), onnx_runtime()
    torch.onnx.export(plain, (plain.pixels(paths[:1]),), tmp_path / "model.onnx", input_names=["x"], dynamo=False)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    session = runtime.InferenceSession(tmp_path / "model.onnx", options, providers=["CPUExecutionProvider"])
    (tmp_path / "model.onnx").unlink()

    def embed(paths):
        return session.run(None, {"x": plain.pixels(paths).numpy()})[0]

    timed("ONNX Runtime", embed, 1, None, role="peer", precision="float32")

"""The graph beside transformers, its naive twin; and the models that only transformers runs."""

import json
import time

import numpy as np
import pytest
from PIL import Image

from fastanno.errors import InputError
from fastanno.features import embedding, semantic
from fastanno.features.pretrained.pooling import unit
from fastanno.features.pretrained.text import load_text_network
from fastanno.features.pretrained.weights import find_model
from fastanno.features.table import EMBEDDING, SEMANTIC
from fastanno.parallel import map_threads

pytestmark = pytest.mark.deep
SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
SMALL_VIT = {**SMALL, "intermediate_size": 32, "image_size": 32, "patch_size": 8}
SIGLIPS = [SEMANTIC.variant, pytest.param("google/siglip-base-patch16-224", marks=pytest.mark.slow)]
TEXTS = ["a photo of dog.", "Ein Hund am Strand", "日本の 桜, (x) 🙂", "black-crowned night heron", "sea " * 99]


@pytest.fixture(scope="module", autouse=True)
def torch():
    torch = pytest.importorskip("torch")
    with torch.no_grad():
        yield torch


@pytest.fixture(scope="module", autouse=True)
def transformers(torch):
    return pytest.importorskip("transformers")


@pytest.fixture
def save(transformers, torch, tmp_path, monkeypatch):
    """Saves a tiny model with random weights, and returns its folder."""
    monkeypatch.setenv("FASTANNO_CACHE", str(tmp_path / "cache"))
    folder = tmp_path / "model"

    def save(kind="vit", settings=SMALL_VIT, dtype=torch.float32):
        torch.manual_seed(0)
        model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **settings))
        model.to(dtype).save_pretrained(folder)
        (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.5] * 3}))
        return folder

    return save


def plain_output(torch, model, photo, side=224, mean=0.5, deviation=0.5):
    square = np.asarray(Image.fromarray(photo).resize((side, side), Image.Resampling.BICUBIC))
    return model(torch.tensor(((square / 255 - mean) / deviation).transpose(2, 0, 1)[None]).float())


def plain_max(patches):
    patches = unit(patches.double().numpy())
    return np.linalg.solve(patches.T @ patches + 2 * np.eye(patches.shape[1]), patches.sum(axis=0))


def least_cosine(row, parts):
    parts = np.array([np.asarray(part) for part in parts])
    return (unit(row.reshape(parts.shape).astype(float)) * unit(parts)).sum(axis=1).min()


def test_dinov2_agrees(torch, transformers, photos):
    model = transformers.AutoModel.from_pretrained(find_model(EMBEDDING.variant))
    last = plain_output(torch, model, photos[0], 224, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)).last_hidden_state[0]
    rows = embedding.extract(photos[:1], EMBEDDING.variant)
    assert (rows.shape, rows.dtype) == ((1, 768), np.float16)
    assert least_cosine(rows[0], [last[0], plain_max(last[1:])]) > 0.99
    assert EMBEDDING.installed_revision() == "c9a692236f71201d"  # as the first release filed its rows


@pytest.mark.parametrize("variant", ["tiny", *SIGLIPS])
def test_siglip_agrees_on_photos_regions_and_texts(request, torch, transformers, photos, variant):
    variant = request.getfixturevalue("tiny_siglip") if variant == "tiny" else variant
    model = transformers.AutoModel.from_pretrained(find_model(variant, text=True))
    side = model.config.vision_config.image_size
    output = plain_output(torch, model.vision_model, photos[0], side)
    last = output.last_hidden_state[0]
    assert least_cosine(semantic.extract(photos[:1], variant), [output.pooler_output[0], plain_max(last)]) > 0.99
    assert least_cosine(embedding.extract(photos[:1], variant), [last.mean(dim=0), plain_max(last)]) > 0.99

    grid, starts, size = (14, (0, 4, 9), 5) if side == 224 else (4, (0, 1, 2), 2)
    squares = [last.reshape(grid, grid, -1)[y : y + size, x : x + size].flatten(0, 1) for y in starts for x in starts]
    regions = model.vision_model.head(torch.stack(squares))
    assert least_cosine(semantic.extract_regions(photos[:1], variant), regions) > 0.98

    network = load_text_network(variant)
    texts = model.text_model(torch.tensor(list(map(network.tokens, TEXTS)))).pooler_output
    assert least_cosine(np.array(list(map(network.vector, TEXTS))), texts) > 0.99


@pytest.mark.parametrize("variant", SIGLIPS)
def test_texts_are_cut_into_the_same_tokens(transformers, variant):
    tokenizer = transformers.AutoTokenizer.from_pretrained(variant, token=False)
    texts = [text.lower().strip() for text in TEXTS]
    expected = tokenizer(texts, padding="max_length", max_length=64, truncation=True).input_ids
    assert list(map(load_text_network(variant).tokens, TEXTS)) == expected


def test_the_two_runtimes_give_the_same_outputs(tiny_siglip, photos):
    from fastanno.features.pretrained.network import load_network
    from fastanno.features.pretrained.torch_network import TorchNetwork, gpu

    plain = TorchNetwork(find_model(tiny_siglip), gpu())
    for ours, theirs in zip(load_network(tiny_siglip).run(photos), plain.run(photos), strict=True):
        assert min(map(least_cosine, ours, theirs)) > 0.99


def test_batches_fill_across_threads_and_change_no_row(photos, save):
    from fastanno.features.pretrained.torch_network import TorchNetwork, gpu

    network = TorchNetwork(save(), gpu(), batch=4)
    alone = [next(network.run([photo])).tokens for photo in photos]
    forward, sizes = network._forward, []

    def slow(squares):
        sizes.append(len(squares))
        time.sleep(0.2)
        return forward(squares)

    network._forward = slow
    together = list(map_threads(lambda photo: next(network.run([photo])).tokens, photos * 2, 8))
    np.testing.assert_allclose(together, alone * 2, rtol=0, atol=0 if gpu() else 1e-5)  # a CPU takes one at a time
    assert sum(sizes) == 8 and max(sizes) == 4

    network._forward = lambda squares: 1 / 0
    with pytest.raises(ZeroDivisionError):
        list(map_threads(lambda photo: next(network.run([photo])), photos, 4))


@pytest.mark.parametrize(
    ("kind", "settings", "width"),
    [
        ("vit", SMALL_VIT, 32),
        ("dinov2", SMALL, 32),
        ("dinov2", SMALL | {"use_swiglu_ffn": True}, 32),
        ("dinov2_with_registers", SMALL, 32),
        ("clip", {"vision_config": SMALL_VIT, "text_config": {**SMALL, "intermediate_size": 8}}, 32),
        ("siglip_vision_model", SMALL_VIT, 32),
        ("resnet", {"embedding_size": 8, "hidden_sizes": [8, 16, 24, 32], "depths": [1] * 4}, 64),
        ("swin", {"embed_dim": 8, "depths": [1, 1], "num_heads": [1, 1], "image_size": 56}, 32),
    ],
)
def test_other_kinds_of_model_work_from_a_folder(photos, save, kind, settings, width):
    rows = embedding.extract(photos, str(save(kind, settings)))
    assert rows.shape == (4, width) and len(np.unique(rows, axis=0)) == 4
    np.testing.assert_allclose(np.square(rows, dtype=float).sum(axis=1), 2, atol=0.01)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_weights_may_be_saved_in_half_precision(torch, photos, save, dtype):
    whole, half = (embedding.extract(photos, str(save("dinov2", SMALL, getattr(torch, d)))) for d in ("float32", dtype))
    assert least_cosine(half, whole.astype(float)) > 0.99


@pytest.mark.parametrize(
    "config",
    [
        {"model_type": "vit", **SMALL_VIT, "num_hidden_layers": 3},
        {"model_type": "bert", **SMALL},
        {"model_type": "own", "auto_map": {"AutoConfig": "own.A", "AutoModel": "own.B"}},
    ],
    ids=["weights missing", "not for images", "own code"],
)
def test_an_unusable_model_is_refused_in_one_line(photos, save, config):
    folder = save()
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w').close()")
    with pytest.raises(InputError, match=r"^the model in .* cannot be used .*--embedding$"):
        embedding.extract(photos, str(folder))
    assert not (folder / "ran").exists()

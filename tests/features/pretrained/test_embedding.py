import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from fastanno.demo.scenes import draw_scene
from fastanno.errors import InputError
from fastanno.features.embedding import extract, identify
from fastanno.features.pretrained.weights import CONFIG, PREPROCESSING, WEIGHTS, find_model
from fastanno.features.table import EMBEDDING
from fastanno.parallel import map_threads

pytestmark = pytest.mark.deep
DEFAULT = EMBEDDING.variant
SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
SMALL_VIT = {**SMALL, "intermediate_size": 32, "image_size": 32, "patch_size": 8}


@pytest.fixture(scope="module", autouse=True)
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="module", autouse=True)
def transformers(torch):
    return pytest.importorskip("transformers")


@pytest.fixture(scope="module")
def photos():
    sizes = (384, 256), (256, 384), (32, 32), (900, 32)
    return [np.asarray(draw_scene(seed, size)[0]) for seed, size in enumerate(sizes)]


@pytest.fixture(scope="module")
def rows(photos):
    return extract(photos, DEFAULT)


@pytest.fixture
def save(transformers, torch, tmp_path):
    """Saves a tiny model with random weights, and returns its folder."""
    folder = tmp_path / "model"

    def save(kind="vit", settings=SMALL_VIT, seed=0):
        torch.manual_seed(seed)
        model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **settings))
        model.save_pretrained(folder)
        (folder / PREPROCESSING).write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.5] * 3}))
        return folder

    return save


def plain_row(torch, model, photo):
    """The documented row, from an untouched model and NumPy."""
    square = np.asarray(Image.fromarray(photo).resize((224, 224), Image.Resampling.BICUBIC))
    pixels = (square / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    with torch.no_grad():
        output = model(torch.tensor(pixels.transpose(2, 0, 1)[None]).float())
    last = output.last_hidden_state[0].double().numpy()
    patches = last[1:] / np.linalg.norm(last[1:], axis=1, keepdims=True)
    pooled = np.linalg.solve(patches.T @ patches + 2 * np.eye(384), patches.sum(axis=0))
    parts = last[0], pooled
    return np.concatenate([part / np.linalg.norm(part) for part in parts])


def test_rows_agree_with_plain_transformers_in_either_precision(torch, transformers, photos, rows):
    from fastanno.features.pretrained.network import Hardware, Network

    folder = find_model(DEFAULT)
    plain = plain_row(torch, transformers.AutoModel.from_pretrained(folder), photos[0])
    exact = Network(folder, replace(Hardware.processor(), dtype=torch.float32)).embed(photos[:1])[0]
    assert (rows.shape, rows.dtype) == ((4, 768), np.float16)
    np.testing.assert_allclose(exact, plain, atol=1e-3)
    assert (rows[0] * plain).reshape(2, -1).sum(axis=1).min() > 0.995


def test_a_row_is_the_same_alone_in_any_order_and_on_any_thread(photos, rows):
    alone = map_threads(lambda photo: extract([photo], DEFAULT), photos[::-1], 3)
    np.testing.assert_array_equal(np.vstack(list(alone))[::-1], rows)
    assert extract([], DEFAULT).shape == (0, 768)


def test_a_scene_is_nearest_to_itself_at_another_size(rows):
    smaller = extract([np.asarray(draw_scene(seed, (150, 100))[0]) for seed in (0, 1)], DEFAULT)
    assert (smaller.astype(float) @ rows.T).argmax(axis=1).tolist() == [0, 1]


def test_short_batches_are_padded_without_changing_a_row(photos, save):
    from fastanno.features.pretrained.network import Hardware, Network

    network = Network(save(), replace(Hardware.best(), batch=3))
    np.testing.assert_array_equal(network.embed(photos), [network.embed([photo])[0] for photo in photos])


def test_the_callers_threads_are_left_alone(torch, photos, save):
    threads = torch.get_num_threads()
    extract(photos, str(save()))
    assert torch.get_num_threads() == threads


@pytest.mark.parametrize(
    ("kind", "settings", "width"),
    [
        ("vit", SMALL_VIT, 32),
        ("dinov2_with_registers", SMALL, 32),
        ("clip", {"vision_config": SMALL_VIT, "text_config": {**SMALL, "intermediate_size": 8}}, 32),
        ("siglip_vision_model", SMALL_VIT, 32),
        ("resnet", {"embedding_size": 8, "hidden_sizes": [8, 16, 24, 32], "depths": [1] * 4}, 64),
        ("swin", {"embed_dim": 8, "depths": [1, 1], "num_heads": [1, 1], "image_size": 56}, 32),
    ],
)
def test_other_kinds_of_model_work_from_a_folder(photos, save, kind, settings, width):
    rows = extract(photos, str(save(kind, settings)))
    assert rows.shape == (4, width) and len(np.unique(rows, axis=0)) == 4
    np.testing.assert_allclose(np.square(rows, dtype=float).sum(axis=1), 2, atol=0.01)


def test_new_weights_in_the_same_folder_are_noticed(photos, save):
    folder = str(save(seed=1))
    identity, rows = identify(folder), extract(photos, folder)
    save(seed=2)
    assert identify(folder) != identity and not np.array_equal(extract(photos, folder), rows)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (WEIGHTS, "cut short"),
        (PREPROCESSING, "{}"),
        (CONFIG, json.dumps({"model_type": "vit", **SMALL_VIT, "num_hidden_layers": 3})),
        (CONFIG, json.dumps({"model_type": "bert", **SMALL})),
        (CONFIG, json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.A", "AutoModel": "own.B"}})),
    ],
    ids=["damaged", "no statistics", "weights missing", "not for images", "own code"],
)
def test_an_unusable_model_is_refused_in_one_line(photos, save, name, content):
    folder = save()
    (folder / name).write_text(content)
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w').close()")
    with pytest.raises(InputError, match=r"^the model in .* cannot be used .*--embedding$"):
        extract(photos, str(folder))
    assert not (folder / "ran").exists()


def test_a_cached_model_needs_no_network(rows, monkeypatch):
    monkeypatch.setattr("huggingface_hub.snapshot_download", None)
    assert (find_model(DEFAULT) / WEIGHTS).is_file()


def test_the_method_learns_and_never_mixes_two_models(cli, here, save):
    folder = save(seed=1)
    cli("index train.csv --method deep --embedding", folder)
    (scores,) = cli("evaluate test.csv --format jsonl").records
    assert scores["map"]["1"] > 2 * scores["chance"]["map"]["1"]
    assert "decoded" not in cli("index train.csv").err

    save(seed=2)
    assert "not those that made the store's rows" in cli("annotate test", status=1).err
    assert "60 decoded" in cli("index train.csv").err
    assert len(cli("annotate test --format jsonl").records) == 12


def test_without_the_download_one_line_says_what_to_do(here):
    command = [sys.executable, "-m", "fastanno", "index", "test.csv", "--method", "deep"]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(here / "empty")}
    ended = subprocess.run(command, env=offline, capture_output=True, text=True)
    assert ended.returncode == 1
    (line,) = ended.stderr.splitlines()
    assert DEFAULT in line and "--embedding" in line


def test_loading_prints_nothing(rows):
    code = f"from fastanno.features.embedding import extract; extract([], {DEFAULT!r})"
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "", "")

"""The graph and its rows, on a tiny model. These need neither torch nor a download."""

import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastanno.errors import InputError
from fastanno.features import embedding, semantic
from fastanno.features.pretrained.graph import quantise, rotation
from fastanno.features.pretrained.pooling import generalised_max, region_masks
from fastanno.features.pretrained.text import load_text_network
from fastanno.parallel import map_threads
from tests.tiny_siglip import LENGTH, WIDTH, write_siglip

EXTRACTORS = [(embedding.extract, 2 * WIDTH), (semantic.extract, 2 * WIDTH), (semantic.extract_regions, 9 * WIDTH)]


@given(st.integers(0, 99), st.integers(1, 65))
def test_quantised_weights_are_near_and_cannot_saturate_avx2(seed, inputs):
    weight = np.random.default_rng(seed).standard_t(3, (inputs, 5)).astype(np.float32) * np.float32(
        [0, 1e-9, 1, 1, 1e9]
    )
    whole, scale = quantise(weight)
    assert (np.abs(whole * scale - weight) <= 0.501 * scale).all()
    pairs = np.pad(whole.astype(int), ((0, inputs % 2), (0, 0))).reshape(-1, 2, 5)
    assert 255 * max(pairs.clip(min=0).sum(axis=1).max(), -pairs.clip(max=0).sum(axis=1).min()) < 2**15


@pytest.mark.parametrize("size", [1, 7, 64, 768])
def test_the_rotation_is_orthogonal(size):
    np.testing.assert_allclose(rotation(size) @ rotation(size).T, np.eye(size), atol=1e-5)


@given(st.integers(0, 99), st.sampled_from([(1, 4), (16, 8), (49, 200), (196, 64)]))
def test_generalised_max_solves_its_equation(seed, shape):
    patches = np.random.default_rng(seed).normal(1, 1, shape).astype(np.float32)
    x = patches / np.linalg.norm(patches.astype(float), axis=1, keepdims=True)
    expected = x.T @ np.linalg.solve(x @ x.T + 2 * np.eye(len(x)), np.ones(len(x)))
    np.testing.assert_allclose(generalised_max(patches), expected, atol=2e-4 * np.linalg.norm(expected))


@pytest.mark.parametrize("side", [1, 2, 4, 14, 16, 27])
def test_regions_are_squares_of_one_size_that_cover_the_photo(side):
    whole, *regions = region_masks(side * side)
    assert whole.all() and np.any(regions, axis=0).all() and len(regions) == 9
    assert {region.sum() for region in regions} == {int(np.ceil(side / 3)) ** 2}


@pytest.mark.parametrize(("extract", "width"), EXTRACTORS)
def test_a_row_is_the_same_alone_in_any_order_and_on_any_thread(tiny_siglip, photos, extract, width):
    rows = extract(photos, tiny_siglip)
    assert rows.shape == (4, width) and len(np.unique(rows, axis=0)) == 4
    alone = map_threads(lambda photo: extract([photo], tiny_siglip), photos[::-1], 3)
    np.testing.assert_array_equal(np.vstack(list(alone))[::-1], rows)
    assert extract([], tiny_siglip).shape == (0, width)


def test_both_semantic_features_come_from_one_pass_over_the_same_photos(tiny_siglip, photos, monkeypatch):
    regions = semantic.extract_regions(photos, tiny_siglip)
    semantic.extract(photos[::-1], tiny_siglip)
    np.testing.assert_array_equal(semantic.extract_regions(photos, tiny_siglip), regions)
    semantic.extract(photos, tiny_siglip)
    monkeypatch.setattr(semantic, "load_network", pytest.fail)
    np.testing.assert_array_equal(semantic.extract_regions(photos, tiny_siglip), regions)


def test_any_text_has_a_vector(tiny_siglip):
    network = load_text_network(tiny_siglip)
    for text in "", "fox " * 10_000, "\udcff\0🙂":
        assert len(network.tokens(text)) == LENGTH and np.linalg.norm(network.vector(text)) == pytest.approx(1)
    assert network.tokens(" CAFE\u0301\tfox") == network.tokens("café fox") != network.tokens("cafe fox")


def test_new_weights_in_the_same_folder_are_noticed(tiny_siglip, photos, tmp_path):
    first, second = (embedding.extract(photos, str(write_siglip(tmp_path / "model", seed))) for seed in (1, 2))
    assert not np.array_equal(first, second)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("model.safetensors", "cut short"),
        ("preprocessor_config.json", "{}"),
        ("config.json", "[]"),
        ("config.json", json.dumps({"model_type": "siglip"})),
    ],
)
def test_an_unusable_model_is_refused_in_one_line(tiny_siglip, photos, tmp_path, name, content):
    (write_siglip(tmp_path / "model") / name).write_text(content)
    with pytest.raises(InputError, match=r"^the model in .* cannot be used .*--embedding$"):
        embedding.extract(photos, str(tmp_path / "model"))


def test_a_prepared_model_loads_silently_with_no_torch_and_no_telemetry(tiny_siglip, tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    for name in "HOME", "XDG_CACHE_HOME":  # where ONNX Runtime would keep its device's number
        monkeypatch.setenv(name, str(tmp_path / "home"))
    code = f"""if True:
        import sys
        from fastanno.features import embedding, pretrained
        pretrained.network._may_have_gpu = bool
        embedding.extract([], {tiny_siglip!r})
        print(*sorted({{"torch", "transformers", "onnx", "numba"}} & set(sys.modules)))"""
    runs = [subprocess.run([sys.executable, "-c", code], capture_output=True, text=True) for _ in range(2)]
    assert (runs[1].returncode, runs[1].stdout.strip(), runs[0].stderr + runs[1].stderr) == (0, "", "")
    assert not (tmp_path / "home").exists()


def test_deep_learns_and_never_mixes_two_models(tiny_siglip, cli, here):
    cli("index train.csv --method deep --embedding", write_siglip(here / "model", seed=1))
    (scores,) = cli("evaluate test.csv --format jsonl").records
    assert scores["map"]["1"] > 2 * scores["chance"]["map"]["1"]
    assert "decoded" not in cli("index train.csv").err

    write_siglip(here / "model", seed=2)
    assert "not those that made the store's rows" in cli("annotate test", status=1).err
    assert "60 decoded" in cli("index train.csv").err
    assert len(cli("annotate test --format jsonl").records) == 12

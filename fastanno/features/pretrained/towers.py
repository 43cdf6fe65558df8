"""The weights of SigLIP, SigLIP 2 and DINOv2 under one set of names: they all stack the same transformer block."""

import json
from dataclasses import dataclass
from math import isqrt
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from safetensors import safe_open

from fastanno.features.pretrained.hub import CONFIG, PREPROCESSING, WEIGHTS

SIDE = 224  # in pixels, for the models that take any size

#: What transformers assumes where a configuration is silent.
_BASE = {"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12, "layer_norm_eps": 1e-6}
_SIGLIP = _BASE | {"hidden_act": "gelu_pytorch_tanh", "image_size": 224, "patch_size": 16}
_DINOV2 = _BASE | {"hidden_act": "gelu", "patch_size": 14}
_GELUS = "gelu", "gelu_pytorch_tanh"


class Affine(NamedTuple):
    """`x @ weight + bias`, or `x * weight + bias` after a layer norm."""

    weight: np.ndarray
    bias: np.ndarray


class Block(NamedTuple):
    attention_norm: Affine
    query: Affine
    key: Affine
    value: Affine
    attention_out: Affine
    mlp_norm: Affine
    mlp_in: Affine
    mlp_out: Affine


@dataclass(frozen=True)
class Tower:
    """A model's image half or text half. Weights are read when asked for, a block at a time."""

    folder: Path
    config: dict[str, Any]
    prefix: str  # of its tensors' names; empty for DINOv2

    @property
    def has_head(self) -> bool:
        """Whether it pools patches into the space of the text half."""
        return self.prefix == "vision_model." and self.config.get("vision_use_head", True)

    def tensor(self, name: str) -> np.ndarray:
        with safe_open(self.folder / WEIGHTS, "numpy") as file:  # opened anew, so that its pages are let go
            return file.get_tensor(self.prefix + name).astype(np.float32, copy=False)

    def affine(self, name: str) -> Affine:
        return Affine(self.tensor(f"{name}.weight").T, self.tensor(f"{name}.bias"))

    def block(self, number: int) -> Block:
        if self.prefix:
            projections = (f"self_attn.{name}_proj" for name in ("q", "k", "v", "out"))
            names = "layer_norm1", *projections, "layer_norm2", "mlp.fc1", "mlp.fc2"
            return Block(*(self.affine(f"encoder.layers.{number}.{name}") for name in names))
        projections = (f"attention.attention.{name}" for name in ("query", "key", "value"))
        names = "norm1", *projections, "attention.output.dense", "norm2", "mlp.fc1", "mlp.fc2"
        block = Block(*(self.affine(f"encoder.layer.{number}.{name}") for name in names))
        first, second = (self.tensor(f"encoder.layer.{number}.layer_scale{at}.lambda1") for at in (1, 2))
        return block._replace(
            attention_out=Affine(*(part * first for part in block.attention_out)),
            mlp_out=Affine(*(part * second for part in block.mlp_out)),
        )

    def final_norm(self) -> Affine:
        names = {"": "layernorm", "vision_model.": "post_layernorm", "text_model.": "final_layer_norm"}
        return self.affine(names[self.prefix])

    def patch_embedding(self) -> Affine:
        """From the bytes of each token's patch to the token. A class token has a patch of zeros, and comes first."""
        name = "embeddings.patch_embedding" if self.prefix else "embeddings.patch_embeddings.projection"
        filters = self.tensor(f"{name}.weight").transpose(2, 3, 1, 0)  # (height, width, colour, channel)
        mean, deviation = (np.reshape(values, (-1, 1)) for values in pixel_statistics(self.folder))
        filters = filters / deviation
        bias = self.tensor(f"{name}.bias") - (filters * mean).sum(axis=(0, 1, 2))
        weight = filters.reshape(-1, len(bias))
        if self.prefix:
            return Affine(weight, bias + self.tensor("embeddings.position_embedding.weight"))
        positions = self.tensor("embeddings.position_embeddings")[0]
        patches = bias + _resized(positions[1:], SIDE // len(filters))
        return Affine(weight, np.vstack([positions[0] + self.tensor("embeddings.cls_token")[0], patches]))


def _resized(positions: np.ndarray, side: int) -> np.ndarray:
    """A square grid of position vectors brought to another size, by torch's bicubic interpolation."""
    before = isqrt(len(positions))
    places = (np.arange(side) + 0.5) * before / side - 0.5
    taps = np.floor(places)[:, None] + np.arange(-1, 3)
    d, a = np.abs(taps - places[:, None]), -0.75  # Keys' cubic kernel
    weights = np.where(d <= 1, ((a + 2) * d - (a + 3)) * d**2 + 1, a * (((d - 5) * d + 8) * d - 4))
    matrix = np.einsum("ot,oti->oi", weights, np.eye(before)[np.clip(taps, 0, before - 1).astype(int)])
    grid = np.einsum("yi,xj,ijc->yxc", matrix, matrix, positions.reshape(before, before, -1), optimize=True)
    return grid.reshape(side * side, -1)


def pixel_statistics(folder: Path) -> list[np.ndarray]:
    """The mean and deviation that the model was trained with, on the scale of bytes."""
    settings = json.loads((folder / PREPROCESSING).read_bytes())
    pair = (settings["image_mean"], settings["image_std"]) if settings.get("do_normalize", True) else (0, 1)
    return [np.asarray(values, np.float32) * 255 for values in pair]


def squeezed(photo: np.ndarray, side: int) -> np.ndarray:
    """The whole photo as a square, with no crop."""
    return np.asarray(Image.fromarray(photo).resize((side, side), Image.Resampling.BICUBIC))


def image_tower(folder: Path) -> Tower | None:
    """None if the model has another architecture."""
    config = json.loads((folder / CONFIG).read_bytes())
    if config.get("model_type") == "siglip":
        tower = Tower(folder, _SIGLIP | config.get("vision_config", {}), "vision_model.")
    elif config.get("model_type") == "dinov2" and not config.get("use_swiglu_ffn") and config.get("qkv_bias", True):
        tower = Tower(folder, _DINOV2 | config | {"image_size": SIDE}, "")
    else:
        return None
    return tower if tower.config["hidden_act"] in _GELUS else None


def text_tower(folder: Path) -> Tower | None:
    """None unless the model is a SigLIP or a SigLIP 2 of fixed resolution."""
    config = json.loads((folder / CONFIG).read_bytes())
    tower = Tower(folder, _SIGLIP | config.get("text_config", {}), "text_model.")
    return tower if config.get("model_type") == "siglip" and tower.config["hidden_act"] in _GELUS else None

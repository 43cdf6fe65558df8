"""Choosing what runs a model's image half, and loading it once."""

import platform
import shutil
from importlib.util import find_spec
from pathlib import Path
from threading import Lock

import numpy as np

from fastanno.errors import FastannoError
from fastanno.features.pretrained.loaded import load_once
from fastanno.features.pretrained.pooling import Network, Output
from fastanno.features.pretrained.runtime import OnnxNetwork
from fastanno.features.pretrained.towers import image_tower
from fastanno.features.pretrained.weights import digest_model, find_model, loading

_loading = Lock()


def _may_have_gpu() -> bool:
    """Asking torch itself would cost every command seconds."""
    apple = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    return apple or any(map(shutil.which, ("nvidia-smi", "rocm-smi", "amd-smi", "xpu-smi")))


def _choose(folder: Path) -> Network:
    tower, extra = image_tower(folder), find_spec("torch") and find_spec("transformers")
    if extra and (not tower or _may_have_gpu()):
        from fastanno.features.pretrained.torch_network import TorchNetwork, gpu

        if gpu() or not tower:
            return TorchNetwork(folder, gpu())
    if not tower:
        raise FastannoError(
            f"the model in {folder} is neither SigLIP nor DINOv2, so it needs torch and transformers. "
            "Add them with: pip install '.[deep]' (in fastanno's source folder)"
        )
    return OnnxNetwork(tower)


def _load(folder: Path) -> Network:
    with loading(folder):
        network = _choose(folder)
        if not isinstance(network, OnnxNetwork):
            blank_output(network)  # transformers loads models that cannot take a photo
    return network


def load_network(variant: str) -> Network:
    """The image half of the model of this name or folder."""
    with _loading:
        folder = find_model(variant)
        return load_once(_load, folder, digest_model(folder))


def blank_output(network: Network) -> Output:
    """The output for a black photo, which shows its shape."""
    return next(network.run([np.zeros((1, 1, 3), np.uint8)]))

"""Running a pretrained image model quickly, and pooling what it sees into one row."""

import json
import platform
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from math import isqrt
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import normalize
from transformers import AutoModel

from fastanno.errors import InputError
from fastanno.features.pretrained.weights import PREPROCESSING, quiet
from fastanno.parallel import spans

SIDE = 224  # in pixels, for the models that take any size
POOLING_RIDGE = 2.0
_USUAL_TOKENS = 257  # a hint for oneDNN's layout of weights


@dataclass(frozen=True)
class Hardware:
    """Where and how a network runs. Batches have a fixed size, so that no row depends on its neighbours."""

    device: torch.device
    dtype: torch.dtype
    batch: int
    attention: str | None  # transformers' name for the implementation; None for the model's best
    onednn: bool = False

    @classmethod
    def best(cls) -> "Hardware":
        if torch.accelerator.is_available():
            halved = torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
            device = torch.accelerator.current_accelerator()
            return cls(torch.device(str(device)), torch.bfloat16 if halved else torch.float32, 32, None)
        return cls.processor()

    @classmethod
    def processor(cls) -> "Hardware":
        """bfloat16 only where the processor has instructions for it: emulated, it is slower than float32."""
        onednn = torch.backends.mkldnn.is_available() and platform.machine().lower() in ("x86_64", "amd64")
        if onednn and torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported():
            return cls(torch.device("cpu"), torch.bfloat16, 1, "eager", onednn)
        return cls(torch.device("cpu"), torch.float32, 1, None, onednn)


class Network:
    """A loaded model. Any number of threads may call `embed` at once."""

    def __init__(self, folder: Path, hardware: Hardware | None = None) -> None:
        self.hardware = hardware or Hardware.best()
        self._turn: AbstractContextManager = nullcontext() if self.hardware.device.type == "cpu" else Lock()
        try:
            with quiet(), _one_thread():
                self._model = _load_model(folder, self.hardware)
                self.side = _input_side(self._model.config)
                self._mean, self._deviation = _pixel_statistics(folder, self.hardware.device)
                _speed_up(self._model, self.side, self.hardware)
                self.width = len(self._embed_batch([np.zeros((1, 1, 3), np.uint8)])[0])
        except Exception as error:  # a damaged or foreign model fails in any of several libraries
            cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
            raise InputError(
                f"the model in {folder} cannot be used ({cause}). "
                "Fetch it again, or choose another image model with --embedding"
            ) from error

    def embed(self, photos: Sequence[np.ndarray]) -> np.ndarray:
        """`(photos, width)` float16: two parts of unit length, described at `pool`."""
        rows = np.empty((len(photos), self.width), np.float16)
        with _one_thread():
            for span in spans(len(photos), self.hardware.batch):
                rows[span] = self._embed_batch(photos[span])
        return rows

    @torch.inference_mode()
    def _embed_batch(self, photos: Sequence[np.ndarray]) -> list[np.ndarray]:
        squares = np.zeros((self.hardware.batch, self.side, self.side, 3), np.uint8)
        for square, photo in zip(squares, photos, strict=False):
            square[:] = np.asarray(Image.fromarray(photo).resize(square.shape[:2], Image.Resampling.BICUBIC))
        with self._turn:
            pixels = (torch.from_numpy(squares).to(self.hardware.device) - self._mean) / self._deviation
            pixels = pixels.to(self.hardware.dtype).permute(0, 3, 1, 2)
            outputs = self._model(pixel_values=pixels).last_hidden_state[: len(photos)].cpu()
        return [pool(_tokens(output)).numpy() for output in outputs]


def pool(tokens: torch.Tensor) -> torch.Tensor:
    """One row from a photo's `(tokens, channels)`: what the photo is of, then what else is in it.

    Tokens beyond a square grid of patches are a class token and registers, and come first.
    """
    patches = tokens[-(isqrt(len(tokens)) ** 2) :]
    subject = tokens[0] if len(tokens) > len(patches) else tokens.mean(dim=0)
    return torch.cat([normalize(part, dim=0) for part in (subject, generalised_max(patches))])


def generalised_max(patches: torch.Tensor) -> torch.Tensor:
    """The vector equally similar to every patch, so that a small object counts as much as a large sky.

    Generalized max pooling (Murray and Perronnin 2014): Xᵀ(XXᵀ + λI)⁻¹1, for unit rows X.
    """
    patches = normalize(patches, dim=1)
    similarity = patches @ patches.T
    similarity.diagonal().add_(POOLING_RIDGE)
    weights = torch.cholesky_solve(torch.ones(len(patches), 1), torch.linalg.cholesky(similarity))
    return (weights * patches).sum(dim=0)


def _tokens(output: torch.Tensor) -> torch.Tensor:
    """`(tokens, channels)` float32, also from a convolution's `(channels, height, width)`."""
    tokens = output.flatten(1).T if output.ndim == 3 else output
    return tokens.to(torch.float32, copy=True, memory_format=torch.contiguous_format)  # aligned alike


@contextmanager
def _one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _load_model(folder: Path, hardware: Hardware) -> Any:
    model, report = AutoModel.from_pretrained(
        folder,
        local_files_only=True,
        trust_remote_code=False,
        use_safetensors=True,
        attn_implementation=hardware.attention,
        output_loading_info=True,
    )
    # transformers fills gaps with random numbers. Only the pooler goes unused.
    if missing := sorted(name for name in report["missing_keys"] if "pooler" not in name):
        raise ValueError(f"it has no weights for {missing[0]}")
    model = getattr(model, "vision_model", model)  # the image half of CLIP and its kin
    return model.requires_grad_(False).to(hardware.device, hardware.dtype)


def _input_side(config: Any) -> int:
    if config.model_type.startswith("dinov2"):
        return SIDE
    return int(np.max(getattr(config, "image_size", SIDE)))


def _pixel_statistics(folder: Path, device: torch.device) -> list[torch.Tensor]:
    """The mean and deviation that the model was trained with, on the scale of bytes."""
    settings = json.loads((folder / PREPROCESSING).read_bytes())
    pair = (settings["image_mean"], settings["image_std"]) if settings.get("do_normalize", True) else (0, 1)
    return [torch.tensor(values, dtype=torch.float32, device=device) * 255 for values in pair]


def _speed_up(model: Any, side: int, hardware: Hardware) -> None:
    """Do once, at loading, the work that transformers repeats for each batch."""
    if model.config.model_type.startswith("dinov2"):
        inputs = model.embeddings
        tokens = torch.empty(1, (side // model.config.patch_size) ** 2 + 1, model.config.hidden_size)
        positions = inputs.interpolate_pos_encoding(tokens, side, side)
        inputs.interpolate_pos_encoding = lambda *_: positions
    if hardware.onednn:
        for layer in model.modules():
            if type(layer) is torch.nn.Linear:
                _pack(layer)


def _pack(layer: Any) -> None:
    """Multiply through oneDNN, with the weights laid out for it, as `torch.compile` would."""
    packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight, _USUAL_TOKENS)
    layer.forward = partial(
        torch.ops.mkldnn._linear_pointwise.default, W=packed, B=layer.bias, attr="none", scalars=[], algorithm=""
    )

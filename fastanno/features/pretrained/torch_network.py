"""Running any image model through transformers, on a GPU if torch sees one. Needs the extra `deep`."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import torch
from transformers import AutoModel
from transformers.utils import logging as chatter

from fastanno.features.pretrained.pooling import Output, region_masks
from fastanno.features.pretrained.towers import SIDE, pixel_statistics, squeezed

GPU_BATCH = 32


def gpu() -> torch.device | None:
    return torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None


class TorchNetwork:
    """Batches are padded to one size, so that no row depends on its neighbours.

    The photos of all calling threads wait in one queue, and whichever thread's turn it is runs a batch from its
    front. So tasks of one or two large files each still fill a GPU's batches.
    """

    def __init__(self, folder: Path, device: torch.device | None, batch: int | None = None) -> None:
        halved = device and device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        self._device, self._dtype = device or torch.device("cpu"), torch.bfloat16 if halved else torch.float32
        self._batch = batch or (GPU_BATCH if device else 1)
        self._model = _load_model(folder).to(self._device, self._dtype)
        config = self._model.config
        self._side = (
            SIDE if config.model_type.startswith("dinov2") else int(np.max(getattr(config, "image_size", SIDE)))
        )
        self._head = getattr(self._model, "head", None) if config.model_type == "siglip_vision_model" else None
        self._mean, self._deviation = (torch.tensor(values, device=self._device) for values in pixel_statistics(folder))
        self._waiting: deque[tuple[np.ndarray, Future[Output]]] = deque()
        self._turn = Lock()

    def run(self, photos: Sequence[np.ndarray]) -> Iterator[Output]:
        jobs = deque((squeezed(photo, self._side), Future[Output]()) for photo in photos)
        self._waiting.extend(jobs)
        while jobs:
            _, output = jobs.popleft()
            while not output.done():
                with self._turn:
                    if not output.done():
                        self._run_waiting()
            yield output.result()

    def _run_waiting(self) -> None:
        jobs = [self._waiting.popleft() for _ in range(min(self._batch, len(self._waiting)))]
        try:
            for (_, future), output in zip(jobs, self._forward([square for square, _ in jobs]), strict=True):
                future.set_result(output)
        except BaseException as error:  # each caller must hear of it, or it would wait for ever
            for _, future in jobs:
                if not future.done():
                    future.set_exception(error)

    @torch.inference_mode()
    def _forward(self, squares: list[np.ndarray]) -> list[Output]:
        batch = np.zeros((self._batch, self._side, self._side, 3), np.uint8)
        np.stack(squares, out=batch[: len(squares)])
        pixels = (torch.from_numpy(batch).to(self._device) - self._mean) / self._deviation
        tokens = self._model(pixel_values=pixels.to(self._dtype).permute(0, 3, 1, 2)).last_hidden_state
        outputs = [tokens.flatten(2).mT if tokens.ndim == 4 else tokens]  # a convolution's channels come first
        if self._head:
            outputs.append(torch.stack([self._head(tokens[:, mask]) for mask in region_masks(tokens.shape[1])], dim=1))
        arrays = [output[: len(squares)].float().contiguous().cpu().numpy() for output in outputs]
        return [Output(*parts) for parts in zip(*arrays, strict=True)]


@contextmanager
def _quiet() -> Iterator[None]:
    """Keep transformers' progress bars and warnings off stderr for a while."""
    level, bars = chatter.get_verbosity(), chatter.is_progress_bar_enabled()
    chatter.disable_progress_bar()
    chatter.set_verbosity(logging.CRITICAL)
    try:
        yield
    finally:
        chatter.set_verbosity(level)
        if bars:
            chatter.enable_progress_bar()


def _load_model(folder: Path) -> Any:
    with _quiet():
        model, report = AutoModel.from_pretrained(
            folder, local_files_only=True, trust_remote_code=False, use_safetensors=True, output_loading_info=True
        )
    # transformers fills gaps with random numbers. Only the pooler goes unused.
    if missing := sorted(name for name in report["missing_keys"] if "pooler" not in name):
        raise ValueError(f"it has no weights for {missing[0]}")
    return getattr(model, "vision_model", model).requires_grad_(False)  # the image half of CLIP and its kin

"""Running a tower on ONNX Runtime, on the caller's thread."""

import logging
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fastanno.features.pretrained.cache import cached
from fastanno.features.pretrained.pooling import Output
from fastanno.features.pretrained.towers import Tower, squeezed
from fastanno.features.pretrained.weights import digest_model

GRAPH_VERSION = 2  # raise it with any change to what graph.py builds
_log = logging.getLogger(__name__)


def onnx_runtime() -> Any:
    """The module, with its telemetry off: by default, its official builds report to their maker over the network."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def open_session(tower: Tower, half: str) -> Any:
    """The graph of the "image" or "text" half, built on first use."""

    def build() -> list[bytes]:
        from fastanno.features.pretrained import graph

        _log.info("Preparing the model's %s half. It is kept, so later runs start at once.", half)
        return graph.text_graph(tower) if half == "text" else graph.image_graph(tower)

    model = cached(f"graphs/{digest_model(tower.folder)}-{half}-{GRAPH_VERSION}", build)
    runtime = onnx_runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # errors are raised as well as logged
    options.add_session_config_entry("session.load_model_format", "ONNX")
    options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")  # less memory
    return runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class OnnxNetwork:
    """The image half of SigLIP, SigLIP 2 or DINOv2 on the processor."""

    def __init__(self, tower: Tower) -> None:
        self._session = open_session(tower, "image")
        self._shape = self._session.get_inputs()[0].shape
        self._side, self._patch = tower.config["image_size"], tower.config["patch_size"]

    def _patches(self, photo: np.ndarray) -> np.ndarray:
        count, size = self._side // self._patch, self._patch
        square = squeezed(photo, self._side)[: count * size, : count * size]
        patches = np.zeros(self._shape, np.float32)
        patches[0, -count * count :] = square.reshape(count, size, count, -1).swapaxes(1, 2).reshape(count * count, -1)
        return patches

    def run(self, photos: Sequence[np.ndarray]) -> Iterator[Output]:
        for photo in photos:
            yield Output(*(output[0] for output in self._session.run(None, {"x": self._patches(photo)})))

"""Files to keywords with `kde-tiled` on OpenCV and NumPy, and decoding alone, in worker processes."""

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from bench.peers.decoding import with_opencv
from bench.peers.floors import only_decode
from bench.peers.moments import tiled_moments

_worker = {}


def start_worker(model, words):
    cv2.setNumThreads(1)
    threadpool_limits(1)
    np.empty(1 << 24, np.uint8)  # once this is freed, glibc keeps temporary arrays mapped
    _worker.update(model=model, words=words)


def annotate(flags, tamura, paths):
    """Each photo's five words, best first."""
    rows = np.array([tiled_moments(with_opencv(path, flags), tamura) for path in paths])
    best = np.argsort(-_worker["model"].predict_proba(rows), axis=1)[:, :5]
    return _worker["words"][best].tolist()


def decode(paths):
    return [only_decode(path).shape for path in paths]

"""faiss's indexes, each with the efforts that a search may be given, least first."""

import os
import sys
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info


def _blas(package):
    """The kernels of the OpenBLAS that a package's wheel bundles."""
    pools = [pool for pool in threadpool_info() if package in Path(pool["filepath"]).parent.name]
    return [pool["architecture"] for pool in pools if "architecture" in pool]


def load_faiss():
    """faiss, with the BLAS kernels that NumPy chose. Its own OpenBLAS takes new CPUs for ancient ones."""
    if "faiss" not in sys.modules and _blas("numpy"):
        os.environ.setdefault("OPENBLAS_CORETYPE", _blas("numpy")[0])
    import faiss

    return faiss


def blas_kernels():
    return ", ".join(_blas("faiss")) or "unknown"


def flat(rows):
    index = load_faiss().IndexFlatL2(rows.shape[1])
    index.add(rows)
    return index


def ivf(rows, lists):
    """Lists are chosen by L2, through BLAS, and scanned by L1, which votes better on histograms."""
    faiss = load_faiss()
    index = faiss.IndexIVFFlat(faiss.IndexFlatL2(rows.shape[1]), rows.shape[1], lists, faiss.METRIC_L1)
    index.cp.min_points_per_centroid, index.cp.max_points_per_centroid = 1, 40
    index.train(rows)
    index.add(rows)
    return index


def hnsw(rows):
    """16 links a node, and faiss's own default effort in building."""
    faiss = load_faiss()
    index = faiss.IndexHNSWFlat(rows.shape[1], 16, faiss.METRIC_L1)
    index.add(rows)
    return index


def efforts(index):
    """Sets each effort on the index in turn, and yields its name."""
    settings, name = (index.hnsw, "efSearch") if hasattr(index, "hnsw") else (index, "nprobe")
    for effort in 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64:
        setattr(settings, name, effort)
        yield f"{name} {effort}"


def binary_flat(codes):
    index = load_faiss().IndexBinaryFlat(64 * codes.shape[1])
    index.add(codes.view(np.uint8))
    return index

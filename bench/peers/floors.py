"""The least that any program must do for a job."""

import os

import simplejpeg

from fastanno.parallel import run_blocks


def only_decode(path):
    """libjpeg's smallest scale that is no smaller than the working size, and nothing more."""
    with open(path, "rb", buffering=0) as file:
        return simplejpeg.decode_jpeg(file.read(), min_height=128, min_width=128, min_factor=2)


def decode_all(paths, workers=None):
    """`only_decode` on threads."""
    run_blocks(
        lambda span: [only_decode(path).shape for path in paths[span]], len(paths), len(paths) // 16 + 1, workers
    )


def list_and_stat(folder):
    with os.scandir(folder) as entries:
        return sum(list_and_stat(entry.path) if entry.is_dir() else entry.stat().st_size for entry in entries)

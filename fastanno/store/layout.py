"""The bytes of an HDF5 file, in pieces, without a copy of its arrays.

HDF5 only makes room for the arrays, and never touches the disk: it does not recover from a failed write, and its
locks fail on some mounts.
"""

import io
from collections.abc import Mapping
from typing import Any

import h5py
import numpy as np


class _SparseFile(io.RawIOBase):
    """A file in memory that keeps only what is written. The rest reads as zeros."""

    def __init__(self) -> None:
        self.size, self._position = 0, 0
        self._writes: list[tuple[int, bytes]] = []

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def truncate(self, size: int | None = None) -> int:
        self.size = self._position if size is None else size
        return self.size

    def write(self, data: Any) -> int:
        self._writes.append((self._position, written := bytes(data)))
        self.size = max(self.size, self.seek(len(written), io.SEEK_CUR))
        return len(written)

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        view[:] = self.between(self._position, self.seek(len(view), io.SEEK_CUR))
        return len(view)

    def between(self, start: int, stop: int) -> memoryview:
        part = memoryview(bytearray(stop - start))
        for offset, data in self._writes:
            if (first := max(offset, start)) < (last := min(offset + len(data), stop)):
                part[first - start : last - start] = data[first - offset : last - offset]
        return part


def lay_out(content: Mapping[str, Any]) -> list[memoryview]:
    """Arrays become contiguous, aligned datasets, and all else attributes. A list of arrays is stacked into one."""
    skeleton, arrays = _SparseFile(), dict[int, list[memoryview]]()
    # The low-level interface is quicker than `create_dataset`.
    unfilled, with_groups = h5py.h5p.create(h5py.h5p.DATASET_CREATE), h5py.h5p.create(h5py.h5p.LINK_CREATE)
    unfilled.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    unfilled.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    unfilled.set_obj_track_times(False)
    with_groups.set_create_intermediate_group(True)
    with h5py.File(skeleton, "w", alignment_threshold=1, alignment_interval=64) as file:
        for name, value in content.items():
            if isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim):
                parts = value if isinstance(value, list) else [value]
                shape, dtype = (sum(map(len, parts)), *parts[0].shape[1:]), parts[0].dtype
                kind, space = h5py.h5t.py_create(dtype, logical=True), h5py.h5s.create_simple(shape)
                dataset = h5py.h5d.create(file.id, name.encode(), kind, space, dcpl=unfilled, lcpl=with_groups)
                if all(shape):
                    flat = (np.ascontiguousarray(part, dtype).ravel() for part in parts)
                    arrays[dataset.get_offset()] = [part.view(np.uint8).data for part in flat]
            elif value is not None:
                file.attrs[name] = value
    pieces, end = list[memoryview](), 0
    for offset in sorted(arrays):
        pieces += skeleton.between(end, offset), *arrays[offset]
        end = offset + sum(map(len, arrays[offset]))
    return [*pieces, skeleton.between(end, skeleton.size)]

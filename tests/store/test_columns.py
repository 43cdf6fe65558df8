from bisect import bisect_left
from unittest.mock import patch

import h5py
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastanno.store.catalogue import sorting
from fastanno.store.columns import Texts
from fastanno.store.hdf5 import MappedFile, write_copies

texts = st.text("ab/é\udce9\U0001f600", max_size=3)


@given(st.sets(texts).map(sorted), st.lists(texts))
def test_the_index_of_sorted_texts_agrees_with_a_list(column, sought):
    with patch("fastanno.store.columns._BLOCK", 3):
        index = Texts.of(column).index
        for text in *sought, *column:
            assert index[text] == (column.index(text) if text in column else None)
            assert index.rank(text) == bisect_left(column, text)


@given(st.lists(texts, min_size=1), st.sampled_from([0, 10**6]), st.data())
def test_taking_cells_by_runs_and_one_by_one(column, long_run, data):
    cells = data.draw(st.lists(st.integers(0, len(column) - 1)))
    with patch("fastanno.store.columns._LONG_RUN", long_run):
        taken = Texts.of(column).take(np.array(cells, np.int64))
    assert taken.tolist() == [taken[at] for at in range(len(cells))] == [column[cell] for cell in cells]


def test_equal_digests_keep_their_order():
    digests = np.random.default_rng(0).integers(2**64 - 3000, 2**64, 5000, np.uint64)
    order, ordered = sorting(digests)
    assert np.array_equal(order, np.argsort(digests, kind="stable")) and np.array_equal(ordered, np.sort(digests))


def test_h5py_reads_arrays_of_any_type_and_layout(tmp_path):
    numbers = np.arange(60_000).reshape(200, 300)
    content = {f"many/{kind}/{n}": (numbers[:n] % 7).astype(kind) for kind in "?BiQefd" for n in range(0, 200, 9)}
    content |= {"turned": numbers.T, "strided": numbers[::2, 1], "repeated": np.broadcast_to(np.nan, (5, 3))}
    for entry in write_copies(tmp_path, ["one", "other"], content | {"name": "é" * 9000, "share": 0.5}):
        mapped = MappedFile(tmp_path, entry).content
        with h5py.File(tmp_path / entry.name) as file:
            assert dict(file.attrs) == {"name": "é" * 9000, "share": 0.5}
            for name, array in content.items():
                np.testing.assert_array_equal(file[name][()], array, strict=True)
                np.testing.assert_array_equal(mapped[name], array, strict=True)

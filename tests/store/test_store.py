import json
import os
import pickle

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastanno.errors import StoreError
from fastanno.keywords.resolve import Verdict
from fastanno.store import shards
from fastanno.store.catalogue import Catalogue, Record
from fastanno.store.snapshot import Snapshot
from fastanno.store.writer import Writer


def rows_of(digests):
    return (np.asarray(digests)[:, None] + np.arange(4)).astype(np.float32)


def add(folder, numbers):
    with Writer(folder) as writer:
        for number in numbers:
            writer.put(Record(f"/p/{number:05}.jpg", number))
        writer.add_rows("f/1", np.array(numbers, np.uint64), rows_of(numbers))
        writer.commit()


def assert_whole(store):
    photos = np.random.default_rng(0).permutation(len(store.catalogue))
    assert np.array_equal(store.rows("f/1", photos), rows_of(store.catalogue.digests[photos]))


words = st.lists(st.sampled_from(["sky", "Sky", "é", "a|b", "\udcff"]), max_size=3, unique=True).map(tuple)
digests = st.sampled_from([0, 1, 2**64 - 1])
records = st.none() | st.tuples(digests, st.integers(0, 2**64 - 1), st.tuples(*[st.floats(-90, 90)] * 3))
changes = st.dictionaries(st.sampled_from(["/a", "/a/b", "/é", "/\udce9", "/z"]), records)


@given(st.lists(st.tuples(changes, st.dictionaries(digests, st.builds(Verdict, *[words] * 4))), max_size=4))
def test_the_catalogue_behaves_as_a_sorted_dict(steps):
    catalogue, expected, said = Catalogue.empty(), {}, {}
    for step, verdicts in steps:
        changes = {path: fields and Record(path, *fields) for path, fields in step.items()}
        said |= verdicts
        verdicts |= {one.digest: said[one.digest] for one in changes.values() if one and one.digest in said}
        catalogue = Catalogue.load(catalogue.changed(changes).with_verdicts(verdicts).compacted().saved())
        expected = {path: record for path, record in sorted((expected | changes).items()) if record}
    assert [catalogue.record(photo) for photo in range(len(catalogue))] == list(expected.values())
    for photo, record in enumerate(expected.values()):
        assert catalogue.with_path(record.path) == photo and photo in catalogue.copies(record.digest)
        assert catalogue.verdict(photo) == said.get(record.digest, Verdict())
    assert catalogue.with_digests(np.array([5], np.uint64)).tolist() == [-1]


def test_many_small_runs_leave_few_shards(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "FULL_ROWS", 50)
    for start in range(0, 240, 3):
        add(tmp_path, [start + 2, start, start + 1])
    assert len(list(tmp_path.glob("shard-*"))) <= 8
    assert len(list(tmp_path.glob("catalogue-*"))) == 1
    assert_whole(Snapshot.open(tmp_path))


def test_arrays_are_aligned_maps_that_h5py_reads_too(tmp_path):
    add(tmp_path, list(range(100)))
    rows = Snapshot.open(tmp_path).rows("f/1", np.arange(100))
    assert rows.ctypes.data % 64 == 0 and not rows.flags.writeable
    with h5py.File(next(tmp_path.glob("shard-*"))) as shard:
        assert np.array_equal(shard["rows"], rows)


def test_a_reader_keeps_its_state_while_a_writer_compacts(tmp_path):
    add(tmp_path, list(range(10)))
    reader = Snapshot.open(tmp_path)
    with Writer(tmp_path) as writer:
        for number in range(5):
            writer.remove(f"/p/{number:05}.jpg")
        writer.commit()
        writer.drop_dead_rows()
        writer.commit()
    assert not any(file.path.exists() for file in reader.files.values())
    assert len(reader.catalogue) == 10
    assert_whole(reader)
    after = pickle.loads(pickle.dumps(Snapshot.open(tmp_path)))
    assert len(after.content(after.manifest.features["f/1"][0])["rows"]) == 5
    assert_whole(after)


def test_a_reader_that_loses_the_race_opens_the_next_state(tmp_path, monkeypatch):
    add(tmp_path, [1])
    original = Snapshot.__init__

    def overtaken(self, folder, manifest):
        monkeypatch.setattr(Snapshot, "__init__", original)
        add(tmp_path, [2])
        original(self, folder, manifest)

    monkeypatch.setattr(Snapshot, "__init__", overtaken)
    assert len(Snapshot.open(tmp_path).catalogue) == 2


def test_nothing_uncommitted_is_seen_or_left(tmp_path):
    add(tmp_path, [1])
    before = sorted(tmp_path.iterdir())
    with pytest.raises(KeyError), Writer(tmp_path) as writer:
        writer.put(Record("/new", 2))
        writer.write("model", {"weights": np.ones(3)})
        raise KeyError
    assert sorted(tmp_path.iterdir()) == before
    assert len(Snapshot.open(tmp_path).catalogue) == 1


def test_the_second_writer_is_told(tmp_path):
    with Writer(tmp_path), pytest.raises(StoreError, match="another fastanno is writing"):
        add(tmp_path, [1])
    add(tmp_path, [1])


def flip_a_byte(path):
    status, content = path.stat(), bytearray(path.read_bytes())
    content[-1] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize(
    ("harm", "word"),
    [(os.remove, "missing"), (lambda path: os.truncate(path, 0), "truncated"), (flip_a_byte, "altered")],
)
def test_a_damaged_shard_is_named(tmp_path, harm, word):
    add(tmp_path, [1, 2])
    shard = next(tmp_path.glob("shard-*"))
    harm(shard)
    with pytest.raises(StoreError, match=f"{shard.name} is {word}"):
        assert_whole(Snapshot.open(tmp_path))


def test_a_large_stores_shard_is_verified_once_enough_of_it_is_used(tmp_path, monkeypatch):
    monkeypatch.setattr("fastanno.store.snapshot.ALWAYS_VERIFIED_STORE", 0)
    add(tmp_path, range(100))
    flip_a_byte(next(tmp_path.glob("shard-*")))
    store = Snapshot.open(tmp_path)
    assert np.array_equal(store.rows("f/1", np.arange(4)), rows_of(range(4)))
    with pytest.raises(StoreError, match="is altered"):
        store.rows("f/1", np.arange(4))


def test_a_newer_or_garbled_manifest_is_refused_and_kept(tmp_path):
    for text, message in (json.dumps({"format": 3}), "newer"), ("{", "damaged"), ("[]", "damaged"):
        (tmp_path / "fastanno.json").write_text(text)
        with pytest.raises(StoreError, match=message):
            add(tmp_path, [1])
        assert [file.read_text() for file in tmp_path.iterdir()] == [text]


def test_a_folder_of_other_files_is_not_made_a_store(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    for folder in tmp_path, tmp_path / "thesis.txt":
        with pytest.raises(StoreError, match="is not a store"):
            add(folder, [1])
    assert [file.name for file in tmp_path.iterdir()] == ["thesis.txt"]

import numpy as np

from fastanno.store.hdf5 import MappedFile, Resident, write_file


def test_the_least_recently_read_files_are_released_and_still_read_the_same(tmp_path, monkeypatch):
    files = [MappedFile(tmp_path, write_file(tmp_path, "shard", {"rows": np.full(9999, n)})) for n in range(3)]
    rows, released, release = [file.content["rows"] for file in files], [], MappedFile.release
    monkeypatch.setattr(MappedFile, "release", lambda file: (released.append(files.index(file)), release(file)))
    resident = Resident(2 * files[0].entry.size)
    for number in 0, 1, 0, 2, 2, 0, 1:
        resident.use(files[number])
    assert released == [1, 2]
    assert [set(values.tolist()) for values in rows] == [{0}, {1}, {2}]

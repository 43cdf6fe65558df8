import pytest

from data_tools import corel5k
from fastanno.photos.labels.reader import read_labels


@pytest.fixture
def original(tmp_path):
    (tmp_path / "words").write_bytes(b"sky\r\nsun\r\nclose-up\r\n")
    (tmp_path / "training_label").write_bytes(b"1000 2 1  \r\n1003 3 \r\n\r\n")
    (tmp_path / "test_label").write_bytes(b"2001 1\r\n")
    for name in "1000/1000.jpeg", "1000/1003.jpeg", "2000/2001.jpeg":
        (tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "photos" / name).touch()
    return tmp_path


def test_numbers_become_words_and_paths(original):
    corel5k.main([str(original), str(original / "photos"), "--output", str(original / "out")])
    assert (original / "out/train.csv").read_text() == (
        "path,keywords\n../photos/1000/1000.jpeg,sky;sun\n../photos/1000/1003.jpeg,close-up\n"
    )
    assert [label.keywords for label in read_labels(original / "out/test.csv")] == [("sky",)]


@pytest.mark.parametrize(
    ("line", "reason"), [("2001 4", '"4" is no word'), ("2001 0", '"0" is no word'), ("7 1", 'no photo is named "7"')]
)
def test_a_bad_line_is_named_and_nothing_is_written(original, line, reason):
    (original / "test_label").write_text(f"2001 1\n{line}\n")
    with pytest.raises(SystemExit, match=f"test_label, line 2: {reason}"):
        corel5k.main([str(original), str(original / "photos")])
    assert not list(original.rglob("*.csv"))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SystemExit, match="words: "):
        corel5k.main([str(tmp_path), str(tmp_path)])


def test_the_real_labels(data, tmp_path):
    corel5k.convert(data / "corel5k/original-labels", data / "corel5k", tmp_path)
    for name in "train.csv", "test.csv":
        assert read_labels(tmp_path / name) == read_labels(data / "corel5k" / name)

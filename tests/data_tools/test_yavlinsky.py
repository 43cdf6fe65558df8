import numpy as np
import pytest
from PIL import Image

from bench.peers.kde import label_matrix
from data_tools import yavlinsky
from fastanno import GaussianKDE, Library
from fastanno.demo.collection import write_collection
from fastanno.features.moments import extract
from fastanno.photos.decode import load_photo
from fastanno.photos.labels.reader import read_labels
from tests.naive.kde import gaussian_log_posteriors


def test_prints_both_tables_and_draws_the_figure(tmp_path, capsys):
    write_collection(tmp_path / "corel5k", 40, 12, size=(48, 32))
    figure = tmp_path / "img/figure.png"
    yavlinsky.main([str(tmp_path), "--method", "kde-cie", "--method", "kde-tiled", "--figure", str(figure)])
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines() if line.startswith("| ")]
    methods = ["| chance (Random)", "| `kde-cie` (CIE)", "| `kde-tiled` (TamuraCIE-3×3)"]
    assert [row[0] for row in rows] == ["| Method", "| ---", *methods, "| Method", "| ---", "| queries", *methods]
    assert rows[4][4].endswith("(0.194) |") and rows[-1][1].endswith("(0.286)")
    with Image.open(figure) as image:
        assert image.width > 500


def test_a_folder_without_label_files(tmp_path):
    with pytest.raises(SystemExit, match=r"data_tools\.corel5k"):
        yavlinsky.main([str(tmp_path)])


def test_the_gaussian_methods_reach_the_paper_on_corel5k(data, tmp_path):
    shares = {"kde-tamura": 0.9, "kde-cie": 0.9, "kde-tamura-cie": 0.9, "kde-tiled": 1}
    library = Library(tmp_path / "store")
    library.index(data / "corel5k/train.csv", methods=shares)
    evaluations = library.evaluate(data / "corel5k/test.csv")
    assert [ours.method for ours in evaluations] == list(shares)
    for ours in evaluations:
        paper, share = yavlinsky.PUBLISHED[ours.method], shares[ours.method]
        assert ours.f1 >= share * paper.f1 and ours.map[1] >= share * paper.map[0], ours.method


def test_log_probabilities_of_real_photos_match_float64(data):
    train, test = read_labels(data / "corel5k/train.csv")[::3], read_labels(data / "corel5k/test.csv")[::10]
    rows, queries = (extract([load_photo(label.path) for label in part]) for part in (train, test))
    labels = label_matrix([label.keywords for label in train])[0]
    for columns, bandwidth in ((slice(12), 0.25), (slice(12, 24), 0.5), (slice(24, 132), 0.4), (slice(24, 132), 2)):
        found = GaussianKDE(bandwidth, 1).fit(rows[:, columns], labels).predict_log_proba(queries[:, columns])
        expected = gaussian_log_posteriors(queries[:, columns], rows[:, columns], labels, bandwidth)
        assert np.abs(found - expected).max() < 1e-3

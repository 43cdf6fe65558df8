import numpy as np
import pytest

from data_tools import guo, large_collection
from data_tools.variants import vary_block
from fastanno import Library
from fastanno.features.table import HISTOGRAM, MOMENTS
from fastanno.store.snapshot import Snapshot


def test_a_variant_is_a_recoloured_window_that_may_be_mirrored():
    y, x = np.mgrid[:40, :100]
    original = np.dstack([x + 50, 3 * y + 50, np.full_like(x, 100)]).astype(np.uint8)
    variants = [variant.astype(int) for variant in vary_block([original], 0)]
    for variant in variants:
        height, width, _ = variant.shape
        assert 32 <= height <= 40 and 60 <= width <= 100
        assert (variant[:, :, 0] == variant[:1, :, 0]).all() and (variant[:, :, 1] == variant[:, :1, 1]).all()
        steps = np.diff(variant[0, :, 0])
        assert (steps >= 0).all() or (steps <= 0).all()
        assert 0.75 < abs(steps.mean()) < 1.25 and np.ptp(variant[:, :, 2]) == 0
    assert 16 < sum(variant[0, 0, 0] > variant[0, -1, 0] for variant in variants) < 48
    assert len({variant[0, 0, 2] for variant in variants}) > 16


def test_a_made_store_is_seeded_and_learns(here):
    for name, photos, workers in ("a", 1100, 1), ("b", 1030, 2):
        large_collection.make_store(here / "train.csv", here / name, photos, ["mq"], workers=workers)
    a, b = (Snapshot.open(here / name).rows(HISTOGRAM.key, np.arange(1030)) for name in "ab")
    np.testing.assert_array_equal(a, b)
    assert len(np.unique(a, axis=0)) == 1030

    large_collection.main(["test.csv", "queries", "--photos", "48", "--no-fit"])
    Library("a").index()
    (scores,) = Library("a").evaluate("queries")
    assert scores.photos == 48 and scores.map[1] > scores.chance.map[1]


def test_makes_any_features_and_untagged_photos(here):
    large_collection.main(
        ["train.csv", "made", "--photos", "70", "--tagged", "60", "--method", "kde-cie", "--method", "knn"]
    )
    assert set(Snapshot.open(here / "made").manifest.features) == {MOMENTS.key, HISTOGRAM.key}
    assert len(list(Library("made").annotate(method="knn"))) == 10
    with pytest.raises(SystemExit, match="is a store already"):
        large_collection.main(["train.csv", "made", "--photos", "1"])


def test_guos_table_has_a_row_for_each_k(here, capsys):
    guo.main(["train.csv", "test.csv", "--neighbours", "3", "5"])
    rows = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()]
    assert [row[0] for row in rows] == ["k", "---", "3", "5"]
    Library("store").index("train.csv", methods="knn", neighbours=5)
    (scores,) = Library("store").evaluate("test.csv")
    assert rows[3][1].endswith(f"{scores.f1:.3f} / {scores.n_plus}")

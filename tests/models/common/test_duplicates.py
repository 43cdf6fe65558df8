from itertools import pairwise

import numpy as np
import pytest
from scipy.sparse import csr_array

from fastanno.models.calibrated.tags.sampling import LONGEST_BURST, choose_landmarks, thin_bursts, withhold_groups
from fastanno.models.calibrated.training import random_keys
from fastanno.models.common.duplicates import TREES, group_near_duplicates


@pytest.mark.parametrize(
    ("count", "width", "burst", "spread"),
    [(40, 500, 2, 0.3), (300, 500, 8, 0.3), (30, 200, 60, 0.1), (3000, 100, 3, 0.1), (500, 12, 2, 0.02)],
)
def test_bursts_are_the_groups(count, width, burst, spread):
    random = np.random.default_rng(0)
    scene = random.permutation(np.arange(count).repeat(burst))
    points = random.normal(size=(count, width))[scene] + spread * random.normal(size=(len(scene), width))
    groups = group_near_duplicates(points)
    split = len(set(zip(scene.tolist(), groups.tolist(), strict=True))) - count
    assert split <= 0.01 * count and groups.max() + 1 >= 0.85 * count


@pytest.mark.parametrize("width", [1, 2, 12, 300])
def test_unrelated_rows_form_no_large_group(width):
    groups = group_near_duplicates(np.random.default_rng(0).normal(size=(4000, width)))
    assert np.bincount(groups).max() <= 40


@pytest.mark.parametrize("count", [0, 1, 2, 5000])
def test_equal_rows_are_one_group(count):
    assert group_near_duplicates(np.ones((count, 5))).tolist() == [0] * count


def test_a_long_burst_is_thinned_and_withheld_whole():
    groups = np.r_[np.zeros(3 * LONGEST_BURST, int), np.arange(1, 3001).repeat(3)]
    photos = thin_bursts(groups, random_keys(len(groups)))
    assert np.bincount(groups[photos]).tolist() == [LONGEST_BURST] + [3] * 3000
    withheld = photos[withhold_groups(groups[photos], random_keys(len(photos)), words=10)]
    assert 5000 <= len(withheld) < len(photos)
    assert not np.isin(groups[np.setdiff1d(photos, withheld)], groups[withheld]).any()


def test_landmarks_cover_rare_words_and_prefer_new_groups():
    labels, groups = np.zeros((1000, 2), np.float32), np.arange(1000) // 2
    labels[:, 0], labels[[10, 500, 900], 1] = 1, 1
    landmarks = choose_landmarks(csr_array(labels), groups, random_keys(1000), 100)
    assert len(landmarks) == 100 and labels[landmarks, 1].sum() == 3 and len(set(groups[landmarks])) >= 97


def test_a_photo_that_joins_the_landmarks_seldom_pushes_another_out():
    labels, keys = csr_array(np.ones((3000, 1), np.float32)), random_keys(3000)
    chosen = [set(choose_landmarks(labels[:n], np.arange(n), keys[:n], 1000)) for n in range(2900, 3000)]
    assert all(960 <= len(some) <= 1000 for some in chosen)
    assert sum(after > before for before, after in pairwise(chosen)) > 20
    assert sum(bool(before - after) for before, after in pairwise(chosen)) <= 3


def test_one_more_row_leaves_the_other_groups_if_it_leaves_the_shuffles():
    points, keys = np.random.default_rng(0).normal(size=(3001, 6)), np.random.default_rng(1).random((TREES, 3001))
    before, after = (group_near_duplicates(points[:n], shuffles=iter(keys[:, :n].argsort())) for n in (3000, 3001))
    lone = [np.bincount(groups)[groups[:3000]] == 1 for groups in (before, after)]
    assert np.count_nonzero(~lone[0]) > 100 and np.count_nonzero(lone[0] != lone[1]) <= 6


def test_groups_do_not_depend_on_the_order_within_a_partition(monkeypatch):
    """NumPy's AVX2 and AVX-512 code give different orders."""
    points = np.random.default_rng(0).normal(size=(3000, 6))
    groups = group_near_duplicates(points)
    monkeypatch.setattr(np, "argpartition", lambda values, kth: np.argsort(values))
    assert groups.max() < 2990 and np.array_equal(group_near_duplicates(points), groups)

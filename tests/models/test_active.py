import numpy as np
from scipy.stats import binomtest

from fastanno.models.active import Sample, most_teaching, most_varied, wilson_interval


def bursts(sizes):
    """Points in tight groups that have nothing in common, and the group of each."""
    groups = np.repeat(np.arange(len(sizes)), sizes)
    points = np.eye(64, dtype=np.float32)[groups] + np.random.default_rng(0).normal(0, 0.005, (len(groups), 64))
    return (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32), groups


def test_it_asks_about_the_largest_doubtful_groups_first_and_each_once():
    points, groups = bursts([4, 12, 8, 12, 12])
    log_odds = np.where(groups == 3, -9, 0).astype(np.float32)  # sure of this group
    answered = Sample(points[groups == 4][:6], *np.zeros((2, 6), np.float32))
    chosen = most_teaching(Sample(points, 0 * log_odds, 0 * log_odds), log_odds, answered, np.zeros(6), 0, 3)
    assert groups[chosen].tolist() == [1, 2, 0]


def test_with_no_example_it_shows_each_kind_of_photo_that_was_not_seen():
    points, groups = bursts([4, 12, 8, 20])
    assert groups[most_varied(points, points[-1:], 3)].tolist() == [1, 2, 0]


def test_wilsons_interval_is_scipys():
    for right, checks in (0, 3), (7, 8), (12, 12):
        expected = binomtest(right, checks).proportion_ci(0.9, "wilson")
        np.testing.assert_allclose(wilson_interval(right, checks), expected, atol=1e-4)

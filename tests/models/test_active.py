import numpy as np
from scipy.stats import beta

from fastanno.models.active import Sample, most_teaching, most_varied, share_interval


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


def test_the_interval_is_jeffreys_and_weighs_each_stratum_by_its_size():
    for right, checks in (0, 3), (7, 8), (12, 12):
        expected = beta(right + 0.5, checks - right + 0.5).interval(0.9)
        np.testing.assert_allclose(share_interval(*np.array([[10**6], [checks], [right]])), expected, atol=0.03)
    low, high = share_interval(*np.array([[900, 100], [0, 50], [0, 50]]))  # none of the many was checked
    assert low < 0.15 and high > 0.95

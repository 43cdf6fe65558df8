import numpy as np
import pytest

from fastanno.kernels.emd.bounds import SLICES, lower_bounds, mark_needed, slices
from fastanno.kernels.emd.distance import normalise_signatures
from fastanno.models.emd import emd_matrix
from tests.naive import emd as naive
from tests.signatures import degenerate_signatures, random_signatures

each_kind = pytest.mark.parametrize("make", [random_signatures, degenerate_signatures])


@each_kind
@pytest.mark.parametrize("clusters", [1, 5, 16, 32])
def test_slices_agree_with_sorting(make, clusters):
    signatures = make(0, 6, clusters)
    expected = [naive.slices(signature, SLICES) for signature in signatures]
    np.testing.assert_allclose(slices(normalise_signatures(signatures)), expected, atol=1e-11)


@each_kind
def test_bounds_are_below_the_distances_and_near_them(make):
    signatures = make(0, 100)
    bounds, distances = (
        lower_bounds(*[slices(normalise_signatures(signatures))] * 2),
        emd_matrix(signatures, signatures),
    )
    assert (bounds <= distances * (1 + 1e-6)).all()
    assert bounds.sum() > 0.7 * distances.sum()


def test_bound_is_tight_for_a_shift():
    a = random_signatures(0, 1)
    assert lower_bounds(
        slices(normalise_signatures(a)), slices(normalise_signatures(np.add(a, (0, 2, -3, 6))))
    ) == pytest.approx(7)


@pytest.mark.parametrize("bandwidth", [1e-3, 0.3, 2, 1e4])
def test_unmarked_pairs_hold_at_most_the_share_and_not_far_less(bandwidth):
    random = np.random.default_rng(0)
    distances, weights = random.uniform(5, 60, (20, 3000)), random.integers(1, 6, 3000).astype(float)
    solved, marked = random.random(distances.shape) < 0.1, np.empty(distances.shape, bool)
    mark_needed(distances, solved, weights, bandwidth, 0.01, marked)

    def log_mass(pairs):
        return np.logaddexp.reduce(np.where(pairs, np.log(weights) - distances / bandwidth, -np.inf), axis=1)

    assert not (marked & solved).any()
    assert (log_mass(~marked & ~solved) <= np.log(0.01) + log_mass(solved)).all()
    assert marked.mean() <= 15 * bandwidth / 55 + 0.01

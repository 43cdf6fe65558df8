import numpy as np
import pytest

from fastanno.kernels.emd.distance import normalise_signatures, solve_pairs
from tests.naive.emd import emd
from tests.signatures import degenerate_signatures, random_signatures


def diagonal(a, b):
    out = np.zeros((len(a), len(b)))
    solve_pairs(normalise_signatures(a), normalise_signatures(b), np.eye(len(a), dtype=bool), out)
    return np.diag(out)


def assert_optimal(a, b, rel=5e-6, margin=1e-12):
    assert diagonal(a, b) == pytest.approx(list(map(emd, a, b)), rel=rel, abs=margin)


@pytest.mark.parametrize("make", [random_signatures, degenerate_signatures])
@pytest.mark.parametrize(("n", "m", "count"), [(1, 1, 5), (1, 9, 5), (5, 3, 37), (16, 16, 3), (2, 32, 2), (19, 4, 2)])
def test_agrees_with_shortest_paths(make, n, m, count):
    assert_optimal(make(1, count, n), make(2, count, m))


@pytest.mark.parametrize("scale", [1e-250, 1e-30, 1e30, 1e290])
def test_any_scale_of_coordinates_and_of_masses(scale):
    a, b = random_signatures(1, 4, 5), random_signatures(2, 4, 5)
    assert_optimal(a * scale, b * scale, margin=0)


def test_centres_far_from_the_origin():
    offset = (0, 1e12, -1e12, 1e12)
    assert_optimal(random_signatures(1, 4, 5) + offset, random_signatures(2, 4, 5) + offset)


@pytest.mark.parametrize(("mass", "place"), [(0, 1e200), (1e-9, 1e8), (1e-300, 1e7), (1e-4, 1e4)])
def test_a_light_cluster_far_away(mass, place):
    a, b = random_signatures(1, 6, 5), random_signatures(2, 6, 5)
    a[:, 2] = mass, place, 0, 0
    assert_optimal(a, b)


def test_masses_of_all_sizes():
    a, b = random_signatures(1, 10, 6), random_signatures(2, 10, 6)
    a[:, :, 0] **= 20
    b[:, :, 0] **= 20
    assert_optimal(a, b)


@pytest.mark.parametrize("nudge", [1e-2, 1e-4, 1e-6])
def test_nearly_equal_signatures_keep_their_relative_accuracy(nudge):
    a = random_signatures(1, 6, 6)
    assert_optimal(a, a * np.random.default_rng(0).normal(1, nudge, a.shape), margin=0)


def test_solves_only_what_is_wanted_and_each_pair_as_if_alone():
    a, b = normalise_signatures(random_signatures(1, 9)), normalise_signatures(random_signatures(1, 40))
    whole, part = np.zeros((9, 40)), np.full((9, 40), -1.0)
    wanted = np.random.default_rng(0).random((9, 40)) < 0.3
    solve_pairs(a, b, np.ones_like(wanted), whole)
    solve_pairs(a, b, wanted, part)
    assert (part == np.where(wanted, whole, -1)).all()

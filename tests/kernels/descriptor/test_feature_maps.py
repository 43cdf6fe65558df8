import numpy as np

from fastanno.kernels.descriptor.feature_maps import halve, new_maps


def test_halving_by_eye():
    source, out = new_maps(1, 16), new_maps(1, 4)
    source[0, :16] = np.outer([0, 8, 0, 0], [8, 0, 0, 16]).ravel()
    halve(source, 4, 4, new_maps(2, 4), out)
    assert out[0, :4].tolist() == np.outer([3, 1], [4, 8]).ravel().tolist()

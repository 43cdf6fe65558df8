import numpy as np
import pytest

from fastanno.demo.scenes import draw_scene


@pytest.fixture(scope="session")
def photos():
    sizes = (384, 256), (256, 384), (32, 32), (900, 32)
    return [np.asarray(draw_scene(seed, size)[0]) for seed, size in enumerate(sizes)]

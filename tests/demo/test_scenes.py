from collections import Counter

import numpy as np
import pytest

from fastanno.demo.scenes import draw_scene


def test_a_seed_always_draws_the_same_scene_and_no_other_seed_does():
    pictures = [draw_scene(seed)[0].tobytes() for seed in range(20)]
    assert len(set(pictures)) == 20
    assert draw_scene(7)[0].tobytes() == pictures[7]


@pytest.mark.parametrize("size", [(1, 1), (40, 90), (384, 256)])
def test_the_keywords_do_not_depend_on_the_size(size):
    for seed in range(12):
        picture, keywords = draw_scene(seed, size)
        assert (picture.size, picture.mode, keywords) == (size, "RGB", draw_scene(seed)[1])


def test_the_keywords_are_varied_and_describe_the_pictures():
    scenes = [draw_scene(seed, (48, 32)) for seed in range(300)]
    counts = Counter(word for _, keywords in scenes for word in keywords)
    assert len(counts) == 24 and min(counts.values()) >= 5
    assert {len(set(keywords)) for _, keywords in scenes} == {2, 3, 4, 5}
    lightness = np.array([np.mean(picture) for picture, _ in scenes])
    night = np.array(["night" in keywords for _, keywords in scenes])
    assert np.median(lightness[night]) < lightness[~night].min()

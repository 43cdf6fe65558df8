import faiss
import numpy as np

from fastanno.demo.scenes import draw_scene
from fastanno.features.signature import extract
from fastanno.kernels.image.lab import to_lab
from tests.naive.kmeans import quantisation_error


def scenes(count):
    return [np.asarray(draw_scene(seed)[0]) for seed in range(count)]


def test_black_and_white_halves():
    photo = np.zeros((32, 32, 3), np.uint8)
    photo[16:] = 255
    (signature,) = extract([photo])
    used = sorted(signature[signature[:, 0] > 0].tolist(), key=lambda row: row[1])
    np.testing.assert_allclose(used, [[0.5, 0, 0, 0], [0.5, 100, 0, 0]], atol=0.01)


def test_a_signature_depends_on_its_photo_alone():
    photos = scenes(4)
    together = extract(photos)
    assert together.shape == (4, 16, 4) and together.dtype == np.float32
    assert (together[::-1] == extract([np.asfortranarray(photo) for photo in photos[::-1]])).all()
    assert extract([]).shape == (0, 16, 4)


def test_quantises_all_pixels_as_well_as_faiss():
    ours = theirs = 0
    for photo in scenes(8):
        pixels = to_lab(photo).reshape(3, -1).T.copy()
        peer = faiss.Kmeans(3, 16)
        peer.train(pixels)
        ours += quantisation_error(pixels, extract([photo])[0, :, 1:])
        theirs += quantisation_error(pixels, peer.centroids)
    assert ours <= 1.05 * theirs

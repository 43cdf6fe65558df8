"""The descriptor of `fast`, slowly, in float64, from `(3, height, width)` Lab."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dctn
from scipy.ndimage import correlate1d, uniform_filter


def halve(plane):
    for axis in 0, 1:
        blurred = correlate1d(plane, np.array([1, 3, 3, 1]) / 8, axis, mode="nearest", origin=-1)
        plane = blurred.take(range(0, plane.shape[axis] - 1, 2), axis)
    return plane


def cosines(plane, side, step=1):
    """`[down, across]` DCT terms of each window, scaled so that the first is the mean."""
    windows = sliding_window_view(plane, (side, side))[::step, ::step]
    return (dctn(windows, axes=(2, 3), norm="ortho") / side).transpose(2, 3, 0, 1)


def soften(x, knee):
    return x / np.sqrt(abs(x) + knee)


def places(detail):
    down, across = np.meshgrid(*((np.arange(n) + 0.5) / n * 2 - 1 for n in detail.shape), indexing="ij")
    weight = (detail + 0.02) / (detail + 4) * (1.2 - down**2) * (1.2 - across**2)
    return [down, 2 * abs(across) - 1], weight


def matrix_root(matrix):
    values, vectors = np.linalg.eigh(matrix)
    shares = values / values.sum()
    steps = sum(2 ** (-k / 4) * (1 - (1 - shares) ** 2**k) for k in range(9))
    return vectors * (steps * values.sum() ** 0.25 * (1 - 2**-0.25)) @ vectors.T


def pool(features, weight):
    features = np.reshape(features, (len(features), -1))
    matrix = features * weight.ravel() @ features.T / weight.sum()
    return (
        matrix_root(matrix)[np.tril_indices(len(matrix))]
        if matrix.any()
        else np.zeros(len(matrix) * (len(matrix) + 1) // 2)
    )


def patches(lab):
    terms = cosines(lab[0, 1:, 1:], 6, 2)[:, :, ::2]
    kinds = [(order - across, across) for order in range(1, 5) for across in range(order + 1)]
    texture = np.array([terms[kind] * sum(kind) ** 0.7 for kind in kinds])
    contrast = np.linalg.norm(texture, axis=0)
    texture /= contrast + 1
    rows, columns = contrast.shape
    a, b = (cosines(halve(plane), 3)[:, :, : 2 * rows : 2, :columns] for plane in lab[1:])
    position, weight = places(contrast / 4)
    features = [1 + 0 * contrast, terms[0, 0] / 30 - 1.6, soften(a[0, 0], 1) / 4, soften(b[0, 0], 1) / 4]
    features += [0.46 * np.log2(contrast + 0.5) - 0.9, *position]
    for y, x in (a[1, 0], a[0, 1]), (b[1, 0], b[0, 1]):
        features += [1.2 * ((x**2 + y**2 + 0.09) ** 0.25 - 0.9), soften(y * texture[0] + x * texture[1], 0.3)]
        features += [0.7 * soften(y, 0.3)]
    features += [soften(a[1, 0] * b[1, 0] + a[0, 1] * b[0, 1], 1) / 2, *(4 * abs(texture) - 0.7)]
    turn = np.where(texture[1] < 0, -1, 1)
    features += [2 * texture[k] * turn ** kinds[k][1] for k in (0, 2, 3, 4, 5, 6, 7, 8)]
    return pool(features, weight), weight


def directions(lightness):
    """Each gradient, solved for as a sum of the two unit directions around it; then means of 2×2."""
    dx, dy = lightness[1:-1, 2:] - lightness[1:-1, :-2], lightness[2:, 1:-1] - lightness[:-2, 1:-1]
    rows, columns = (side // 2 - 1 for side in lightness.shape)
    maps = []
    for k in range(8):
        gap = abs((np.arctan2(dy, dx) - k * np.pi / 4 + np.pi) % (2 * np.pi) - np.pi)
        share = np.hypot(dx, dy) * np.sin((np.pi / 4 - gap).clip(0)) / np.sin(np.pi / 4)
        maps.append(share[: 2 * rows, : 2 * columns].reshape(rows, 2, columns, 2).mean(axis=(1, 3)))
    return np.array(maps)


def edges(lightness):
    cells = np.array([halve(plane) for plane in directions(lightness)])
    energy = uniform_filter(cells.sum(axis=0), 3)[1:-1, 1:-1]
    position, weight = places(energy / 2)
    plain = [1 + 0 * energy, 0.7 * np.log2(energy + 1) - 1.8, *position]
    angles, mirrored = np.arange(8) * np.pi / 4, [4, 3, 2, 1, 0, 7, 6, 5]
    waves = [np.cos(0 * angles), np.cos(2 * angles), np.sin(angles), np.sin(2 * angles), np.cos(angles)]
    waves += [np.cos(4 * angles), np.sin(3 * angles), np.cos(3 * angles)]
    even, odd, means, magnitudes = [], [], [], []
    for number, wave in enumerate(waves):
        terms = cosines(np.tensordot(wave / np.linalg.norm(wave), np.sqrt(cells + 0.02), 1), 3)
        terms *= 12 / np.sqrt(energy + 1)
        terms[0, 0] = 0.4 * terms[0, 0] - 3.8 * (number == 0)
        means.append(terms[0, 0])
        for down, across in [(0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)][: 6 if number < 5 else 3]:
            is_even = np.allclose(wave[mirrored] * (-1) ** across, wave)
            (even if is_even else odd).append(terms[down, across])
            magnitudes.append(2 * abs(terms[down, across]) - 0.8)
    return [pool(part, weight) for part in (plain + even, odd, plain + means[:3] + magnitudes[1:33])]


def palette(lab, weight):
    rows, columns = weight.shape
    lightness, a, b = (halve(plane)[1 : 2 * rows : 2, 1 : columns + 1] for plane in lab)

    def tents(place, count):
        return (1 - abs(place[..., None] - np.arange(count))).clip(0)

    a, b = (tents((grey + 6 * x / (abs(x) + 20)).clip(0, 8.999), 10) for x, grey in ((a, 4.4), (b, 4.2)))
    counts = np.einsum("yx,yxa,yxb,yxl->abl", weight, a, b, tents(lightness * 0.07, 8), optimize=True)
    return (counts.ravel() / weight.sum() + 1e-5) ** 0.25


def grain(lightness):
    small, large = (x.ravel()[: x.size // 16 * 16].std() for x in (halve(halve(halve(lightness))), lightness))
    return 4 * max(1 - (small + 0.02) / (large + 0.02) / 0.35, 0)


def describe(lab):
    lab = lab.astype(float)
    pooled, weight = patches(lab)
    return np.hstack([pooled, *edges(lab[0]), *edges(halve(lab[0])), palette(lab, weight), grain(lab[0])])

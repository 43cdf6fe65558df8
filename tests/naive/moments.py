"""Lab, Tamura's maps and their moments, straight from the definitions, in float64."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

RGB_TO_XYZ = np.array(
    [[0.4124564, 0.3575761, 0.1804375], [0.2126729, 0.7151522, 0.0721750], [0.0193339, 0.1191920, 0.9503041]]
)


def lab(rgb):
    encoded = rgb / 255
    linear = np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
    xyz = linear @ RGB_TO_XYZ.T / RGB_TO_XYZ.sum(axis=1)
    x, y, z = np.moveaxis(np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), xyz / (3 * (6 / 29) ** 2) + 4 / 29), -1, 0)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def box_differences(lightness):
    """(5, height, width): for each scale, the larger difference between the boxes beside each pixel."""
    height, width = lightness.shape
    found = []
    for side in 2, 4, 8, 16, 32:
        padded = np.pad(lightness.astype(float), side, mode="edge")
        means = sliding_window_view(padded, (side, side)).mean(axis=(2, 3))
        rows, columns = slice(side // 2, side // 2 + height), slice(side // 2, side // 2 + width)
        sideways = means[rows, side : side + width] - means[rows, :width]
        upright = means[side : side + height, columns] - means[:height, columns]
        found.append(np.maximum(abs(sideways), abs(upright)))
    return np.array(found)


def coarseness(lightness):
    return box_differences(lightness).round(9).argmax(axis=0) + 1.0


def contrast(lightness):
    windows = sliding_window_view(np.pad(lightness.astype(float), 6, mode="edge"), (13, 13))
    centred = windows - windows.mean(axis=(2, 3), keepdims=True)
    squares = centred * centred
    second, fourth = squares.mean(axis=(2, 3)), (squares * squares).mean(axis=(2, 3))
    return np.divide(second, fourth**0.25, out=np.zeros_like(second), where=np.ptp(windows, axis=(2, 3)) > 0)


def directionality(lightness):
    around = sliding_window_view(np.pad(lightness.astype(float), 7, mode="edge"), (3, 3))
    dx = (around[..., :, 2] - around[..., :, 0]).sum(axis=-1)
    dy = (around[..., 2, :] - around[..., 0, :]).sum(axis=-1)
    bins = np.floor(np.arctan2(dy, dx) / np.pi * 16 + 1e-9) % 16
    windows = sliding_window_view(np.where((abs(dx) + abs(dy)) / 2 >= 4.7, bins, -1), (13, 13))
    counts = np.array([(windows == index).sum(axis=(2, 3)) for index in range(16)])
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    return -(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=0)


def tamura(lightness):
    return np.array([coarseness(lightness), contrast(lightness), directionality(lightness)])


def four_moments(plane):
    mean = plane.mean(dtype=float)
    second, third, fourth = (np.mean((plane.astype(float) - mean) ** power) for power in (2, 3, 4))
    return [mean, np.sqrt(second), np.cbrt(third), fourth**0.25]


def moments(planes):
    """(planes, 4) of the whole, and (9, planes, 2) of the tiles."""
    _, height, width = planes.shape
    tiles = [
        planes[:, row * height // 3 : (row + 1) * height // 3, column * width // 3 : (column + 1) * width // 3]
        for row in range(3)
        for column in range(3)
    ]
    whole = [four_moments(plane) for plane in planes]
    return np.array(whole), np.array([[four_moments(plane)[:2] for plane in tile] for tile in tiles])

"""Lab, Tamura's maps and tiled moments on OpenCV and NumPy, with fastanno's definitions."""

import cv2
import numpy as np

WINDOW = (13, 13)
EDGE = cv2.BORDER_REPLICATE
N_LOG_N = (np.arange(256) * np.log(np.arange(256).clip(1))).astype(np.float32)


def coarseness(lightness):
    height, width = lightness.shape
    padded = cv2.copyMakeBorder(lightness, 16, 16, 16, 16, EDGE)
    best, widest = np.ones((height, width), np.uint8), np.zeros((height, width), np.float32)
    for k in range(1, 6):
        half = 2 ** (k - 1)
        near = padded[16 - half : 16 + height + half, 16 - half : 16 + width + half]
        means = cv2.blur(near, (2 * half, 2 * half), borderType=EDGE)
        sideways = cv2.absdiff(means[half:-half, 2 * half :], means[half:-half, :width])
        upright = cv2.absdiff(means[2 * half :, half:-half], means[:height, half:-half])
        gap = np.maximum(sideways, upright, out=sideways)
        np.maximum(best, (gap > widest).view(np.uint8) * np.uint8(k), out=best)
        np.maximum(widest, gap, out=widest)
    return best


def contrast(lightness):
    """In float64, since the fourth moment cancels in float32."""
    x = lightness.astype(np.float64) - 50
    square = x * x
    mean, second, third, fourth = (
        cv2.blur(power, WINDOW, borderType=EDGE) for power in (x, square, square * x, square * square)
    )
    mean_squared = mean * mean
    variance = (second - mean_squared).astype(np.float32)
    central = (fourth - 4 * mean * third + mean_squared * (6 * second - 3 * mean_squared)).astype(np.float32)
    return variance.clip(0) / np.sqrt(np.sqrt(central.clip(1e-8)))


def directionality(lightness):
    padded = cv2.copyMakeBorder(lightness, 6, 6, 6, 6, EDGE)
    slope, flat = np.float32([-1, 0, 1]), np.float32([1, 1, 1])
    dx = cv2.sepFilter2D(padded, -1, slope, flat, borderType=EDGE)
    dy = cv2.sepFilter2D(padded, -1, flat, slope, borderType=EDGE)
    strong = (np.abs(dx) + np.abs(dy) >= 2 * 4.7).view(np.uint8)
    bins = (((np.arctan2(dy, dx) * (16 / np.pi) + 16.00001).astype(np.uint8) & 15) + 1) * strong

    def count(mask):
        return cv2.boxFilter(mask, -1, WINDOW, normalize=False)[6:-6, 6:-6]

    total = count(strong)
    entropy = cv2.LUT(total, N_LOG_N)
    for index in range(1, 17):
        entropy -= cv2.LUT(count((bins == index).view(np.uint8)), N_LOG_N)
    return entropy / total.clip(1)


def tamura(lightness):
    return np.array([coarseness(lightness), contrast(lightness), directionality(lightness)], np.float32)


def lab(rgb):
    return cv2.cvtColor(rgb * np.float32(1 / 255), cv2.COLOR_RGB2Lab)


def tiled_moments(rgb, tamura=tamura):
    """The 108 values of `kde-tiled`."""
    colours = lab(rgb)
    scale, spread, entropy = tamura(cv2.extractChannel(colours, 0))
    textures = cv2.merge([scale, spread, np.exp(entropy)])
    rows, columns = (np.arange(4) * side // 3 for side in rgb.shape[:2])
    moments = [
        np.hstack(cv2.meanStdDev(image[rows[y] : rows[y + 1], columns[x] : columns[x + 1]]))
        for y in range(3)
        for x in range(3)
        for image in (textures, colours)
    ]
    return np.ravel(moments).astype(np.float32)

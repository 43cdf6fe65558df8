"""A photo's working pixels by Pillow and by OpenCV."""

import cv2
import numpy as np
from PIL import Image, ImageOps

from fastanno.photos.sizes import working_size

AREA = 192 * 128


def with_pillow(path):
    with Image.open(path) as image:
        size = working_size(image.height, image.width, AREA)[::-1]
        image.draft("RGB", (2 * size[0], 2 * size[1]))
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(image.convert("RGB").resize(size, Image.Resampling.LANCZOS))


def with_opencv(path, flags):
    pixels = cv2.imread(path, flags)
    size = working_size(*pixels.shape[:2], AREA)[::-1]
    return cv2.cvtColor(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2RGB)

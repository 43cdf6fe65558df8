"""A small seeded painter for synthetic scenes. Positions are fractions of the width and height."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from PIL import Image, ImageDraw

Colour = Sequence[float] | np.ndarray
Points = Sequence[tuple[float, float]] | np.ndarray
Option = TypeVar("Option")

_OVERSAMPLING = 2  # Pillow's shapes have hard edges: paint large, then reduce
_ACROSS = np.linspace(0, 1, 97)


def mix(first: Colour, second: Colour, share: float) -> np.ndarray:
    """`first` with `share` of `second`."""
    return np.asarray(first) * (1 - share) + np.asarray(second) * share


class Canvas:
    """A picture being painted, its source of chance, and the light that falls on it."""

    def __init__(self, seed: int, size: tuple[int, int]) -> None:
        self._rng = np.random.default_rng(seed)
        self._image = Image.new("RGB", (size[0] * _OVERSAMPLING, size[1] * _OVERSAMPLING))
        self._draw = ImageDraw.Draw(self._image, "RGBA")
        self.light = np.ones(3)

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self._rng.random()

    def chance(self, probability: float) -> bool:
        return self._rng.random() < probability

    def pick(self, *options: Option) -> Option:
        return options[int(self._rng.random() * len(options))]

    def scatter(self, count: float, top: float, bottom: float) -> list[tuple[float, float]]:
        """About `count` places in a horizontal band, the farthest first."""
        count = max(1, round(count * self.between(0.6, 1.4)))
        across, down = self._rng.random(count), np.sort(self._rng.uniform(top, bottom, count))
        return list(zip(across.tolist(), down.tolist(), strict=True))

    def vary(self, colour: Colour, amount: float = 10) -> np.ndarray:
        return np.asarray(colour) + self._rng.normal(0, amount, 3)

    def lit(self, colour: Colour, amount: float = 8) -> np.ndarray:
        """A surface of about this colour under the scene's light."""
        return self.vary(colour, amount) * self.light

    def ridge(self, level: float, height: float, peaks: int, roughness: float = 0.0) -> np.ndarray:
        """The outline of land that rises up to `height` above `level` and reaches the bottom edge."""
        if roughness:
            rise = sum(
                roughness**octave * np.interp(_ACROSS, np.linspace(0, 1, knots), self._rng.random(knots))
                for octave, knots in enumerate((peaks + 2, 3 * peaks + 2, 9 * peaks))
            ) / (1 + roughness)
        else:
            waves = np.outer(_ACROSS, self._rng.uniform(1, 4, 2) * peaks) + self._rng.uniform(0, 7, 2)
            rise = 0.5 + np.sin(waves).mean(axis=1) / 2
        return np.vstack([np.column_stack([_ACROSS, level - height * rise]), [(1, 1), (0, 1)]])

    def wash(
        self, outline: Points, colours: Sequence[Colour], grain: float = 0, cells: tuple[int, int] = (48, 24)
    ) -> None:
        """Fill a shape with `colours` from top to bottom, mottled by `grain` on a grid of `cells`."""
        corners = np.asarray(outline) * self._image.size
        top = max(0, int(corners[:, 1].min()))
        size = self._image.width, max(1, int(corners[:, 1].max()) + 1 - top)
        down, stops = np.linspace(0, 1, cells[1]), np.linspace(0, 1, len(colours))
        ramp = np.stack([np.interp(down, stops, channel) for channel in np.array(colours).T], axis=1)
        paint = ramp[:, None] * (1 + grain * self._rng.standard_normal((cells[1], cells[0], 1)))
        layer = Image.fromarray(paint.clip(0, 255).astype(np.uint8)).resize(size, Image.Resampling.BILINEAR)
        mask = Image.new("L", size)
        ImageDraw.Draw(mask).polygon((corners - (0, top)).ravel().tolist(), 255)
        self._image.paste(layer, (0, top), mask)

    def mist(self, colour: Colour, bottom: float, cover: float) -> None:
        """Soft patches of `colour` above `bottom`: fractal noise, cut at a level set by `cover`."""
        size = self._image.width, max(1, int(self._image.height * bottom))
        density = np.zeros((32, 64), np.float32)
        for side in (4, 8, 16):
            noise = Image.fromarray(self._rng.standard_normal((side, side + 2), np.float32))
            density += np.asarray(noise.resize((64, 32), Image.Resampling.BICUBIC)) / side
        opacity = ((density - np.quantile(density, 1 - cover)) * 4).clip(0, 0.92)
        mask = Image.fromarray((opacity * 255).astype(np.uint8)).resize(size, Image.Resampling.BILINEAR)
        self._image.paste(_ink(colour)[:3], (0, 0), mask)

    def shape(self, at: tuple[float, float], scale: float, outline: Points, colour: Colour, opacity: float = 1) -> None:
        """A polygon around `at`, in units of `scale` heights of the picture, with y upwards."""
        x, y, unit = at[0] * self._image.width, at[1] * self._image.height, scale * self._image.height
        self._draw.polygon([(x + dx * unit, y - dy * unit) for dx, dy in outline], _ink(colour, opacity))

    def disc(self, at: tuple[float, float], radius: float, colour: Colour, opacity: float = 1) -> None:
        centre = at[0] * self._image.width, at[1] * self._image.height
        self._draw.circle(centre, max(radius * self._image.height, 0.5), _ink(colour, opacity))

    def picture(self) -> Image.Image:
        return self._image.reduce(_OVERSAMPLING)


def _ink(colour: Colour, opacity: float = 1) -> tuple[int, ...]:
    return (*(min(max(int(value), 0), 255) for value in colour), int(255 * opacity))

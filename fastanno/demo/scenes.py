"""Synthetic landscapes with their keywords, for the demo, the tests and the benchmarks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import cos, pi, sin

import numpy as np
from PIL import Image

from fastanno.demo.canvas import Canvas, Colour, mix

Place = tuple[float, float]
MOST_KEYWORDS = 5
_BRIGHT = (232, 72, 66), (250, 200, 60), (240, 130, 190), (250, 250, 245), (150, 100, 220)
_WHITE = 250, 250, 252


@dataclass(frozen=True)
class Sky:
    word: str
    colours: tuple[Colour, Colour, Colour]  # from the zenith down
    cloud: Colour
    light: Colour


_DAY = Sky("sky", ((52, 116, 204), (118, 176, 232), (206, 228, 242)), _WHITE, (1, 1, 1))
_OVERCAST = Sky("fog", ((150, 160, 174), (192, 198, 206), (222, 224, 226)), (232, 234, 238), (0.8, 0.83, 0.87))
_DUSK = Sky("sunset", ((74, 58, 124), (228, 106, 96), (255, 200, 104)), (130, 70, 110), (0.72, 0.5, 0.5))
_NIGHT = Sky("night", ((8, 12, 36), (20, 32, 74), (52, 68, 116)), (70, 80, 116), (0.24, 0.3, 0.48))


@dataclass(frozen=True)
class View:
    """What every part of one scene has in common."""

    sky: Sky
    horizon: float
    haze: np.ndarray  # the colour that far things fade into

    def faded(self, colour: Colour, distance: float) -> np.ndarray:
        return mix(colour, self.haze, min(distance * (1.7 if self.sky is _OVERCAST else 1), 0.9))


def draw_scene(seed: int, size: tuple[int, int] = (192, 128)) -> tuple[Image.Image, list[str]]:
    """The scene of this `seed`, `size` = (width, height) pixels large, and its two to five keywords.

    As in a real collection, a crowded scene shows things that its keywords leave out.
    """
    canvas = Canvas(seed, size)
    sky = canvas.pick(_DAY, _DAY, _DAY, _DAY, _DUSK, _DUSK, _NIGHT, _NIGHT, _OVERCAST)
    view = View(sky, canvas.between(0.45, 0.68), canvas.vary(sky.colours[2]))
    canvas.light = np.asarray(sky.light) * canvas.between(0.88, 1.08)
    above = list(_sky(canvas, view))
    below = list(canvas.pick(*_LANDS)(canvas, view))
    return canvas.picture(), sorted([sky.word, *below, *above][:MOST_KEYWORDS])


# Each part paints itself and yields the words for what it painted.


def _sky(canvas: Canvas, view: View) -> Iterator[str]:
    colours = [canvas.vary(colour, 6 if view.sky is _NIGHT else 13) for colour in view.sky.colours[:2]]
    canvas.wash(_band(0, view.horizon + 0.1), [*colours, view.haze], cells=(1, 24))
    if view.sky is _NIGHT and canvas.chance(0.6):
        for place in canvas.scatter(70, 0, view.horizon):
            canvas.disc(place, 0.004, _WHITE, canvas.between(0.3, 1))
        yield "stars"
    if view.sky is not _OVERCAST and canvas.chance(0.2 if view.sky is _DAY else 0.55):
        place = canvas.between(0.15, 0.85), view.horizon * (0.6 if view.sky is _DUSK else 0.3)
        radius = canvas.between(0.045, 0.08)
        colour = (232, 236, 240) if view.sky is _NIGHT else (255, 244, 200)
        for ring in range(8):
            canvas.disc(place, radius * (1 + 0.05 * ring**2), colour, 0.045 if ring else 1)
        yield "moon" if view.sky is _NIGHT else "sun"
    if view.sky in (_DAY, _DUSK) and canvas.chance(0.45):
        canvas.mist(canvas.vary(view.sky.cloud, 4), view.horizon + 0.1, canvas.between(0.3, 0.6))
        yield "clouds"
    if view.sky is not _NIGHT and canvas.chance(0.1):
        for place in canvas.scatter(2, 0.18, 0.36):
            _balloon(canvas, place, canvas.between(0.06, 0.11))
        yield "balloon"


def _peaks(canvas: Canvas, view: View, ranges: int, snowy: bool = False) -> Iterator[str]:
    rock = canvas.lit(canvas.pick((70, 84, 112), (104, 92, 88), (62, 90, 96)))
    for step in range(ranges):
        distance = 0.5 * (1 - step / ranges)
        outline = canvas.ridge(view.horizon + 0.14 * step, canvas.between(0.26, 0.42), canvas.pick(4, 6), 0.3)
        top = canvas.lit(_WHITE, 2) if snowy else rock * 0.85
        shades = [view.faded(colour, distance) for colour in (top, rock, rock * 0.7, rock * 0.5)]
        canvas.wash(outline, shades, 0.04, (64, 32))
    yield "mountains"


def _water(canvas: Canvas, view: View, colour: Colour) -> None:
    near = canvas.lit(colour)
    canvas.wash(_band(view.horizon, 1), [view.faded(near, 0.5), near, near * 0.8], 0.06, (10, 48))


def _boats(canvas: Canvas, top: float, bottom: float) -> Iterator[str]:
    for place in canvas.scatter(2, top, bottom):
        scale = canvas.between(0.14, 0.26)
        hull = [(-0.45, 0.12), (0.5, 0.12), (0.32, -0.03), (-0.36, -0.03)]
        canvas.shape(place, scale, hull, canvas.lit(canvas.pick((150, 44, 40), (40, 44, 70))))
        canvas.shape(place, scale, [(0, 0.16), (0, 1), (-0.42, 0.16)], canvas.lit(_WHITE, 2) * 1.2)
        canvas.shape(place, scale, [(0.04, 0.16), (0.04, 0.85), (0.42, 0.16)], canvas.lit(canvas.pick(*_BRIGHT)))
    yield "boats"


def _ground(canvas: Canvas, view: View, colour: Colour, grain: float, cells: tuple[int, int]) -> None:
    """Three rolling ridges, each nearer than the last."""
    for step in range(3):
        near = canvas.lit(colour, 4)
        outline = canvas.ridge(view.horizon + 0.04 + step * (1 - view.horizon) / 3, 0.1, 2)
        canvas.wash(outline, [view.faded(near * 1.08, 0.3 - 0.14 * step), near * 0.74], grain, cells)


def _mountains(canvas: Canvas, view: View) -> Iterator[str]:
    snowy = canvas.chance(0.4)
    yield from _peaks(canvas, view, 3, snowy)
    if snowy:
        yield "snow"
    if canvas.chance(0.35):
        yield from _trees(canvas, view, 9, 0.95)


def _sea(canvas: Canvas, view: View) -> Iterator[str]:
    yield "water"
    if canvas.chance(0.4):
        yield from _peaks(canvas, view, 1)
    _water(canvas, view, canvas.pick((24, 92, 156), (30, 110, 130)))
    if canvas.chance(0.65):
        yield from _boats(canvas, view.horizon + 0.06, 0.92)


def _beach(canvas: Canvas, view: View) -> Iterator[str]:
    yield from ("beach", "water")
    _water(canvas, view, (30, 168, 184))
    shore = canvas.ridge(canvas.between(view.horizon + 0.2, 0.92), 0.1, 2)
    sand = canvas.lit((236, 212, 160), 5)
    canvas.wash(shore - (0, 0.025), [canvas.lit(_WHITE, 2)] * 2, 0.05)
    canvas.wash(shore, [sand * 0.86, sand, sand], 0.03, (128, 24))
    if canvas.chance(0.25):
        yield from _boats(canvas, view.horizon + 0.02, view.horizon + 0.06)
    if canvas.chance(0.55):
        for place in canvas.scatter(2, 0.93, 1):
            _palm(canvas, place, canvas.between(0.45, 0.7))
        yield "palms"


def _desert(canvas: Canvas, view: View) -> Iterator[str]:
    yield "desert"
    if canvas.chance(0.25):
        yield from _peaks(canvas, view, 1)
    _ground(canvas, view, canvas.pick((230, 164, 88), (212, 128, 76), (226, 190, 128)), 0.025, (16, 48))
    if canvas.chance(0.5):
        half = [(0.07, 0), (0.07, 0.35), (0.3, 0.42), (0.3, 0.78), (0.19, 0.78), (0.19, 0.52), (0.07, 0.5)]
        cactus = [*half, (0.06, 1), (-0.06, 1), *((-x, 0.8 * y) for x, y in reversed(half))]
        for place in canvas.scatter(3, view.horizon + 0.15, 1):
            canvas.shape(place, 0.1 + 0.6 * (place[1] - view.horizon), cactus, canvas.lit((52, 104, 62)))
        yield "cactus"


def _meadow(canvas: Canvas, view: View) -> Iterator[str]:
    yield "meadow"
    if canvas.chance(0.3):
        yield from _peaks(canvas, view, 1)
    _ground(canvas, view, canvas.pick((104, 170, 64), (142, 176, 66)), 0.05, (128, 20))
    if canvas.chance(0.3):
        yield from _house(canvas, view)
    if canvas.chance(0.5):
        petals = [canvas.lit(canvas.pick(*_BRIGHT)) for _ in range(2)]
        for place in canvas.scatter(130, view.horizon + 0.14, 1):
            canvas.disc(place, 0.036 * (place[1] - view.horizon), canvas.pick(*petals))
        yield "flowers"


def _forest(canvas: Canvas, view: View) -> Iterator[str]:
    yield "forest"
    autumn = canvas.chance(0.35)
    _ground(canvas, view, (150, 104, 48) if autumn else (52, 104, 56), 0.07, (64, 24))
    yield from _trees(canvas, view, 44, view.horizon + 0.03, (206, 108, 36) if autumn else (32, 96, 58))
    if autumn:
        yield "autumn"


def _winter(canvas: Canvas, view: View) -> Iterator[str]:
    yield "snow"
    if canvas.chance(0.4):
        yield from _peaks(canvas, view, 1, snowy=True)
    _ground(canvas, view, (250, 258, 276), 0.012, (32, 24))
    if canvas.chance(0.35):
        yield from _house(canvas, view)
    if canvas.chance(0.55):
        yield from _trees(canvas, view, 6, view.horizon + 0.1)


def _city(canvas: Canvas, view: View) -> Iterator[str]:
    yield "city"
    harbour = canvas.chance(0.45)
    street = view.horizon + 0.14 if harbour else 1
    glass = (255, 214, 120) if view.sky in (_DUSK, _NIGHT) else (200, 222, 238)
    canvas.wash(_band(view.horizon, 1), [view.haze, view.haze * 0.3], cells=(1, 8))
    for distance in (0.5, 0.1):
        for place in canvas.scatter(11, street, street):
            floors = int(canvas.between(5, 12 if harbour else 17))
            wall = view.faded(canvas.lit((104, 110, 126), 5) * canvas.between(0.6, 1.2), distance)
            canvas.shape(place, 0.042, _box(-1.7, 0, 3.4, floors + 0.3), wall)
            for window in range(3 * floors if distance < 0.5 else 0):
                if canvas.chance(0.45):
                    canvas.shape(place, 0.042, _box(window % 3 - 1.25, window // 3, 0.45, 0.45), glass, 0.8)
    if harbour:
        _water(canvas, View(view.sky, street, view.haze), (36, 84, 130))
        yield "water"


def _trees(canvas: Canvas, view: View, count: int, top: float, leaves: Colour = (28, 78, 58)) -> Iterator[str]:
    for place in canvas.scatter(count, top, 1.05):
        nearness = (place[1] - view.horizon) / (1.05 - view.horizon)
        colour = view.faded(canvas.lit(leaves, 9), 0.4 * (1 - nearness))
        scale = (0.17 + 0.2 * nearness) * canvas.between(0.8, 1.25)
        canvas.shape(place, scale, _box(-0.025, 0, 0.05, 0.2), colour * 0.5)
        for tier in range(3):
            reach, base = 0.27 - 0.06 * tier, 0.12 + 0.22 * tier
            canvas.shape(place, scale, [(-reach, base), (reach, base), (0, base + 0.46)], colour * (0.8 + tier / 8))
    yield "trees"


def _house(canvas: Canvas, view: View) -> Iterator[str]:
    place, scale = (canvas.between(0.15, 0.85), view.horizon + 0.17), canvas.between(0.13, 0.2)
    canvas.shape(place, scale, _box(-0.6, 0, 1.2, 0.6), canvas.lit(canvas.pick((176, 52, 44), (238, 226, 200))))
    canvas.shape(place, scale, [(-0.75, 0.6), (0.75, 0.6), (0.4, 1.05), (-0.4, 1.05)], canvas.lit((84, 58, 54)))
    for left in (-0.4, 0.15):
        canvas.shape(place, scale, _box(left, 0.2, 0.25, 0.25), (255, 218, 130))
    yield "house"


def _palm(canvas: Canvas, place: Place, scale: float) -> None:
    lean = canvas.between(-0.25, 0.25)
    trunk = [(-0.03, 0), (lean * 0.3 - 0.02, 0.5), (lean, 1), (lean * 0.3 + 0.025, 0.5), (0.03, 0)]
    canvas.shape(place, scale, trunk, canvas.lit((104, 76, 52)))
    for frond in range(8):
        angle = frond * pi / 5.5 - 0.4 + canvas.between(-0.12, 0.12)
        x, y = 0.38 * cos(angle), 0.26 * sin(angle)
        leaf = [(0, 0), (x * 0.55, y * 0.8 + 0.05), (x, y - 0.09), (x * 0.5, y * 0.6 - 0.02)]
        canvas.shape(place, scale, [(lean + dx, 1 + dy) for dx, dy in leaf], canvas.lit((36, 112, 56)))


def _balloon(canvas: Canvas, place: Place, scale: float) -> None:
    dome = [(cos(angle), sin(angle)) for angle in np.linspace(-0.6, pi + 0.6, 16)]
    stripes = canvas.lit(canvas.pick(*_BRIGHT[:3])), canvas.lit(_WHITE, 2)
    for stripe, width in enumerate((1, 0.66, 0.28)):
        outline = [(x * width, y) for x, y in (*dome, (-0.2, -1.3), (0.2, -1.3))]
        canvas.shape(place, scale, outline, stripes[stripe % 2])
    canvas.shape(place, scale, _box(-0.14, -1.7, 0.28, 0.24), canvas.lit((96, 64, 40)))


def _box(left: float, bottom: float, width: float, height: float) -> list[Place]:
    return [(left, bottom), (left + width, bottom), (left + width, bottom + height), (left, bottom + height)]


def _band(top: float, bottom: float) -> list[Place]:
    return _box(0, top, 1, bottom - top)


_LANDS: tuple[Callable[[Canvas, View], Iterator[str]], ...] = (
    _mountains, _sea, _beach, _desert, _meadow, _forest, _winter, _city,
)  # fmt: skip

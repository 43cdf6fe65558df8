"""A collection of synthetic scenes on disk, for trying fastanno without any photos."""

from pathlib import Path

from fastanno.demo.scenes import draw_scene
from fastanno.parallel import map_threads


def write_collection(
    folder: Path, train: int, test: int, *, size: tuple[int, int] = (192, 128), workers: int | None = None
) -> None:
    """Draw scenes into `train/` and `test/`, with their keywords in `train.csv` and `test.csv`."""

    def draw(seed: int) -> str:
        image, keywords = draw_scene(seed, size)
        path = f"{'train' if seed < train else 'test'}/{seed:04}.jpg"
        image.save(folder / path, quality=88)
        return f"{path},{';'.join(keywords)}\n"

    for part, seeds in ("train", range(train)), ("test", range(train, train + test)):
        (folder / part).mkdir(parents=True, exist_ok=True)
        rows = "".join(map_threads(draw, seeds, workers))
        (folder / f"{part}.csv").write_text(f"path,keywords\n{rows}", encoding="utf-8")

"""What the benchmark suites share. With `--benchmark-disable` each runs once, on small inputs."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fastanno.demo.collection import write_collection
from fastanno.demo.scenes import draw_scene
from fastanno.photos.labels.reader import read_labels


@dataclass(frozen=True)
class Collection:
    name: str
    train: Path  # label files
    test: Path

    def paths(self, part):
        """The photos of "train" or "test"."""
        return [label.path for label in read_labels(getattr(self, part))]


@pytest.fixture(scope="session")
def full(request):
    """False in the untimed run, where inputs should be tiny."""
    return not request.config.getoption("benchmark_disable")


@pytest.fixture(scope="session")
def kept(request, full, tmp_path_factory):
    """A folder for costly inputs. Timed runs share it; clear it with `pytest --cache-clear`."""
    if not full:
        return tmp_path_factory.mktemp("kept")
    return request.config.cache.mkdir("real" if os.environ.get("FASTANNO_DATA") else "synthetic")


def _collection(name, size, full, kept):
    real = Path(os.environ.get("FASTANNO_DATA", "")) / name
    if full and os.environ.get("FASTANNO_DATA") and real.is_dir():
        return Collection(name, real.resolve() / "train.csv", real.resolve() / "test.csv")
    folder = kept / f"like-{name}"
    if not (folder / "test.csv").exists():
        write_collection(folder, *((4500, 500) if full else (120, 30)), size=size)
    return Collection("synthetic scenes", folder / "train.csv", folder / "test.csv")


@pytest.fixture(scope="session")
def corel(full, kept):
    """Corel5k, or synthetic scenes of its size."""
    return _collection("corel5k", (192, 128), full, kept)


@pytest.fixture(scope="session")
def coco(full, kept):
    """coco5k, or synthetic scenes of its size."""
    return _collection("coco5k", (320, 240), full, kept)


@pytest.fixture(scope="session")
def small_photos(corel, tmp_path_factory):
    """The test photos four times over, in one folder. The store has seen none, so all are decoded."""
    folder = tmp_path_factory.mktemp("small")
    return sorted(
        str(shutil.copyfile(path, folder / f"{copy}-{Path(path).name}"))
        for path in corel.paths("test")
        for copy in range(4)
    )


@pytest.fixture(scope="session")
def camera_photos(full, kept):
    """Paths of distinct 12 MP JPEGs of about 4 MB, as a camera writes them, in a folder of their own."""
    folder = kept / "camera"
    folder.mkdir(exist_ok=True)
    size = (4240, 2832) if full else (1060, 708)
    paths = [folder / f"{seed}.jpg" for seed in range(24 if full else 2)]
    for seed, path in enumerate(paths):
        if not path.exists():
            scene = np.asarray(draw_scene(seed, (530, 354))[0].resize(size))
            grain = np.random.default_rng(seed).integers(-9, 10, (*scene.shape[:2], 1), np.int16)
            Image.fromarray((scene + grain).clip(0, 255).astype(np.uint8)).save(path, quality=92, subsampling=1)
    return [str(path) for path in paths]


@pytest.fixture
def measure(benchmark):
    """Time `work()` as one row of the table `table`, and return its result.

    `role` is "ours", "peer" or "floor". `work` handles `items` of `unit`; rows of a table are compared per
    item. `facts` are printed beside the time; add more later through `measure.facts`. One untimed call comes
    first, unless `warm` is false. `setup` runs, untimed, before each call.
    """

    def run(table, name, work, *, role="ours", items=1, unit="photo", rounds=5, warm=True, setup=None, **facts):
        benchmark.group = table
        run.facts.update(facts)
        benchmark.extra_info.update(name=name, role=role, items=items, unit=unit, facts=run.facts)
        return benchmark.pedantic(work, setup=setup, rounds=rounds, warmup_rounds=int(warm))

    run.facts = {}
    return run

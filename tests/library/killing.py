"""A script for a folder of scenes: kills `index` at seeded lines of its code, and checks what is left."""

import itertools
import os
import random
import shutil
import signal
import sys
import time
from pathlib import Path
from types import SimpleNamespace

from fastanno import Library
from fastanno.library.pipeline import scan, tasks
from fastanno.store import shards
from fastanno.store.manifest import is_store

scan.CHECKPOINT_SECONDS, shards.FULL_ROWS, tasks._TASK_PHOTOS = 0, 24, 5
scan.time = SimpleNamespace(monotonic=lambda: 0.0, time_ns=time.time_ns)  # so a commit follows every task
PARTS = {
    "reading": ("scan.py", "tasks.py"),
    "committing": ("writer.py", "manifest.py"),
    "writing": ("files.py", "hdf5.py"),
    "compacting": ("shards.py",),
    "fitting": ("fit.py", "density.py"),
}


def index(store):
    return Library(store, workers=1).index("train.csv", "test", methods="kde-tiled", prune=True)


def results(store):
    library = Library(store, workers=1)
    return list(library.annotate()), library.search("sky"), library.evaluate(), library.info().per_word


def traced(store, files, fatal=None):
    """Index, and count the lines run in `files`; die at line number `fatal`."""
    lines = itertools.count()

    def on_line(frame, event, _):
        if next(lines) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)
        return on_line

    sys.settrace(lambda frame, *_: on_line if os.path.basename(frame.f_code.co_filename) in files else None)
    index(store)
    sys.settrace(None)
    return next(lines)


def fresh(start):
    shutil.rmtree("store", ignore_errors=True)
    if start:
        shutil.copytree(start, "store")
    return "store"


Path("test/0060.jpg").rename("0060.jpg")
index("unbroken")
expected = results("unbroken")

Path("0060.jpg").rename("test/0060.jpg")
Path("half.csv").write_text("".join(Path("train.csv").read_text().splitlines(keepends=True)[:30]))
Library("earlier", workers=1).index("half.csv", "test", methods="kde-tiled")
Path("test/0060.jpg").unlink()  # so that the next run prunes and compacts

draw, resumed = random.Random(0), 0
for start, files in itertools.product([None, "earlier"], PARTS.values()):
    for fatal in draw.sample(range(traced(fresh(start), files) * 19 // 20), 5):
        fresh(start)
        if not (child := os.fork()):
            traced("store", files, fatal)
            os._exit(0)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
        saved = Library("store").info(verify=True).photos if is_store(Path("store")) else 0
        if start:
            assert saved >= 40 and len(list(Library("store").annotate("test"))) == 11
        decoded = index("store").decoded
        assert decoded <= 72 - saved and (start or decoded == 71 - saved)
        assert results("store") == expected
        assert not list(Path("store").glob(".*"))
        resumed += 1
print(resumed)

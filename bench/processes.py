"""Whole commands, as a user runs them."""

import subprocess
import sys
from contextlib import suppress

import psutil

FASTANNO = sys.executable, "-m", "fastanno"


def command(*arguments):
    """Run `fastanno`, and throw its results away."""
    done = subprocess.run(
        [*FASTANNO, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    assert done.returncode == 0, done.stderr


def peak_heap(*arguments):
    """Run `fastanno`, and return the most megabytes that it held, apart from mapped files."""
    peak = 0
    with psutil.Popen(
        [*FASTANNO, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        while True:
            with suppress(psutil.Error):
                memory = process.memory_info()
                peak = max(peak, memory.rss - getattr(memory, "shared", 0))
            with suppress(psutil.TimeoutExpired):
                assert process.wait(0.05) == 0
                return round(peak / 1e6)

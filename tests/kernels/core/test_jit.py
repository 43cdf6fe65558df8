import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastanno

CALLER = """
from fastanno.kernels.core import simd
from fastanno.kernels.deeper.callee import factor
from fastanno.kernels.core.jit import kernel

@kernel
def scaled(values, at):
    return simd.total(simd.load(values, at, 4) * factor())
"""


@pytest.fixture
def package(tmp_path):
    kernels = tmp_path / "fastanno" / "kernels"
    shutil.copytree(Path(fastanno.__file__).parent, kernels.parent, ignore=shutil.ignore_patterns("__pycache__"))
    (kernels / "caller.py").write_text(CALLER)
    (kernels / "deeper").mkdir()
    set_factor(tmp_path, 2)
    return tmp_path


def set_factor(package, value):
    source = f"from fastanno.kernels.core.jit import step\n@step\ndef factor():\n    return {value}\n"
    (package / "fastanno/kernels/deeper/callee.py").write_text(source)


def call(package, at=0, before="", **environment):
    code = (
        "import logging, numpy; logging.basicConfig(level='INFO');"
        f"{before}from fastanno.kernels.caller import scaled;"
        f"print(scaled(numpy.ones(6), {at}))"
    )
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "0", "PYTHONPATH": ""} | environment
    return subprocess.run(
        [sys.executable, "-B", "-c", code], cwd=package, env=environment, capture_output=True, text=True
    )


def test_the_cache_is_used_until_a_callee_or_bounds_checking_changes(package):
    first, second = call(package), call(package)
    assert first.stdout == second.stdout == "8.0\n"
    assert "Compiling" in first.stderr and "Compiling" not in second.stderr
    set_factor(package, 3)
    assert call(package).stdout == "12.0\n"
    assert "IndexError" in call(package, at=3, NUMBA_BOUNDSCHECK="1").stderr


def test_an_install_with_no_cache_folder_still_works(package):
    blocked = package / "fastanno/kernels/__pycache__"
    blocked.write_text("a file, where a folder is wanted")
    done = call(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked), NUMBA_CACHE_DIR="")
    assert done.stdout == "8.0\n", done.stderr


@pytest.mark.parametrize(("ending", "kept"), [("nbi", 0), ("nbi", 40), ("nbc", 0), ("nbc", 500)])
def test_a_damaged_cache_is_compiled_again_once(package, ending, kept):
    call(package)
    (file,) = package.rglob(f"caller.*.{ending}")
    os.truncate(file, kept)
    mended, later = call(package), call(package)
    assert mended.stdout == later.stdout == "8.0\n", mended.stderr
    assert "Compiling" in mended.stderr and "Compiling" not in later.stderr


def test_a_numba_without_an_internal_uses_its_public_cache(package):
    before = "import numba.core.caching as c; del c.Cache.flush, c._Cache.flush;"
    assert call(package, before=before).stdout == "8.0\n"
    assert list(package.rglob("caller.*.nbc"))
    assert "Compiling" in call(package).stderr  # the mended cache has another key

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastanno

CALLER = """
from fastanno.kernels import simd
from fastanno.kernels.callee import factor
from fastanno.kernels.jit import kernel

@kernel
def scaled(values, at):
    return simd.total(simd.load(values, at, 4) * factor())
"""


@pytest.fixture
def package(tmp_path):
    kernels = tmp_path / "fastanno" / "kernels"
    shutil.copytree(Path(fastanno.__file__).parent, kernels.parent, ignore=shutil.ignore_patterns("__pycache__"))
    (kernels / "caller.py").write_text(CALLER)
    set_factor(tmp_path, 2)
    return tmp_path


def set_factor(package, value):
    source = f"from fastanno.kernels.jit import step\n@step\ndef factor():\n    return {value}\n"
    (package / "fastanno/kernels/callee.py").write_text(source)


def call(package, at=0, **environment):
    code = (
        "import logging, numpy; logging.basicConfig(level='INFO');"
        "from fastanno.kernels.caller import scaled;"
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

"""Run benchmark suites, each in a process of its own, and keep their results in a folder."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]

#: Holds Numba, and the peers too, to the instructions that most laptops have.
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+popcnt,+sse4.2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENCV_CPU_DISABLE": "AVX512-SKX",
    "FAISS_OPT_LEVEL": "AVX2",
    "FAISS_SIMD_LEVEL": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


@dataclass(frozen=True)
class Row:
    """One timed piece of work."""

    suite: str
    table: str
    name: str
    role: str  # "ours", "peer" or "floor"
    seconds: float  # for one item, in the quickest round
    unit: str
    facts: dict[str, Any]


def read_rows(folder: Path) -> dict[tuple[str, str], Row]:
    """By table and name."""
    rows = {}
    for file in sorted(folder.glob("*.json")):
        for run in json.loads(file.read_text())["benchmarks"]:
            about = run["extra_info"]
            seconds = run["stats"]["min"] / about["items"]
            if (slower := run["stats"]["median"] / run["stats"]["min"]) > 1.6:  # the quickest round would mislead
                about["facts"]["median over quickest"] = round(slower, 1)
            row = Row(file.stem, run["group"], about["name"], about["role"], seconds, about["unit"], about["facts"])
            rows[row.table, row.name] = row
    return rows


def has_avx512() -> bool:
    from fastanno.kernels.core.simd import NATIVE_LANES

    return NATIVE_LANES == 16


def run_suites(folder: Path, suites: Sequence[str], *, tree: Path = ROOT, avx2: bool = False) -> None:
    """Time the code in `tree`. With `avx2`, only the benchmarks marked `kernel` run."""
    folder.mkdir(parents=True, exist_ok=True)
    environment = os.environ | {"PYTHONPATH": str(tree)} | (AVX2 if avx2 else {})
    if data := os.environ.get("FASTANNO_DATA"):
        environment["FASTANNO_DATA"] = os.path.abspath(data)
    for suite in suites or sorted(file.stem.removeprefix("test_") for file in tree.glob("bench/test_*.py")):
        results = (folder / f"{suite}.json").absolute()
        command = [sys.executable, "-m", "pytest", "-q", f"bench/test_{suite}.py", f"--benchmark-json={results}"]
        command += ["--benchmark-quiet", *(["-m", "kernel"] if avx2 else [])]
        status = subprocess.run(command, cwd=tree, env=environment, check=False).returncode
        if results.exists() and not results.stat().st_size:  # all skipped
            results.unlink()
        if status not in (0, 5):  # 5: none selected
            sys.exit(f"the suite {suite} failed")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("suites", nargs="*", help="such as emd, for bench/test_emd.py; default: all")
    parser.add_argument("--avx2", action="store_true", help="the kernels only, without AVX-512")
    arguments = parser.parse_args()
    if arguments.avx2 and not has_avx512():
        print("This CPU has no AVX-512, so there is nothing to simulate.")
    else:
        run_suites(arguments.folder, arguments.suites, avx2=arguments.avx2)

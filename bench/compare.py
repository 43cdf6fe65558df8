"""Time this tree beside a saved run or another commit, and fail if anything of ours has become slower."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bench.suites import ROOT, read_rows, run_suites

TOLERATED = 1.25


def slowdowns(base: Path, current: Path) -> dict[tuple[str, str], float]:
    """How many times as long each of our rows takes now."""
    before = read_rows(base)
    rows = read_rows(current).items()
    return {key: row.seconds / before[key].seconds for key, row in rows if row.role == "ours" and key in before}


def _run_commit(commit: str, suites: Sequence[str], scratch: Path) -> Path:
    tree = scratch / "tree"
    named = subprocess.run(["git", "rev-parse", "--verify", "-q", commit], cwd=ROOT, capture_output=True, text=True)
    if named.returncode:
        sys.exit(f"{commit} is neither the folder of a saved run nor a commit")
    subprocess.run(["git", "clone", "-q", "--shared", "--no-checkout", ROOT, tree], check=True)
    subprocess.run(["git", "checkout", "-q", named.stdout.strip()], cwd=tree, check=True)
    run_suites(scratch / "base", suites, tree=tree)
    return scratch / "base"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base", help="the folder of a saved run, or a commit")
    parser.add_argument("suites", nargs="*")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        base, current = Path(arguments.base), Path(scratch, "current")
        if not any(base.glob("*.json")):
            base = _run_commit(arguments.base, arguments.suites, Path(scratch))
        run_suites(current, arguments.suites or [file.stem for file in sorted(base.glob("*.json"))])
        ratios = slowdowns(base, current)
    for (table, name), ratio in ratios.items():
        print(f"{ratio:5.2f}×  {'SLOWER  ' if ratio > TOLERATED else ''}{table}: {name}")
    if not ratios:
        sys.exit("the two runs have no benchmark in common")
    if slower := sum(ratio > TOLERATED for ratio in ratios.values()):
        sys.exit(f"{slower} of {len(ratios)} benchmarks take over {TOLERATED} times as long as before")


if __name__ == "__main__":
    main()

"""Write docs/benchmarks.md and its plot from saved runs."""

import argparse
import json
import os
import platform
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import matplotlib.pyplot as plt

from bench.suites import ROOT, Row, read_rows

PAGE, PLOT = ROOT / "docs/benchmarks.md", ROOT / "docs/img/speed.png"
SECTIONS = {
    "fast": "`fast`",
    "deep": "Pretrained models",
    "semantic": "Commands of `semantic`",
    "tamura": "Tamura's maps",
    "kde": "Gaussian KDE",
    "kde_pipeline": "Files to keywords with `kde-tiled`",
    "emd": "EMD",
    "mq": "Neighbours and codes",
    "photos": "Files and keywords",
    "formats": "Camera and phone files",
    "review": "The review app",
    "report": "The written review page",
    "scale": "Large collections",
    "commands": "Every command",
}
PACKAGES = "numba numpy h5py pillow simplejpeg opencv-python-headless scikit-learn pot faiss-cpu torch transformers"
PACKAGES += " onnxruntime"
START = """# Benchmarks

`make bench` writes this page from the suites in `bench/`. They use Corel5k and coco5k if `FASTANNO_DATA` names them,
and otherwise synthetic scenes; the 12 MP JPEGs are synthetic unless a camera is named.
`make bench-compare BASE=<commit or saved run>` fails on a slowdown.

{machine}

Each time is the quickest of a few rounds, with files in the page cache and kernels compiled; runs differ by about a
tenth. **Peer** is how many times as long the quickest peer takes, so under 1 the peer wins. **Floor** is how many times
as long fastanno takes as the least that any program must do, such as decoding.
`python -m bench.report RUN AVX2_RUN --all` prints every peer's row.

{avx2}
"""
SIMULATED = """**AVX2** is simulated: it is the peer's ratio, or else the floor's, on the same CPU with all programs
held to the instructions that most laptops have. A CPU that has only those may differ by a third."""
MEASURED = """Every figure is measured, and none is simulated. On a CPU with AVX-512 the kernels are quicker, and this
page gains a simulated column for the AVX2 that most laptops have."""
#: The tables that the page leads with, by a part of their titles.
HEADLINES = (
    "192×128 JPEGs to keywords with fast, one core",
    "12 MP JPEGs to keywords with fast, one core",
    "with fast, fitting included",
    "Embedding photos with",
    "HEIC to working pixels",
    "Commands that load SigLIP 2",
    "The review app with",
    "One exact 16×16 EMD",
    "KDE scoring",
    "192×128 JPEGs to keywords with kde-tiled, one core",
    "A decision on the disk",
)
#: Peers are compared at equal accuracy here, which one line cannot show.
IN_FULL = ("Annotating from 10,000 ", "Annotating from 1,000,000 ")


def duration(seconds: float) -> str:
    for unit, size in ("s", 1), ("ms", 1e-3), ("µs", 1e-6):
        if seconds >= size:
            return f"{number(seconds / size)} {unit}"
    return f"{number(seconds * 1e9)} ns"


def number(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def markdown(header: Iterable[str], rows: Iterable[Iterable[str]]) -> Iterator[str]:
    header = list(header)
    for cells in header, ["---"] * len(header), *rows:
        yield f"| {' | '.join(cells)} |"


def by_table(rows: Iterable[Row]) -> dict[str, list[Row]]:
    tables = defaultdict(list)
    for row in rows:
        tables[row.table].append(row)
    return tables


def ratios(rows: list[Row]) -> dict[str, float]:
    """By name. Empty for a table that has nothing to compare."""
    ours = [row for row in rows if row.role == "ours"]
    return {row.name: row.seconds / ours[0].seconds for row in rows} if ours and len(rows) > 1 else {}


def comparison(rows: list[Row], avx2: list[Row]) -> Iterator[str]:
    columns = {name: values for name, values in (("Ratio", ratios(rows)), ("AVX2", ratios(avx2))) if values}
    for row in rows:
        for fact, value in row.facts.items():
            columns.setdefault(fact[0].upper() + fact[1:], {})[row.name] = value

    def cells(row: Row) -> list[str]:
        name = {"ours": "**{}**", "floor": "*{}*"}.get(row.role, "{}").format(row.name)
        return [name, duration(row.seconds), *(number(values.get(row.name, "")) for values in columns.values())]

    return markdown(["", f"Time per {rows[0].unit}", *columns], map(cells, rows))


def summary(tables: dict[str, list[Row]], avx2: dict[str, list[Row]]) -> Iterator[str]:
    """A line for each table: fastanno's rows, the quickest peer, and the floor."""

    def quickest(rows: list[Row], role: str) -> tuple[Row, float] | None:
        ours, others = ([row for row in rows if row.role == one] for one in ("ours", role))
        if not ours or not others:
            return None
        other = min(others, key=lambda row: row.seconds)
        return other, (other.seconds / ours[0].seconds) ** (1 if role == "peer" else -1)

    def told(row: Row, named: bool) -> str:
        facts = ", ".join(f"{fact} {number(value)}" for fact, value in row.facts.items())
        return (f"{row.name}: " if named else "") + f"**{duration(row.seconds)}**" + (f" ({facts})" if facts else "")

    def line(title: str, rows: list[Row]) -> list[str]:
        ours = [row for row in rows if row.role == "ours"]
        peer, floor = (quickest(rows, role) for role in ("peer", "floor"))
        simulated = quickest(avx2.get(title, []), "peer" if peer else "floor")
        return [
            f"{title}; per {rows[0].unit}",
            "<br>".join(told(row, len(ours) > 1) for row in ours),
            *(f"{number(one[1])}× {one[0].name}" if one else "" for one in (peer, floor)),
            f"{number(simulated[1])}×" if simulated else "",
        ]

    header = ["Work", "fastanno", "Peer", "Floor", *["AVX2"] * any(avx2.values())]
    yield from markdown(header, (line(*table)[: len(header)] for table in tables.items()))


def section(tables: dict[str, list[Row]], avx2: dict[str, list[Row]], in_full: bool) -> Iterator[str]:
    whole = [name for name, rows in tables.items() if in_full or name.startswith(IN_FULL) or "grid" in rows[0].facts]
    if brief := {title: rows for title, rows in tables.items() if title not in whole}:
        yield from (*summary(brief, avx2), "")
    for title, rows in ((title, tables[title]) for title in whole):
        yield from (f"### {title}", "", *(grid(rows) if "grid" in rows[0].facts else comparison(rows, avx2[title])), "")


def grid(rows: list[Row]) -> Iterator[str]:
    """Methods down, commands across."""
    cells: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        down, across = row.facts["grid"]
        cells[down][across].append(f"{row.seconds:.2f}")
    columns = list(next(iter(cells.values())))
    note = " `search` is a second search." if "search" in columns else ""
    yield from (f"Seconds, through `Library` / as a whole command; a lone time is the command's.{note}", "")
    yield from markdown(
        ["", *columns], ([name, *(" / ".join(line[c]) for c in columns)] for name, line in cells.items())
    )


def machine(folder: Path) -> str:
    about = json.loads(next(folder.glob("*.json")).read_text())["machine_info"]["cpu"]
    versions = [f"Python {platform.python_version()}"]
    for package in PACKAGES.split():
        with suppress(PackageNotFoundError):
            versions.append(f"{package} {version(package)}")
    flags = about.get("flags", ())
    vectors = "AVX-512" if "avx512f" in flags else "AVX2 but no AVX-512" if "avx2" in flags else "no AVX2"
    data = "the real data sets" if os.environ.get("FASTANNO_DATA") else "synthetic scenes"
    cpu = f"{about['brand_raw']} (family {about.get('family')}), {about['count']} cores, with {vectors}"
    return f"Measured on {data}, on {cpu}, under {platform.system()}. {', '.join(versions)}."


def plot(tables: dict[str, list[Row]]) -> None:
    gains = {
        table: min(peers)
        for table, rows in tables.items()
        if (ratio := ratios(rows)) and (peers := [ratio[row.name] for row in rows if row.role == "peer"])
    }
    figure, axes = plt.subplots(figsize=(10, 1 + 0.3 * len(gains)), layout="constrained")
    bars = axes.barh(list(gains), [gain - 1 for gain in gains.values()], left=1, color="#2a7f8e")
    axes.bar_label(
        bars, [f"{number(round(gain, 1 if gain >= 1 else 2))}×" for gain in gains.values()], padding=3, fontsize=9
    )
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlabel="Times quicker than the quickest peer in its table")
    axes.margins(x=0.12, y=0.01)
    axes.invert_yaxis()
    axes.tick_params(axis="y", labelsize=9, length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.savefig(PLOT, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("avx2_run", type=Path)
    parser.add_argument("--all", action="store_true", help="print every row, and write nothing")
    arguments = parser.parse_args()
    rows, avx2 = read_rows(arguments.run).values(), by_table(read_rows(arguments.avx2_run).values())
    tables = by_table(rows)
    leading = {title: tables[title] for part in HEADLINES for title in tables if part in title}
    start = START.format(machine=machine(arguments.run), avx2=SIMULATED if avx2 else MEASURED)
    lines = [start, "## Headlines", "", *section(leading, avx2, arguments.all)]
    lines += ["![How many times quicker fastanno is than the quickest peer](img/speed.png)", ""]
    for suite in dict.fromkeys([*SECTIONS, *(row.suite for row in rows)]):
        if others := by_table(row for row in rows if row.suite == suite and row.table not in leading):
            lines += [f"## {SECTIONS.get(suite, suite)}", "", *section(others, avx2, arguments.all)]
    if arguments.all:
        print(*lines, sep="\n")
    else:
        PAGE.write_text("\n".join(lines), encoding="utf-8")
        plot(tables)


if __name__ == "__main__":
    main()

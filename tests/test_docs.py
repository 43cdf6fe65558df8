"""The manual stays true."""

import re
from pathlib import Path

import pytest

from fastanno import Library
from tests.cli import reference

ROOT = Path(__file__).parents[1]


def run_examples(page):
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL):
        exec(example, names)
    return names


def test_the_command_reference_is_current():
    assert reference.PAGE.read_text("utf-8") == reference.page(), "run: python -m tests.cli.reference"


def test_the_python_examples_run(here):
    assert run_examples("python.md")["report"].tagged == 60


def test_h5py_alone_reads_a_store(here):
    Library("photos.fastanno").index("train.csv", "test", methods="kde-tiled")
    read = run_examples("store.md")
    assert read["paths"][-1] == str(here / "train" / "0059.jpg") and read["rows"].shape == (72, 132)
    assert read["keywords"][-1] == sorted(Path("train.csv").read_text().splitlines()[-1].partition(",")[2].split(";"))


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    if not anchor or not target.exists():
        return target.exists()
    headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
    return anchor in (re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings)


@pytest.mark.parametrize("page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)", page.read_text("utf-8"))
    assert [link for link in links if not leads_somewhere(page, link)] == []

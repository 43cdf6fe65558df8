import shutil

import pytest
from PIL import Image

from data_tools.accuracy import TITLES, main


def test_the_table_and_both_figures(scenes, tmp_path, capsys):
    for name in TITLES:
        shutil.copytree(scenes, tmp_path / name)
    options = [str(tmp_path), "--stores", str(tmp_path / "stores"), "--figures", str(tmp_path)]
    for what in "table", "curve", "speed":
        main([what, *options, "--method", "fast", "--method", "kde-tiled"])
    lines = capsys.readouterr().out.splitlines()
    assert [line.count("|") for line in lines[:6]] == [10] * 6 and lines[2].startswith("| Corel5k | `fast` | 0.")
    one_word_map = lines[2].split("|")[6].split()[0]
    assert float(lines[6].rpartition("60: ")[2]) == pytest.approx(float(one_word_map), abs=0.02)
    assert any(f"fast: mAP {one_word_map}" in line for line in lines)
    for figure in "learning-curve.png", "accuracy-speed.png":
        with Image.open(tmp_path / figure) as image:
            assert image.width > 900


def test_the_situations_and_the_ablation(scenes, tmp_path, capsys):
    for name in TITLES:
        shutil.copytree(scenes, tmp_path / name)
    for what in "situations", "ablation":
        main([what, str(tmp_path), "--stores", str(tmp_path / "stores"), "--method", "fast"])
    rows = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()]
    no_tags, sloppy, _, full = rows[2][2:]
    assert no_tags == "–" and float(sloppy.split()[0]) < float(full.split()[0])
    assert rows[6][:2] == ["whitening", "`fast`"] and {len(row) for row in rows[6:]} == {8}
    assert sum(set(row[2:]) != {"0 / 0 / 0"} for row in rows[6:]) >= 5

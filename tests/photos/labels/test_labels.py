import csv
import os
import sys
import unicodedata

import pytest

from fastanno.errors import InputError
from fastanno.photos.labels.cells import guard_cell
from fastanno.photos.labels.reader import is_label_name, read_labels
from fastanno.photos.records import Label
from tests.photos.makers import put

PLAIN = 'path,keywords\nin/a.jpg,"sky;Paris, France"\nin/été.jpg,café;007\n'
FORMS = {
    "plain.csv": PLAIN,
    "bom.csv": PLAIN.encode("utf-8-sig"),
    "utf-16.csv": PLAIN.encode("utf-16"),
    "windows.csv": PLAIN.replace("\n", "\r\n").replace("/", "\\").encode("cp1252"),
    "mac.csv": unicodedata.normalize("NFD", PLAIN.replace("\n", "\r")),
    "case.csv": PLAIN.replace("in/a.jpg", "./IN/A.JPG"),
    "title.csv": "Photos\nMy keywords, 2019\n\n" + PLAIN.replace("\n", "\n,\n\n") + "Total,\n# the end, really, yes\n",
    "twice.csv": PLAIN + PLAIN,
    "bare.csv": PLAIN.partition("\n")[2],
    "spaced.csv": 'File Name , Tags\n in/a.jpg , "sky; Paris, France; Sky"\nin/été.jpg, café ;007;,,\n',
    "semicolons.csv": 'sep=;\nID;Tags;Image\n1;"sky;Paris, France";in/a.jpg\n2;"café\n007";in/été.jpg\n',
    "unquoted.csv": "path;keywords\nin/a.jpg;sky;Paris, France\nin/été.jpg;café;007",
    "long.tsv": "label\tfilename\nsky\tin/a.jpg\ncafé\tin/été.jpg\nParis, France\tin/a.jpg\n007\tin/été.jpg",
    "wide.txt": "photo\ttag 1\ttag 2\ttag 3\nin/a.jpg\tsky\t\tParis, France\nin/été.jpg\tcafé\t007\n",
    "pandas.csv": ",path,tags\n0,in/a.jpg,\"['sky', 'Paris, France']\"\n1,in/été.jpg,\"['café', '007']\"\n",
    "numpy.csv": "path,tags\nin/a.jpg,\"['sky'\n 'Paris, France']\"\nin/été.jpg,['caf\\xe9' '007']\n",
    "tuples.tsv": "path\ttags\nin/a.jpg\t('sky', 'Paris, France')\nin/été.jpg\t[np.str_('café'), '007']\n",
    "dumped.tsv": 'path\ttags\nin/a.jpg\t["sky","Paris, France"]\nin/été.jpg\t["caf\\u00e9", "007"]\n',
    "exiftool.csv": 'SourceFile,Subject,Keywords,Label\nin/a.jpg,"sky;Paris, France",,Red\nin/été.jpg,café,007,',
    "cells.csv": 'path,keywords,,\nin/a.jpg,sky,"Paris, France",\nin/été.jpg,café,,007',
    "colour.csv": 'File,Label,Keywords\nin/a.jpg,Red,"sky;Paris, France"\nin/été.jpg,,café;007',
    "missing.csv": PLAIN + "in/a.jpg,nan\nin/a.jpg,#N/A\nin/a.jpg,sky; nan\nin/a.jpg,\"['sky', nan]\"",
    "utf-32.csv": PLAIN.encode("utf-32"),
    "indented.jsonl": '{\n "path": "in/a.jpg",\n "keywords": ["sky", null, "Paris, France"]\n}\n'
    '\ufeff{"path": "in/été.jpg", "keywords": ["café", "007"]}',
    "lists.jsonl": '{"path": "in/a.jpg", "keywords": ["sky", "Paris, France"]}\r\n\n'
    '{"Tags": "café;007", "file": "in\\\\\\u00e9té.jpg", "size": 3}',
    "array.json": '[{"path": "in/a.jpg", "keywords": [{"word": "sky"}, {"word": "Paris, France"}]},\n'
    '{"path": "in/été.jpg", "keywords": ["café", "007"]}]',
}


@pytest.fixture
def root(tmp_path):
    put(tmp_path / "in/a.jpg")
    put(tmp_path / "in/été.jpg")
    return tmp_path


def test_names():
    assert is_label_name("a.CSV") and is_label_name("a/b.jsonl") and not is_label_name("a.jpg")


@pytest.mark.parametrize("name", FORMS)
def test_forms(root, name):
    assert [(label.path, label.keywords) for label in read_labels(put(root / name, FORMS[name]))] == [
        (str(root / "in/a.jpg"), ("sky", "Paris, France")),
        (str(root / "in/été.jpg"), ("café", "007")),
    ]


@pytest.mark.parametrize(
    ("name", "text", "lines"),
    [
        ("a.csv", 'path,keywords,rejected\nin/a.jpg,"2008\n",sea\n\nno/../b.jpg,,\nin/a.jpg,,sun', (2, 5)),
        (
            "a.jsonl",
            '{"path": "in/a.jpg", "keywords": [2008], "rejected": ["sea", "sun"]}\n{"path": "b.jpg", "keywords": null}',
            (1, 2),
        ),
    ],
)
def test_lines_rejections_and_missing_photos(root, name, text, lines):
    assert read_labels(put(root / name, text)) == [
        Label(str(root / "in/a.jpg"), lines[0], ("2008",), ("sea", "sun")),
        Label(str(root / "b.jpg"), lines[1], ()),
    ]


def test_own_output_reads_back_from_where_it_was_made(root, monkeypatch):
    words = ("=1+1", "a;b", "'-x", '["x"]', "a, b")
    put(root / "-b.jpg")
    rows = [["path", "keyword", "probability"], *(["-b.jpg", word, "0.5"] for word in words), ["in/a.jpg", "", ""]]
    with put(root / "out/a.csv", "").open("w", newline="") as file:
        csv.writer(file).writerows([map(guard_cell, row) for row in rows])
    monkeypatch.chdir(root)
    assert read_labels("out/a.csv") == [Label(str(root / "-b.jpg"), 2, words), Label(str(root / "in/a.jpg"), 7, ())]
    assert read_labels(put(root / "hits.csv", "path,score\nin/a.jpg,0.5\n")) == [
        Label(str(root / "in/a.jpg"), 2, (), lists=False)
    ]


def test_paths_beside_the_file_win(root, monkeypatch):
    monkeypatch.chdir(root / "in")
    put(root / "a.jpg")
    assert read_labels(put(root / "a.csv", "path,keywords\na.jpg,sky\n"))[0].path == str(root / "a.jpg")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse or normalise such names")
def test_names_that_are_not_utf8_or_hold_a_backslash(tmp_path):
    names = [b"caf\xe9/\xe0.jpg", "e\u0301/e\u0301.jpg".encode(), b"a\\b.jpg"]
    expected = [str(put(tmp_path / os.fsdecode(name))) for name in names]
    for first in names[0], "café/à.jpg".encode():
        text = b"path,keywords\n" + first + ",x\né/é.jpg,x\na\\b.jpg,x\n".encode()
        assert [label.path for label in read_labels(put(tmp_path / "a.csv", text))] == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", b"PK\3\4\0\0", "not plain text"),
        ("a.csv", "x,y\n1,2\n", "line 1: found no column of photos"),
        ("a.csv", "path,colour\na.jpg,red\n", "line 1: none of 'colour'"),
        ("a.csv", "Datei,Größe,Motiv\na.jpg,3,sky\n", "line 1: found no column"),
        ("a.csv", "Datei,Größe\na.jpg,3\n", "line 1: found no column"),
        ("a.csv", "path,keywords\na.jpg,sky\nb.jpg,sky,sea\n", "line 3: 3 cells where 2"),
        ("a.csv", 'path,keywords\na.jpg,"sky\nb.jpg,sea\n', "line 2: .*quotation marks"),
        ("a.csv", "path,keywords\na.jpg,sky\n,sea\n", "line 3: keywords with no path"),
        ("a.jsonl", '{"path": "a.jpg"}\n{"path": \n', "line 2: not JSON"),
        ("a.jsonl", '{"path": "a.jpg"}\n["b.jpg"]', "line 2: expected an object"),
        ("a.json", '[\n{"path": "a.jpg"},\n{"path": null}]', "line 3: .*path of a photo"),
        ("a.json", '[\n{"path": "a.jpg"},\n', "line 2: not JSON"),
        ("a.jsonl", '{"path": null}', "line 1: .*path of a photo"),
        ("a.jsonl", '{"path": "a.jpg", "keywords": {"sky": 1}}', "line 1: keywords must be a list"),
        ("a.jsonl", '{"path": "a.jpg", "motifs": ["sky"]}', "line 1: none of 'motifs'"),
    ],
)
def test_errors_name_the_file_the_line_and_the_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_labels(put(tmp_path / name, text))


def test_keywords_between_commas_get_a_warning(root, caplog):
    (label,) = read_labels(put(root / "a.csv", 'path,keywords\nin/a.jpg,"sky, sea"\n'))
    assert label.keywords == ("sky, sea",) and 'line 2: "sky, sea" is one keyword' in caplog.text


def test_brackets_alone_make_no_list_and_nan_no_keyword(root):
    (label,) = read_labels(put(root / "a.csv", "path,keywords\nin/a.jpg,(old);['new]"))
    assert label.keywords == ("(old)", "['new]")
    assert read_labels(put(root / "a.jsonl", '{"path": "in/a.jpg", "keywords": NaN}'))[0].keywords == ()


def test_exiftools_commas_get_the_warning(root, caplog):
    rows = 'a.jpg,"sky, sea","sky, sea"', "b.jpg,sky,", "c.jpg,,sea"
    read_labels(put(root / "a.csv", "\n".join(["SourceFile,Subject,Keywords", *rows])))
    assert '"sky, sea" is one keyword' in caplog.text


def test_a_raw_twins_row_is_its_jpegs(root):
    put(root / "in/a.NEF")
    put(root / "in/b.NEF")
    labels = read_labels(put(root / "a.csv", "in/a.NEF,sky\nin/a.jpg,sea\nin/b.NEF,sun"))
    assert labels == [Label(str(root / "in/a.jpg"), 1, ("sky", "sea")), Label(str(root / "in/b.NEF"), 3, ("sun",))]


def test_commas_are_remarked_although_another_row_has_a_semicolon(root, caplog):
    read_labels(put(root / "a.csv", 'path,keywords\na.jpg,sun;sand\nb.jpg,"sky, sea"\nc.jpg,"a,b"\nd.jpg,Nan'))
    assert 'line 3: "sky, sea" is one keyword' in caplog.text and "2 cells" in caplog.text


def test_a_code_page_is_named_and_never_guessed(root, caplog):
    text = "path,keywords\nin/a.jpg,sky;небо"
    assert read_labels(put(root / "a.csv", text.encode("cp1251")))[0].keywords == ("sky", "íåáî")
    assert all(part in caplog.text for part in ("a.csv", "Windows-1252", '"íåáî"', "--encoding"))
    caplog.clear()
    for saved, named in ("cp1251", "Windows-1251"), ("utf-8", "cp1251"), ("utf-16", "cp1251"), ("utf-16-le",) * 2:
        assert read_labels(put(root / "a.csv", text.encode(saved)), named)[0].keywords == ("sky", "небо")
    assert not caplog.text
    for named, message in ("utf-8", "line 2: this is not utf-8"), ("russian", "not an encoding"), ("hex", "not an"):
        with pytest.raises(InputError, match=message):
            read_labels(put(root / "a.csv", text.encode("cp1251")), named)

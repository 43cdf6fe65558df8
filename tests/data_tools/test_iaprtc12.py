import pytest

from data_tools import iaprtc12


def add(archive, name, description, folder="annotations_complete_eng"):
    text = f"<DOC>\n<TITLE>lake</TITLE><DESCRIPTION>{description}</DESCRIPTION><NOTES>São & co</NOTES></DOC>"
    for path, content in (f"images/{name}.jpg", ""), (f"{folder}/{name}.eng", text):
        (archive / path).parent.mkdir(parents=True, exist_ok=True)
        (archive / path).write_text(content, encoding="latin-1")


@pytest.fixture
def archive(tmp_path):
    (tmp_path / "words.txt").write_text("bush\nchild\ncity\nlake\nman\nshirt\ntee-shirt\ntree\nwoman\n")
    add(tmp_path, "00/25", "Two women in tee-shirts;\nchildren in a street")
    add(tmp_path, "00/26", "Bushes and a tree near many cities", folder="annotations")
    add(tmp_path, "01/1000", "a man")
    add(tmp_path, "01/1001", "nothing listed")
    return tmp_path


def convert(archive, **lists):
    arguments = [str(archive), str(archive / "words.txt")]
    for part, text in lists.items():
        (archive / part).write_text(text)
        arguments += [f"--{part}-list", str(archive / part)]
    iaprtc12.main(arguments)
    return [(archive / name).read_text().splitlines()[1:] for name in ("train.csv", "test.csv")]


@pytest.mark.parametrize(
    "lists", [{"test": "01/1000\n"}, {"test": "path,keywords\nimages/01/1000.jpg,man\n"}, {"train": "00/25\n00/26\n"}]
)
def test_descriptions_become_keywords(archive, lists):
    assert convert(archive, **lists) == [
        ["images/00/25.jpg,child;tee-shirt;woman", "images/00/26.jpg,bush;city;tree"],
        ["images/01/1000.jpg,man"],
    ]


def test_without_lists_a_seeded_tenth_is_for_testing(archive):
    for number in range(27):
        add(archive, f"02/{2000 + number}", "trees")
    train, test = convert(archive)
    assert (len(train), len(test), len({*train, *test})) == (27, 3, 30)
    assert convert(archive) == [train, test]


def test_a_listed_plural_stands_for_itself():
    assert iaprtc12.spellings(["glass", "glasses"])["glasses"] == "glasses"


@pytest.mark.parametrize(
    ("lists", "reason"),
    [
        ({"test": "09/9\n"}, "images/09/9.jpg, which is not in the archive"),
        ({"test": "tree\n"}, "names no photo"),
        ({"train": "00/25\n", "test": "00/25\n"}, "both name 00/25"),
    ],
)
def test_bad_lists_are_named(archive, lists, reason):
    with pytest.raises(SystemExit, match=reason):
        convert(archive, **lists)


def test_a_folder_that_is_not_the_archive(archive):
    with pytest.raises(SystemExit, match="has no images"):
        iaprtc12.main([str(archive / "images"), str(archive / "words.txt")])

import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from lxml import etree

from fastanno.errors import PhotoError
from fastanno.photos.find import find_photos
from fastanno.photos.metadata.keywords import read_keywords
from fastanno.photos.metadata.sidecars import remove_keywords, write_keywords
from tests.photos.makers import JPEG, exiftool, exiftool_reads, needs_exiftool, put, with_xmp, xmp

EDITS = {
    "attributes": 'darktable:xmp_version="5" crs:Exposure2012="+0.35"',
    "more": """<!-- a remark --><darktable:history><rdf:Seq>
      <rdf:li darktable:operation="exposure" darktable:params="gz11eJ"/></rdf:Seq></darktable:history>""",
}


def found(path):
    return next(find_photos(path))


def write(path, *keywords, **options):
    return write_keywords(found(path), keywords, **options)[1:]


def persons(path):
    return set(read_keywords(found(path)))


def fields(sidecar):
    tree = etree.parse(str(sidecar))
    names = "subject", "hierarchicalSubject", "TagsList"
    return [tree.xpath(f"//*[local-name()='{name}']/*/*/text()") for name in names]


def canonical(sidecar):
    return etree.canonicalize(etree.parse(str(sidecar)), with_comments=True, strip_text=True)


def files(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


@pytest.fixture
def photo(tmp_path):
    return put(tmp_path / "a.jpg")


@pytest.fixture
def sidecar(tmp_path):
    return tmp_path / "a.jpg.xmp"


@needs_exiftool
def test_exiftool_reads_suggestions_and_a_persons_keywords_in_each_field(photo, sidecar):
    put(photo, with_xmp(JPEG, xmp(["Paris, France", "Zoë"], ["People|Zoë"])))
    before = files(photo.parent)["a.jpg"]
    assert write(photo, "sky", '<"&>') == (("sky", '<"&>'), ())
    read = exiftool_reads(sidecar)
    assert read["Subject"] == ["Zoë", "Paris, France", "sky (fastanno)", '<"&> (fastanno)']
    assert read["HierarchicalSubject"][:3] == ["People|Zoë", "Paris, France", "fastanno|sky (fastanno)"]
    assert read["TagsList"][:3] == ["People/Zoë", "Paris, France", "fastanno/sky (fastanno)"]
    assert "Warning" not in read and "Error" not in read
    assert files(photo.parent)["a.jpg"] == before
    assert persons(photo) == {"People|Zoë", "Paris, France"}


def test_suggestions_replace_the_earlier_ones(photo, sidecar):
    write(photo, "sky", "Birds|heron", "AC/DC")
    assert write(photo, "sky", "sea") == (("sea",), ("Birds|heron", "AC/DC"))
    assert fields(sidecar)[0] == ["sky (fastanno)", "sea (fastanno)"]


def test_nothing_is_written_if_nothing_changes_or_in_a_dry_run(photo, tmp_path):
    assert write(photo) == ((), ()) and write(photo, "sky", dry_run=True) == (("sky",), ())
    assert remove_keywords(found(photo))[1:] == ((), ())
    assert list(files(tmp_path)) == ["a.jpg"]
    write(photo, "sky", "a, b", "A|B")
    before = files(tmp_path)
    assert write(photo, "A|B", "Sky", "a, b") == ((), ())
    assert write(photo, "sea", dry_run=True) == (("sea",), ("sky", "a, b", "A|B"))
    assert remove_keywords(found(photo), dry_run=True).removed == ("sky", "a, b", "A|B")
    assert files(tmp_path) == before


@pytest.mark.parametrize(
    ("there", "short_name", "expected"),
    [
        ([], False, ["a.jpg.xmp"]),
        ([], True, ["a.xmp"]),
        (["a.xmp"], False, ["a.xmp"]),
        (["a.jpg.XMP"], True, ["a.jpg.XMP"]),
        (["a.nef", "a.nef.xmp", "a.xmp"], False, ["a.nef.xmp", "a.xmp"]),
    ],
)
def test_which_sidecar_is_used(photo, tmp_path, there, short_name, expected):
    for name in there:
        put(tmp_path / name, xmp())
    write(photo, "sky", short_name=short_name)
    assert sorted(name for name, (data, _) in files(tmp_path).items() if b"sky" in data) == expected
    remove_keywords(found(photo))
    assert sorted(files(tmp_path)) == sorted(["a.jpg", *there])
    assert not any(b"sky" in data for data, _ in files(tmp_path).values())


def test_photos_with_one_stem_do_not_share_a_sidecar(photo, tmp_path):
    other = put(tmp_path / "a.png")
    write(other, "sea", short_name=True)
    write(photo, "sky", short_name=True)
    assert fields(tmp_path / "a.xmp")[0] == ["sky (fastanno)"]
    assert fields(tmp_path / "a.png.xmp")[0] == ["sea (fastanno)"]


def test_all_else_survives_and_untagging_restores_it(photo, sidecar):
    put(sidecar, xmp(["darktable", "changed"], ["darktable|changed"], **EDITS)).chmod(0o640)
    before = canonical(sidecar)
    write(photo, "sky")
    assert fields(sidecar)[1] == ["darktable|changed", "fastanno|sky (fastanno)"]
    assert remove_keywords(found(photo)).removed == ("sky",)
    assert canonical(sidecar) == before and stat.S_IMODE(sidecar.stat().st_mode) == 0o640


@pytest.mark.parametrize(
    "packet",
    [
        xmp(attributes='dc:subject="cat"'),
        xmp(more="<dc:subject>cat</dc:subject>"),
        xmp(more="<dc:subject><rdf:Bag/></dc:subject><lr:hierarchicalSubject/>", tags=["cat"]),
        xmp(["cat"], more='</rdf:Description><rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/">'),
    ],
)
def test_other_ways_of_writing_rdf(photo, sidecar, packet):
    put(sidecar, packet)
    write(photo, "sky")
    assert [entries[0] for entries in fields(sidecar)] == ["cat"] * 3
    assert [len(entries) for entries in fields(sidecar)] == [2] * 3


def test_a_sidecar_that_cannot_be_parsed_is_left_alone(photo, sidecar):
    before = files(put(sidecar, xmp(["cat"])[:-90]).parent)
    for change in lambda: write(photo, "sky"), lambda: remove_keywords(found(photo)):
        with pytest.raises(PhotoError, match="not valid XML"):
            change()
    assert files(sidecar.parent) == before


def test_a_failed_write_leaves_the_old_sidecar(photo, sidecar, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    before = files(put(sidecar, xmp(["cat"])).parent)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(PhotoError, match=r"a\.jpg\.xmp: no space left"):
        write(photo, "sky")
    assert files(sidecar.parent) == before


@pytest.mark.parametrize("kept", [(0, 1, 2), (0, 1), (0,), (1,), (2,)])
def test_no_suggestion_is_learned_after_a_round_trip(photo, sidecar, kept):
    """A manager adds ancestors and flat copies, cuts at commas, and drops what it does not know."""
    write(photo, "sky", "Animals|Birds|heron", "Paris, France", "AC/DC")
    _, hierarchy, tags = fields(sidecar)
    trees = [piece.split("|") for entry in hierarchy for piece in entry.split(",")]
    trees += [tag.split("/") for tag in tags]
    lines = [tree[: depth + 1] for tree in trees for depth in range(len(tree))]
    lists = [[line[-1] for line in lines], ["|".join(line) for line in lines], ["/".join(line) for line in lines]]
    packet = xmp(*(entries if at in kept else () for at, entries in enumerate(lists)))
    put(sidecar, packet)
    assert persons(photo) == set()
    assert "sky" in remove_keywords(found(photo)).removed and fields(sidecar) == [[], [], []]
    assert persons(put(photo, with_xmp(JPEG, packet))) == set()


@needs_exiftool
@pytest.mark.parametrize("field", ["Subject", "HierarchicalSubject", "TagsList"])
def test_a_person_confirms_by_adding_the_word(photo, sidecar, field):
    write(photo, "sky", "sea")
    exiftool(sidecar, f"-{field}+=Sky")
    assert persons(photo) == {"Sky"}
    assert set(remove_keywords(found(photo)).removed) == {"sky", "sea"}
    assert persons(photo) == {"Sky"} and b"(fastanno)" not in sidecar.read_bytes()
    assert write(photo, "sky", "sea") == (("sea",), ())


def test_a_person_confirms_by_removing_the_mark(photo, sidecar):
    write(photo, "sky", "sea")
    put(sidecar, sidecar.read_bytes().replace(b"sky (fastanno)", b"sky"))
    assert persons(photo) == {"sky"}
    assert remove_keywords(found(photo)).removed == ("sea",) and persons(photo) == {"sky"}


@pytest.mark.parametrize("existing", [False, True])
def test_our_sidecar_follows_the_keywords_in_the_photo(photo, sidecar, existing):
    if existing:
        put(sidecar, xmp(**EDITS))
    write(put(photo, with_xmp(JPEG, xmp(["kept", "dropped"]))), "sky")
    assert persons(put(photo, with_xmp(JPEG, xmp(["kept", "later"])))) == {"kept", "later"}
    assert write(photo, "sky") == (("later",), ())
    assert all("later" in entries for entries in fields(sidecar))
    assert persons(photo) == {"kept", "later"}


@needs_exiftool
@pytest.mark.parametrize("embedded", [False, True])
def test_a_carried_keyword_that_a_person_deletes_stays_deleted(photo, sidecar, embedded):
    packet = xmp(["cat", "dog"])
    put(photo, with_xmp(JPEG, packet)) if embedded else put(sidecar, packet)
    write(photo, "sky")
    exiftool(sidecar, "-Subject-=dog", "-HierarchicalSubject-=dog")  # darktable knows no TagsList
    assert persons(photo) == {"cat"}
    write(photo, "sea")
    assert persons(photo) == {"cat"} and not any("dog" in entries for entries in fields(sidecar))


def test_threads_and_a_stale_sighting(photo, sidecar):
    stale = found(photo)
    put(sidecar, xmp(["cat"]))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: write_keywords(stale, [str(number)]), range(24)))
    assert [len(entries) for entries in fields(sidecar)] == [2] * 3 and persons(photo) == {"cat"}


@needs_exiftool
@pytest.mark.parametrize("name", ["digikam_pair.JPG.xmp", "lightroom_pair.xmp", "digikam_5.4.xmp"])
def test_real_sidecars_keep_their_other_properties(data, photo, sidecar, name):
    before, keywords = (exiftool_reads(put(sidecar, (data / "formats/keywords" / name).read_bytes())), persons(photo))
    write(photo, "sky")
    after = exiftool_reads(sidecar)
    for field in "Subject", "HierarchicalSubject", "TagsList":
        before.pop(field, None)
        assert set(after.pop(field)) > keywords
    after.pop("Mirrored", None)
    assert after == before


def test_a_photo_named_after_another_leaves_its_sidecar_alone(tmp_path):
    first, second = put(tmp_path / "a.png"), put(tmp_path / "a.png.jpg")
    write(first, "sky")
    assert write(second, "sea", short_name=True) == (("sea",), ())
    assert fields(tmp_path / "a.png.xmp")[0] == ["sky (fastanno)"]
    assert fields(tmp_path / "a.png.jpg.xmp")[0] == ["sea (fastanno)"]


def test_a_hierarchy_is_not_suggested_beside_its_last_level(photo, sidecar):
    put(sidecar, xmp(["heron"], ["People|Rose"]))
    assert write(photo, "Birds|Heron", "Flowers|Rose") == (("Flowers|Rose",), ())


@needs_exiftool
def test_untag_clears_the_other_fields_that_managers_save(photo, sidecar):
    write(photo, "sky")
    tree = '<Categories><Category Assigned="1">cat</Category>{}</Categories>'
    ours = '<Category Assigned="0">fastanno<Category Assigned="1">sky (fastanno)</Category></Category>'
    exiftool(
        sidecar,
        *("-LastKeywordXMP=cat", "-LastKeywordXMP=fastanno/sky (fastanno)"),
        *("-CatalogSets=fastanno|sky (fastanno)", "-WeightedFlatSubject=sky (fastanno)"),
        f"-XMP-acdsee:Categories={tree.format(ours)}",
    )
    remove_keywords(found(photo))
    read = exiftool_reads(sidecar)
    assert "fastanno" not in str(read)
    assert (read["LastKeywordXMP"], read["Categories"]) == (["cat"], tree.format(""))


@pytest.mark.parametrize("earlier", [None, xmp(**EDITS)])
def test_confirmed_words_are_saved_as_a_persons(photo, sidecar, earlier):
    put(photo, with_xmp(JPEG, xmp(["own"])))
    if earlier:
        put(sidecar, earlier)
    write(photo, "Nature|Sky", "sea")
    assert write(photo, "Nature|Sky", confirmed=["Nature|Sky", "Own"]) == (("Nature|Sky",), ("sea",))
    assert fields(sidecar) == [["own", "Sky"], ["own", "Nature|Sky"], ["own", "Nature/Sky"]]
    assert write(photo, confirmed=["Nature|Sky"]) == ((), ())
    remove_keywords(found(photo))
    assert persons(photo) == {"own", "Nature|Sky"}

import os
import random
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from fastanno.errors import PhotoError
from fastanno.photos.metadata.sidecars import apply, plan_sidecars
from tests.photos.makers import JPEG, exiftool, exiftool_reads, needs_exiftool, put, with_xmp, xmp
from tests.photos.metadata.helpers import fields, files, found, keywords, untag, write

EDITS = {
    "attributes": 'darktable:xmp_version="5" crs:Exposure2012="+0.35"',
    "more": """<!-- a remark --><darktable:history><rdf:Seq>
      <rdf:li darktable:operation="exposure" darktable:params="gz11eJ"/></rdf:Seq></darktable:history>""",
}


def persons(path):
    return set(keywords(path))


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
    assert untag(photo) == ()
    assert list(files(tmp_path)) == ["a.jpg"]
    write(photo, "sky", "a, b", "A|B")
    before = files(tmp_path)
    assert write(photo, "A|B", "Sky", "a, b") == ((), ())
    assert write(photo, "sea", dry_run=True) == (("sea",), ("sky", "a, b", "A|B"))
    assert untag(photo, dry_run=True) == ("sky", "a, b", "A|B")
    assert files(tmp_path) == before


@pytest.mark.parametrize(
    ("there", "short_name", "expected"),
    [
        ([], False, ["a.jpg.xmp"]),
        ([], True, ["a.xmp"]),
        (["a.xmp"], False, ["a.xmp"]),
        (["a.jpg.XMP"], False, ["a.jpg.XMP"]),
        (["a.jpg.XMP"], True, ["a.jpg.XMP", "a.xmp"]),
        (["a.nef"], False, ["a.jpg.xmp", "a.nef.xmp"]),
        (["a.nef", "a.nef.xmp"], False, ["a.jpg.xmp", "a.nef.xmp"]),
        (["a.nef"], True, ["a.xmp"]),
        (["a.mov"], True, ["a.jpg.xmp"]),
        (["a.nef", "a.nef.xmp", "a.xmp"], False, ["a.nef.xmp", "a.xmp"]),
    ],
)
def test_which_sidecar_is_used(photo, tmp_path, there, short_name, expected):
    for name in there:
        put(tmp_path / name, xmp())
    write(photo, "sky", short_name=short_name)
    assert sorted(name for name, (data, _) in files(tmp_path).items() if b"sky" in data) == expected
    untag(photo)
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
    before = sidecar.read_bytes()
    write(photo, "sky")
    assert fields(sidecar)[1] == ["darktable|changed", "fastanno|sky (fastanno)"]
    assert untag(photo) == ("sky",)
    assert sidecar.read_bytes() == before and stat.S_IMODE(sidecar.stat().st_mode) == 0o640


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
    for change in lambda: write(photo, "sky"), lambda: untag(photo):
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
    assert "sky" in untag(photo) and fields(sidecar) == [[], [], []]
    assert persons(put(photo, with_xmp(JPEG, packet))) == set()


@needs_exiftool
@pytest.mark.parametrize("field", ["Subject", "HierarchicalSubject", "TagsList"])
def test_a_person_confirms_by_adding_the_word(photo, sidecar, field):
    write(photo, "sky", "sea")
    exiftool(sidecar, f"-{field}+=Sky")
    assert persons(photo) == {"Sky"}
    assert set(untag(photo)) == {"sky", "sea"}
    assert persons(photo) == {"Sky"} and b"(fastanno)" not in sidecar.read_bytes()
    assert write(photo, "sky", "sea") == (("sea",), ())


def test_a_person_confirms_by_removing_the_mark(photo, sidecar):
    write(photo, "sky", "sea")
    put(sidecar, sidecar.read_bytes().replace(b"sky (fastanno)", b"sky"))
    assert persons(photo) == {"sky"}
    assert untag(photo) == ("sea",) and persons(photo) == {"sky"}


@pytest.mark.parametrize("existing", [False, True])
def test_our_sidecar_follows_the_keywords_in_the_photo(photo, sidecar, existing):
    if existing:
        put(sidecar, xmp(**EDITS))
    write(put(photo, with_xmp(JPEG, xmp(["kept", "dropped"]))), "sky")
    assert persons(put(photo, with_xmp(JPEG, xmp(["kept", "later"])))) == {"kept", "later"}
    assert write(photo, "sky") == (("later",), ("dropped",))
    assert all("later" in entries and "dropped" not in entries for entries in fields(sidecar))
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


def test_of_several_plans_for_one_sidecar_only_one_is_applied(photo, sidecar):
    stale = found(photo)
    put(sidecar, xmp(["cat"]))
    edits = [plan_sidecars(stale, suggestions=[str(number)], keywords=["cat"], remove=[])[0] for number in range(12)]
    with ThreadPoolExecutor(4) as pool:
        errors = [future.exception() for future in [pool.submit(apply, edit) for edit in edits]]
    assert errors.count(None) == 1 and all("has just changed it" in str(error) for error in errors if error)
    assert [len(entries) for entries in fields(sidecar)] == [2] * 3 and persons(photo) == {"cat"}


@needs_exiftool
@pytest.mark.parametrize("name", ["digikam_pair.JPG.xmp", "lightroom_pair.xmp", "digikam_5.4.xmp"])
def test_real_sidecars_keep_their_other_properties(data, photo, sidecar, name):
    original = (data / "formats/keywords" / name).read_bytes()
    before, own = exiftool_reads(put(sidecar, original)), persons(photo)
    write(photo, "sky")
    after = exiftool_reads(sidecar)
    for field in "Subject", "HierarchicalSubject", "TagsList":
        before.pop(field, None)
        assert set(after.pop(field)) > own
    assert {name: value for name, value in after.items() if name not in ("Mirrored", "Added")} == before
    untag(photo)
    assert sidecar.read_bytes() == original


@pytest.mark.parametrize(
    "packet",
    [
        xmp(more="\n  "),
        xmp(["cat"]),
        xmp(hierarchy=["Pets|cat"]),
        xmp(tags=["Pets/cat"]),
        xmp(["cat", "dog"], ["Pets|cat"], ["dog"], **EDITS).replace(b"\n", b"\r\n"),
        xmp(more="<dc:subject>\n <rdf:Bag/>\n</dc:subject>"),
        xmp(more="<acdsee:keywords><rdf:Bag><rdf:li>Pets|cat</rdf:li></rdf:Bag></acdsee:keywords>"),
        xmp(attributes="\n\tcrs:Name='a &apos;b&#xA;'").replace(b"></rdf:Description>", b"/>"),
    ],
)
def test_untag_leaves_a_persons_sidecar_byte_for_byte_as_it_was(photo, sidecar, packet):
    put(photo, with_xmp(JPEG, xmp(["inside"])))
    put(sidecar, packet)
    before = persons(photo)
    for suggestions in ["sky"], ["sea", "sun"], [], ["sky"]:
        write(photo, *suggestions)
        assert persons(photo) == before
    untag(photo)
    assert sidecar.read_bytes() == packet


ENTRIES = (
    "Paris",
    "Europe",
    "Places|Europe|Paris",
    "Places/Europe/Paris",
    "Places|Europe",
    "Texas|Paris",
    "Paris, France",
)


def test_untag_restores_any_spelling_of_a_hierarchy_in_any_field(photo, sidecar):
    choose = random.Random(0)
    for _ in range(400):
        packet = xmp(*(choose.sample(ENTRIES, choose.choice([0, 0, 1, 2])) for _ in range(3)), more="\n  ")
        put(sidecar, packet)
        before = persons(photo)
        for suggestions in ["sky"], ["sea"]:
            write(photo, *suggestions)
            assert persons(photo) == before, packet
        untag(photo)
        assert sidecar.read_bytes() == packet


@needs_exiftool
def test_what_immich_does_to_tagslist_counts(photo, sidecar):
    put(sidecar, xmp(tags=["cat", "dog"]))
    write(photo, "sky")
    exiftool(sidecar, "-TagsList-=dog")
    assert persons(photo) == {"cat"}
    put(sidecar, xmp(["cat"]))
    write(photo, "sky")
    exiftool(sidecar, "-TagsList+=owl")
    untag(photo)
    assert fields(sidecar) == [["cat"], [], ["cat", "owl"]]  # it would not see a `cat` that is only in dc:subject


@pytest.mark.parametrize("earlier", [None, xmp(**EDITS), xmp(["dog"]), xmp(["dog", "cat"])])
def test_a_removed_word_that_is_still_in_the_photo_stays_hidden(photo, sidecar, earlier):
    put(photo, with_xmp(JPEG, xmp(["cat", "dog"])))
    if earlier:
        put(sidecar, earlier)
    expected = persons(photo) - {"dog"}
    assert write(photo, remove=["dog"]) == ((), ("dog",))
    for step in lambda: write(photo, "sky"), lambda: untag(photo):
        step()
        assert persons(photo) == set(fields(sidecar)[0]) - {"sky (fastanno)"} == expected


def test_a_removed_word_takes_its_flat_copies_unless_another_needs_them(photo, sidecar):
    tree = '<Category Assigned="0">People<Category Assigned="1">Ada</Category><Category Assigned="1">Rose</Category>'
    more = f"<acdsee:categories><![CDATA[<Categories>{tree}</Category></Categories>]]></acdsee:categories>"
    put(sidecar, xmp(["People", "Ada", "Rose"], ["People|Ada", "People|Rose"], ["People/Ada", "People/Rose"], more))
    assert write(photo, remove=["People|Ada", "Rose", "never there"]) == ((), ("People|Ada",))
    assert fields(sidecar) == [["People", "Rose"], ["People|Rose"], ["People/Rose"]]
    assert b"Ada" not in sidecar.read_bytes()
    write(photo, remove=["People|Rose"])
    assert b"People" not in sidecar.read_bytes()


def test_decisions_alone_leave_the_other_suggestions(photo, sidecar):
    assert write(photo, remove=["sea"], suggestions=None) == ((), ()) and not sidecar.exists()
    write(photo, "sky", "sea", "sun")
    assert write(photo, accept=["sky"], remove=["sea"], suggestions=None) == (("sky",), ("sea",))
    assert fields(sidecar)[0] == ["sky", "sun (fastanno)"]


@pytest.mark.parametrize(
    ("name", "other", "attributes"),
    [
        ("a.jpg", "a.png", 'photoshop:SidecarForExtension="PNG"'),
        ("a.jpg", "a.MOV", 'dc:format="video/quicktime"'),
        ("a.mov.jpg", "a.mov", ""),
    ],
)
def test_another_files_sidecar_is_neither_read_nor_written(tmp_path, name, other, attributes):
    photo, theirs = (
        put(tmp_path / name),
        put((tmp_path / name).with_suffix(".xmp"), xmp(["cat"], attributes=attributes)),
    )
    put(tmp_path / other)
    before = theirs.read_bytes()
    assert persons(photo) == set()
    write(photo, "sky", short_name=True)
    assert theirs.read_bytes() == before and fields(tmp_path / f"{name}.xmp")[0] == ["sky (fastanno)"]


def test_a_dry_run_foresees_a_read_only_folder(photo, tmp_path, monkeypatch):
    access = os.access  # root may write anywhere
    monkeypatch.setattr(os, "access", lambda path, mode: path != str(tmp_path) and access(path, mode))
    with pytest.raises(PhotoError, match="folder is read-only"):
        write(photo, "sky", dry_run=True)


@pytest.mark.parametrize(("mode", "expected"), [(0o600, 0o600), (0o440, 0o640), (0o755, 0o644)])
def test_a_new_sidecar_is_no_more_readable_than_its_photo(photo, sidecar, mode, expected):
    photo.chmod(mode)
    write(photo, "sky")
    os.umask(umask := os.umask(0o022))
    assert stat.S_IMODE(sidecar.stat().st_mode) == expected & ~umask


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
    untag(photo)
    read = exiftool_reads(sidecar)
    assert "fastanno" not in str(read)
    assert (read["LastKeywordXMP"], read["Categories"]) == (["cat"], tree.format(""))


@pytest.mark.parametrize("earlier", [None, xmp(**EDITS)])
def test_confirmed_words_are_saved_as_a_persons(photo, sidecar, earlier):
    put(photo, with_xmp(JPEG, xmp(["own"])))
    if earlier:
        put(sidecar, earlier)
    write(photo, "Nature|Sky", "sea")
    assert write(photo, "Nature|Sky", accept=["Nature|Sky", "Own"]) == (("Nature|Sky",), ("sea",))
    assert fields(sidecar) == [["own", "Sky"], ["own", "Nature|Sky"], ["own", "Nature/Sky"]]
    assert write(photo, accept=["Nature|Sky"]) == ((), ())
    untag(photo)
    assert persons(photo) == {"own", "Nature|Sky"}

import csv
import json

import pytest

from fastanno.errors import PhotoError
from fastanno.photos.decode import open_photo
from fastanno.photos.metadata.capture import Capture, read_capture
from fastanno.photos.metadata.keywords import read_places
from tests.photos.makers import JPEG, dng, encoded, exiftool, needs_exiftool, put, scene, with_segment, with_xmp, xmp
from tests.photos.metadata.helpers import found, keywords


def subject(items, array="Bag"):
    return xmp(more=f"<dc:subject><rdf:{array}>{items}</rdf:{array}></dc:subject>")


def with_iptc(jpeg, *entries):
    records = b"".join(b"\x1c\x02\x19" + len(entry).to_bytes(2, "big") + entry for entry in entries)
    return with_segment(jpeg, 0xED, b"Photoshop 3.0\x008BIM\4\4\0\0" + len(records).to_bytes(4, "big") + records)


NOTE = "<xmp:Note><rdf:Bag><rdf:li>a qualifier</rdf:li></rdf:Bag></xmp:Note>"
TREE = '<Categories><Category Assigned="0">Pets<Category Assigned="1">cat</Category></Category></Categories>'


@pytest.mark.parametrize(
    ("packet", "expected"),
    [
        (xmp(["Paris, France", "2008", "007", "a<&>"]), ("Paris, France", "2008", "007", "a<&>")),
        (xmp(["Ada", "People", "sky"], ["People|Ada"], ["People/Ada"]), ("People|Ada", "sky")),
        (xmp(["Ada"], tags=["People/Ada"]), ("People|Ada",)),
        (xmp(["AC/DC"], ["Bands|AC/DC"], ["Bands/AC/DC"]), ("Bands|AC/DC",)),
        (xmp(["darktable", "format", "nef", "cat"], ["darktable|format|nef", "cat"]), ("cat",)),
        (xmp(attributes='dc:subject="sky"'), ("sky",)),
        (xmp(more="<dc:subject>sky</dc:subject><!-- remark -->"), ("sky",)),
        (xmp(more="<crs:Look rdf:parseType='Resource'><dc:subject>nested</dc:subject></crs:Look>"), ()),
        (xmp(["sky"]).replace(b"dc:", b"other:").replace(b"xmlns:dc", b"xmlns:other"), ("sky",)),
        (xmp(["sky"]) + b"  \n\0\0", ("sky",)),
        (subject(f"<rdf:li rdf:parseType='Resource'>{NOTE}<rdf:value>sky</rdf:value></rdf:li>"), ("sky",)),
        (subject("<rdf:li><rdf:Description><rdf:value>sky</rdf:value></rdf:Description></rdf:li>"), ("sky",)),
        (subject("<rdf:li><rdf:Description rdf:value='sky' xmp:Note='x'/></rdf:li>"), ("sky",)),
        (subject("<rdf:li rdf:value='sky'/><rdf:li/>", "Seq"), ("sky",)),
        (subject("<rdf:li xml:lang='en'>s<!-- -->k<![CDATA[y]]></rdf:li>", "Alt"), ("sky",)),
        (subject("<!-- --><rdf:_1>sky</rdf:_1><rdf:_2>sea</rdf:_2>"), ("sky", "sea")),
        (
            xmp(["sky"])
            .replace(b"<dc:subject>", f"<dc:subject rdf:parseType='Resource'>{NOTE}<rdf:value>".encode())
            .replace(b"</dc:subject>", b"</rdf:value></dc:subject>"),
            ("sky",),
        ),
        (xmp(["sky"]).replace(b"rdf:Description", b"xmp:Photo").replace(b"xmpmeta", b"xapmeta"), ("sky",)),
        (xmp(["été"]).decode().encode("utf-16-be") + bytes(4), ("été",)),
        (xmp(["été"]).decode().encode("utf-32-le"), ("été",)),
        (xmp(more="<acdsee:keywords><rdf:Bag><rdf:li>Pets|cat</rdf:li></rdf:Bag></acdsee:keywords>"), ("Pets|cat",)),
        (xmp(["cat"], attributes=f"acdsee:categories='{TREE.replace('<', '&lt;')}'"), ("Pets|cat",)),
    ],
)
def test_xmp_in_a_photo_or_a_sidecar(tmp_path, packet, expected):
    assert keywords(put(tmp_path / "a.jpg", with_xmp(JPEG, packet))) == expected
    put(tmp_path / "b.xmp", packet)
    assert keywords(put(tmp_path / "b.jpg")) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_sidecar_with_a_byte_order_mark(tmp_path, encoding):
    put(tmp_path / "a.xmp", xmp(["été"]).decode().encode(encoding))
    assert keywords(put(tmp_path / "a.jpg")) == ("été",)


@needs_exiftool
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"])
def test_what_exiftool_embeds(tmp_path, kind):
    if kind == "HEIF":
        pytest.importorskip("pillow_heif").register_heif_opener()
    path = put(tmp_path / f"a.{kind}", encoded(scene((64, 64)), kind))
    exiftool(path, "-XMP:Subject=a, b", "-TagsList=People/Zoë", "-IPTC:Keywords=café €", "-XPKeywords=x, y;東京")
    iptc = {"café €"} if kind in ("JPEG", "PNG", "TIFF") else set()
    assert set(keywords(path)) == {"a, b", "People|Zoë", "x, y", "東京", *iptc}


@needs_exiftool
def test_a_suggestion_that_iptc_cuts_short_is_not_learned(tmp_path):
    long = "é" * 30 + " (fastanno)"
    path = put(tmp_path / "a.jpg")
    exiftool(path, f"-XMP:Subject={long}", "-charset", "iptc=UTF8", f"-IPTC:Keywords={'é' * 30} (fa")
    assert keywords(path) == ()


@needs_exiftool
def test_xmp_that_spans_several_segments(tmp_path):
    words = tuple(f"keyword number {number}" for number in range(4000))
    path = put(tmp_path / "a.jpg")
    exiftool(path, *(f"-XMP:Subject={word}" for word in words))
    assert keywords(path) == words


def test_sidecars_with_keywords_win_over_the_photo(tmp_path):
    path = put(tmp_path / "a.jpg", with_xmp(JPEG, xmp(["inside"])))
    put(tmp_path / "a.jpg.xmp", xmp(hierarchy=["darktable|changed"]))
    assert keywords(path) == ("inside",)
    put(tmp_path / "a.xmp", xmp(["short"]))
    assert keywords(path) == ("short",)
    put(tmp_path / "a.jpg.xmp", xmp(["long"]))
    assert keywords(path) == ("long", "short")


def test_a_raw_twin_adds_its_keywords(tmp_path):
    put(tmp_path / "a.jpg", with_xmp(JPEG, xmp(["jpeg"])))
    put(tmp_path / "a.dng", dng(scene((32, 32)), packet=xmp(["raw"])))
    put(tmp_path / "a.nef", b"II*\0\xff\xff\xff\xff")
    assert keywords(tmp_path) == ("jpeg", "raw")


@pytest.mark.parametrize(
    ("caption", "expected"),
    [("sky, sea\r\ncafé\n", ("sky", "sea", "café")), ("Paris, France; sky", ("Paris, France", "sky"))],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_captions_and_folders_on_request(tmp_path, caption, expected, encoding):
    put(tmp_path / "Trips/a.jpg")
    put(tmp_path / "Trips/a.txt", caption.encode(encoding))
    assert keywords(tmp_path) == ()
    assert keywords(tmp_path, captions=True, folder_keywords=True) == (*expected, "Trips")


@pytest.mark.parametrize(
    ("sidecar", "cause"),
    [
        (xmp(["sky"])[:-90], "not valid XML"),
        (b"", "empty"),
        (b"<html/>", "not XMP"),
        (b'<!DOCTYPE x [<!ENTITY word "sky">]>' + xmp(more="<dc:subject>&word;</dc:subject>"), "DOCTYPE"),
    ],
)
def test_bad_xmp_is_named_in_a_sidecar_and_passed_over_in_a_photo(tmp_path, sidecar, cause):
    path = put(tmp_path / "a.jpg", with_xmp(JPEG, sidecar))
    assert keywords(path) == ()
    put(tmp_path / "a.xmp", sidecar)
    with pytest.raises(PhotoError, match=rf"a\.xmp.*{cause}"):
        keywords(path)


def test_real_files(data):
    with open(data / "formats/SOURCES.tsv", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    expected = {row["file"]: json.loads(row["expected_keywords_json"] or "{}") for row in rows}
    expected["keywords/digikam_pair.JPG"] = expected["keywords/digikam_pair.JPG.xmp"]
    expected["keywords/lightroom_pair.jpg"] = expected["keywords/lightroom_pair.xmp"]
    for name, fields in expected.items():
        if not name.endswith(".xmp"):
            read = keywords(data / "formats" / name)
            texts = [
                text
                for field in ("dc:subject", "lr:hierarchicalSubject", "IPTC:Keywords")
                for text in fields.get(field, ())
            ]
            assert set(read) <= set(texts), name
            assert all(any(f"|{text}|" in f"|{keyword}|" for keyword in read) for text in texts), name


@needs_exiftool
def test_xmp_in_a_gif(tmp_path):
    path = put(tmp_path / "a.gif", encoded(scene((48, 32)), "GIF"))
    exiftool(path, "-Subject=Zoë")
    assert keywords(path) == ("Zoë",)


def test_xmp_in_a_raf_and_a_cr3(tmp_path):
    def box(kind, content):
        return (len(content) + 8).to_bytes(4, "big") + kind + content

    preview = with_xmp(JPEG, xmp(["sky"]))
    place = (148).to_bytes(4, "big") + len(preview).to_bytes(4, "big")
    raf = (b"FUJIFILMCCD-RAW ".ljust(84, b"\0") + place).ljust(148, b"\0") + preview
    packet = bytes.fromhex("be7acfcb97a942e89c71999491e3afac") + xmp(["sky"])
    cr3 = box(b"ftyp", b"crx \0\0\0\1") + box(b"moov", bytes(99)) + box(b"uuid", packet)
    for name, data in ("a.raf", raf), ("b.cr3", cr3):
        assert keywords(put(tmp_path / name, data)) == ("sky",)
        assert keywords(put(tmp_path / name, data[:100])) == ()


@pytest.mark.parametrize(
    "packet",
    [
        xmp(["darktable", "exported", "changed", "Sunset"]),
        xmp(["darktable", "style", "Sunset", "Film"], ["darktable|style|Sunset", "darktable|style|Film", "Sunset"]),
    ],
)
def test_darktables_notes_are_told_from_keywords(tmp_path, packet):
    assert keywords(put(tmp_path / "a.jpg", with_xmp(JPEG, packet))) == ("Sunset",)


@pytest.mark.parametrize(
    ("words", "iptc", "more"),
    [
        (["řeka"], b"?eka", ()),
        (["řeka"], b"reka", ()),
        (["řeka"], "řeka".encode("cp1250"), ()),
        (["Voda|řeka"], b"??eka", ()),
        (["небо"], "небо".encode("cp1251"), ()),
        (["東京"], "東京".encode("cp932"), ()),
        (["café"], "café".encode().decode("latin-1").encode(), ()),
        (["sand", "sun"], b"sand,sun", ()),
        (["sand", "řeka"], b"Sand; ?eka", ()),
        (["Paris, France"], b"France", ()),
        (["a" * 40, "é" * 40], ("a" * 40 + "," + "é" * 40).encode()[:64], ()),
        (["небо"], "море".encode(), ("море",)),
        (["sand"], b"sand, wet", ("sand, wet",)),
        (["sunset"], b"sun", ("sun",)),
        (["whats"], b"what?", ("what?",)),
    ],
)
def test_junk_copies_are_not_words(tmp_path, words, iptc, more):
    path = put(tmp_path / "a.jpg", with_iptc(with_xmp(JPEG, xmp(words)), iptc))
    assert keywords(path) == (*words, *more)


def test_each_place_and_field_is_told_apart(tmp_path):
    packet = xmp(["Ada", "sky (fastanno)"], tags=["People/Ada"])
    path = put(tmp_path / "Trips/a.jpg", with_iptc(with_xmp(JPEG, packet), b"Sea"))
    put(path.with_suffix(".dng"), dng(scene((32, 32))))
    put(path.with_suffix(".xmp"), xmp())
    inside, sidecar, folder = read_places(found(tmp_path, folder_keywords=True))
    assert inside[:3] == ("embedded", str(path), ("People|Ada", "Sea"))
    assert inside.fields == {"subject": {"ada"}, "tagslist": {"people/ada"}, "iptc": {"sea"}}
    assert (sidecar.kind, sidecar.keywords, sidecar.fields, sidecar.replaces) == ("sidecar", (), {}, False)
    assert folder[:3] == ("folder", str(path.parent), ("Trips",))


@needs_exiftool
@pytest.mark.parametrize(("group", "kind"), [("EXIF", "JPEG"), ("EXIF", "TIFF"), ("EXIF", "PNG"), ("XMP", "JPEG")])
def test_when_and_where_a_photo_was_taken(tmp_path, group, kind):
    path = put(tmp_path / f"a.{kind}", encoded(scene((48, 32)), kind))
    assert read_capture(open_photo(path)) == Capture(None, None, None)
    position = [f"-{group}:GPSLatitude*=-33.5", f"-{group}:GPSLongitude*=151.25"]
    exiftool(path, f"-{group}:DateTimeOriginal=1970:01:02 00:00:07+09:00", *position)
    assert read_capture(open_photo(path)) == pytest.approx((86407, -33.5, 151.25))


@pytest.mark.parametrize("padding", [0, 60_000, 65_400, 65_450, 65_530])
def test_keywords_are_found_however_far_into_a_jpeg_they_lie(tmp_path, padding):
    data = with_xmp(JPEG, xmp(["sky"]))
    for _ in range(2):
        data = with_segment(data, 0xEF, bytes(padding))
    (tmp_path / "a.jpg").write_bytes(data)
    assert [place.keywords for place in read_places(found(tmp_path / "a.jpg"))] == [("sky",)]

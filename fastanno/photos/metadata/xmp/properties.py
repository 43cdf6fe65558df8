"""The XMP properties that hold keywords, and fastanno's own."""

from typing import NamedTuple

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "MicrosoftPhoto": "http://ns.microsoft.com/photo/1.0/",
    "mediapro": "http://ns.iview-multimedia.com/mediapro/1.0/",
    "acdsee": "http://ns.acdsee.com/iptc/1.0/",
    "fastanno": "urn:fastanno:xmp:1.0/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpNote": "http://ns.adobe.com/xmp/note/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "exifEX": "http://cipa.jp/exif/1.0/",
    "aux": "http://ns.adobe.com/exif/1.0/aux/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "crs": "http://ns.adobe.com/camera-raw-settings/1.0/",
    "darktable": "http://darktable.sf.net/",
}


def tag_of(name: str) -> str:
    """A name such as `dc:title` as lxml spells it, with its namespace in braces."""
    prefix, _, local = name.partition(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"


class Field(NamedTuple):
    """A property that holds a list of texts."""

    prefix: str
    tag: str
    container: str


def _field(name: str, container: str = "rdf:Bag") -> Field:
    return Field(name.partition(":")[0], tag_of(name), tag_of(container))


SUBJECT = _field("dc:subject")
HIERARCHY = _field("lr:hierarchicalSubject")
TAGS_LIST = _field("digiKam:TagsList", "rdf:Seq")
ACDSEE = _field("acdsee:keywords")
#: ACDSee's tree, which digiKam writes too. It is XML within a text.
CATEGORIES = _field("acdsee:categories")
#: Where digiKam and Lightroom also put keywords when they save. Words are only ever taken out of them.
ECHOES = (
    _field("MicrosoftPhoto:LastKeywordXMP"),
    Field("MicrosoftPhoto", "{http://ns.microsoft.com/photo/1.0}LastKeywordXMP", ""),  # as exiftool spells it
    _field("mediapro:CatalogSets"),
    _field("lr:weightedFlatSubject"),
)

#: Present in a sidecar that fastanno made.
CREATED = _field("fastanno:Created")
#: A hash of the photo's other metadata as fastanno copied it. While it matches, nobody has edited the copy.
DIGEST = _field("fastanno:Digest")
#: A person's keywords that fastanno copied here from the photo, or from another of its files.
COPIED = _field("fastanno:Copied")
#: A person's keywords that fastanno added to TagsList, which most programs would leave there when deleted.
MIRRORED = _field("fastanno:Mirrored")
#: What `untag` takes out again: "subject:sky" for an entry, and "subject" for a field that was not there.
ADDED = _field("fastanno:Added")
#: Keywords that are only decisions: on this photo, and on many at once. A new store must not take them for tags.
ACCEPTED, APPLIED = _field("fastanno:Accepted"), _field("fastanno:Applied")
NOTES = (CREATED, DIGEST, COPIED, MIRRORED, ADDED, ACCEPTED, APPLIED)

FIELDS = {field.tag: field for field in (SUBJECT, HIERARCHY, TAGS_LIST, ACDSEE, CATEGORIES, *ECHOES, *NOTES)}
#: The kind of file that `photo.xmp` belongs to, as Adobe's programs note it.
FOR_EXTENSION = tag_of("photoshop:SidecarForExtension")

"""Small photos, XMP packets and RAW files for tests, made without the code under test."""

import io
import json
import shutil
import struct
import subprocess
from xml.sax.saxutils import escape

import numpy as np
import pytest
from PIL import Image

needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="needs exiftool")

#: exiftool's arguments for a photo with much to lose.
REGION = "{AppliedToDimensions={W=48,H=32,Unit=pixel},RegionList=[{Name=Ada,Type=Face,Area={X=0.5,Y=0.5,W=0.2,H=0.2}}]}"
IN_XMP = [
    *("-XMP:Rating=5", "-XMP:Label=Red", "-XMP:Title=Dawn", "-XMP:Description=Zoë at sea", "-XMP:Creator=Ada"),
    *(
        "-XMP:Rights=© Ada",
        f"-RegionInfo={REGION}",
        "-HierarchicalSubject=People|Ada",
        "-Subject=People",
        "-Subject=Ada",
    ),
]
IN_IPTC = [
    *(
        "-IPTC:CodedCharacterSet=UTF8",
        "-IPTC:ObjectName=Dawn",
        "-IPTC:Caption-Abstract=Zoë at sea",
        "-IPTC:By-line=Ada",
    ),
    *("-IPTC:CopyrightNotice=© Ada", "-IPTC:City=Brno", "-IPTC:Keywords=sea", "-IPTC:DateCreated=2019:05:06"),
]
IN_EXIF = [
    *("-EXIF:ImageDescription=Zoë at sea", "-EXIF:Artist=Ada", "-EXIF:Copyright=© Ada", "-EXIF:Rating=4"),
    *("-EXIF:DateTimeOriginal=2019:05:06 07:08:09", "-EXIF:SubSecTimeOriginal=25", "-EXIF:OffsetTimeOriginal=+02:00"),
    *("-EXIF:GPSLatitude*=-33.5", "-EXIF:GPSLongitude*=151.25", "-EXIF:GPSAltitude*=-12", "-EXIF:Orientation#=6"),
    *("-EXIF:LensModel=Lens 50", "-EXIF:ISO=200", "-EXIF:FNumber=2.8", "-EXIF:Make=Test", "-EXIF:Model=Camera"),
]


def scene(size=(384, 256)):
    """A smooth picture that looks different in each of the eight orientations."""
    y, x = np.meshgrid(np.linspace(0, 1, size[1]), np.linspace(0, 1, size[0]), indexing="ij")
    planes = [30 + 200 * x, 30 + 200 * y, 128 + 90 * np.sin(9 * x) * np.cos(7 * y)]
    return Image.fromarray(np.dstack(planes).round().astype(np.uint8))


def encoded(image, kind="JPEG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


JPEG = encoded(scene((48, 32)))


def put(path, data=JPEG):
    """Write a file, and the folders above it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def xmp(subject=(), hierarchy=(), tags=(), more="", attributes=""):
    """A packet with dc:subject, lr:hierarchicalSubject and digiKam:TagsList."""
    fields = {"dc:subject": subject, "lr:hierarchicalSubject": hierarchy, "digiKam:TagsList": tags}
    lists = "".join(
        f"<{name}><rdf:Bag>{''.join(f'<rdf:li>{escape(item)}</rdf:li>' for item in items)}</rdf:Bag></{name}>"
        for name, items in fields.items()
        if items
    )
    return f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/"
 xmlns:lr="http://ns.adobe.com/lightroom/1.0/" xmlns:digiKam="http://www.digikam.org/ns/1.0/"
 xmlns:darktable="http://darktable.sf.net/" xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/"
 xmlns:acdsee="http://ns.acdsee.com/iptc/1.0/" xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/"
 xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:exif="http://ns.adobe.com/exif/1.0/"
 {attributes}>{more}{lists}</rdf:Description></rdf:RDF></x:xmpmeta>
<?xpacket end="w"?>""".encode()


def with_segment(jpeg, marker, content):
    return jpeg[:2] + struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content + jpeg[2:]


def with_preview(jpeg, preview, kind=0x010001):
    """With a second JPEG after it, listed in a Multi-Picture Format index as cameras do."""
    size = len(jpeg) + 90  # with the index, whose offsets count from byte 10
    index = b"II*\0" + struct.pack("<IH", 8, 3) + struct.pack("<HHI4s", 0xB000, 7, 4, b"0100")
    index += struct.pack("<HHIIHHIII", 0xB001, 4, 1, 2, 0xB002, 7, 32, 50, 0)
    index += struct.pack("<IIIHHIIIHH", 0xA0030000, size, 0, 2, 0, 0x40000000 | kind, len(preview), size - 10, 0, 0)
    return with_segment(jpeg, 0xE2, b"MPF\0" + index) + preview


def with_xmp(jpeg, packet):
    return with_segment(jpeg, 0xE1, b"http://ns.adobe.com/xap/1.0/\0" + packet)


def _tiff_directory(start, tags):
    """A directory at offset `start` with its long values after it. `tags` maps each to (type, values)."""
    entries, heap = b"", b""
    for tag, (kind, values) in sorted(tags.items()):
        value = values if isinstance(values, bytes) else np.array(values, "<u2" if kind == 3 else "<u4").tobytes()
        place = struct.pack("<I", start + 6 + 12 * len(tags) + len(heap))
        count = len(values) // 2 if kind in (5, 10) else len(values)  # fractions
        entries += struct.pack("<HHI4s", tag, kind, count, value if len(value) <= 4 else place)
        heap += value + b"\0" * (len(value) % 2) if len(value) > 4 else b""
    return struct.pack("<H", len(tags)) + entries + b"\0\0\0\0" + heap


def dng(image, *, preview=None, orientation=1, packet=b""):
    """A DNG file whose sensor saw `image`, with another image as its JPEG preview."""
    rgb = (np.asarray(image) / 255) ** 2.2 * 65535
    rows, columns = np.indices(rgb.shape[:2])
    mosaic = rgb[rows, columns, rows % 2 + columns % 2].astype("<u2").tobytes()
    jpeg = encoded(preview, quality=95) if preview else b""
    jpeg += b"\0" * (len(jpeg) % 2)

    def strip(size, start, data):
        return {256: (4, size[:1]), 257: (4, size[1:]), 273: (4, [start]), 278: (4, size[1:]), 279: (4, [len(data)])}

    sensor = {254: (4, [0]), 258: (3, [16]), 259: (3, [1]), 262: (3, [32803]), 277: (3, [1])}
    sensor |= {33421: (3, [2, 2]), 33422: (1, b"\0\1\1\2"), 50717: (4, [65535])} | strip(image.size, 8, mosaic)
    camera = {271: (2, b"Test\0"), 272: (2, b"Camera\0"), 274: (3, [orientation]), 50706: (1, b"\1\4\0\0")}
    camera |= {50708: (2, b"Test Camera\0")} | ({700: (1, packet)} if packet else {})
    identity = [part for entry in np.eye(3, dtype=int).flat for part in (entry, 1)]
    camera |= {50721: (10, identity), 50728: (5, [1] * 6), 50778: (3, [21])}
    body = mosaic + jpeg
    first = sensor
    if preview:
        first = {254: (4, [1]), 258: (3, [8, 8, 8]), 259: (3, [7]), 262: (3, [6]), 277: (3, [3])}
        first |= {330: (4, [8 + len(body)])} | strip(preview.size, 8 + len(mosaic), jpeg)
        body += _tiff_directory(8 + len(body), sensor)
    return b"II*\0" + struct.pack("<I", 8 + len(body)) + body + _tiff_directory(8 + len(body), first | camera)


def exiftool(path, *arguments):
    """Change a file in place."""
    command = ["exiftool", "-q", "-m", "-overwrite_original", "-@", "-"]
    subprocess.run(command, input="\n".join([*arguments, str(path)]).encode(), check=True)


def exiftool_reads(path):
    """All the XMP properties that exiftool finds, and its warnings."""
    command = ["exiftool", "-json", "-struct", "-XMP:all", "-Warning", "-Error", path]
    properties = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)[0]
    del properties["SourceFile"]
    return properties

"""A photo's EXIF and IPTC as XMP properties, by the Metadata Working Group's guidelines 2.0 and CIPA DC-010.

Pillow parses the EXIF. Keywords are left to `editing`.
"""

import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from itertools import chain
from math import isnan
from typing import Any

from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import IFDRational, ImageFileDirectory_v2

from fastanno.photos.disk import legacy_text
from fastanno.photos.formats.containers import Metadata
from fastanno.photos.metadata.exif import Sliceable
from fastanno.photos.metadata.iptc import read_iptc
from fastanno.photos.metadata.xmp.properties import tag_of

Property = tuple[str, str | list[str] | dict[str, str]]
Tags = dict[int, Any]

#: The properties that are arrays. An `rdf:Alt` has a text for each language.
ARRAYS = {
    **dict.fromkeys(("dc:title", "dc:description", "dc:rights", "exif:UserComment"), "rdf:Alt"),
    **dict.fromkeys(("dc:creator", "exif:ISOSpeedRatings", "exifEX:LensSpecification"), "rdf:Seq"),
    **dict.fromkeys(("photoshop:SupplementalCategories", "Iptc4xmpCore:SubjectCode"), "rdf:Bag"),
}
_IPTC = {
    4: "Iptc4xmpCore:IntellectualGenre",
    5: "dc:title",
    10: "photoshop:Urgency",
    12: "Iptc4xmpCore:SubjectCode",
    15: "photoshop:Category",
    20: "photoshop:SupplementalCategories",
    40: "photoshop:Instructions",
    80: "dc:creator",
    85: "photoshop:AuthorsPosition",
    90: "photoshop:City",
    92: "Iptc4xmpCore:Location",
    95: "photoshop:State",
    100: "Iptc4xmpCore:CountryCode",
    101: "photoshop:Country",
    103: "photoshop:TransmissionReference",
    105: "photoshop:Headline",
    110: "photoshop:Credit",
    115: "photoshop:Source",
    116: "dc:rights",
    120: "dc:description",
    122: "photoshop:CaptionWriter",
}
_IPTC_DATES = {"photoshop:DateCreated": (55, 60), "xmp:CreateDate": (62, 63)}
_SAME_NAMES = {
    "tiff": "Make Model Orientation XResolution YResolution ResolutionUnit",
    "exif": """ExifVersion ColorSpace ExposureTime FNumber ExposureProgram ISOSpeedRatings ShutterSpeedValue
        ApertureValue BrightnessValue ExposureBiasValue MaxApertureValue SubjectDistance MeteringMode LightSource
        FocalLength FocalPlaneXResolution FocalPlaneYResolution FocalPlaneResolutionUnit ExposureIndex SensingMethod
        CustomRendered ExposureMode WhiteBalance DigitalZoomRatio FocalLengthIn35mmFilm SceneCaptureType GainControl
        Contrast Saturation Sharpness SubjectDistanceRange ImageUniqueID""",
    "exifEX": "CameraOwnerName BodySerialNumber LensMake LensSerialNumber LensSpecification",
}
_EXIF = {Base[name]: f"{prefix}:{name}" for prefix, names in _SAME_NAMES.items() for name in names.split()} | {
    Base.ImageDescription: "dc:description",
    Base.Copyright: "dc:rights",
    Base.Software: "xmp:CreatorTool",
    Base.Rating: "xmp:Rating",
    Base.ExifImageWidth: "exif:PixelXDimension",
    Base.ExifImageHeight: "exif:PixelYDimension",
    Base.LensModel: "aux:Lens",  # Adobe's name for it
}
_WINDOWS = {Base.XPTitle: "dc:title", Base.XPComment: "exif:UserComment", Base.XPAuthor: "dc:creator"}
_ORIGINAL = Base.DateTimeOriginal, Base.SubsecTimeOriginal, Base.OffsetTimeOriginal
_EXIF_DATES = {
    "exif:DateTimeOriginal": _ORIGINAL,
    "photoshop:DateCreated": _ORIGINAL,
    "xmp:CreateDate": (Base.DateTimeDigitized, Base.SubsecTimeDigitized, Base.OffsetTimeDigitized),
    "xmp:ModifyDate": (Base.DateTime, Base.SubsecTime, Base.OffsetTime),
}
_IN_FIRST_DIRECTORY = {*_EXIF, *_WINDOWS, *chain(*_EXIF_DATES.values()), Base.Artist, IFD.Exif, IFD.GPSInfo}
_GPS = """GPSAltitudeRef GPSAltitude GPSSatellites GPSStatus GPSMeasureMode GPSDOP GPSSpeedRef GPSSpeed GPSTrackRef
    GPSTrack GPSImgDirectionRef GPSImgDirection GPSMapDatum GPSDestBearingRef GPSDestBearing"""
_DATE = re.compile(r"(?!0000)(\d{4})\D?(\d\d)\D?(\d\d)(?:\D(\d\d):?(\d\d):?(\d\d)(\.\d+)?\.?(?:([+-]\d\d):?(\d\d))?)?")
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.TiffImagePlugin")  # damaged tags


def mapped(metadata: Metadata) -> Iterator[Property]:
    """Each property with its value. Of two with one name, the earlier is the better."""
    for name, value in [*_from_iptc(read_iptc(metadata.iptc)), *_from_exif(metadata)]:
        if isinstance(value, dict):
            yield name, value
        elif texts := [text for one in _listed(value) if (text := _NOT_XML.sub("", one).strip())]:
            yield name, texts if ARRAYS.get(name, "rdf:Alt") != "rdf:Alt" else texts[:1] if name in ARRAYS else texts[0]


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _date(text: str) -> str:
    """In ISO 8601's extended form, or nothing. IPTC writes an unknown month or day as 00."""
    if not (match := _DATE.match(text)):
        return ""
    year, month, day, hour, minute, second, fraction, zone, zone_minutes = match.groups("")
    if "00" in (month, day):
        return year if month == "00" else f"{year}-{month}"
    time = f"T{hour}:{minute}:{second}{fraction}{zone and f'{zone}:{zone_minutes}'}" if hour else ""
    return f"{year}-{month}-{day}{time}"


def _from_iptc(datasets: dict[int, list[str]]) -> Iterator[Property]:
    yield from ((name, datasets[number]) for number, name in _IPTC.items() if number in datasets)
    for name, numbers in _IPTC_DATES.items():
        yield name, _date(" ".join(datasets.get(number, [""])[0] for number in numbers))


def _from_exif(metadata: Metadata) -> Iterator[Property]:
    first = _directory(metadata.tiff)
    exif, gps = (
        _directory(apart, group) if apart else _directory(metadata.tiff, group, first[group]) if group in first else {}
        for group, apart in zip((IFD.Exif, IFD.GPSInfo), metadata.directories, strict=True)
    )
    tags: Tags = first | exif | ({Base.Orientation: metadata.orientation} if metadata.orientation else {})
    yield from ((name, list(map(_text, _listed(tags[tag])))) for tag, name in _EXIF.items() if tag in tags)
    yield "dc:creator", _text(tags.get(Base.Artist)).split("; ")
    for name, parts in _EXIF_DATES.items():
        time, fraction, zone = (_text(tags.get(tag)).strip() for tag in parts)
        yield name, _date(f"{time}.{fraction}{zone}")
    comment = _comment(tags.get(Base.UserComment), metadata.tiff[0:2])
    yield "exif:UserComment", comment
    yield "dc:description", comment  # darktable and digiKam show it as the caption, if there is no other
    for tag, name in _WINDOWS.items():
        if isinstance(tags.get(tag), bytes):
            yield name, tags[tag].decode("utf-16-le", "ignore")
    if isinstance(flash := tags.get(Base.Flash), int):
        flags = {"Fired": bool(flash & 1), "Function": bool(flash & 32), "RedEyeMode": bool(flash & 64)}
        members = {"Return": flash >> 1 & 3, "Mode": flash >> 3 & 3, **flags}
        yield "exif:Flash", {tag_of(f"exif:{name}"): str(value) for name, value in members.items()}
    yield from _from_gps(gps)


def _number(value: Any) -> float:
    """0 for 0/0, which means unknown, and which Pillow 11 refuses to divide."""
    return 0.0 if getattr(value, "denominator", 1) == 0 or isnan(value) else float(value)


def _from_gps(gps: Tags) -> Iterator[Property]:
    for name in "GPSLatitude", "GPSLongitude":
        with suppress(KeyError, TypeError, ValueError):
            degrees, minutes, seconds = map(_number, gps[GPS[name]])
            whole, rest = divmod(round(60 * degrees + minutes + seconds / 60, 8), 60)
            if (side := _text(gps[GPS[name + "Ref"]])) in tuple("NSEW"):
                yield f"exif:{name}", f"{whole:.0f},{rest:.8f}{side}"
    for name in _GPS.split():
        value = gps.get(GPS[name])
        yield f"exif:{name}", _text(value[0] if isinstance(value, bytes) and value else value)
    with suppress(KeyError, TypeError, ValueError, ZeroDivisionError):
        time = ":".join(f"{int(part):02}" for part in gps[GPS.GPSTimeStamp])
        yield "exif:GPSTimeStamp", _date(f"{_text(gps[GPS.GPSDateStamp])} {time}+0000")


def _text(value: object) -> str:
    if isinstance(value, tuple) and len(value) == 1:
        (value,) = value
    if isinstance(value, IFDRational):
        return f"{value.numerator}/{value.denominator}" if value.denominator else ""
    if isinstance(value, str):
        value = value.encode("latin-1", "replace")  # the bytes again, as many programs write UTF-8
    if isinstance(value, bytes):
        return legacy_text(value.strip(b" \0").partition(b"\0")[0])
    return str(value) if isinstance(value, int | float) else ""


def _comment(value: object, byte_order: bytes) -> str:
    """EXIF's UserComment, whose first eight bytes name its encoding. Some cameras keep binary data there."""
    if not isinstance(value, bytes):
        return _text(value)
    if value.startswith(b"UNICODE\0"):
        return value[8:].decode("utf-16-le" if byte_order == b"II" else "utf-16-be", "ignore").lstrip("\ufeff")
    text = _text(value[8:])
    return "" if _NOT_XML.search(text) else text


def _directory(tiff: Sliceable, group: int | None = None, start: Any = None) -> Tags:
    """The tags of one directory, by default the first, as far as it is whole."""
    head = tiff[0:16]
    if not head.startswith((b"II+", b"MM\0+")):  # Olympus and Panasonic have magic numbers of their own
        head = (b"II*\0" if head.startswith(b"II") else head[:2] + b"\0*") + head[4:8]
    tags = {}
    with (
        suppress(SyntaxError, TypeError, ValueError, OverflowError, OSError, struct.error),
        BytesIO(tiff) if isinstance(tiff, bytes) else open(tiff.path, "rb") as file,
    ):
        directory = ImageFileDirectory_v2(head, group=group)
        file.seek(directory.next if start is None else start)
        directory.load(file)
        for tag in directory:
            if group is not None or tag in _IN_FIRST_DIRECTORY:  # a TIFF's has long tables, too
                with suppress(Exception):  # on a damaged value, Pillow raises errors of almost any class
                    tags[tag] = directory[tag]
    return tags

"""When and where a photo was taken. It is read for every photo, so only these few tags are looked at."""

import re
import struct
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from fastanno.errors import PhotoError
from fastanno.photos.decode import Photo, blaming_the_file
from fastanno.photos.formats.containers import NO_METADATA, Metadata
from fastanno.photos.metadata.exif import read_tags

_EXIF, _GPS, _ORIGINAL, _DIGITIZED, _SUBSECONDS = 34665, 34853, 36867, 36868, 37521
_TIME = re.compile(rb"(\d{4})[-:/](\d\d)[-:/](\d\d)[ T](\d\d):(\d\d)(?::(\d\d)(\.\d+)?)?")
_ANGLE = re.compile(r"(\d+(?:\.\d+)?)(?:,(\d+(?:\.\d+)?))?(?:,(\d+(?:\.\d+)?))?([NSEW])")
_EPOCH = datetime(1970, 1, 1)
_XMP_EXIF = "{http://ns.adobe.com/exif/1.0/}"
_XMP_TIMES = (
    _XMP_EXIF + "DateTimeOriginal",
    "{http://ns.adobe.com/photoshop/1.0/}DateCreated",
    "{http://ns.adobe.com/xap/1.0/}CreateDate",
)


class Capture(NamedTuple):
    """When and where a photo was taken, as far as it says."""

    time: float | None = None  # seconds since 1970, with the camera's local clock read as UTC
    latitude: float | None = None  # degrees north
    longitude: float | None = None  # degrees east


_UNKNOWN = Capture()


@blaming_the_file
def read_capture(photo: Photo) -> Capture:
    """From the photo's EXIF data, else from its XMP."""
    metadata = photo.metadata
    if metadata is NO_METADATA:
        return _UNKNOWN
    time, position = _from_exif(metadata) if metadata.tiff else (None, None)
    for packet in metadata.xmp:
        if (time is None and b"Date" in packet) or (position is None and b"GPSLatitude" in packet):
            with suppress(PhotoError):
                other_time, other_position = _from_xmp(packet)
                time, position = other_time if time is None else time, position or other_position
    return Capture(time, *position or ())


def _from_exif(metadata: Metadata) -> tuple[float | None, tuple[float, float] | None]:
    tiff, (camera, place) = metadata.tiff, metadata.directories
    tags = read_tags(tiff, (_EXIF, _GPS, _ORIGINAL))
    if camera or _EXIF in tags:
        tags |= read_tags(camera or tiff, (_ORIGINAL, _DIGITIZED, _SUBSECONDS), b"" if camera else tags[_EXIF])
    original = tags.get(_ORIGINAL, b"")[:19] + b"." + tags.get(_SUBSECONDS, b"")
    time = _seconds(original) or _seconds(tags.get(_DIGITIZED, b""))
    if not place and _GPS not in tags:
        return time, None
    # For latitude and then longitude: its side, its size.
    gps = read_tags(place or tiff, (1, 2, 3, 4), b"" if place else tags[_GPS])
    angles = []
    for side in 1, 3:
        try:
            a, b, c, d, e, f = struct.unpack("<6I" if tiff[0:1] == b"I" else ">6I", gps[side + 1])
            angles.append(_degrees(a / b, c / (d or 1), e / (f or 1), gps.get(side, b"")[:1] in (b"S", b"W")))
        except (KeyError, ZeroDivisionError, struct.error):
            return time, None
    return time, _position(angles)


def _from_xmp(data: bytes) -> tuple[float | None, tuple[float, float] | None]:
    from fastanno.photos.metadata.xmp.packet import Packet

    packet = Packet(data)
    time = next(filter(None, (_seconds(packet.text(tag).encode()) for tag in _XMP_TIMES)), None)
    angles = []
    for name in "GPSLatitude", "GPSLongitude":
        if not (match := _ANGLE.match(packet.text(_XMP_EXIF + name))):
            return time, None
        whole, minutes, seconds, side = match.groups("0")
        angles.append(_degrees(float(whole), float(minutes), float(seconds), side in "SW"))
    return time, _position(angles)


def _seconds(text: bytes) -> float | None:
    if match := _TIME.match(text):
        year, month, day, hour, minute, second, fraction = match.groups(b"0")
        with suppress(ValueError):  # a clock that was never set says 0000:00:00
            moment = datetime(int(year), int(month), int(day), int(hour), int(minute), int(second))
            return (moment - _EPOCH).total_seconds() + float(fraction)
    return None


def _degrees(whole: float, minutes: float, seconds: float, negative: bool) -> float:
    return (-1 if negative else 1) * (whole + minutes / 60 + seconds / 3600)


def _position(angles: list[float]) -> tuple[float, float] | None:
    """None if it is impossible, or the zeros that a receiver writes before it has a fix."""
    latitude, longitude = angles
    return (latitude, longitude) if any(angles) and abs(latitude) <= 90 and abs(longitude) <= 180 else None

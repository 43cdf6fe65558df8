"""What a person and their photo manager do to files. It shares no code with fastanno's readers and writers."""

import io
import json
import os
import re
import struct
from functools import cache
from pathlib import Path

import numpy as np
from lxml import etree
from PIL import Image

RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
SUBJECT = "{http://purl.org/dc/elements/1.1/}subject"
HIERARCHY = "{http://ns.adobe.com/lightroom/1.0/}hierarchicalSubject"
TAGS_LIST = "{http://www.digikam.org/ns/1.0/}TagsList"
_EMPTY = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><r:RDF xmlns:r="{RDF[1:-1]}"><r:Description/></r:RDF></x:xmpmeta>'
_XMP, _EXIF = b"http://ns.adobe.com/xap/1.0/\0", b"Exif\0\0"


@cache
def picture(seed):
    return Image.fromarray(np.random.default_rng(seed).integers(256, size=(8, 12, 3), dtype=np.uint8)).resize(
        (192, 128)
    )


@cache
def jpeg(seed):
    picture(seed).save(data := io.BytesIO(), "JPEG")
    return data.getvalue()


def shoot(path, seed):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(jpeg(seed))


def _segment(path, prefix, content=None):
    """Read a JPEG's APP1 segment, or replace it."""
    data, old = Path(path).read_bytes(), b""
    if found := re.search(b"\xff\xe1.." + re.escape(prefix), data, re.DOTALL):
        end = found.start() + 2 + int.from_bytes(found[0][2:4], "big")
        old, data = data[found.end() : end], data[: found.start()] + data[end:]
    if content is not None:
        segment = b"\xff\xe1" + (len(prefix + content) + 2).to_bytes(2, "big") + prefix + content
        Path(path).write_bytes(data[:2] + segment + data[2:])
    return old


def turn(path, orientation):
    _segment(path, _EXIF, b"II*\0" + struct.pack("<IHHHIHHI", 8, 1, 274, 3, 1, orientation, 0, 0))


def _packet(path, place):
    sidecar = Path(f"{path}.xmp")
    data = _segment(path, _XMP) if place == "embedded" else sidecar.read_bytes() if sidecar.exists() else b""
    return etree.fromstring(data or _EMPTY)


def words_in(path, place="sidecar", fields=(SUBJECT, HIERARCHY, TAGS_LIST)):
    items = [item.text for field in _packet(path, place).iter(*fields) for item in field.iter(f"{RDF}li")]
    return {word for word in items if "fastanno" not in word}


def edit(path, place="sidecar", *, add=(), delete=(), fields=(SUBJECT, HIERARCHY, TAGS_LIST)):
    """Add words to those of `fields` that are there, or else to the first; delete words from all of them."""
    packet = _packet(path, place)
    lists = [field[0] for field in packet.iter(*fields)]
    if add and not lists:
        lists = [etree.SubElement(etree.SubElement(next(packet.iter(f"{RDF}Description")), fields[0]), f"{RDF}Bag")]
    for items in lists:
        items[:] = [item for item in items if item.text not in (*delete, *add)]
        for word in add:
            etree.SubElement(items, f"{RDF}li").text = word
        if not len(items):
            items.getparent().getparent().remove(items.getparent())
    if place == "embedded":
        _segment(path, _XMP, etree.tostring(packet))
    else:
        Path(f"{path}.xmp").write_bytes(etree.tostring(packet))


def move(old, new, how=os.rename):
    """With its sidecar."""
    Path(new).parent.mkdir(parents=True, exist_ok=True)
    for ending in "", ".xmp":
        if os.path.exists(f"{old}{ending}"):
            how(f"{old}{ending}", f"{new}{ending}")


def swap(first, second, how=move):
    for old, new in (first, f"{first}.tmp"), (second, first), (f"{first}.tmp", second):
        how(old, new)


def label_file(name, *rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name

"""Parsing XML, and changing it so that the rest of its text stays as it was written."""

import html
import json
import re
import threading
from collections.abc import Iterable
from functools import lru_cache

from lxml import etree

from fastanno.errors import PhotoError

Element = etree._Element
# Comments and processing instructions are matched first, so that what looks like a tag inside one is passed over.
_TAG = re.compile(
    rb"""<!--.*?-->|<\?.*?\?>|<!\[CDATA\[.*?]]>|(</?[^\s<>/]+)((?:\s+[^\s=]+\s*=\s*(?:"[^"]*"|'[^']*'))*)\s*(/?)>""",
    re.S,
)
_ATTRIBUTE = re.compile(rb"""([^\s=]+)\s*=\s*("[^"]*"|'[^']*')""")
_ENCODING = re.compile(rb"""\A(?:\xef\xbb\xbf)?\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"']*)""")
_local = threading.local()  # a parser works for one thread at a time


def narrowed(data: bytes) -> bytes:
    """XML in UTF-16 or UTF-32, with or without a byte order mark, as UTF-8. Any other is left as it is."""
    if b"\0" not in data[:4]:
        return data
    return _declaring_utf8(data.decode(json.detect_encoding(data), "replace").encode())


def _declaring_utf8(data: bytes) -> bytes:
    return _ENCODING.sub(lambda match: match[0].removesuffix(match[1]) + b"UTF-8", data)


def parse(data: bytes) -> Element:
    """The root element. Raises `PhotoError` with the reason."""
    if not hasattr(_local, "parser"):
        _local.parser = etree.XMLParser(resolve_entities=False, no_network=True, collect_ids=False, strip_cdata=False)
    try:
        root = etree.fromstring(narrowed(data).strip(b"\0\r\n\t "), _local.parser)
    except etree.XMLSyntaxError as error:
        raise PhotoError(f"it is not valid XML (line {error.lineno})" if data else "it is empty") from error
    if root.getroottree().docinfo.internalDTD is not None:
        raise PhotoError("it has a DOCTYPE, which XMP does not allow")
    return root


@lru_cache(maxsize=1)  # every new sidecar starts from the same text
def _tags(data: bytes) -> list[re.Match[bytes]]:
    return [match for match in _TAG.finditer(data) if match[1]]


def serialise(root: Element, original: bytes) -> bytes:
    """In UTF-8, with the `original`'s line ends, its text around the root, and its layout of each unchanged tag."""
    original = narrowed(original)
    if (declared := _ENCODING.match(original)) and declared[1].lower() not in (b"utf-8", b"utf8"):
        return etree.tostring(root.getroottree(), encoding="UTF-8", xml_declaration=True)
    text = etree.tostring(root, encoding="utf-8")
    if b"\r\n" in original:
        text = text.replace(b"\n", b"\r\n")
    tags, layouts, never_short = _tags(original), {}, set()
    for tag in tags:
        if tag[2] and tag[0] not in text:
            layouts[_meaning(tag)] = original[tag.start() : tag.start(3)]
            if not tag[3] and original.startswith(b"</", tag.end()):  # lxml would shorten `<a b="c"></a>`
                never_short.add(_meaning(tag))

    def as_written(tag: re.Match[bytes]) -> bytes:
        if not tag[2] or (meaning := _meaning(tag)) not in layouts:
            return tag[0]
        return layouts[meaning] + (b"></" + tag[1][1:] if tag[3] and meaning in never_short else tag[3]) + b">"

    return original[: tags[0].start()] + (_TAG.sub(as_written, text) if layouts else text) + original[tags[-1].end() :]


def _meaning(tag: re.Match[bytes]) -> tuple[bytes, frozenset[tuple[bytes, str]]]:
    values = ((name, html.unescape(value[1:-1].decode())) for name, value in _ATTRIBUTE.findall(tag[2]))
    return tag[1], frozenset(values)


def append(parent: Element, child: Element) -> None:
    """Make `child` the last."""
    parent.append(child)
    _indented(child, parent)


def _indented(last: Element, parent: Element) -> Element:
    """Put a new last child one space further in than the parent's end tag, as XMP writers do."""
    if (previous := last.getprevious()) is not None:
        last.tail = closing = previous.tail or ""
        previous.tail = closing + " "
    else:
        last.tail = closing = parent.text or ""
        parent.text = closing + " "
    return last


def attach(parent: Element, tag: str, text: str | None = None, declare: dict[str, str] | None = None) -> Element:
    """A new last child, with a text, or else ready for children on lines of their own."""
    child = _indented(etree.SubElement(parent, tag, nsmap=declare), parent)
    child.text = (child.tail or "") + " " if text is None else text
    return child


def attach_texts(parent: Element, children: Iterable[tuple[str, str]]) -> None:
    """`attach` for each tag and text. The indentation is worked out once."""
    rest = iter(children)
    if first := next(rest, None):
        last = attach(parent, *first)
        closing = last.tail or ""
        for tag, text in rest:
            last.tail, last = closing + " ", etree.SubElement(parent, tag)
            last.text = text
        last.tail = closing


def detach(child: Element) -> None:
    """Undo `append`."""
    parent, previous = child.getparent(), child.getprevious()
    if parent is not None:
        if previous is None:
            parent.text = child.tail or None
        else:
            previous.tail = child.tail
        parent.remove(child)

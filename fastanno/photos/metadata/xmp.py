"""The lists of keywords in an XMP packet: reading them, and editing them with all else left as it is."""

import threading
from collections.abc import Callable, Iterable
from typing import NamedTuple

from lxml import etree

from fastanno.errors import PhotoError

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "MicrosoftPhoto": "http://ns.microsoft.com/photo/1.0/",
    "mediapro": "http://ns.iview-multimedia.com/mediapro/1.0/",
    "acdsee": "http://ns.acdsee.com/iptc/1.0/",
    "fastanno": "urn:fastanno:xmp:1.0/",
}
_RDF, _DESCRIPTION, _ITEM, _ABOUT = (f"{{{NAMESPACES['rdf']}}}{name}" for name in ("RDF", "Description", "li", "about"))


class Field(NamedTuple):
    """A property that holds a list of texts."""

    prefix: str
    tag: str  # with its namespace in braces
    container: str


def _field(prefix: str, name: str, container: str = "Bag") -> Field:
    return Field(prefix, f"{{{NAMESPACES[prefix]}}}{name}", f"{{{NAMESPACES['rdf']}}}{container}")


SUBJECT = _field("dc", "subject")
HIERARCHY = _field("lr", "hierarchicalSubject")
TAGS_LIST = _field("digiKam", "TagsList", "Seq")
#: A person's keywords that fastanno copied here from the photo, or from another of its sidecars.
COPIED = _field("fastanno", "Copied")
#: A person's keywords that fastanno added to TagsList, which most programs would leave there when deleted.
MIRRORED = _field("fastanno", "Mirrored")
#: What `untag` takes out again: "subject:sky" for an entry, and "subject" for a field that was not there.
ADDED = _field("fastanno", "Added")
#: Present in a sidecar that fastanno made.
CREATED = _field("fastanno", "Created")
#: Where digiKam and Lightroom also put keywords when they save. They are only ever cleared of suggestions.
ECHOES = (
    _field("MicrosoftPhoto", "LastKeywordXMP"),
    Field("MicrosoftPhoto", "{http://ns.microsoft.com/photo/1.0}LastKeywordXMP", ""),  # as exiftool spells it
    _field("mediapro", "CatalogSets"),
    _field("lr", "weightedFlatSubject"),
)
_FIELDS = {field.tag: field for field in (SUBJECT, HIERARCHY, TAGS_LIST, COPIED, MIRRORED, ADDED, CREATED, *ECHOES)}
_CATEGORIES = _field("acdsee", "categories").tag

NEW_SIDECAR = f"""<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}">
  <rdf:Description rdf:about="" xmlns:fastanno="{NAMESPACES["fastanno"]}" fastanno:Created="True">
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
""".encode()

_local = threading.local()  # a parser works for one thread at a time


def _parse(data: bytes) -> etree._Element:
    if not hasattr(_local, "parser"):
        _local.parser = etree.XMLParser(resolve_entities=False, no_network=True, collect_ids=False)
    try:
        root = etree.fromstring(data if b"\0" in data[:4] else data.strip(b"\0\r\n\t "), _local.parser)
    except etree.XMLSyntaxError as error:
        raise PhotoError(f"it is not valid XML (line {error.lineno})" if data else "it is empty") from error
    if root.getroottree().docinfo.internalDTD is not None:
        raise PhotoError("it has a DOCTYPE, which XMP does not allow")
    return root


class Packet:
    """A parsed XMP packet."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._declared = b"<?xml " in data[:10]
        self._root = _parse(data)
        rdf = next(self._root.iter(_RDF), None)
        if rdf is None:
            raise PhotoError("it is not XMP")
        self._rdf = rdf

    def lists(self) -> dict[Field, list[str]]:
        """The items of each field that is there. RDF allows a lone item to be bare text or an attribute."""
        found: dict[Field, list[str]] = {}
        for description in self._rdf.iterchildren(_DESCRIPTION):
            for tag, text in description.items():
                if field := _FIELDS.get(str(tag)):
                    found.setdefault(field, []).append(str(text))
            for element in description:
                if field := _FIELDS.get(element.tag):
                    texts = [item.text or "" for item in element.iter(_ITEM)] or [element.text or ""]
                    found.setdefault(field, []).extend(texts)
        return found

    def text(self, tag: str) -> str:
        """The value of a simple property, or nothing."""
        values = (one.get(tag) or one.findtext(tag) for one in self._rdf.iterchildren(_DESCRIPTION))
        return next(filter(None, values), "").strip()

    def is_only_ours(self) -> bool:
        """Whether fastanno made it, and it has nothing but keywords."""
        names = {name for part in self._rdf for name in (*part.keys(), *(child.tag for child in part))}
        return CREATED.tag in names and names <= {_ABOUT, *_FIELDS}

    def is_as_new(self) -> bool:
        """Whether fastanno made it, and it says nothing else."""
        names = {name for part in self._rdf for name in (*part.keys(), *(child.tag for child in part))}
        return names - {_ABOUT} == {CREATED.tag}

    def remove(self, field: Field, unwanted: Callable[[str], bool]) -> None:
        """Remove the unwanted items of a field, and the field itself if that empties it."""
        for description in self._rdf.iterchildren(_DESCRIPTION):
            if field.tag in description.attrib and unwanted(description.get(field.tag, "")):
                del description.attrib[field.tag]
            for element in description.findall(field.tag):
                items = list(element.iter(_ITEM)) or [element]
                doomed = [item for item in items if unwanted(item.text or "")]
                for item in [element] if len(doomed) == len(items) else doomed:
                    _detach(item)

    def remove_categories(self, unwanted: Callable[[str], bool]) -> None:
        """The same for ACDSee's tree of keywords, which digiKam writes too. It is XML within a text."""
        for description in self._rdf.iterchildren(_DESCRIPTION):
            if text := description.get(_CATEGORIES):
                description.set(_CATEGORIES, _pruned(text, unwanted))
            for element in description.iterchildren(_CATEGORIES):
                element.text = element.text and _pruned(element.text, unwanted)

    def add(self, field: Field, texts: Iterable[str]) -> None:
        """Append items to a field."""
        if texts := list(texts):
            container = self._container(field)
            for text in texts:
                _attach(container, _ITEM).text = text

    def _container(self, field: Field) -> etree._Element:
        """The list inside a field, made if need be. A lone item that was not in a list moves into it."""
        descriptions = list(self._rdf.iterchildren(_DESCRIPTION))
        descriptions = descriptions or [_attach(self._rdf, _DESCRIPTION)]
        element = self._rdf.find(f"{_DESCRIPTION}/{field.tag}")
        if element is not None and (container := element.find("*")) is not None:
            return container
        lone = [text for text in self.lists().get(field, ()) if text.strip()]
        self.remove(field, lambda text: True)
        namespace = NAMESPACES[field.prefix]
        home = next((one for one in descriptions if namespace in one.nsmap.values()), descriptions[0])
        declare = {} if namespace in home.nsmap.values() else {field.prefix: namespace}
        container = _attach(_attach(home, field.tag, declare), field.container)
        for text in lone:
            _attach(container, _ITEM).text = text
        return container

    def to_bytes(self) -> bytes:
        """The packet in UTF-8."""
        declaration = b'<?xml version="1.0" encoding="UTF-8"?>\n' if self._declared else b""
        return declaration + etree.tostring(self._root.getroottree(), encoding="utf-8") + b"\n"


def _pruned(categories: str, unwanted: Callable[[str], bool]) -> str:
    """Without the unwanted categories, but for those with a wanted one below them."""
    try:
        tree = _parse(categories.encode())
    except PhotoError:
        return categories
    before = list(tree.iterdescendants())
    for category in reversed(before):
        if not len(category) and unwanted(category.text or ""):
            next(category.iterancestors()).remove(category)
    return categories if list(tree.iterdescendants()) == before else etree.tostring(tree, encoding="unicode")


def _attach(parent: etree._Element, tag: str, declare: dict[str, str] | None = None) -> etree._Element:
    """A new last child, on a line of its own, indented by one space a level as XMP writers do."""
    closing = "\n" + " " * sum(1 for _ in parent.iterancestors())
    if (last := next(parent.iterchildren(reversed=True), None)) is not None:
        closing, last.tail = last.tail or "", closing + " "
    else:
        parent.text = closing + " "
    child = etree.SubElement(parent, tag, nsmap=declare)
    child.tail = closing
    return child


def _detach(child: etree._Element) -> None:
    """Undo `_attach`."""
    parent, previous = child.getparent(), child.getprevious()
    if parent is not None:
        if previous is None:
            parent.text = child.tail
        else:
            previous.tail = child.tail
        parent.remove(child)

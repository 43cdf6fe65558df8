"""An XMP packet in any of RDF's forms: reading it, and editing it with all else left as it is."""

from collections.abc import Callable, Container, Iterable, Iterator
from copy import copy, deepcopy
from functools import cache
from itertools import count, repeat

from lxml import etree

from fastanno.errors import PhotoError
from fastanno.keywords.words import LEVEL
from fastanno.photos.metadata.xmp.markup import Element, append, attach, attach_texts, detach, parse, serialise
from fastanno.photos.metadata.xmp.properties import CATEGORIES, FIELDS, NAMESPACES, Field, tag_of

_RDF, _DESCRIPTION, _ITEM, _FIRST, _VALUE, _RESOURCE = (
    tag_of(f"rdf:{name}") for name in ("RDF", "Description", "li", "_1", "value", "resource")
)
_CONTAINERS = frozenset(map(tag_of, ("rdf:Bag", "rdf:Seq", "rdf:Alt")))
_SYNTAX = (tag_of("rdf:"), "{http://www.w3.org/XML/1998/namespace}")  # what is in these is not a property
_PREFIXES = {namespace: prefix for prefix, namespace in NAMESPACES.items()}

#: A property's value: a text, an array or a structure.
Value = str | list["Value"] | dict[str, "Value"]

_USUAL = ("fastanno", "dc", "lr", "digiKam", "xmp", "tiff", "exif", "photoshop")
_DECLARATIONS = "".join(f' xmlns:{prefix}="{NAMESPACES[prefix]}"' for prefix in _USUAL)
EMPTY = f"""<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}">
  <rdf:Description{_DECLARATIONS} rdf:about="">
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
""".encode()


@cache
def _empty() -> Element:
    """Copying it takes a fifth of the time of parsing it."""
    return parse(EMPTY)


class Packet:
    """A parsed XMP packet."""

    def __init__(self, data: bytes = EMPTY) -> None:
        self.data = data
        self._root = copy(_empty()) if data is EMPTY else parse(data)
        rdf = next(self._root.iter(_RDF), None)
        if rdf is None:
            raise PhotoError("it is not XMP")
        self._rdf = rdf
        self._lists: dict[Field, list[str]] = {}
        self._unread = set(FIELDS)  # the tags of the fields that `_lists` may be wrong about

    def lists(self) -> dict[Field, list[str]]:
        """The items of each field that is there. A lone item may be bare text or an attribute.

        Until a field is edited, each call gives the same object, which callers must not change.
        """
        if unread := self._unread:
            known = {field: items for field, items in self._lists.items() if field.tag not in unread}
            self._lists, self._unread = known | self._read_lists(unread), set()
        return self._lists

    def _edited(self, *tags: str) -> None:
        self._unread |= FIELDS.keys() & tags

    def _read_lists(self, tags: set[str]) -> dict[Field, list[str]]:
        found: dict[Field, list[str]] = {}
        for description in self._rdf.iterchildren("*"):
            for tag, text in description.items():
                if tag in tags:
                    found.setdefault(FIELDS[str(tag)], []).append(str(text))
            for element in description:
                if (tag := element.tag) in tags:
                    found.setdefault(FIELDS[tag], []).extend(map(_text, _items(element)))
        if CATEGORIES in found:
            trees = (tree for tree in map(_tree, found[CATEGORIES]) if tree is not None)
            found[CATEGORIES] = [_path(one) for tree in trees for one in tree.iterfind(".//*[@Assigned='1']")]
        return found

    def text(self, tag: str) -> str:
        """The value of a simple property, or nothing."""
        for description in self._rdf.iterchildren("*"):
            for element in description.iterchildren(tag):
                return _text(element).strip()
            if text := description.get(tag):
                return text.strip()
        return ""

    def values(self, but: Container[str] = ()) -> dict[str, Value]:
        """All the properties `but` some, the same whichever form of RDF they are written in."""
        return dict(member for description in self._rdf.iterchildren("*") for member in _members(description, but))

    def remove(self, field: Field, unwanted: Callable[[str], bool], *, keep_empty: bool = False) -> None:
        """Remove the unwanted items of a field, and the field itself if that empties it."""
        self._edited(field.tag)
        for description in self._rdf.iterchildren("*"):
            if (text := description.get(field.tag)) is not None:
                if field == CATEGORIES:
                    description.set(field.tag, _pruned(text, unwanted))
                elif unwanted(text):
                    del description.attrib[field.tag]
            for element in list(description.iterchildren(field.tag)):
                if field == CATEGORIES:
                    if (pruned := _pruned(element.text or "", unwanted)) != (element.text or ""):
                        element.text = pruned
                    continue
                items = _items(element)
                doomed = [item for item in items if unwanted(_text(item))]
                for item in [element] if doomed and len(doomed) == len(items) and not keep_empty else doomed:
                    detach(item)

    def add(self, field: Field, texts: Iterable[str]) -> None:
        """Append items to a field."""
        if texts := list(texts):
            container = self._container(field)
            numbered = len(container) and next(container.iterchildren(_FIRST), None) is not None
            tags = (tag_of(f"rdf:_{number}") for number in count(len(container) + 1)) if numbered else repeat(_ITEM)
            attach_texts(container, zip(tags, texts, strict=False))
            self._edited(field.tag)

    def _container(self, field: Field) -> Element:
        """The array inside a field, made if need be. A lone item that was not in an array moves into it."""
        descriptions = list(self._rdf.iterchildren("*"))
        elements = [one for description in descriptions for one in description.iterchildren(field.tag)]
        if elements and (container := _array(elements[0])) is not None:
            return container
        lone = []
        if elements or any(description.get(field.tag) is not None for description in descriptions):
            lone = [text for text in self.lists()[field] if text.strip()]
            self.discard(field.tag)
        container = attach(self._property(field.tag), field.container)
        attach_texts(container, zip(repeat(_ITEM), lone))
        return container

    def _property(self, tag: str, text: str | None = None) -> Element:
        """A new one, beside others of its namespace if there are any."""
        namespace = tag[1:].partition("}")[0]
        descriptions = list(self._rdf.iterchildren("*")) or [attach(self._rdf, _DESCRIPTION)]
        home = descriptions[0]
        if len(descriptions) > 1:
            home = next((one for one in descriptions if namespace in one.nsmap.values()), home)
        return attach(home, tag, text, {_PREFIXES[namespace]: namespace})

    def discard(self, *tags: str) -> None:
        """Remove whole properties."""
        self._edited(*tags)
        for description in self._rdf.iterchildren("*"):
            for tag in set(description.keys()).intersection(tags):
                del description.attrib[tag]
            for element in [element for element in description if element.tag in tags]:
                detach(element)

    def put(self, tag: str, value: str | list[str] | dict[str, str], container: str = "rdf:Seq") -> None:
        """Add a property that is not there: a text, an array or a structure. An `rdf:Alt` holds languages."""
        self._edited(tag)
        element = self._property(tag, value if isinstance(value, str) else None)
        if isinstance(value, dict):
            element.set(tag_of("rdf:parseType"), "Resource")
            attach_texts(element, value.items())
        elif isinstance(value, list):
            array = attach(element, tag_of(container))
            for text in value:
                item = attach(array, _ITEM, text)
                if container == "rdf:Alt":
                    item.set(_SYNTAX[1] + "lang", "x-default")

    def take(self, other: "Packet", tags: Iterable[str]) -> None:
        """Copy properties that are not here from another packet, with their prefixes."""
        home, lacking = next(self._rdf.iterchildren("*")), set(tags)
        self._edited(*lacking)
        for description in other._rdf.iterchildren("*") if lacking else ():
            prefixes = {namespace: prefix for prefix, namespace in description.nsmap.items()}
            for tag, text in description.items():
                if tag in lacking and (prefix := prefixes.get(namespace := str(tag)[1:].partition("}")[0])):
                    attach(home, str(tag), str(text), {prefix: namespace})
                    lacking.remove(str(tag))
            for element in description:
                if element.tag in lacking:
                    append(home, deepcopy(element))
                    lacking.remove(element.tag)

    def to_bytes(self) -> bytes:
        """The packet in UTF-8."""
        return serialise(self._root, self.data)


def _holder(element: Element) -> Element:
    """The element that holds a property's or an item's value: itself, unless it has qualifiers."""
    for child in element.iterchildren("*"):
        if child.tag == _VALUE:
            return child
        if child.tag == _DESCRIPTION:
            return _holder(child)
    return element


def _array(element: Element) -> Element | None:
    if len(element) and element[0].tag in _CONTAINERS:  # the usual form
        return element[0]
    return next((child for child in _holder(element) if child.tag in _CONTAINERS), None)


def _items(element: Element) -> list[Element]:
    array = _array(element)
    return [element] if array is None else list(array.iterchildren("*"))


def _text(item: Element) -> str:
    if not len(item) and item.text:  # the usual form
        return item.text
    holder = _holder(item)
    pieces = [holder.text or "", *(comment.tail or "" for comment in holder)]
    return holder.get(_VALUE) or holder.get(_RESOURCE) or "".join(pieces)


def _members(structure: Element, but: Container[str] = ()) -> Iterator[tuple[str, Value]]:
    for tag, text in structure.items():
        if tag not in but and not str(tag).startswith(_SYNTAX):
            yield str(tag), str(text).strip()
    for child in structure.iterchildren("*"):
        if (tag := child.tag) == _DESCRIPTION:
            yield from _members(child)
        elif tag not in but:
            yield tag, _value(child)


def _value(element: Element) -> Value:
    if not len(element) and (text := element.text) and not text.isspace():  # the usual form
        return text.strip()
    if (array := _array(element)) is not None:
        return [_value(item) for item in array.iterchildren("*")]
    return dict(_members(element)) or _text(element).strip()


def _tree(categories: str) -> Element | None:
    try:
        return parse(categories.encode())
    except PhotoError:
        return None


def _path(category: Element) -> str:
    levels = [category, *category.iterancestors()][:-1]
    return LEVEL.join((level.text or "").strip() for level in reversed(levels))


def _pruned(categories: str, unwanted: Callable[[str], bool]) -> str:
    """ACDSee's tree without the unwanted categories. One with a wanted one below it stays, but is not assigned."""
    if (tree := _tree(categories)) is None:
        return categories
    before = etree.tostring(tree)
    for category in reversed(list(tree.iterdescendants("*"))):
        if unwanted(_path(category)):
            category.set("Assigned", "0")
            if not len(category):
                next(category.iterancestors()).remove(category)
    return categories if etree.tostring(tree) == before else etree.tostring(tree, encoding="unicode")

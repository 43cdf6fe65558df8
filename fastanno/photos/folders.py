"""What a folder's name says: that it belongs to another program, or that it is only a date."""

import os
import re

#: Thumbnails, snapshots and bins, in lower case.
_CLUTTER = frozenset(
    (
        *("@eadir", "@tmp", "@sharesnap", "@sharebin", "#recycle", "#snapshot"),  # Synology
        *("@__thumb", "@recycle", "@recently-snapshot", "@transcode"),  # QNAP
        *("network trash folder", "temporary items", "~snapshot"),  # other file servers
        *("$recycle.bin", "recycler", "system volume information", "__macosx", "lost+found"),
        *("ipod photo cache", "captureone"),
    )
)
_CLUTTER_ENDINGS = (".lrdata", ".lrcat-data", ".app", ".bundle")
#: Folders whose photos a program keeps track of itself, and which nothing else may change.
_LIBRARIES = frozenset(("iphoto library", "photo booth library"))
_LIBRARY_ENDINGS = (
    *(".photoslibrary", ".photolibrary", ".migratedphotolibrary", ".aplibrary", ".migratedaplibrary", ".apvault"),
    *(".lrlibrary", ".cocatalog", ".imovielibrary", ".fcpbundle", ".theater", ".tvlibrary", ".musiclibrary"),
)

_YEAR, _MONTH, _DAY = r"(?:18|19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_NAMES = "january february march april may june july august september october november december"
_NAME = "|".join(["sept", *_NAMES.split(), *(name[:3] for name in _NAMES.split())])
_PART = rf"(?:(?:0?[1-9]|[12]\d|3[01])(?:st|nd|rd|th)?|{_NAME})"  # a day or a month
_DATE = rf"{_YEAR}(?:{_MONTH}{_DAY}?|(?: {_PART}){{0,3}})|(?:{_PART} ){{1,2}}{_YEAR}|\d\d {_MONTH} \d\d"
# Compiled on first use, as only folder keywords need them.
_WHOLE_DATE = rf"(?:{_DATE})(?: (?:{_DATE}))?(?: (?:[01]\d|2[0-3])(?: ?[0-5]\d){{1,2}})?"  # or a range
_REST_OF_DATE = rf"{_PART}(?: {_PART})?|{_MONTH}{_DAY}"
_SEPARATORS = re.compile(r"[\W_年月日]+")


def is_clutter(name: str) -> bool:
    """Whether a folder holds only what a system or a program has made."""
    return name.lower() in _CLUTTER or name.lower().endswith(_CLUTTER_ENDINGS)


def is_library(name: str) -> bool:
    """Whether a folder is another program's library, such as Apple's `Photos Library.photoslibrary`."""
    return name.lower() in _LIBRARIES or name.lower().endswith(_LIBRARY_ENDINGS)


def enclosing_library(path: str) -> str | None:
    """The name of another program's library that a file lies in, also by way of a link."""
    return next(filter(is_library, os.path.realpath(os.path.dirname(path)).split(os.sep)), None)


def is_date(folder: str) -> bool:
    """Whether a folder's name is only a date. `07` and `May` are one only in a folder that is a date."""
    parent, name = os.path.split(folder)
    words = _SEPARATORS.sub(" ", name.lower()).strip()
    return bool(re.fullmatch(_WHOLE_DATE, words) or (re.fullmatch(_REST_OF_DATE, words) and is_date(parent)))

"""The keywords that a photo has from the names of its folders."""

import os

from fastanno.keywords.file_changes import Files, last_places
from fastanno.keywords.places import Place
from fastanno.keywords.statements import EARLIER, History
from fastanno.keywords.words import word_key
from fastanno.photos.disk import legacy_text


def with_wider_folders(history: History, files: Files) -> Files:
    """A narrower source shows fewer folders. The photo keeps those of a wider one that are still on its path."""
    before, folder = last_places(history, files.path), os.path.dirname(files.path)
    earlier = [word for name in ("folder", EARLIER) if name in before for word in before[name].keywords]
    on_path = set(map(word_key, legacy_text(os.fsencode(folder)).split(os.sep)))
    shown = [word for place in files.places if place.kind == "folder" for word in place.keywords]
    words = {word_key(word): word for word in (*earlier, *shown) if word in shown or word_key(word) in on_path}
    if not words:
        return files
    place = Place("folder", folder, tuple(words[key] for key in sorted(words)), {"folder": frozenset(words)})
    return files._replace(places=[*(other for other in files.places if other.kind != "folder"), place])

"""Reading and writing one photo's keywords as a new store would."""

from lxml import etree

from fastanno.photos.decode import open_photo
from fastanno.photos.find import find_photos
from fastanno.photos.metadata.keywords import read_places
from fastanno.photos.metadata.sidecars import apply, plan_sidecars, plan_untag
from fastanno.photos.tidy import tidy


def found(path, **options):
    (one,) = find_photos(path, **options)
    return one


def keywords(path, **options):
    """The keywords in force at first sight."""
    one = found(path, **options)
    places = read_places(one, open_photo(one.path))
    assert places == read_places(one)
    inside = [word for place in places if place.kind == "embedded" for word in place.keywords]
    beside = [place for place in places if place.kind != "embedded"]
    hidden = {key for place in beside for key in place.copied - {word.lower() for word in place.keywords}}
    words = [word for place in beside for word in place.keywords if place.replaces or word.lower() not in place.copied]
    if not any(place.replaces for place in beside):
        words += [word for word in inside if word.lower() not in hidden]
    return tidy(words)


def _carry_out(path, edits, dry_run):
    for edit in edits:
        apply(edit, dry_run=dry_run)
    if not dry_run:
        places = {place.path: place for place in read_places(found(path))}
        assert all(places.get(edit.sidecar) == edit.place for edit in edits)
    return tuple(tuple(dict.fromkeys(word for edit in edits for word in edit[side])) for side in (1, 2))


def write(path, *suggestions, accept=(), remove=(), dry_run=False, **options):
    """Returns the words added and removed."""
    in_force = [word for word in (*keywords(path), *accept) if word not in remove]
    arguments = {"suggestions": suggestions, "keywords": in_force, "remove": remove} | options
    changes = _carry_out(path, plan_sidecars(found(path), **arguments), dry_run)
    assert dry_run or plan_sidecars(found(path), **arguments) == []
    return changes


def untag(path, dry_run=False):
    """Returns the words removed."""
    removed = _carry_out(path, plan_untag(found(path)), dry_run)[1]
    assert dry_run or plan_untag(found(path)) == []
    return removed


def fields(sidecar):
    tree = etree.parse(str(sidecar))
    names = "subject", "hierarchicalSubject", "TagsList"
    return [tree.xpath(f"//*[local-name()='{name}']/*/*/text()") for name in names]


def files(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}

"""Hypothesis plays a person, against a model of what that person expects. FASTANNO_HISTORIES sets how many."""

import os
import shutil
import tempfile
from collections import defaultdict
from contextlib import ExitStack, chdir, suppress
from itertools import count
from pathlib import Path
from unittest.mock import patch

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from fastanno import Library
from fastanno.library.results import Annotation, Keyword
from fastanno.store.statements.database import Database
from tests.library.statements import person

photos, words = st.integers(0, 5), st.sampled_from(["cat", "dog", "owl"])
places, kills = st.sampled_from(["embedded", "sidecar"]), st.none() | st.integers(0, 12)


class Killed(BaseException):
    pass


class Person(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack, self.names = ExitStack(), count()
        self.stack.enter_context(chdir(self.stack.enter_context(tempfile.TemporaryDirectory())))
        self.stack.enter_context(patch("os.fsync"))
        # The model: the picture at each path, and for each picture the person's last word on each keyword.
        self.picture = {f"lib/{number}.jpg": number for number in range(3)}
        self.said = defaultdict(dict)
        self.accepted, self.from_files = defaultdict(set), defaultdict(set)
        # Changes that nothing has read yet have no order, so the person makes one to a word, and none to a new copy.
        self.unread, self.new_copies, self.labels = set(), set(), []
        for path, seed in self.picture.items():
            person.shoot(path, seed)
        self.library = Library("store", workers=1)
        self.library.index("lib", methods="knn", min_count=99)

    def teardown(self):
        with self.stack:
            self.index(None)

    def pick(self, photo):
        path = sorted(self.picture)[photo % len(self.picture)]
        return path, self.picture[path]

    def copies(self, picture):
        return [path for path, other in self.picture.items() if other == picture]

    def say(self, picture, word, value):
        self.said[picture][word] = value
        if not value:
            self.accepted[picture].discard(word)

    def run(self, kill, command):
        """Stop the command at one of its writes, after which it writes nothing more; then run it whole."""
        if kill is not None:
            writes = count()

            def dying(function):
                def call(*arguments, **options):
                    if next(writes) >= kill:
                        raise Killed
                    return function(*arguments, **options)

                return call

            with patch("os.replace", dying(os.replace)), patch.object(Database, "save", dying(Database.save)):  # noqa: SIM117
                with suppress(Killed):
                    command()
        command()

    @rule(kill=kills)
    def index_again(self, kill):
        self.index(kill)

    def index(self, kill, more=()):
        self.run(kill, lambda: self.library.index(*more and ("lib", *more)))
        self.unread, self.new_copies = set(), set()
        found = {Path(photo.path).as_posix(): photo for photo in self.library.keywords()}
        for path, picture in self.picture.items():
            keywords, rejected = found[path][1:3] if path in found else ((), ())
            assert set(keywords) == {word for word, value in self.said[picture].items() if value}, path
            assert set(rejected) == {word for word, value in self.said[picture].items() if value is False}, path

    @rule(photo=photos, place=places, word=words, only_tags_list=st.booleans())
    def tag_or_untag(self, photo, place, word, only_tags_list):
        path, picture = self.pick(photo)
        if (picture, word) in self.unread or picture in self.new_copies:
            self.index(None)
        here = person.words_in(path, place)
        everywhere = {
            word for copy in self.copies(picture) for one in places.elements for word in person.words_in(copy, one)
        }
        if word in here and self.said[picture].get(word):
            immich = only_tags_list and place == "sidecar" and word in person.words_in(path, place, [person.TAGS_LIST])
            if place == "embedded" and len(here) == 1 and word in person.words_in(path, "sidecar"):
                return  # that may be a photo being stripped, which spares the words of a person's sidecar
            person.edit(path, place, delete=[word], **{"fields": [person.TAGS_LIST]} if immich else {})
            self.say(picture, word, False)
        elif word not in everywhere:
            # A manager's own sidecar begins with the photo's keywords, and replaces them.
            inherited = person.words_in(path, "embedded") if place == "sidecar" and not here else ()
            if any((picture, other) in self.unread or not self.said[picture].get(other) for other in inherited):
                return
            person.edit(path, place, add=[*inherited, word])
            self.say(picture, word, True)
            self.unread |= {(picture, other) for other in inherited}
        self.unread.add((picture, word))
        self.from_files[picture].add(word)

    @rule(photo=photos, word=words, verb=st.sampled_from(["accept", "reject", "clear"]), download=st.booleans())
    def decide(self, photo, word, verb, download):
        path, picture = self.pick(photo)
        if verb == "clear" and word in self.from_files[picture]:
            return
        if (picture, word) in self.unread and len(self.copies(picture)) > 1:
            self.index(None)
        self.say(picture, word, {"accept": True, "reject": False, "clear": None}[verb])
        if verb == "accept":
            self.accepted[picture].add(word)
        if download:
            self.labels.append(person.label_file(f"{next(self.names)}.jsonl", {"path": path, f"{verb}ed": [word]}))
            self.index(None, self.labels[-1:])
        else:
            self.library.decide(path, **{verb: word})

    @rule(photo=photos, listed=st.sets(words, min_size=1), kill=kills)
    def label(self, photo, listed, kill):
        path, picture = self.pick(photo)
        for word, value in list(self.said[picture].items()):
            if value and word not in self.accepted[picture]:
                self.said[picture][word] = None
        self.said[picture] |= dict.fromkeys(listed, True)
        self.from_files[picture] |= listed
        self.labels.append(person.label_file(f"{next(self.names)}.jsonl", {"path": path, "keywords": sorted(listed)}))
        self.index(kill, self.labels[-1:])

    @rule()
    def name_all_label_files_again(self):
        self.index(None, self.labels)

    @rule(word=words, kill=kills)
    def write_sidecars(self, word, kill):
        suggested = [Annotation(path, [Keyword(word, 0.9)]) for path in self.picture]
        self.run(kill, lambda: self.library.write_xmp(suggested))
        self.unread = set()
        for path, picture in self.picture.items():
            shown = person.words_in(path, "sidecar" if os.path.exists(f"{path}.xmp") else "embedded")
            assert all((word in shown) == value for word, value in self.said[picture].items() if value is not None)

    @rule(photo=photos, folder=st.sampled_from(["lib", "lib/b"]), copy=st.booleans())
    def move_or_copy(self, photo, folder, copy):
        (path, picture), new = self.pick(photo), f"{folder}/n{next(self.names)}.jpg"
        if copy or len(self.copies(picture)) > 1:
            self.index(None)
            self.new_copies.add(picture)
        person.move(path, new, shutil.copy if copy else os.rename)
        self.picture[new] = picture if copy else self.picture.pop(path)

    @rule(first=photos, second=photos)
    def swap(self, first, second):
        (first, one), (second, other) = self.pick(first), self.pick(second)
        if one != other:
            if len(self.copies(one) + self.copies(other)) > 2:
                self.index(None)
                self.new_copies |= {one, other}
            person.swap(first, second)
            self.picture |= {first: other, second: one}

    @rule(photo=photos, kill=kills)
    def rename_and_put_another_there(self, photo, kill):
        (path, picture), new = self.pick(photo), f"lib/n{next(self.names)}.jpg"
        if len(self.copies(picture)) == 1:
            person.move(path, new)
            self.picture |= {new: picture, path: (seed := 100 + next(self.names))}
            person.shoot(path, seed)
            self.index(kill)

    @rule(photo=photos, orientation=st.sampled_from([1, 3, 6]), moved=st.booleans(), kill=kills)
    def turn(self, photo, orientation, moved, kill):
        path, picture = self.pick(photo)
        if len(self.copies(picture)) == 1:
            if not person.words_in(path, "embedded") and any(one == picture for one, _ in self.unread):
                self.index(None)  # or deleting its last keyword would look like an editor stripping the turned photo
            person.turn(path, orientation)
            if moved:
                self.move_or_copy(photo, "lib/b", copy=False)
            self.index(kill)

    @rule(kill=kills)
    def prune_while_the_disk_is_away(self, kill):
        self.index(None)
        os.rename("lib", "away")
        os.mkdir("lib")
        self.run(kill, lambda: self.library.index("lib", prune=True))
        os.rmdir("lib")
        os.rename("away", "lib")
        self.index(None)

    @rule(older_first=st.booleans())
    def merge_with_an_older_copy(self, older_first):
        if os.path.exists("older"):
            self.index(None)
            stores = ["older", "store"] if older_first else ["store", "older"]
            Library("merged", workers=1).index(stores, methods="knn", min_count=99)
            shutil.rmtree("store"), shutil.rmtree("older"), os.rename("merged", "store")
            self.index(None)
        shutil.copytree("store", "older")


TestPerson = Person.TestCase
TestPerson.settings = settings(
    max_examples=int(os.environ.get("FASTANNO_HISTORIES", 60)),
    stateful_step_count=14,
    derandomize="FASTANNO_HISTORIES" not in os.environ,
    phases=[Phase.generate],  # shrinking a history takes many minutes
    suppress_health_check=list(HealthCheck),
)

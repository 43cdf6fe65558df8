"""What the app asks of a library, without a browser."""

import gc
import os
import shutil
import time
import weakref

import pytest
from PIL import Image

from fastanno import Library
from fastanno.errors import InputError
from fastanno.library.session.pictures import query_terms
from fastanno.library.session.session import Session


@pytest.fixture
def session(library):
    with Session(library) as session:
        yield session


def change(word, verdict, *photos):
    return [{"word": word, "verdict": verdict, "photos": list(photos)}]


def said(library):
    return [one[:4] for one in library.keywords()], library._snapshot().catalogue.bulk.lengths.tolist()


def finish(session):
    deadline = time.monotonic() + 900
    while session._starting.is_alive() or session.status()["work"]:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return session.status()


def test_undo_and_redo_restore_exactly_what_was_there(library, session):
    own, bare = session.find(having="sky")["photos"][0], session.find(untagged=True)["photos"]
    steps = [
        (change("sky", "rejected", own, bare[0]), False),
        (change("sky", "accepted", *bare), True),
        (change("sky", "accepted", own, bare[1]), False),
        (change("sky", "cleared", own, *bare), False),
    ]
    states, receipts = [said(library)], []
    for step in steps:
        receipts.append(session.decide(*step))
        states.append(said(library))
    assert states[-1] == states[0]
    for state in states[-2::-1]:
        receipts.insert(0, session.revert(receipts.pop()))
        assert said(library) == state
    for state, receipt in zip(states[1:], receipts, strict=True):
        session.revert(receipt)
        assert said(library) == state


def test_nothing_overrules_a_person_unseen(library, session):
    first, second, third, *_ = session.find(untagged=True)["photos"]
    session.decide(change("boat", "rejected", first))
    receipt = session.decide(change("boat", "accepted", first, second, third), bulk=True)
    assert session.find(having="boat")["photos"] == [second, third]
    session.decide(change("boat", "accepted", second))  # in another tab, having looked
    session.revert(receipt)
    assert session.find(having="boat")["photos"] == [second]
    assert session.cards([first])[0]["rejected"] == ("boat",)


def test_a_decision_reaches_the_picture_that_was_shown(library, session):
    first, second, *_ = session.find(untagged=True)["photos"]
    a, b = (card["path"] for card in session.cards([first, second]))
    for old, new in (a, "spare"), (b, a), ("spare", b):
        os.rename(old, new)
    session.decide(change("mine", "accepted", first))
    library.index()
    assert [os.path.abspath(one.path) for one in library.keywords("test")] == [b]


def test_answers_stay_answers_once_they_are_in_sidecars(library, session):
    first, *rest = session.find(untagged=True)["photos"]
    session.decide(change("boat", "accepted", first))
    session.decide(change("boat", "accepted", *rest), bulk=True)
    assert session.sidecars(dry_run=True)["count"] == 12
    assert not [name for name in os.listdir("test") if name.endswith(".xmp")]
    assert session.sidecars(dry_run=False)["count"] == 12
    library.index()
    assert session.sidecars(dry_run=True)["count"] == 0
    assert (session.outlook("boat")["yes"], session.outlook("boat")["having"]) == (1, 12)


def test_find_by_word_likeness_folder_and_date(library, session):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2024:07:14 10:00:00"
    Image.open("test/0060.jpg").save("test/dated.jpg", exif=exif)
    shutil.copy("test/0061.jpg", "test/copy.jpg")
    library.index()

    def names(**filters):
        return [os.path.basename(card["path"]) for card in session.cards(session.find(**filters)["photos"])]

    test = next(folder for folder in session.folders() if folder["name"] == "test")
    assert (test["photos"], len(names(folder=test["path"]))) == (14, 13)
    assert names(after="2024-07-14", before="2024-07-14") == ["dated.jpg"]
    assert names(like=session.find(after="2024")["photos"][0])[:2] == ["dated.jpg", "0060.jpg"]
    assert names(query="water -sky")[:5] == [os.path.basename(m.path) for m in library.search("water", "-sky", top=5)]
    assert set(names(query="water", untagged=True)) == set(names(untagged=True))
    with pytest.raises(InputError, match='Did you mean "water"'):
        session.find(query="watre")


def test_a_decision_leaves_no_catalogue_for_the_garbage_collector(session):
    catalogues = []
    gc.disable()  # the command collects seldom, and a catalogue may take tens of megabytes
    try:
        for _ in range(4):
            session.decide(change("water", "rejected", session.screen("water")["photos"][0]["id"]))
            catalogues.append(weakref.ref(session._store().catalogue))
        assert [one() for one in catalogues[:2]] == [None, None]
    finally:
        gc.enable()


def test_a_long_list_comes_in_pages(session, monkeypatch):
    whole = session.find()["photos"]
    monkeypatch.setattr("fastanno.library.session.session._PAGE", 50)
    first, second = session.find(), session.find(start=50)
    assert (first["total"], len(first["photos"]), first["photos"] + second["photos"]) == (72, 50, whole)
    assert session.find(start=72) == first  # as when the list has become shorter


def test_a_query_lists_all_that_have_the_word_and_then_as_many_guesses_as_asked(session):
    having, few = session.find(having="water")["photos"], session.find(query="water", best=3)
    assert (few["photos"][:-3], few["more"]) == (having, 12)
    assert session.find(query="water", best=12)["photos"][: len(having) + 3] == few["photos"]
    assert (session.find(query="water")["total"], session.find(query="water")["more"]) == (72, 0)


def test_an_audit_is_made_once_for_each_model_and_shows_its_progress(library, session, monkeypatch):
    stages, stage = [], session.activity.stage
    monkeypatch.setattr(session.activity, "stage", lambda *of: (stage(*of), stages.append(session.status()["busy"])))
    with session.activity.watched():
        assert session.audit() == session.audit()
    assert [one for one in stages if one and one["stage"] == "Auditing"] == [
        {"stage": "Auditing", "done": 0, "total": 60}
    ]
    assert session.status()["busy"] is None
    library.rename("water", "sea")
    assert "water" not in str(session.audit())


def test_a_query_is_split_as_people_type_it():
    assert query_terms('children\'s party, -"polar bear" “New York”') == [
        "children's",
        "party",
        "-polar bear",
        "New York",
    ]


def test_it_indexes_in_the_background_and_offers_semantic_when_tags_are_few(here):
    with Session(Library("photos.fastanno"), ["test"]) as session:
        assert (session.status()["photos"], session.sample(5), session.words(), session.find()["photos"]) == (
            0,
            [],
            [],
            [],
        )
        session.start()
        status = finish(session)
        assert (status["photos"], status["error"], status["offer"]["needed"]) == (12, None, True)
        assert status["offer"]["seconds"] > 0
        assert len(session.screen("anything")["photos"]) == 12


def test_a_failure_in_the_background_is_reported(here):
    os.mkdir("empty")
    with Session(Library("photos.fastanno"), ["empty"]) as session:
        session.start()
        assert "found no photos" in finish(session)["error"]


def test_with_semantic_a_new_word_and_a_phrase_need_no_example(library, session, tiny_siglip):
    assert not session.status()["offer"]["needed"]
    library.index(methods=["semantic", "fast"], embedding=tiny_siglip)
    assert (session.status()["offer"], session.status()["phrases"]) == (None, True)
    assert session.screen("a word that nobody has used")["outlook"]["grounded"]
    assert session.find(query="a dog on a beach")["photos"]


def test_words_are_trusted_only_by_photos_that_the_model_did_not_choose(library, session):
    for _ in range(3):
        asked = session.screen("Peaks")["photos"]
        for photo in asked:
            session.decide(change("Peaks", "accepted" if "mountains" in photo["keywords"] else "rejected", photo["id"]))
    library.index(leave_out="water")
    rows = {row["word"]: row for row in session.words(trust=True)}
    assert (rows["Peaks"].get("remark"), rows["water"]["remark"]) == ("unchecked", "left out")
    assert rows["sky"]["precision"] > 0.5

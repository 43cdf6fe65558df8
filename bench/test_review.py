"""`fastanno review` over 100,000 photos, and ranking them beside scikit-learn."""

import shutil
from itertools import count

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from bench.stores import add_untagged
from fastanno import Library
from fastanno.library.teaching.lesson import Lesson
from fastanno.photos.labels.reader import read_labels
from tests.review.serving import running

USING, RANKING = "The review app with 100,000 photos", "Learning from 48 answers and ranking 100,000 photos"
WORD, ANSWERS, APPLIED = "water", 48, 10_000


@pytest.fixture(scope="module")
def store(corel, full, kept):
    """The training photos with their tags, and then untagged ones with the same rows."""
    if not (store := kept / "review.fastanno").exists():
        unfinished = store.with_suffix(".part")
        shutil.rmtree(unfinished, ignore_errors=True)
        photos = Library(unfinished).index(corel.train).photos
        add_untagged(unfinished, (100_000 if full else 500) - photos)
        unfinished.rename(store)
        Library(store).index()
        Library(store).next_to_review(WORD)
    return store


@pytest.fixture(scope="module")
def lesson(store, corel):
    """Of a new word, with truthful answers about tagged photos."""
    library, labels = Library(store), read_labels(corel.train)
    for field, shown in ("accept", True), ("reject", False):
        for label in [label for label in labels if (WORD in label.keywords) == shown][: ANSWERS // 2]:
            library.decide(label.path, **{field: "lesson"})
    return library._lesson("lesson")


@pytest.fixture(scope="module")
def client(store):
    with running("--store", store) as client:
        client.wait_until(lambda status: status["work"])
        client.wait_until(lambda status: not status["work"])
        yield client


@pytest.mark.parametrize("name", ["fastanno", "fastanno, also choosing a varied screen and its checks"])
def test_ranking(measure, lesson, name):
    def work():
        afresh = Lesson(lesson.catalogue, lesson.said, lesson._prior, lesson._checks, lesson._workers)
        return afresh.runners_up(12) if name == "fastanno" else afresh.questions(12)

    assert len(measure(RANKING, name, work, unit="screen", rounds=10)) == 12


def test_ranking_with_scikit_learn(measure, lesson):
    """It is given the points as float32 in memory, and asks about those nearest a probability of ½."""
    points = lesson._prior.points.take(np.arange(len(lesson.catalogue)))
    answered = np.flatnonzero(lesson.said.accepted | lesson.said.rejected)

    def work():
        model = LogisticRegression(C=30).fit(points[answered], lesson.said.accepted[answered])
        return np.argpartition(np.abs(model.decision_function(points)), 12)[:12]

    assert len(measure(RANKING, "scikit-learn, LogisticRegression", work, role="peer", unit="screen", rounds=10)) == 12


def test_first_screen(measure, store):
    def work():
        with running("--store", store) as client:
            assert client.send("").status == 200
            client.call("status"), client.call("words")
            return client.call("sample", count=18)

    assert len(measure(USING, "from the command to the first screen", work, unit="action", rounds=3)) == 18


@pytest.mark.parametrize("action", ["saving an answer", "the next screen"])
def test_using(measure, client, action):
    """Each round answers a screen, so the answers grow from none to 72."""
    word, shown = WORD if action == "the next screen" else "another", []
    verdicts = (("accepted", "rejected")[number % 2] for number in count())

    def answer():
        return client.call("decide", changes=[{"word": word, "verdict": next(verdicts), "photos": [shown.pop()["id"]]}])

    def turn():
        shown[:] = client.call("screen", word=word)["photos"]
        return len(shown)

    def answer_all():
        while shown:
            answer()

    turn()
    work, setup = (answer, None) if action == "saving an answer" else (turn, answer_all)
    assert measure(USING, action, work, setup=setup, unit="action", rounds=5)


def test_finding(measure, client, store):
    words = client.call("words")

    def forget_scores():
        for folder in store.glob("cache/model-*"):
            shutil.rmtree(folder)

    def work():
        return client.call("find", query=words[len(words) // 20]["word"])["photos"]

    assert measure(USING, "a search for a new word", work, setup=forget_scores, unit="action", rounds=3)


def test_applying(measure, client):
    """What is timed is the saving; each round is undone."""
    photos, receipts = client.call("find", untagged=True)["photos"][:APPLIED], []

    def work():
        changes = [{"word": "applied", "verdict": "accepted", "photos": photos}]
        receipts.append(client.call("decide", changes=changes, bulk=True))
        return receipts[-1]

    def undo():
        while receipts:
            client.call("revert", receipt=receipts.pop())

    assert measure(USING, f"applying a word to {APPLIED:,} photos", work, setup=undo, unit="action", rounds=3)
    undo()

"""`fast` on Corel5k, tagged and reviewed as people do it."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

from fastanno import Library
from fastanno.library.results import Decision
from fastanno.models.common.metrics import WordCounts, one_word_map
from fastanno.photos.labels.reader import read_labels

FEW = 150


@pytest.fixture(scope="module")
def truth(data):
    parts = (read_labels(data / "corel5k" / f"{part}.csv") for part in ("train", "test"))
    return [{label.path: set(label.keywords) for label in part if label.keywords} for part in parts]


@pytest.fixture(scope="module")
def untagged(data, tmp_path_factory):
    library = Library(tmp_path_factory.mktemp("corel") / "store")
    library.index(data / "corel5k" / "train")
    return library.store


@pytest.fixture
def library(untagged, tmp_path):
    return Library(shutil.copytree(untagged, tmp_path / "store"))


def sample(train, seed=0):
    return {
        path: sorted(train[path]) for path in np.random.default_rng(seed).choice([*train], FEW, replace=False).tolist()
    }


def outcome(library, test, without=None):
    """The mAP, and the decisions of the default output, on the test photos."""
    words = sorted(set().union(*test.values()) - {without})
    ranked, given = ([dict(keywords) for _, keywords in library.annotate([*test], top=top)] for top in (999, None))
    relevant = np.array([[word in own for word in words] for own in test.values()])
    scores = np.array([[own.get(word, 0) for word in words] for own in ranked])
    chosen = np.array([[word in own for word in words] for own in given])
    return one_word_map(scores, relevant), WordCounts.count(chosen, relevant)


def test_one_keyword_a_photo_still_gives_most_photos_some(library, truth):
    random = np.random.default_rng(0)
    library.index({path: [str(random.choice(words))] for path, words in sample(truth[0]).items()})
    assert np.mean([bool(keywords) for _, keywords in library.annotate()]) > 0.8
    assert outcome(library, truth[1])[1].micro_f1 > 0.15


def test_a_reviewed_word_is_suggested_however_sloppy_its_tags(library, truth):
    random, (train, test) = np.random.default_rng(0), truth
    library.index({path: [str(random.choice(words))] for path, words in sample(train).items()})
    for _ in range(4):
        asked = library.next_to_review("water")
        library.decide_all(Decision(p, **{"accept" if "water" in train[p] else "reject": ["water"]}) for p, _ in asked)
    library.index()
    right = ["water" in test[path] for path, keywords in library.annotate([*test]) if "water" in dict(keywords)]
    assert len(right) > 30 and np.mean(right) > 1.3 * np.mean(["water" in words for words in test.values()])


def test_a_name_on_random_photos_is_not_suggested(library, truth):
    random, names = np.random.default_rng(0), ["Ann", "Ben", "Cy"]
    labels = {path: [str(random.choice(words))] for path, words in sample(truth[0]).items()}
    for name in names:
        for path in random.choice([*labels], 14, replace=False):
            labels[path].append(name)
    library.index(labels)
    assert not {word for _, keywords in library.annotate([*truth[1]]) for word, _ in keywords}.intersection(names)


def test_a_few_changes_give_nearly_the_probabilities_of_a_fresh_fit(library, untagged, truth, tmp_path):
    labels, fresh = {path: sorted(words) for path, words in truth[0].items()}, Library(tmp_path / "fresh")
    library.index(dict(list(labels.items())[3:]))
    basis = [*library.store.glob("basis-*")]
    for path in [*labels][10::1500]:
        labels[path] = sorted({*labels[path]} ^ {"water"})
    shutil.copytree(untagged, fresh.store)
    for one in library, fresh:
        one.index(labels)
    changed, anew = (one.probabilities([*truth[1]]).values for one in (library, fresh))
    assert [*library.store.glob("basis-*")] == basis and np.abs(changed - anew).max() < 0.02


def test_a_changed_keyword_loads_no_kernel(library, truth):
    labels = dict(list(truth[0].items())[:1200])
    library.index({path: sorted(words) for path, words in labels.items()})
    change = {path: sorted(words ^ {"sky"}) for path, words in list(labels.items())[:1]}
    code = f"import sys, fastanno; assert fastanno.Library({str(library.store)!r}).index({change}).fitted;"
    assert subprocess.run([sys.executable, "-c", code + "sys.exit('numba' in sys.modules)"]).returncode == 0


@pytest.mark.parametrize("tagged", [1500, 4500])
def test_a_search_misses_no_likely_photo(library, truth, tagged):
    paths = np.random.default_rng(0).permutation([*truth[0]])[:tagged].tolist()
    library.index({path: sorted(truth[0][path]) for path in paths})
    words = [word.word for word in library.info().per_word if word.learned_from <= 10][::8]
    found = {word: {match.path: match.score for match in library.search(word)} for word in words}
    exact = library.probabilities()
    for word, shown in found.items():
        others = exact.values[~np.isin(exact.paths, [*shown]), exact.words.index(word)]
        assert others.max() < min(shown.values()) + 0.05


def test_reviewing_a_word_harms_no_other_and_flatters_no_score(library, truth):
    train, test = truth
    library.index(sample(train))
    others, whole = outcome(library, test, "water"), outcome(library, test)
    likeliest = [match.path for match in library.search("water", top=600) if match.score < 1]
    library.decide_all(
        Decision(path, **{"accept" if "water" in train.get(path, ()) else "reject": ["water"]}) for path in likeliest
    )
    (reported,) = library.index().fitted
    after, (mean_precision, decisions) = outcome(library, test, "water"), outcome(library, test)
    assert after[0] == pytest.approx(others[0]) and after[1].micro_recall == others[1].micro_recall
    assert mean_precision > whole[0]
    assert reported.at_threshold.precision == pytest.approx(decisions.micro_precision, abs=0.05)


def test_an_audit_finds_planted_faults(library, truth):
    random, labels = np.random.default_rng(0), {path: set(words) for path, words in truth[0].items()}
    uses, planted = sorted(word for words in labels.values() for word in words), set()
    paths = random.permutation([path for path, words in labels.items() if len(words) > 1]).tolist()
    for path in paths[:200]:
        word = next(word for word in random.choice(uses, 20).tolist() if word not in labels[path])
        planted.add((path, word, "wrong"))
    planted |= {(path, str(random.choice(sorted(labels[path]))), "missing") for path in paths[200:400]}
    for path, word, _ in planted:
        labels[path] ^= {word}
    library.index({path: sorted(words) for path, words in labels.items()})
    findings = library.audit(top=200)
    kinds = [finding.kind for finding in findings if finding[:3] in planted]
    assert kinds.count("wrong") >= 100 and kinds.count("missing") >= 50

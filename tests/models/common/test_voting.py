"""knn, lattice and mq on plain arrays."""

from functools import partial

import numpy as np
import pytest

from fastanno.errors import InputError
from fastanno.models import mq
from fastanno.models.common.metrics import one_word_map
from fastanno.models.knn import NearestNeighbours
from fastanno.models.lattice import Lattice
from fastanno.models.mq import MultipleQuantization
from fastanno.store.hdf5 import MappedFile, write_file
from tests.naive import guo

AsPrinted = partial(MultipleQuantization, rerank=False)
every_model = pytest.mark.parametrize(
    "make", [NearestNeighbours, Lattice, MultipleQuantization, AsPrinted], ids=["knn", "lattice", "mq", "printed"]
)


def collection(photos, seed=0, values=64):
    """Histograms of 12 kinds. A photo has its kind's word, and some of 6 words at random."""
    random, centres = np.random.default_rng(seed), np.random.default_rng(99).gamma(0.5, size=(12, values))
    kinds = random.integers(12, size=photos)
    rows = centres[kinds] * random.gamma(12, size=(photos, values))
    labels = np.hstack([np.eye(12, dtype=bool)[kinds], random.random((photos, 6)) < 0.2])
    return (rows / rows.sum(axis=1, keepdims=True)).astype(np.float32), labels


ROWS, LABELS = collection(600)
QUERIES, TRUTH = collection(300, seed=1)


@every_model
def test_learns_and_gives_the_same_bits_in_any_batch_and_from_a_file(make, tmp_path):
    model = make().fit(ROWS, LABELS, workers=2)
    saved = MappedFile(tmp_path, write_file(tmp_path, "model", model.state())).content
    restored = type(model).from_state(saved)
    assert restored.tuned() == model.tuned()
    for name in "predict_proba", "predict_log_relevance":
        scores = getattr(model, name)(QUERIES, workers=2)
        assert scores.dtype == np.float32 and np.isfinite(scores).all()
        assert (scores[:, :12].argmax(axis=1) == TRUTH[:, :12].argmax(axis=1)).mean() > 0.9
        alone = [getattr(restored, name)(QUERIES[at : at + 1]) for at in range(0, 300, 23)]
        np.testing.assert_array_equal(np.vstack(alone), scores[::23])
        assert getattr(model, name)(QUERIES[:0]).shape == (0, 18)
    assert scores.max() < 0 and one_word_map(scores[:, :12], TRUTH[:, :12]) > 0.9


@pytest.mark.parametrize("k", [1, 4, 100])
def test_words_are_ranked_by_votes_then_nearest_voter_then_frequency(k):
    labels = LABELS[:, np.unique(LABELS.sum(axis=0), return_index=True)[1]]
    model = NearestNeighbours(k).fit(ROWS, labels)
    voters = guo.nearest(guo.l1(QUERIES[:20], ROWS), k)[0]
    np.testing.assert_array_equal(model.voters(QUERIES[:20]), voters)
    expected = [guo.ranked_words(row, labels) for row in voters]
    assert np.argsort(-model.predict_proba(QUERIES[:20])).tolist() == expected


def test_the_order_of_the_vocabulary_decides_nothing():
    random = np.random.default_rng(0)
    labels, order = random.permuted(np.tile(np.arange(600) < 40, (50, 1)), axis=1).T, random.permutation(50)
    plain, shuffled = (NearestNeighbours(3).fit(ROWS, y).predict_proba(QUERIES) for y in (labels, labels[:, order]))
    np.testing.assert_array_equal(plain[:, order], shuffled)
    assert all(len(set(row)) == 50 for row in plain)


@every_model
def test_a_withheld_photo_hears_neither_itself_nor_its_copies(make):
    held_out = make(1).fit(np.repeat(ROWS[:100], 3, axis=0), np.repeat(np.eye(100), 3, axis=0)).held_out
    assert held_out.probabilities[np.arange(300), held_out.photos // 3].max() < 0.01
    assert (held_out.probabilities.max(axis=1) == 1).all()


def test_noisy_keywords_call_for_more_neighbours():
    random = np.random.default_rng(0)
    five_a_kind = np.repeat(LABELS[:, :12], 5, axis=1)
    noisy = np.where(random.random((600, 1)) < 0.5, random.permutation(five_a_kind), five_a_kind)
    assert NearestNeighbours().fit(ROWS, noisy).tuned()["neighbours"] >= 7


def test_as_printed_takes_the_photos_that_share_most_codes():
    model = AsPrinted(7).fit(ROWS, LABELS)
    expected = guo.nearest(64 - guo.shared_counts(guo.codes(QUERIES[:30], ROWS), guo.codes(ROWS, ROWS)), 7)
    np.testing.assert_array_equal(model.voters(QUERIES[:30]), expected[0])
    np.testing.assert_array_equal(model.nearest(QUERIES[:30], ROWS, 7), expected)


def test_a_query_that_shares_no_code_gets_the_nearest_finest_codes():
    query = ROWS[:1] + 1  # above every median of the coarse codes
    query[0, ::2] -= 1.5
    query[0, 1::2] += 1.5
    counts = guo.shared_counts(guo.codes(query, ROWS[:20]), guo.codes(ROWS[:20], ROWS[:20]))[0]
    sharing = [photo for photo in np.argsort(-counts, kind="stable") if counts[photo]]
    finest = [guo.codes(rows, ROWS[:20], [64]).T for rows in (query, ROWS[:20])]
    others = [photo for photo in guo.nearest(guo.hamming(*finest), 20)[0][0] if photo not in sharing]
    assert len(sharing) < 10
    assert AsPrinted(10).fit(ROWS[:20], LABELS[:20]).voters(query)[0].tolist() == (sharing + others)[:10]


@pytest.mark.parametrize("postings", [mq.POSTINGS, 1], ids=["from the index", "from the Hamming scan"])
@pytest.mark.parametrize("values", [8, 64, 100])
@pytest.mark.parametrize(("few", "scanned"), [(5000, 0), (0, 0), (0, 5000)], ids=["exact rows", "bytes", "no index"])
def test_reranking_finds_nearly_the_exact_neighbours(monkeypatch, postings, values, few, scanned):
    monkeypatch.setattr(mq, "SCANNED_PHOTOS", scanned)
    monkeypatch.setattr(mq, "FEW_PHOTOS", few)
    monkeypatch.setattr(mq, "POSTINGS", postings)
    (rows, labels), queries = collection(3000, values=values), collection(50, 1, values)[0]
    found, distances = MultipleQuantization(5).fit(rows, labels).voters(queries), guo.l1(queries, rows)
    assert np.take_along_axis(distances, found, axis=1).mean() < 1.03 * guo.nearest(distances, 5)[1].mean()
    assert all(len(set(row)) == 5 for row in found)


def test_a_small_collection_is_ranked_by_its_exact_rows():
    found = MultipleQuantization(20).fit(ROWS, LABELS).voters(QUERIES)
    np.testing.assert_array_equal(found, guo.nearest(guo.l1(QUERIES, ROWS), 20)[0])


@pytest.mark.parametrize("scanned", [0, 5000])
def test_ranking_by_bytes_is_the_same_in_any_batch_and_from_a_file(monkeypatch, tmp_path, scanned):
    monkeypatch.setattr(mq, "SCANNED_PHOTOS", scanned)
    monkeypatch.setattr(mq, "FEW_PHOTOS", 0)
    test_learns_and_gives_the_same_bits_in_any_batch_and_from_a_file(MultipleQuantization, tmp_path)


@every_model
def test_a_model_does_not_follow_later_changes_to_its_rows(make):
    rows = ROWS.copy()
    model = make(3).fit(rows, LABELS)
    before = model.voters(QUERIES)
    rows[:] = 0
    np.testing.assert_array_equal(model.voters(QUERIES), before)


@pytest.mark.parametrize("bins", [2, 5])
def test_lattice_distance_is_the_steps_between_cells(bins):
    low, high = np.quantile(ROWS.astype(float), [0.01, 0.99], axis=0)
    ours, theirs = (np.floor((rows - low) / (high - low) * bins).clip(0, bins - 1) for rows in (QUERIES[:9], ROWS))
    model, expected = Lattice(6, bins).fit(ROWS, LABELS), guo.nearest(guo.l1(ours, theirs), 6)
    np.testing.assert_array_equal(model.nearest(QUERIES[:9], ROWS, 6), expected)
    np.testing.assert_array_equal(model.voters(QUERIES[:9]), expected[0])
    assert model.tuned() == {"neighbours": 6, "bins": bins}


@every_model
def test_nearest_takes_any_rows(make):
    model = make().fit(ROWS[:50], LABELS[:50])
    positions, distances = model.nearest(QUERIES[[7, 3]], QUERIES[:10], 99)
    assert positions.shape == (2, 10) and positions[:, 0].tolist() == [7, 3]
    assert not distances[:, 0].any() and (np.diff(distances) >= 0).all()
    assert model.nearest(QUERIES[:2], QUERIES[:0], 3)[0].shape == (2, 0)
    assert model.nearest(QUERIES[:0], QUERIES, 3)[1].shape == (0, 3)


@every_model
@pytest.mark.parametrize(
    "rows",
    [ROWS[:1], ROWS[:2], np.zeros((3000, 3)), ROWS[:9] * 1e30, ROWS[:9] * 1e-40],
    ids=["one", "two", "equal", "huge", "tiny"],
)
def test_odd_collections_still_give_probabilities(make, rows):
    for k in None, 1000:
        model = make(k).fit(rows, np.ones((len(rows), 1)))
        assert (model.predict_proba(np.vstack([rows[:2], np.ones_like(rows[:1])])) == 1).all()


@pytest.mark.parametrize("make", [MultipleQuantization, AsPrinted, partial(Lattice, bins=128)])
def test_codes_and_index_take_at_most_1_kb_a_photo(make):
    small, large = (make(5).fit(ROWS[:n], LABELS[:n]).state() for n in (280, 600))
    grown = sum(v.nbytes - small[k].nbytes for k, v in large.items() if hasattr(v, "nbytes") and "keyword" not in k)
    assert grown / 320 <= 1024


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: NearestNeighbours(0).fit(ROWS, LABELS), "neighbours must be a whole number from 1 to 1,000"),
        (lambda: MultipleQuantization(2.5).fit(ROWS, LABELS), "neighbours must be"),
        (lambda: Lattice(bins=1).fit(ROWS, LABELS), "bins must be a whole number from 2 to 128"),
        (lambda: MultipleQuantization(rerank="no").fit(ROWS, LABELS), "rerank must be"),
        (lambda: Lattice().predict_proba(ROWS), "call fit"),
        (lambda: Lattice().fit(ROWS, LABELS[1:]), "labels must have the shape"),
        (lambda: Lattice().fit(ROWS[:9], LABELS[:9]).predict_proba(ROWS[:, 1:]), r"\(photos, 64\)"),
        (lambda: Lattice().fit(ROWS[:9], LABELS[:9]).nearest(ROWS, ROWS, -1), "count must be"),
        (lambda: MultipleQuantization().fit(np.ones((2, 20_000)), LABELS[:2]), "at most 16,384 values"),
    ],
)
def test_bad_input_is_refused(act, message):
    with pytest.raises(InputError, match=message):
        act()

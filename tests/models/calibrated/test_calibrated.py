import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from fastanno.errors import InputError
from fastanno.models.calibrated.model import CalibratedRidge
from fastanno.models.common.metrics import WordCounts, calibration_error, one_word_map

FEW, MANY = {}, {"landmarks": 256}
both_ways = pytest.mark.parametrize("settings", [FEW, MANY], ids=["exact", "landmarks"])


def task(count, seed=0, width=60, words=12):
    """Rows, and words that are likely, but not sure, along some directions."""
    directions = np.random.default_rng(99).normal(size=(width, words)) / width**0.5
    random = np.random.default_rng(seed)
    rows = random.normal(size=(count, width)).astype(np.float32)
    return rows, random.random((count, words)) < expit(3 * rows @ directions - np.linspace(-2, 4, words))


@pytest.fixture(scope="module", params=[FEW, MANY], ids=["exact", "landmarks"])
def model(request):
    return CalibratedRidge(**request.param).fit(*task(900), workers=1)


def test_it_is_calibrated_and_ranks_nearly_as_well_as_the_true_model_family(model):
    (rows, labels), (queries, truth) = task(900), task(1500, seed=1)
    peer = np.transpose([LogisticRegression().fit(rows, word).decision_function(queries) for word in labels.T])
    assert one_word_map(model.predict_log_relevance(queries), truth) > one_word_map(peer, truth) - 0.07
    assert calibration_error(model.predict_proba(queries), truth) < 0.04


def test_no_other_threshold_is_much_better(model):
    queries, truth = task(1500, seed=1)
    probabilities = model.predict_proba(queries)
    best = max(WordCounts.count(probabilities >= bar, truth).micro_f1 for bar in np.arange(0.1, 0.9, 0.05))
    assert WordCounts.count(probabilities >= model.threshold, truth).micro_f1 > best - 0.005


def test_a_row_gets_the_same_bits_in_any_batch(model):
    queries = task(211, seed=1)[0]
    together = model.predict_proba(queries, workers=2)
    assert np.array_equal(together[::-1], model.predict_proba(queries[::-1], workers=1))
    assert np.array_equal(together[:20], [model.predict_proba(row[None])[0] for row in queries[:20]])
    assert model.predict_proba(queries[:0]).shape == (0, 12)


def test_its_state_restores_it(model):
    queries, restored = task(5, seed=1)[0], CalibratedRidge.from_state(model.state())
    assert np.array_equal(restored.predict_proba(queries), model.predict_proba(queries))
    assert restored.tuned() == model.tuned()


@pytest.mark.parametrize("scale", [2, 1e4, 1e37])
def test_a_strange_row_gets_no_word_not_even_a_frequent_one(model, scale):
    queries = task(20, seed=1)[0] * np.float32(scale)
    assert model.predict_proba(queries).max() < 0.05 and np.isfinite(model.predict_log_relevance(queries)).all()


def test_nearest_finds_the_original(model):
    rows = task(300, seed=1)[0]
    positions, distances = model.nearest(rows[[7, 250]] + 0.01, rows, 4)
    assert positions[:, 0].tolist() == [7, 250] and (np.diff(distances) > 0).all() and distances[:, 0].max() < 0.1
    assert model.nearest(rows[:1], rows[:2], 9)[1].tolist()[0][0] == 0


@both_ways
def test_a_fit_is_the_same_with_any_workers_and_reads_few_rows_at_once(settings):
    rows, labels = task(700)

    class Lazy:
        shape, most = rows.shape, 0

        def __len__(self):
            return len(rows)

        def __getitem__(self, which):
            Lazy.most = max(Lazy.most, len(rows[which]))
            return rows[which]

    one = CalibratedRidge(**settings).fit(rows, labels, workers=1)
    three = CalibratedRidge(**settings).fit(Lazy(), csr_array(labels), workers=3)
    assert all(np.array_equal(value, three.state()[name]) for name, value in one.state().items())
    assert Lazy.most <= one.landmarks


@both_ways
def test_bursts_flatter_neither_the_held_out_scores_nor_the_calibration(settings):
    (rows, labels), (queries, truth) = task(300), task(1500, seed=1)
    frames = np.random.default_rng(0).permutation(np.arange(300).repeat(4))
    bursts = rows[frames] + 0.25 * task(len(frames), seed=2)[0]
    model = CalibratedRidge(**settings).fit(bursts, labels[frames])
    claimed = WordCounts.count(model.held_out.probabilities >= model.threshold, labels[frames][model.held_out.photos])
    probabilities = model.predict_proba(queries)
    assert claimed.micro_f1 < WordCounts.count(probabilities >= model.threshold, truth).micro_f1 + 0.02
    assert calibration_error(probabilities, truth) < 0.05


@pytest.mark.parametrize("words", [1, 3, 40])
def test_words_that_mean_nothing_are_not_learned(words):
    random, scores = np.random.default_rng(0), []
    for seed in range(6):
        labels = random.random((60, words)) < (0.5 if words < 9 else 0.05)
        held_out = CalibratedRidge().fit(task(60, seed)[0], labels).held_out
        scores.append(np.corrcoef(held_out.probabilities.ravel(), labels.ravel())[0, 1])
    assert np.mean(scores) < 0.08


@pytest.mark.parametrize("spread", [0.02, 0.3, 1])
@pytest.mark.parametrize(("width", "classes", "each"), [(2, 4, 50), (64, 3, 10), (64, 20, 12)])
def test_clear_classes_are_learned(width, classes, each, spread):
    random = np.random.default_rng(0)
    centres, own = (8 * np.linalg.qr(random.normal(size=(64, 64)))[0][:classes], np.arange(classes).repeat(each))
    centres = np.array([[4, 4], [9, 9], [-4, 4], [4, -4]]) if width == 2 else centres
    rows, queries = centres[own] + spread * random.normal(size=(2, len(own), width))
    model = CalibratedRidge().fit(rows, np.eye(classes)[own])
    assert WordCounts.count(model.predict_proba(queries) >= model.threshold, np.eye(classes)[own] > 0).micro_f1 > 0.9


def test_a_rare_and_scattered_kind_of_photo_is_still_familiar():
    (rows, labels), odd = task(900), 1.5 * task(30, seed=1)[0] + 3
    model = CalibratedRidge().fit(np.r_[rows, odd[:8]], np.c_[np.r_[labels, np.zeros((8, 12))], np.arange(908) >= 900])
    assert model.predict_proba(odd[8:])[:, -1].min() > model.threshold
    assert model.predict_proba(-odd).max() < 0.05


@pytest.mark.parametrize(("count", "cap"), [(1, 0.2), (2, 0.45), (5, 0.85)])
def test_a_few_photos_give_humble_probabilities(count, cap):
    rows = task(50)[0]
    model = CalibratedRidge().fit(rows[:count], np.c_[np.ones(count), np.eye(count)])
    assert model.predict_proba(rows).max() < cap and np.isfinite(model.held_out.log_relevance).all()


@both_ways
@pytest.mark.parametrize("kind", ["equal", "one column", "huge", "tiny", "two rows over", "low rank"])
def test_odd_rows_give_finite_results(settings, kind):
    rows, labels = task(300, width=600, words=3)
    labels[:, 2] = False
    rows = {
        "equal": rows * 0 + 3,
        "one column": rows[:, :1],
        "huge": rows * np.float32(1e37),
        "tiny": rows * np.float32(1e-37),
        "two rows over": rows[np.arange(300) % 2],
        "low rank": rows[:, :3] @ rows[:3],
    }[kind]
    model = CalibratedRidge(**settings).fit(rows, labels)
    assert np.isfinite(model.held_out.log_relevance).all() and np.isfinite(model.predict_log_relevance(rows)).all()
    assert model.predict_proba(rows)[:, 2].max() < 0.05


def test_many_landmarks_in_a_plane():
    rows = task(3300, width=2)[0]
    labels = np.c_[rows[:, 0] > 0, np.square(rows).sum(axis=1) < 1]
    model = CalibratedRidge(landmarks=2048).fit(rows[:3000], labels[:3000])
    assert WordCounts.count(model.predict_proba(rows[3000:]) >= model.threshold, labels[3000:]).micro_f1 > 0.95


def test_five_thousand_words():
    random = np.random.default_rng(0)
    themes, words = random.integers(60, size=700), random.permutation(5000)[:4800].reshape(60, 80)
    rows, labels = (random.normal(size=(60, 40))[themes] + random.normal(size=(700, 40)), np.zeros((700, 5000), bool))
    np.put_along_axis(labels, words[themes[:, None], random.integers(80, size=(700, 30))], True, axis=1)
    best = CalibratedRidge().fit(rows[:600], labels[:600]).predict_proba(rows[600:]).argmax(axis=1)
    assert np.mean([word in words[theme] for word, theme in zip(best, themes[600:], strict=True)]) > 0.9


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda rows, labels: CalibratedRidge().predict_proba(rows), "has not learned yet"),
        (lambda rows, labels: CalibratedRidge(landmarks=1).fit(rows, labels), "landmarks must be a whole number"),
        (lambda rows, labels: CalibratedRidge(dimensions=1e3).fit(rows, labels), "dimensions must be a whole number"),
        (lambda rows, labels: CalibratedRidge(blocks=[(5, 1)]).fit(rows, labels), "cover the rows' 60"),
        (lambda rows, labels: CalibratedRidge(blocks=[30, 30]).fit(rows, labels), "cover the rows' 60"),
        (lambda rows, labels: CalibratedRidge().fit(rows, labels[:3]), "labels must have the shape"),
        (lambda rows, labels: CalibratedRidge().fit(rows * np.nan, labels), "must be finite"),
        (lambda rows, labels: CalibratedRidge().fit(rows[0], labels), "rows must have the shape"),
        (lambda rows, labels: CalibratedRidge().fit(np.zeros((9, 40_000)), labels), "too many"),
        (lambda rows, labels: CalibratedRidge().fit(rows, labels).predict_proba(rows[:, 1:]), "photos, 60"),
    ],
)
def test_bad_input_is_explained(act, message):
    with pytest.raises(InputError, match=message):
        act(*task(9))


@pytest.mark.parametrize("counts", [[6], [5, 6, 6, 6, 7]])
def test_words_with_like_counts_do_not_betray_held_out_photos(counts):
    random, classes = np.random.default_rng(0), np.arange(40).repeat(np.resize(counts, 40))
    centres, labels = random.normal(size=(40, 30)), np.eye(40, dtype=bool)[classes]
    rows, new = (centres[classes] + 1.3 * random.normal(size=(240, 30)) for _ in range(2))
    model = CalibratedRidge().fit(rows, labels)
    held_out, fresh = (
        WordCounts.count(p >= model.threshold, labels) for p in (model.held_out.probabilities, model.predict_proba(new))
    )
    assert fresh.micro_f1 > 0.5 and abs(held_out.micro_f1 - fresh.micro_f1) < 0.15


def test_long_bursts_are_held_out_whole():
    random = np.random.default_rng(0)
    rows = random.normal(size=(30, 40)).repeat(40, axis=0) + 0.4 * random.normal(size=(1200, 40))
    labels = (random.random((30, 5)) < 0.3).repeat(40, axis=0)
    assert one_word_map(CalibratedRidge(burst=64).fit(rows, labels).held_out.probabilities, labels) < 0.6


@pytest.mark.parametrize("blocks", [[(4, 1), (4,)], [(8, np.nan)], [(8, np.inf)], [(4.5, 1), (3.5, 1)], [], 8])
def test_bad_blocks_are_explained(blocks):
    with pytest.raises(InputError, match="blocks must be"):
        CalibratedRidge(blocks=blocks).fit(np.eye(8), np.eye(8))

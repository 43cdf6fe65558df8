"""Every public model as a scikit-learn estimator."""

import pickle
import subprocess
import sys
from contextlib import suppress
from unittest import SkipTest

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

from fastanno import CalibratedRidge, EmdKDE, GaussianKDE, Lattice, MultipleQuantization, NearestNeighbours
from fastanno.errors import InputError
from fastanno.models.common.voting import Voting

ON_VECTORS = [CalibratedRidge, GaussianKDE, NearestNeighbours, Lattice, MultipleQuantization]
each_model = pytest.mark.parametrize("make", [*ON_VECTORS, EmdKDE])
pytestmark = pytest.mark.filterwarnings("ignore:.*does not inherit from")

_WORDING = "the input is refused, but in other words than scikit-learn's"
NOT_APPLICABLE = {
    "check_fit_score_takes_y": "the arguments are called rows and labels",
    "check_dont_overwrite_parameters": "held_out, threshold and curve are documented without a final underscore",
    "check_supervised_y_2d": "one column of labels is the matrix of one word, not a vector of classes",
    "check_dtype_object": "rows that are not numbers raise InputError, which is a ValueError and not a TypeError",
    "check_n_features_in_after_fitting": _WORDING,
    "check_estimators_empty_data_messages": _WORDING,
    "check_fit2d_predict1d": _WORDING,
}
NOT_FOR_VOTES = {"check_classifiers_multilabel_output_format_predict_proba": "a unanimous vote is exactly 1"}
ROWS = np.random.default_rng(0).normal(size=(240, 3))
WORDS = ROWS > 0.3
CLASSES = np.array(["dog", "cat", "eel"])[ROWS.argmax(axis=1)]


def rows_for(make, rows=ROWS):
    """For EmdKDE, signatures of one cluster."""
    return np.insert(rows, 0, 1, axis=1)[:, None] if make is EmdKDE else rows


@pytest.mark.parametrize("make", ON_VECTORS)  # scikit-learn has no checks for rows that are matrices
def test_scikit_learns_checks(make):
    # With narrow kernels, predict_log_proba stays finite where the checks expect the logarithm of 0.
    model = make(bandwidth=1) if make is GaussianKDE else make()
    for estimator, check in estimator_checks_generator(model):
        name = getattr(check, "func", check).__name__
        if name not in NOT_APPLICABLE and not (name in NOT_FOR_VOTES and isinstance(model, Voting)):
            with suppress(SkipTest):  # for methods that the models lack, and for other array libraries
                check(estimator)


@each_model
@pytest.mark.parametrize("labels", [WORDS, CLASSES], ids=["words", "classes"])
def test_model_selection(make, labels):
    rows = rows_for(make)
    pipeline = make_pipeline("passthrough" if make is EmdKDE else StandardScaler(), make())
    assert cross_val_score(pipeline, rows, labels, cv=2, error_score="raise").min() > 0.7
    assert (cross_val_predict(pipeline, rows, labels, cv=2) == labels).mean() > 0.75
    assert cross_val_predict(pipeline, rows, labels, cv=2, method="predict_proba").shape == (240, 3)


@pytest.mark.parametrize(
    ("make", "name", "values"),
    [(GaussianKDE, "bandwidth", [100, 0.3]), (EmdKDE, "bandwidth", [100, 0.3]), (Lattice, "neighbours", [120, 5])],
)
def test_a_grid_search_finds_the_better_setting(make, name, values):
    search = GridSearchCV(make(), {name: np.array(values)}, cv=2, scoring="f1_macro").fit(rows_for(make), WORDS)
    assert search.best_estimator_.tuned()[name] == values[1]


@each_model
def test_a_clone_has_the_parameters_and_a_pickle_has_everything(make):
    rows = rows_for(make)
    model = make().fit(rows, CLASSES)
    assert model.get_params() == make().get_params() and not hasattr(clone(model), "classes_")
    again = pickle.loads(pickle.dumps(model))
    assert again.get_params() == model.get_params() and again.tuned() == model.tuned()
    np.testing.assert_array_equal(again.predict(rows), model.predict(rows))
    np.testing.assert_array_equal(again.predict_proba(rows), model.predict_proba(rows))
    np.testing.assert_array_equal(again.held_out.probabilities, model.held_out.probabilities)
    assert repr(pickle.loads(pickle.dumps(make()))) == f"{make.__name__}()"


@pytest.mark.parametrize(
    "labels",
    [
        CLASSES.tolist(),
        CLASSES == "cat",
        ROWS.argmax(axis=1) * -7,
        ROWS.argmax(axis=1).astype(float),
        ROWS.argmax(axis=1).astype("datetime64[D]"),
        pd.Series(CLASSES, dtype="category", index=range(240, 0, -1)),
    ],
)
def test_classes_of_any_type(labels):
    model = NearestNeighbours().fit(pd.DataFrame(ROWS), labels)
    np.testing.assert_array_equal(model.classes_, np.unique(labels))
    assert model.score(ROWS, labels) == np.mean(model.predict(ROWS) == np.asarray(labels)) > 0.9
    np.testing.assert_allclose(model.predict_proba(ROWS).sum(axis=1), 1, rtol=1e-6)


def test_classes_are_tuned_for_one_answer():
    """Five words a photo would be all three classes, whatever the setting."""
    rows = np.random.default_rng(0).random((600, 2))
    squares = (rows * 8).astype(int).sum(axis=1) % 3
    assert NearestNeighbours().fit(rows, squares).tuned()["neighbours"] <= 5


@each_model
def test_a_matrix_of_words_is_predicted_about_as_dense_as_it_was_given(make):
    rows, labels = rows_for(make), csr_array(WORDS.astype(np.int8))
    model = make().fit(rows, labels)
    given = model.predict(rows)
    assert given.dtype == np.int8 and given.mean() == pytest.approx(WORDS.mean(), abs=0.06)
    assert model.score(rows, labels) == pytest.approx(f1_score(WORDS, given, average="micro"))


@each_model
def test_a_group_is_held_out_together(make):
    """Each event has a word of its own, and more photos than a burst has, or than a search spares."""
    random = np.random.default_rng(0)
    event = np.arange(4).repeat(120)
    rows, labels = rows_for(make, 2 * random.normal(size=(4, 3))[event] + random.random((480, 3))), np.eye(4)[event]
    alone, together = (make().fit(rows, labels, groups=g).held_out for g in (None, np.array([*"abcd"])[event]))
    assert (alone.probabilities.argmax(axis=1) == event[alone.photos]).mean() > 0.6
    assert (together.probabilities.argmax(axis=1) == event[together.photos]).mean() < 0.3
    assert together.probabilities.max(axis=1).min() > 0.001  # the other events still speak


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda model: model.fit(ROWS, ROWS[:, 0]), "not continuous"),
        (lambda model: model.fit(ROWS[:3], ["a", None, "b"]), "no None or NaN"),
        (lambda model: model.fit(ROWS[:3], [1, np.nan, 2]), "no None or NaN"),
        (lambda model: model.fit(ROWS[:2], [["a"], ["a", "b"]]), "differ in length"),
        (lambda model: model.fit(ROWS[:2], pd.Series([["a"], ["a", "b"]])), "MultiLabelBinarizer"),
        (lambda model: model.fit(ROWS, CLASSES[1:]), r"labels must have the shape \(240,\)"),
        (lambda model: model.fit(ROWS, CLASSES, groups=[1, 2]), r"groups must have the shape \(240,\)"),
        (lambda model: model.fit(ROWS, CLASSES, groups=np.ones(240)), "two different values"),
        (lambda model: model.fit(ROWS[:0], CLASSES[:0]), "no rows"),
        (lambda model: model.fit(ROWS[:, :0], CLASSES), "rows must have the shape"),
        (lambda model: model.fit(csr_array(ROWS), CLASSES), "not sparse"),
        (lambda model: model.fit(ROWS, CLASSES).predict(ROWS[0]), r"\(photos, 3\)"),
        (lambda model: model.fit(ROWS, CLASSES).predict(ROWS[:, :2]), r"\(photos, 3\)"),
        (lambda model: model.fit(ROWS, CLASSES).score(ROWS, WORDS), "labels must have the shape"),
        (lambda model: model.set_params(width=1), "no parameter 'width'"),
    ],
)
def test_bad_input_is_explained(act, message):
    with pytest.raises(InputError, match=message):
        act(GaussianKDE())


def test_models_work_without_scikit_learn():
    script = """
import sys, pickle
sys.modules["sklearn"] = None
from fastanno import NearestNeighbours
model = NearestNeighbours().set_params(neighbours=1).fit([[0], [1], [9]], ["a", "a", "b"])
assert pickle.loads(pickle.dumps(model)).predict([[8]]) == "b"
"""
    subprocess.run([sys.executable, "-c", script], check=True)

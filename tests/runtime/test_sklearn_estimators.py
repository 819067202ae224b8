import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.multiclass import OutputCodeClassifier

from neolink import NeolinkError
from neolink.runtime import sklearn_estimators


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "estimator",
    ["knn", "logistic", RidgeClassifier(), OutputCodeClassifier(LogisticRegression(), code_size=6)],
)
def test_scales_and_gaps_do_not_matter(estimator, classes):
    rng = np.random.default_rng(0)
    target = np.arange(120) % classes
    signal = (np.eye(classes)[target] + rng.normal(0, 0.1, (120, classes))) * 1e-6
    features = np.column_stack([signal, rng.normal(0, 1e6, 120), np.full(120, np.nan)])
    features[::7, -2] = np.nan
    model = sklearn_estimators.fit(
        sklearn_estimators.prepared(estimator), features[:80], target[:80]
    )
    chances = sklearn_estimators.probabilities(model, features[80:])
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert (chances.argmax(axis=1) == target[80:]).all()


def test_knn_with_fewer_rows_than_neighbours():
    model = sklearn_estimators.fit(sklearn_estimators.prepared("knn"), np.eye(3), np.arange(3))
    assert model.predict(np.eye(3)).tolist() == [0, 1, 2]


def test_the_copy_is_seeded_and_the_original_untouched():
    forest = RandomForestClassifier()
    assert sklearn_estimators.resolve(forest, random_state=3).random_state == 3
    assert forest.random_state is None
    assert sklearn_estimators.resolve(RandomForestClassifier(random_state=7)).random_state == 7


def test_every_name_suits_its_task():
    for task, named in sklearn_estimators.NAMED.items():
        for name, (path, _) in named.items():
            assert path.endswith(type(sklearn_estimators.resolve(name, task)).__name__)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        ("logistik", "Did you mean 'logistic'"),
        (LinearRegression(), "LinearRegression is not an estimator that can classify"),
        (LogisticRegression, "must be a scikit-learn estimator"),
    ],
)
def test_unsuitable_estimators(estimator, message):
    with pytest.raises(NeolinkError, match=message):
        sklearn_estimators.prepared(estimator)

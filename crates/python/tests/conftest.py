import pytest
import tuidao
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.datasets import load_diabetes, load_iris

ESTIMATORS = [
    value
    for value in map(vars(tuidao).get, tuidao.__all__)
    if isinstance(value, type) and issubclass(value, BaseEstimator)
]


def small(cls):
    """An estimator with settings that keep the tests quick and repeatable."""
    wanted = {"n_estimators": 5, "n_clusters": 3, "random_state": 0}
    estimator = cls()
    return estimator.set_params(**{k: v for k, v in wanted.items() if k in estimator.get_params()})


def outputs(estimator, X):
    name = "predict_proba" if is_classifier(estimator) else "predict"
    return getattr(estimator, name if hasattr(estimator, name) else "transform")(X)


@pytest.fixture(params=ESTIMATORS, ids=lambda cls: cls.__name__)
def case(request):
    """Each estimator, with a frame and a target that suit it."""
    estimator = small(request.param)
    if is_regressor(estimator):
        X, y = load_diabetes(return_X_y=True, as_frame=True)
        return estimator, X.iloc[:, :4], y.to_numpy()
    iris = load_iris(as_frame=True)
    return estimator, iris.data, iris.target_names[iris.target]

"""scikit-learn's own checks, on every estimator that the package exports."""

from conftest import ESTIMATORS, small
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)


def excused(estimator):
    if type(estimator).__name__.startswith(("RandomForest", "KMeans", "MiniBatchKMeans")):
        checks = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
        return dict.fromkeys(checks, "the fit draws rows at random")
    if type(estimator).__name__.endswith("Encoder"):
        return {"check_sample_weight_equivalence_on_dense_data": "rows of weight 0 are unknown"}
    return {}


@parametrize_with_checks([small(cls) for cls in ESTIMATORS], expected_failed_checks=excused)
def test_scikit_learn_check(estimator, check):
    check(estimator)


def test_renamed_or_reordered_columns_are_refused(case):
    check_dataframe_column_names_consistency(type(case[0]).__name__, case[0])

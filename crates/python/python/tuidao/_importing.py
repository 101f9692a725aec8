"""Reading XGBoost's and LightGBM's models."""

from os import PathLike
from typing import Any

from tuidao import _tuidao
from tuidao._load import estimator_for


def import_model(path: str | PathLike[str]) -> Any:
    """Read XGBoost's JSON or UBJSON, or LightGBM's text, as a fitted estimator.

    It is a `BoostingClassifier` or a `BoostingRegressor`, as the file says, and takes the frame
    that the model was trained on. In an array of numbers, a category is its code. A damaged file,
    or one that uses what is not supported, is a `ValueError`.
    """
    return estimator_for(_tuidao.import_boosting(path))

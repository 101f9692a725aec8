"""Reading XGBoost's and LightGBM's models."""

from os import PathLike
from typing import Any

from tuidao import _tuidao
from tuidao._load import estimator_for


def import_model(path: str | PathLike[str]) -> Any:
    """Read XGBoost's JSON or LightGBM's text as a `BoostingClassifier` or `BoostingRegressor`.

    Classes are numbered from 0, and a category column takes the codes that it had in training. A
    damaged file, or one that uses what is not supported, is a `ValueError`.
    """
    return estimator_for(_tuidao.import_boosting(path))

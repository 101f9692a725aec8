"""The estimators of `tuidao`, for Dask arrays and data frames on a `distributed.Client`.

They take the same parameters and learn the same models. Predictions on a Dask collection are lazy,
and input that is in memory is handled in this process.
"""

try:
    import dask.array  # noqa: F401
    import dask.dataframe  # noqa: F401
    import distributed  # noqa: F401
except ImportError as error:
    raise ImportError("tuidao.dask needs Dask; run: pip install 'tuidao[dask]'") from error

from tuidao.dask._boosting import BoostingClassifier, BoostingRegressor
from tuidao.dask._forests import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from tuidao.dask._glm import GammaRegressor, PoissonRegressor, TweedieRegressor
from tuidao.dask._merged import (
    PCA,
    ElasticNet,
    KMeans,
    Lasso,
    LinearRegression,
    LogisticRegression,
    Ridge,
    StandardScaler,
)

__all__ = [
    "PCA",
    "BoostingClassifier",
    "BoostingRegressor",
    "ElasticNet",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GammaRegressor",
    "KMeans",
    "Lasso",
    "LinearRegression",
    "LogisticRegression",
    "PoissonRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "Ridge",
    "StandardScaler",
    "TweedieRegressor",
]

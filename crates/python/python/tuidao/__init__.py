"""scikit-learn estimators that run in Rust: right on badly scaled data, and fast.

Change ``from sklearn.linear_model import Ridge`` to ``from tuidao import Ridge``. A model that
``save`` writes loads in Rust, and predicts the same bits there.
"""

from tuidao._lasso import ElasticNet, ElasticNetCV, Lasso, LassoCV, enet_path, lasso_path
from tuidao._least_squares import GradientDescentRegressor, LinearRegression, Ridge, RidgeCV
from tuidao._load import load
from tuidao._logistic import LogisticRegression
from tuidao._summary import Summary
from tuidao._transformers import PCA, StandardScaler
from tuidao._tuidao import __version__

__all__ = [
    "PCA",
    "ElasticNet",
    "ElasticNetCV",
    "GradientDescentRegressor",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "Ridge",
    "RidgeCV",
    "StandardScaler",
    "Summary",
    "__version__",
    "enet_path",
    "lasso_path",
    "load",
]

"""scikit-learn estimators that run in Rust: right on badly scaled data, and fast.

Change ``from sklearn.linear_model import Ridge`` to ``from tuidao import Ridge``. A model that
``save`` writes loads in Rust, and predicts the same bits there.
"""

from tuidao import plot, tabular
from tuidao._boosting import BoostingClassifier, BoostingRegressor
from tuidao._clustering import (
    calinski_harabasz_score,
    davies_bouldin_score,
    silhouette_samples,
    silhouette_score,
)
from tuidao._dbscan import DBSCAN
from tuidao._encoders import OneHotEncoder, OrdinalEncoder
from tuidao._files import read_table
from tuidao._forests import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from tuidao._glm import GammaRegressor, PoissonRegressor, TweedieRegressor
from tuidao._importing import import_model
from tuidao._kmeans import KMeans, MiniBatchKMeans, kmeans_plusplus
from tuidao._lasso import ElasticNet, ElasticNetCV, Lasso, LassoCV, enet_path, lasso_path
from tuidao._least_squares import GradientDescentRegressor, LinearRegression, Ridge, RidgeCV
from tuidao._load import load
from tuidao._logistic import LogisticRegression, LogisticRegressionCV
from tuidao._onnx import to_onnx
from tuidao._preparing import MinMaxScaler, SimpleImputer
from tuidao._ranker import BoostingRanker
from tuidao._skops import skops_types
from tuidao._summary import Summary
from tuidao._target_encoder import TargetEncoder
from tuidao._transformers import PCA, StandardScaler, TruncatedSVD
from tuidao._trees import DecisionTreeClassifier, DecisionTreeRegressor
from tuidao._tuidao import __version__

__all__ = [
    "DBSCAN",
    "PCA",
    "BoostingClassifier",
    "BoostingRanker",
    "BoostingRegressor",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ElasticNet",
    "ElasticNetCV",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GammaRegressor",
    "GradientDescentRegressor",
    "KMeans",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "MinMaxScaler",
    "MiniBatchKMeans",
    "OneHotEncoder",
    "OrdinalEncoder",
    "PoissonRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "Ridge",
    "RidgeCV",
    "SimpleImputer",
    "StandardScaler",
    "TargetEncoder",
    "TruncatedSVD",
    "TweedieRegressor",
    "Summary",
    "__version__",
    "calinski_harabasz_score",
    "davies_bouldin_score",
    "enet_path",
    "import_model",
    "kmeans_plusplus",
    "lasso_path",
    "load",
    "plot",
    "read_table",
    "silhouette_samples",
    "silhouette_score",
    "skops_types",
    "tabular",
    "to_onnx",
]

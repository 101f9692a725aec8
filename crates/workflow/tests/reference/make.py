"""Write scikit-learn's answers beside this file: python make.py."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from sklearn import datasets
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, OrdinalEncoder, StandardScaler


def gappy(x: np.ndarray) -> np.ndarray:
    i, j = np.indices(x.shape)
    return np.where((i + 3 * j) % 11 == 0, np.nan, x)


def steps() -> dict[str, Any]:
    x = gappy(datasets.load_iris().data)
    codes = np.round(np.where([True, False, True, False], x, datasets.load_iris().data))
    later = np.array([[5.0, 9.0, np.nan, 0.0], [8.0, 2.0, 7.0, 3.0]])
    pooling = {"sparse_output": False, "handle_unknown": "infrequent_if_exist"}
    unknown = {"handle_unknown": "use_encoded_value", "unknown_value": -1}
    encoders = {
        "one_hot": OneHotEncoder(**pooling),
        "one_hot_frequent": OneHotEncoder(min_frequency=0.1, **pooling),
        "one_hot_first_of_3": OneHotEncoder(max_categories=3, drop="first", **pooling),
        "ordinal": OrdinalEncoder(encoded_missing_value=-2, **unknown),
    }
    fills = ("mean", "median", "most_frequent")
    return (
        {name: encoder.fit(codes).transform(later) for name, encoder in encoders.items()}
        | {name: SimpleImputer(strategy=name).fit(x).statistics_ for name in fills}
        | {"min_max": MinMaxScaler((-1, 2), clip=True).fit(x).transform(np.nan_to_num(later))}
    )


def validation() -> dict[str, Any]:
    x, y = datasets.load_diabetes(return_X_y=True, scaled=False)
    x, groups = gappy(x), np.arange(len(y)) ** 2 % 31
    model = make_pipeline(SimpleImputer(), StandardScaler(), Ridge(alpha=30.0))
    folds = {
        "plain": KFold(4),
        "grouped": GroupKFold(4),
        "ordered": TimeSeriesSplit(4, gap=3, max_train_size=200),
    }
    grid = {"ridge__alpha": [0.1, 30.0, 1e3], "simpleimputer__strategy": ["mean", "median"]}
    search = GridSearchCV(model, grid, cv=KFold(4)).fit(x, y)
    scores = {
        name: cross_val_score(model, x, y, cv=list(cv.split(x, y, groups)))
        for name, cv in folds.items()
    }
    return scores | {
        "grid": search.cv_results_["mean_test_score"],
        "grid_best": np.array(search.best_index_),
        "grid_predictions": search.predict(x[:3]),
    }


if __name__ == "__main__":
    values = {"scikit-learn": sklearn.__version__} | steps() | validation()
    lines = [f'"{k}": {json.dumps(v, default=lambda a: a.tolist())}' for k, v in values.items()]
    Path(__file__).with_name("values.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")

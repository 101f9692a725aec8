"""Pickles each estimator, fitted, with rows and its outputs for them.

Run it under a release whose pickles must keep opening: `python make.py FORMAT_VERSION`. The data
are NumPy arrays and lists, as pandas does not promise that its own pickles open later.
"""

import gzip
import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import tuidao
from sklearn.base import BaseEstimator, is_classifier, is_regressor

rng = np.random.default_rng(0)
NUMBERS = {name: rng.normal(size=30).round(2).tolist() for name in "abc"}
MIXED = NUMBERS | {"c": ["red", "green", None, "blue", "red"] * 6}
TARGET = np.array(NUMBERS["a"]) + rng.normal(size=30) / 2
LABELS = np.array(["low", "mid", "top"])[np.digitize(TARGET, [-0.5, 0.5])]
SETTINGS = {
    "n_estimators": 3,
    "n_clusters": 3,
    "random_state": 0,
    "eps": 1.0,
    "alpha": 0.05,
    "max_depth": 3,
    "epochs": 20,
}


def record(cls):
    estimator = cls()
    estimator.set_params(**{k: v for k, v in SETTINGS.items() if k in estimator.get_params()})
    takes_text = any(word in cls.__name__ for word in ("Tree", "Forest", "Boosting", "Encoder"))
    columns = MIXED if takes_text else NUMBERS
    frame = pd.DataFrame(columns).astype({"c": "category"} if takes_text else {})
    y = LABELS if is_classifier(estimator) else TARGET if is_regressor(estimator) else None
    estimator.fit(frame, y)
    methods = [m for m in ("predict", "predict_proba", "transform") if hasattr(estimator, m)]
    outputs = {method: getattr(estimator, method)(frame).tolist() for method in methods}
    return {"pickle": pickle.dumps(estimator, 4), "columns": columns, "y": y, "outputs": outputs}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    classes = [v for v in vars(tuidao).values() if isinstance(v, type)]
    records = {cls.__name__: record(cls) for cls in classes if issubclass(cls, BaseEstimator)}
    path = Path(__file__).with_name(f"estimators.v{sys.argv[1]}.pickle.gz")
    path.write_bytes(gzip.compress(pickle.dumps(records, 4), mtime=0))

"""Write scikit-learn's scores on random input beside this file: python make.py."""

import json
from pathlib import Path

import numpy as np
import sklearn
from sklearn import metrics

rng = np.random.default_rng(0)
w, y, guess = rng.integers(0, 4, 30), rng.integers(0, 3, 30), rng.integers(0, 4, 30)
number, probabilities = rng.normal(size=(2, 30)).round(1), rng.dirichlet([1, 1, 1], 30)
values = {
    "scikit-learn": sklearn.__version__,
    "w": w,
    "y": y,
    "guess": guess,
    "number": number,
    "probabilities": probabilities,
    "mse": metrics.mean_squared_error(*number, sample_weight=w),
    "mae": metrics.mean_absolute_error(*number, sample_weight=w),
    "r2": metrics.r2_score(*number, sample_weight=w),
    "accuracy": metrics.accuracy_score(y, guess, sample_weight=w),
    "confusion": metrics.confusion_matrix(y, guess, sample_weight=w),
    "log_loss": metrics.log_loss(y, probabilities, sample_weight=w),
    "roc_auc": metrics.roc_auc_score(y == 1, number[0], sample_weight=w),
    "adjusted_rand": metrics.adjusted_rand_score(y, guess),
}
for name, average, labels in (
    ("one", "macro", [1]),
    ("macro", "macro", None),
    ("weighted", "weighted", None),
):
    values[name] = metrics.precision_recall_fscore_support(
        y, guess, labels=labels, average=average, sample_weight=w, zero_division=0
    )[:3]
lines = [f'"{k}": {json.dumps(v, default=lambda a: a.tolist())}' for k, v in values.items()]
Path(__file__).with_name("values.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")

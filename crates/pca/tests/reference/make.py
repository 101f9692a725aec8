"""Write scikit-learn's answers beside this file: python make.py."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from sklearn import datasets
from sklearn.decomposition import PCA


def answers(x: np.ndarray, n_components: float, whiten: bool = False) -> dict[str, Any]:
    pca = PCA(n_components, whiten=whiten, svd_solver="full").fit(x)
    scores = pca.transform(x[:2])
    return {
        "components": pca.components_,
        "variance": pca.explained_variance_,
        "ratio": pca.explained_variance_ratio_,
        "singular": pca.singular_values_,
        "noise": pca.noise_variance_,
        "scores": scores,
        "restored": pca.inverse_transform(scores),
    }


if __name__ == "__main__":
    wine = datasets.load_wine().data
    values = {
        "scikit-learn": sklearn.__version__,
        "wine": answers(wine, 3),
        "wine_share": answers(wine, 0.9999, whiten=True),
        "wide_digits": answers(datasets.load_digits().data[:20], 3),
    }
    lines = [f'"{k}": {json.dumps(v, default=lambda a: a.tolist())}' for k, v in values.items()]
    Path(__file__).with_name("values.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")

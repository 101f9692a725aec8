"""The Python peers: what pip installs for each, and where."""

import sys
from dataclasses import dataclass


@dataclass(frozen=True)
class Library:
    """`package` is left unpinned, so that a new environment races the newest release."""

    package: str
    environment: str = "main"
    # Further requirements, installed together with the package.
    extras: tuple[str, ...] = ()


# The default wheel carries GPU code, except on macOS, which has no other.
XGBOOST = "xgboost" if sys.platform == "darwin" else "xgboost-cpu"

LIBRARIES = {
    "sklearn": Library("scikit-learn"),
    "liblinear": Library("scikit-learn"),
    # Release 2026.2 builds on parts of scikit-learn that 1.10 removed, and imports `packaging`
    # without declaring it.
    "onedal": Library(
        "scikit-learn-intelex", environment="onedal", extras=("scikit-learn<1.10", "packaging")
    ),
    "xgboost": Library(XGBOOST),
    "xgboost-dask": Library(
        XGBOOST, environment="dask", extras=("dask[array,dataframe,distributed]", "scikit-learn")
    ),
    "lightgbm": Library("lightgbm"),
    "tl2cgen": Library("tl2cgen"),
    "catboost": Library("catboost"),
    "faiss": Library("faiss-cpu"),
    "ydf": Library("ydf"),
    "skglm": Library("skglm"),
    "celer": Library("celer"),
    "glum": Library("glum"),
    "adelie": Library("adelie", environment="adelie", extras=("numpy<2",)),
    "dbscan": Library("dbscan"),
    "pandas": Library("pandas"),
    "polars": Library("polars"),
}

"""What trees and forests share: the controls on growth, and the ways to explain a prediction."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from tuidao import _tuidao
from tuidao._explain import Explainable
from tuidao._job import Floats, Job, Table
from tuidao._parameters import python_only, unsupported
from tuidao._tuidao import Model

Indices = NDArray[np.intp]

# What only some fits learn. A later fit must not inherit it.
_OPTIONAL = ("oob_", "ccp_alpha_", "ccp_alphas_", "ccp_losses_")


@dataclass(repr=False, eq=False, kw_only=True)
class TreeBase(Explainable):
    """One tree or many. `DecisionTreeRegressor` describes the parameters."""

    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: int | float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    categorical_features: Any = python_only(None)
    random_state: Any = None
    monotonic_cst: Any = unsupported(None)

    _takes_gaps = True

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the fall in impurity."""
        return _tuidao.tree_importances(self._fitted(), self._runner())

    def shap_values(self, X: ArrayLike, *, sparse_output: bool = False) -> Floats:
        """Exact path-dependent SHAP values; the last column is the base value.

        A regressor gives (rows, features + 1), and each row adds up to `predict`. A classifier
        gives (rows, classes, features + 1), which adds up to `predict_proba`; several targets
        take the place of the classes.
        With `sparse_output`, they are a CSR matrix, which has a row for each row and class in turn.
        """
        if sparse_output:
            return self._apply_sparse(_tuidao.tree_sparse_shap_values, X)
        values = self._apply(_tuidao.tree_shap_values, X)
        return values[:, 0] if values.shape[1] == 1 else values

    def _paths(self, X: ArrayLike) -> tuple[Any, Indices]:
        """The sparse matrix of the nodes that each row passes, and each tree's first column."""
        nodes, rows, trees = self._apply(_tuidao.tree_paths, X)
        shape = (len(rows) - 1, trees[-1])
        return csr_array((np.ones_like(nodes), nodes, rows), shape=shape), trees

    def _job(self, X: Any, y: Any, sample_weight: ArrayLike | None, **extra: Any) -> Job:
        job = super()._job(X, y, sample_weight, **extra)
        if job.params["criterion"] == "friedman_mse" and self.min_impurity_decrease:
            # Before 1.9, scikit-learn did not divide this criterion's gain by the total weight.
            raise ValueError(
                "min_impurity_decrease has had two meanings with criterion='friedman_mse'; "
                "use criterion='squared_error', which otherwise gives the same tree"
            )
        chosen = self.categorical_features
        if chosen is not None and not (isinstance(chosen, str) and chosen == "from_dtype"):
            job.x.categorical = _with_categories(job.x, chosen)
        return job

    @classmethod
    def _parameters_from(cls, settings: dict[str, Any], model: Model) -> dict[str, Any]:
        # A category without levels was given as codes, which only this parameter marks.
        schema = model.schema
        coded = [
            j for j, flag in enumerate(schema.categorical) if flag and schema.levels(j) is None
        ]
        return super()._parameters_from(settings, model) | {"categorical_features": coded or None}

    def _adopt(self, model: Model) -> None:
        for name in [name for name in vars(self) if name.startswith(_OPTIONAL) and name[-1] == "_"]:
            delattr(self, name)
        super()._adopt(model)
        self.n_outputs_ = 1 if model.labels else model.n_outputs
        if model.labels:
            self.n_classes_ = len(model.labels)


def _with_categories(table: Table, chosen: Any) -> list[bool]:
    """Whether each column is one of `chosen`."""
    flags = np.zeros(table.values.shape[1], dtype=bool)
    names = table.names or []
    try:
        columns = [names.index(c) if isinstance(c, str) else c for c in chosen]
        flags[columns] = True
    except (IndexError, TypeError, ValueError):
        raise ValueError(
            "categorical_features must list columns of X by name or position, or have a boolean "
            f"for each, but is {chosen!r}"
        ) from None
    return flags.tolist()

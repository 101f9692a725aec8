"""Random forests and extra trees."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from tuidao import _tuidao
from tuidao._classifier import Classifier
from tuidao._estimator import Regressor
from tuidao._job import Floats, Job
from tuidao._load import estimator_for
from tuidao._parameters import unsupported
from tuidao._tree_base import Indices, TreeBase
from tuidao._tuidao import Model


class Trees(Sequence[Any]):
    """A forest's trees. Each is copied into an estimator of its own when it is first read.

    As in scikit-learn, a classifier's trees predict indices into the forest's `classes_`.
    """

    def __init__(self, model: Model, params: dict[str, Any], learned: dict[str, Any]) -> None:
        self._model, self._params, self._learned = model, params, learned
        self._made: dict[int, Any] = {}

    def __len__(self) -> int:
        return _tuidao.count_trees(self._model)

    def __getitem__(self, index: int | slice) -> Any:
        at = range(len(self))[index]
        if isinstance(at, range):
            return [self[each] for each in at]
        if at not in self._made:
            self._made[at] = self._estimator(at)
        return self._made[at]

    def _estimator(self, at: int) -> Any:
        tree = estimator_for(_tuidao.forest_tree(self._model, at))
        # The forest's class weights reached the tree as the weights of its rows.
        shared = self._params.keys() & tree.get_params().keys() - {"class_weight", "random_state"}
        tree.set_params(**{name: self._params[name] for name in shared})
        if tree.random_state is not None:
            tree.random_state %= 2**32  # the range of NumPy's seeds
        # A pickle of format 1 may have learned its `_levels`, which the model has too.
        vars(tree).update({k: v for k, v in self._learned.items() if k != "_levels"})
        if hasattr(tree, "classes_"):
            tree.classes_ = tree.classes_.astype(np.float64)
        return tree

    def __reduce__(self) -> tuple[Any, ...]:
        return Trees, (self._model, self._params, self._learned)


@dataclass(repr=False, eq=False)
class _Forest(TreeBase):
    n_estimators: int = 100
    _: KW_ONLY
    bootstrap: bool = True
    max_samples: int | float | None = None
    oob_score: bool = False
    warm_start: bool = unsupported(False)

    # Whether each feature offers a node one random split, and not its best.
    _extra: ClassVar[bool] = False

    def apply(self, X: ArrayLike) -> Indices:
        """The leaf that each row reaches, with a column for each tree."""
        leaves = self._apply(_tuidao.tree_leaves, X)
        return leaves.reshape(_tuidao.count_trees(self._model), -1).T

    def decision_path(self, X: ArrayLike) -> tuple[Any, Indices]:
        """A sparse array with a 1 for each node that a row passes, and where each tree starts."""
        return self._paths(X)

    @classmethod
    def _grow(cls, job: Job, parts: Sequence[Model] = ()) -> Model:
        """Fit a forest or, if its `parts` are already grown, join them."""
        raise TypeError(f"{cls.__name__} is an abstract class")

    def _solve(self, job: Job) -> Model:
        return self._grow(job)

    def _attributes(self, model: Model) -> dict[str, Any]:
        params = self.get_params() | {"splitter": "random" if self._extra else "best"}
        learned = {k: v for k, v in vars(self).items() if k in ("_layout", "_takes_codes")}
        return {"estimators_": Trees(model, params, learned), **_tuidao.forest_attributes(model)}


@dataclass(repr=False, eq=False, kw_only=True)
class _ForestRegressor(_Forest, Regressor):
    criterion: str = unsupported("squared_error", "friedman_mse")
    max_features: int | float | str | None = 1.0
    quantiles: bool = False

    _takes_several_targets = True

    def predict_quantiles(self, X: ArrayLike, quantiles: ArrayLike) -> Floats:
        """Quantiles of the target, with a column for each level. It needs ``quantiles=True``."""
        levels = np.asarray(quantiles, dtype=np.float64)
        found = self._apply(_tuidao.forest_quantiles, X, levels.ravel().tolist())
        return found if levels.ndim else found[:, 0]

    @classmethod
    def _grow(cls, job: Job, parts: Sequence[Model] = ()) -> Model:
        return _tuidao.fit_forest_regressor(job, cls._extra, parts)


@dataclass(repr=False, eq=False, kw_only=True)
class _ForestClassifier(_Forest, Classifier):
    criterion: str = "gini"
    max_features: int | float | str | None = "sqrt"
    class_weight: dict[Any, float] | str | None = None

    @classmethod
    def _grow(cls, job: Job, parts: Sequence[Model] = ()) -> Model:
        return _tuidao.fit_forest_classifier(job, cls._extra, parts)


class RandomForestRegressor(_ForestRegressor):
    """The mean of regression trees, each grown on a bootstrap. NaN is a missing value.

    It has the parameters of `DecisionTreeRegressor` but `splitter` and `ccp_cv`, and these.

    Parameters
    ----------
    n_estimators
        The number of trees.
    bootstrap
        Whether each tree draws its rows, in proportion to their weights.
    max_samples
        How many it draws: a count, a share of the rows' summed weight, or `None` for as many as
        there are rows.
    oob_score
        Whether to predict and score each row by trees that did not see it. A row that weighs so
        much that nearly every tree draws it is predicted by further trees, grown without it.
    quantiles
        Whether to keep the targets in each leaf, for `predict_quantiles`.

    Attributes
    ----------
    estimators_, feature_importances_
    oob_score_, oob_prediction_
        With `oob_score`. The score counts every row once.
    oob_weighted_score_
        The same score, weighted by `sample_weight`.
    """

    _kinds = ("forest-regressor",)


class RandomForestClassifier(_ForestClassifier):
    """The mean class shares of trees, each grown on a bootstrap. NaN is a missing value.

    It has the parameters of `RandomForestRegressor` but `quantiles`, and these.

    Parameters
    ----------
    criterion
        "gini", or "entropy", which is also called "log_loss".
    class_weight
        `None`, "balanced", "balanced_subsample" to balance each tree's own rows, or a dict.

    Attributes
    ----------
    classes_, n_classes_, estimators_, feature_importances_
    oob_score_, oob_decision_function_
        With `oob_score`. The score counts every row once.
    oob_weighted_score_
        The same score, weighted by `sample_weight`.
    """

    _kinds = ("forest-classifier",)


@dataclass(repr=False, eq=False, kw_only=True)
class ExtraTreesRegressor(_ForestRegressor):
    """A `RandomForestRegressor` with one random split in each feature, and no bootstrap."""

    bootstrap: bool = False

    _extra = True


@dataclass(repr=False, eq=False, kw_only=True)
class ExtraTreesClassifier(_ForestClassifier):
    """A `RandomForestClassifier` with one random split in each feature, and no bootstrap."""

    bootstrap: bool = False

    _extra = True

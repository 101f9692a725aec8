"""Decision trees."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import Bunch

from tuidao import _tuidao
from tuidao._classifier import Classifier
from tuidao._estimator import Regressor
from tuidao._job import Job, Runner
from tuidao._parameters import unsupported
from tuidao._tree_base import Indices, TreeBase
from tuidao._tuidao import Model


class Nodes:
    """A tree as scikit-learn's node arrays, which are read-only and made when first read.

    The root is node 0, and the children of a node are numbered one after the other.

    Attributes
    ----------
    node_count, n_leaves, max_depth, n_features, n_outputs, n_classes, max_n_classes
    children_left, children_right, feature, threshold, missing_go_to_left
    impurity, n_node_samples, weighted_n_node_samples, value
    feature_names
        What `feature` indexes: the columns, and then the statistics of categories of many levels.
    categories
        For each node that splits a category, and so has the threshold NaN, the codes that go the
        other way than missing values do.
    """

    def __init__(self, model: Model) -> None:
        vars(self)["_model"] = model

    def __getattr__(self, name: str) -> Any:
        if name == "value":
            vars(self)[name] = _tuidao.tree_values(self._model, Runner(1, None))
        elif not name.startswith("_") and "node_count" not in vars(self):
            vars(self).update(_tuidao.tree_nodes(self._model))
        found = object.__getattribute__(self, name)
        for array in vars(self).values():
            if isinstance(array, np.ndarray):
                array.flags.writeable = False
        return found

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"{name} cannot be assigned, as predictions would not follow it")

    def __reduce__(self) -> tuple[Any, ...]:
        return Nodes, (self._model,)


@dataclass(repr=False, eq=False, kw_only=True)
class _DecisionTree(TreeBase):
    splitter: str = "best"
    ccp_cv: int | None = None

    def get_depth(self) -> int:
        """The number of splits on the longest path."""
        return self._nodes().max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return self._nodes().n_leaves

    def apply(self, X: ArrayLike) -> Indices:
        """The leaf of each row, as an index into the arrays of `tree_`."""
        return self._apply(_tuidao.tree_leaves, X)

    def decision_path(self, X: ArrayLike) -> Any:
        """A sparse array with a 1 for each node that each row passes."""
        return self._paths(X)[0]

    def cost_complexity_pruning_path(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Bunch:
        """Grow a tree, and give `ccp_alphas`, `impurities` and `n_leaves` at each pruning step."""
        whole = clone(self).set_params(ccp_alpha=0.0, ccp_cv=None).fit(X, y, sample_weight)
        return Bunch(**_tuidao.tree_pruning_path(whole._model))

    def to_text(self, max_depth: int | None = None) -> str:
        """The tree as nested rules, with the names of features and classes."""
        return _tuidao.tree_drawing(self._fitted(), False, max_depth)

    def to_dot(self, max_depth: int | None = None) -> str:
        """The tree as a Graphviz graph, with the names of features and classes."""
        return _tuidao.tree_drawing(self._fitted(), True, max_depth)

    def _nodes(self) -> Nodes:
        self._fitted()
        return vars(self)["tree_"]

    def _attributes(self, model: Model) -> dict[str, Any]:
        return {"tree_": Nodes(model), **_tuidao.tree_attributes(model)}


@dataclass(repr=False, eq=False, kw_only=True)
class DecisionTreeRegressor(_DecisionTree, Regressor):
    """A regression tree with exact splits. NaN is a missing value.

    With a column of `y` for each of several targets, a split lowers their mean squared error.

    Parameters
    ----------
    max_depth, max_leaf_nodes
        Limits on the size. With the latter, the tree grows where it gains most.
    min_samples_split, min_samples_leaf
        The fewest rows in a node that is split, and in a leaf. A float is a share of the rows.
    min_weight_fraction_leaf
        The least share of the total weight in a leaf.
    min_impurity_decrease
        The least fall in the leaves' weighted mean impurity for a split.
    max_features
        How many features each node draws: a count, a share, "sqrt", "log2", or `None` for all.
    splitter
        "best", or "random" for one random split in each feature.
    ccp_alpha
        The price of a leaf in cost-complexity pruning.
    ccp_cv
        A number of shuffled folds with which to choose `ccp_alpha`.
    categorical_features
        Columns that hold category codes 0, 1, 2 and so on: names, positions, or a mask. A
        frame's columns of categorical dtype are categories in any case.

    Attributes
    ----------
    tree_, feature_importances_
    ccp_alpha_, ccp_alphas_, ccp_losses_
        With `ccp_cv`: the choice, the candidates, and their held-out losses.
    """

    criterion: str = unsupported("squared_error", "friedman_mse")

    _kinds = ("tree-regressor",)
    _takes_several_targets = True

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_tree_regressor(job)


@dataclass(repr=False, eq=False, kw_only=True)
class DecisionTreeClassifier(_DecisionTree, Classifier):
    """A classification tree with exact splits. NaN is a missing value.

    It has the parameters and attributes of `DecisionTreeRegressor`, and these.

    Parameters
    ----------
    criterion
        "gini", or "entropy", which is also called "log_loss".
    class_weight
        `None`, a dict from label to factor, or "balanced" for factors that even out the classes'
        numbers of rows. They multiply `sample_weight`.

    Attributes
    ----------
    classes_, n_classes_
    """

    criterion: str = "gini"
    class_weight: dict[Any, float] | str | None = None

    _kinds = ("tree-classifier",)

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_tree_classifier(job)

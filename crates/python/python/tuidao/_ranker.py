"""Gradient-boosted trees that rank the rows of each query."""

import inspect
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import column_or_1d, validate_data

from tuidao import _tuidao
from tuidao._booster import PARAMETERS, Booster, FitOptions, Rounds, eval_sets, for_each_set
from tuidao._estimator import group_codes, numeric_targets
from tuidao._job import Floats, Job, Label
from tuidao._parameters import unsupported
from tuidao._tuidao import Model

R = TypeVar("R", bound="BoostingRanker")


@dataclass(repr=False, eq=False, kw_only=True)
class BoostingRanker(Booster):
    """LambdaMART, in place of `XGBRanker`. Within a query, a higher prediction is a higher place.

    Parameters
    ----------
    objective
        "rank:ndcg", which cares most for the top of the list, or "rank:pairwise".
    lambdarank_num_pair_per_sample
        A pair of rows counts if one of them is among so many at the top of its query.
    lambdarank_normalization, lambdarank_score_normalization
        Whether long queries are damped, and whether a pair counts less the further apart its
        scores are."""

    objective: str | None = "rank:ndcg"
    lambdarank_num_pair_per_sample: int | None = 32
    lambdarank_normalization: bool | None = True
    lambdarank_score_normalization: bool | None = True
    lambdarank_pair_method: str | None = unsupported(None, "topk")
    lambdarank_unbiased: bool | None = unsupported(None, False)
    ndcg_exp_gain: bool | None = unsupported(None, True)

    _kinds = ("boosting-regressor",)

    def fit(  # type: ignore[override]
        self: R,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        qid: ArrayLike | None = None,
        group: ArrayLike | None = None,
        eval_set: Sequence[tuple[ArrayLike, ArrayLike]] | None = None,
        eval_qid: Sequence[ArrayLike] | None = None,
        eval_group: Sequence[ArrayLike] | None = None,
        sample_weight_eval_set: Sequence[ArrayLike | None] | None = None,
        base_margin: ArrayLike | None = None,
        base_margin_eval_set: Sequence[ArrayLike] | None = None,
        xgb_model: Booster | str | PathLike[str] | None = None,
        verbose: int = False,
    ) -> R:
        """Fit to the relevances `y`, such as 0 to 4.

        `qid` is each row's query, in any order; or `group` has the sizes of queries that follow one
        another. Weights are one for each query, in the order of their sorted ids, or one for each
        row. The other arguments are those of `BoostingRegressor.fit`.
        """
        sets = eval_sets(eval_set, sample_weight_eval_set, base_margin_eval_set)
        qids = for_each_set("eval_qid", eval_qid, len(sets))
        sizes = for_each_set("eval_group", eval_group, len(sets))
        for at, given in enumerate(sets):
            queries = _queries(qids[at], sizes[at], given.y, "eval_")
            sets[at] = given._replace(qid=queries, weights=_by_row(given.weights, queries))
        queries = _queries(qid, group, y)
        options = FitOptions(queries, base_margin, sets, xgb_model, verbose)
        return self._fit_with(X, y, _by_row(sample_weight, queries), options)

    def predict(
        self,
        X: ArrayLike,
        *,
        output_margin: bool = False,
        base_margin: ArrayLike | None = None,
        iteration_range: Rounds = None,
    ) -> Floats:
        """Each row's score, which is also its raw score."""
        return self._within(iteration_range)._raw_scores(X, base_margin)

    def score(
        self, X: ArrayLike, y: ArrayLike, qid: ArrayLike | None = None, *, k: int | None = None
    ) -> float:
        """The mean NDCG of the queries, over their first `k` rows or all."""
        queries = _queries(qid, None, y)
        return _tuidao.ndcg(numeric_targets(column_or_1d(y)), self.predict(X), queries, k)

    def _target(self, y: Any) -> tuple[NDArray[Any] | None, list[Label]]:
        return numeric_targets(validate_data(self, y=y)), []

    def _boost(self, job: Job, start: Model | None) -> Model:
        return _tuidao.fit_boosting_ranker(job, start)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _queries(qid: Any, sizes: Any, y: Any, prefix: str = "") -> NDArray[np.int64]:
    """The number of each row's query."""
    if (qid is None) == (sizes is None):
        raise ValueError(f"a ranker needs each row's query: give {prefix}qid or {prefix}group")
    name, queries = f"{prefix}qid", group_codes(qid, f"{prefix}qid")
    if queries is None:
        name, sizes = f"{prefix}group", column_or_1d(sizes)
        if (sizes < 1).any() or (sizes % 1).any() or sizes.sum() != len(y):
            raise ValueError(f"{name} must be sizes of queries that add up to the {len(y)} rows")
        queries = np.repeat(np.arange(len(sizes)), sizes.astype(np.int64))
    if len(queries) != len(y):
        raise ValueError(f"{name} has {len(queries)} values, but y has {len(y)}")
    return queries


def _by_row(weights: Any, queries: NDArray[np.int64]) -> Any:
    is_by_query = np.shape(weights) == (queries.max(initial=0) + 1,) != queries.shape
    return np.asarray(weights)[queries] if is_by_query else weights


BoostingRanker.__doc__ = inspect.cleandoc(BoostingRanker.__doc__ or "") + textwrap.dedent(
    PARAMETERS
)

"""The lasso and the elastic net."""

import numbers
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tuidao import _tuidao
from tuidao._estimator import warn_unless_converged
from tuidao._job import Job
from tuidao._linear import LinearRegressor, with_folds
from tuidao._parameters import method, unsupported
from tuidao._tuidao import Model


@dataclass(repr=False, eq=False, kw_only=True)
class _CoordinateDescent(LinearRegressor):
    fit_intercept: bool = True
    standardize: bool = False
    positive: bool = False
    penalty_factors: ArrayLike | None = None
    tol: float = 1e-10
    max_iter: int | None = None
    precompute: Any = method("auto")
    copy_X: bool = method(True)
    selection: str = method("cyclic", "random")
    random_state: Any = method(None)

    _shows = {"n_iter_": "n_iter", "dual_gap_": "violation", "converged_": "converged"}

    def _job(self, X: Any, y: Any, sample_weight: ArrayLike | None, **extra: Any) -> Job:
        job = super()._job(X, y, sample_weight, **extra)
        job.params.setdefault("l1_ratio", 1.0)
        for name in ("alphas", "penalty_factors"):
            if not isinstance(job.params.get(name), numbers.Integral | None):
                job.params[name] = np.atleast_1d(job.params[name]).tolist()
        return job


@dataclass(repr=False, eq=False)
class Lasso(_CoordinateDescent):
    """Least squares with the penalty ``alpha * ||coef||₁``, which gives exact zeros.

    Parameters
    ----------
    alpha
        The strength of the penalty, against half the mean squared error.
    fit_intercept
        Whether to fit an intercept, or hold it at 0.
    standardize
        Whether to penalise as if each feature had variance 1. `coef_` stays in the input's units.
    positive
        Whether to allow no negative coefficient.
    penalty_factors
        A factor on each feature's penalty; 0 leaves it unpenalised.
    tol
        The duality gap that counts as converged, as a share of the variance of `y`.
    max_iter
        A budget of coordinate sweeps; `None` runs until converged.

    Attributes
    ----------
    coef_, intercept_, n_iter_, converged_
    dual_gap_
        A bound on how far the objective is above its minimum.
    """

    alpha: float = 1.0
    _: KW_ONLY
    # The optimum does not depend on the start.
    warm_start: bool = method(False)

    _takes_several_targets = True

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_elastic_net(job)


@dataclass(repr=False, eq=False)
class ElasticNet(_CoordinateDescent):
    """Least squares with ``alpha * (l1_ratio * ||coef||₁ + (1 - l1_ratio) * ||coef||² / 2)``.

    The other parameters and the attributes are those of `Lasso`.
    """

    alpha: float = 1.0
    _: KW_ONLY
    l1_ratio: float = 0.5
    warm_start: bool = method(False)

    _takes_several_targets = True

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_elastic_net(job)


@dataclass(repr=False, eq=False, kw_only=True)
class _PathSearch(_CoordinateDescent):
    eps: float = 1e-3
    alphas: int | ArrayLike = 100
    cv: Any = None
    n_alphas: Any = unsupported(None)

    _shows = _CoordinateDescent._shows | {
        "alpha_": "alpha",
        "l1_ratio_": "l1_ratio",
        "alphas_": "alphas",
        "mse_path_": "losses",
    }

    def _solve(self, job: Job) -> Model:
        job.params["l1_ratio"] = np.atleast_1d(job.params["l1_ratio"]).tolist()
        return _tuidao.fit_elastic_net_cv(with_folds(job))


@dataclass(repr=False, eq=False, kw_only=True)
class LassoCV(_PathSearch):
    """The lasso with `alpha` chosen by cross-validation along a path.

    Parameters
    ----------
    alphas
        The candidates, or how many to space evenly in logarithm.
    eps
        The smallest of such a grid over the largest, which zeroes every coefficient.
    cv
        A number of folds (5 for `None`), a splitter or a list of splits.

    The others are those of `Lasso`.

    Attributes
    ----------
    alpha_, alphas_
    mse_path_
        The held-out mean squared error, with a row for each alpha and a column for each fold.
    """


@dataclass(repr=False, eq=False, kw_only=True)
class ElasticNetCV(_PathSearch):
    """The elastic net with `alpha` and `l1_ratio` chosen by cross-validation.

    It is `LassoCV` with `l1_ratio`, one value or a list of candidates, and the attribute
    `l1_ratio_`. With a list, `mse_path_` and a grid in `alphas_` get a first axis over it.
    """

    l1_ratio: float | ArrayLike = 0.5

    def _attributes(self, model: Model) -> dict[str, Any]:
        attributes, count = super()._attributes(model), np.size(self.l1_ratio)
        if count > 1:
            alphas = attributes["alphas_"].reshape(count, -1)
            attributes["alphas_"] = (
                alphas if isinstance(self.alphas, numbers.Integral) else alphas[0]
            )
            attributes["mse_path_"] = attributes["mse_path_"].reshape(*alphas.shape, -1)
        return attributes


def enet_path(
    X: ArrayLike,
    y: ArrayLike,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    alphas: int | ArrayLike = 100,
    return_n_iter: bool = False,
    sample_weight: ArrayLike | None = None,
    **params: Any,
) -> tuple[Any, ...]:
    """The elastic net, with no intercept, for each of `alphas` from the largest down.

    `eps` and `alphas` are as in `LassoCV`, and `params` are other parameters of `ElasticNet`.
    Returns the alphas, the coefficients with a column for each, the duality gaps and, if
    `return_n_iter`, the numbers of sweeps.
    """
    if (
        refused := params.keys() & {"fit_intercept", "cv"}
        | params.keys() - ElasticNetCV().get_params()
    ):
        raise ValueError(f"a path does not support {', '.join(sorted(refused))}")
    settings = ElasticNetCV(
        l1_ratio=l1_ratio, eps=eps, alphas=alphas, fit_intercept=False, **params
    )
    path = _tuidao.elastic_net_path(settings._job(X, y, sample_weight))
    warn_unless_converged(path["converged"], "The path")
    result = (path["alphas"], path["coef"].T, path["violation"])
    return (*result, path["n_iter"]) if return_n_iter else result


def lasso_path(X: ArrayLike, y: ArrayLike, **params: Any) -> tuple[Any, ...]:
    """`enet_path` with `l1_ratio` 1."""
    return enet_path(X, y, l1_ratio=1.0, **params)

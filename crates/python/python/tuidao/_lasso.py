"""The lasso and the elastic net."""

import numbers
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tuidao import _tuidao
from tuidao._estimator import warn_unless_converged
from tuidao._job import Job
from tuidao._linear import LinearRegressor, PenaltySearch, as_list
from tuidao._parameters import method, python_only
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

    _native_fields = {"n_iter_": "n_iter", "dual_gap_": "violation", "converged_": "converged"}

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"penalty_factors": as_list(self.penalty_factors)}


@dataclass(repr=False, eq=False, kw_only=True)
class _FixedPenalty(_CoordinateDescent):
    warm_start: bool = python_only(False)

    _takes_several_targets = True

    def _with_start(self, job: Job) -> Job:
        # Without a budget, the fit reaches the same optimum from any start.
        goes_on = self.warm_start and self.max_iter is not None and hasattr(self, "coef_")
        job.params["coef_init"] = np.ravel(vars(self)["coef_"]).tolist() if goes_on else None
        return job


@dataclass(repr=False, eq=False)
class Lasso(_FixedPenalty):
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
    warm_start
        Whether a fit under a budget goes on from the last one.

    Attributes
    ----------
    coef_, intercept_, n_iter_, converged_
    dual_gap_
        A bound on how far the objective is above its minimum.
    """

    alpha: float = 1.0

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_lasso(self._with_start(job))


@dataclass(repr=False, eq=False)
class ElasticNet(_FixedPenalty):
    """Least squares with ``alpha * (l1_ratio * ||coef||₁ + (1 - l1_ratio) * ||coef||² / 2)``.

    The other parameters and the attributes are those of `Lasso`.
    """

    alpha: float = 1.0
    _: KW_ONLY
    l1_ratio: float = 0.5

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_elastic_net(self._with_start(job))


@dataclass(repr=False, eq=False, kw_only=True)
class _PathSearch(PenaltySearch, _CoordinateDescent):
    eps: float | None = None
    alphas: int | ArrayLike | None = None
    cv: Any = None
    n_alphas: int | None = python_only(None)

    _native_fields = _CoordinateDescent._native_fields | {
        "alpha_": "alpha",
        "l1_ratio_": "l1_ratio",
        "alphas_": "alphas",
        "mse_path_": "losses",
    }

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"alphas": _candidates(self.alphas, self.n_alphas)}


@dataclass(repr=False, eq=False, kw_only=True)
class LassoCV(_PathSearch):
    """The lasso with `alpha` chosen by cross-validation along a path.

    Parameters
    ----------
    alphas
        The candidates, or how many to space evenly in logarithm; 100 by default. `n_alphas` is the
        older name for that count.
    eps
        The smallest of such a grid over the largest, which zeroes every coefficient; 1e-3 by
        default. If neither is given, the grid goes on while its last value is the best and the
        loss still falls.
    cv
        A number of folds (5 for `None`), a splitter or a list of splits.

    The others are those of `Lasso`.

    Attributes
    ----------
    alpha_, alphas_
    mse_path_
        The held-out mean squared error, with a row for each alpha and a column for each fold.
    """

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_lasso_cv(job)


@dataclass(repr=False, eq=False, kw_only=True)
class ElasticNetCV(_PathSearch):
    """The elastic net with `alpha` and `l1_ratio` chosen by cross-validation.

    It is `LassoCV` with `l1_ratio`, one value or a list of candidates, and the attribute
    `l1_ratio_`. With a list, `mse_path_` and a grid in `alphas_` get a first axis over it.
    """

    l1_ratio: float | ArrayLike = 0.5

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_elastic_net_cv(job)

    def _attributes(self, model: Model) -> dict[str, Any]:
        attributes, count = super()._attributes(model), np.size(self.l1_ratio)
        if count > 1:
            alphas = attributes["alphas_"].reshape(count, -1)
            are_given = isinstance(_candidates(self.alphas, self.n_alphas), list)
            attributes["alphas_"] = alphas[0] if are_given else alphas
            attributes["mse_path_"] = attributes["mse_path_"].reshape(*alphas.shape, -1)
        return attributes


def _candidates(alphas: Any, n_alphas: Any) -> Any:
    """A count, a list or `None`, from the two parameters in any release of scikit-learn."""
    if alphas is None or (isinstance(alphas, str) and alphas == "warn"):
        if n_alphas is None or isinstance(n_alphas, numbers.Integral):
            return n_alphas and int(n_alphas)
        if n_alphas != "deprecated":
            raise ValueError(f"n_alphas must be an integer, but is {n_alphas!r}")
        return None
    return int(alphas) if isinstance(alphas, numbers.Integral) else as_list(alphas)


def enet_path(
    X: ArrayLike,
    y: ArrayLike,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    alphas: int | ArrayLike | None = None,
    n_alphas: int | None = None,
    coef_init: ArrayLike | None = None,
    return_n_iter: bool = False,
    sample_weight: ArrayLike | None = None,
    **params: Any,
) -> tuple[Any, ...]:
    """The elastic net, with no intercept, for each of `alphas` from the largest down.

    `alphas` are the values or their count, 100 by default, and `eps` is the smallest of such a grid
    over the largest. `coef_init` is the start, and `params` are other parameters of `ElasticNet`.
    Returns the alphas, the coefficients with a column for each, the duality gaps and, if
    `return_n_iter`, the numbers of sweeps.
    """
    # Input is always checked.
    params.pop("check_input", None)
    taken = ElasticNet().get_params().keys() - {"alpha", "fit_intercept", "warm_start"}
    if refused := params.keys() - taken:
        raise ValueError(f"a path does not support {', '.join(sorted(refused))}")
    candidates = _candidates(alphas, n_alphas)
    job = ElasticNet(l1_ratio=l1_ratio, fit_intercept=False, **params)._job(
        X,
        y,
        sample_weight,
        eps=eps,
        alphas=100 if candidates is None else candidates,
        coef_init=as_list(coef_init),
    )
    if job.y is None or job.y.ndim != 1:
        raise ValueError("a path is of one target, so y must have one axis")
    path = _tuidao.elastic_net_path(job)
    warn_unless_converged(path["converged"], "The path")
    result = (path["alphas"], path["coef"].T, path["violation"])
    return (*result, path["n_iter"]) if return_n_iter else result


def lasso_path(X: ArrayLike, y: ArrayLike, **params: Any) -> tuple[Any, ...]:
    """`enet_path` with `l1_ratio` 1."""
    return enet_path(X, y, l1_ratio=1.0, **params)

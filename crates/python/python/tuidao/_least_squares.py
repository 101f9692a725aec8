"""Least squares and ridge."""

import numbers
from dataclasses import KW_ONLY, dataclass
from typing import Any

from numpy.typing import ArrayLike

from tuidao import _tuidao
from tuidao._job import Job
from tuidao._linear import LinearRegressor, PenaltySearch, as_list
from tuidao._parameters import method, python_only, unsupported
from tuidao._summary import CovType, Summary, WeightType, summarise
from tuidao._tuidao import Model


@dataclass(repr=False, eq=False, kw_only=True)
class LinearRegression(LinearRegressor):
    """Ordinary least squares. Collinear columns give the solution of least norm.

    Parameters
    ----------
    fit_intercept
        Whether to fit an intercept, or hold it at 0.
    positive
        Whether to allow no negative coefficient.
    n_jobs
        The number of threads; all cores by default.

    Attributes
    ----------
    coef_, intercept_
        With a 2-D `y`, a row and an entry for each target.
    rank_
        The number of independent columns, judged whatever their units.
    """

    fit_intercept: bool = True
    positive: bool = False
    copy_X: bool = method(True)
    tol: float = python_only(1e-6)

    _kinds = ("linear-regression", "multi-linear-regression")
    _takes_several_targets = True
    _keeps_one_column = True
    _native_fields = {"rank_": "rank"}

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_least_squares(job)

    def _settings(self) -> dict[str, Any]:
        # From scikit-learn 1.9 on, a larger one asks for a truncated SVD, which is another model.
        if not (
            isinstance(self.tol, numbers.Real) and 0 <= float(self.tol) <= LinearRegression.tol
        ):
            raise ValueError(
                f"tol={self.tol!r} is not supported, as the solution is exact; leave it at "
                f"{LinearRegression.tol}, and use Ridge to damp weak directions"
            )
        return super()._settings()

    def summary(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        confidence: float = 0.95,
        *,
        weight_type: WeightType | None = None,
        cov_type: CovType | None = None,
        groups: ArrayLike | None = None,
    ) -> Summary:
        """Fit, and test each coefficient.

        Weights other than 0 and 1 need `weight_type`: "frequency" for counts of identical rows,
        "precision" for inverse variances, as in statsmodels' WLS, or "sampling" for survey weights,
        which gives HC1 sandwich errors.

        `cov_type` is "nonrobust", "HC0" to "HC3" for uneven noise, or "cluster" for rows that are
        correlated within their `groups`. A category gets a term for each level but the first.
        """
        native, rows = _tuidao.least_squares_summary, (X, y, sample_weight)
        return summarise(self, native, rows, confidence, weight_type, cov_type, groups)


@dataclass(repr=False, eq=False, kw_only=True)
class GradientDescentRegressor(LinearRegressor):
    """Least squares by full-batch gradient descent on standardised features.

    Parameters
    ----------
    learning_rate
        The step per unit of gradient; by default 1 over the largest curvature. One that diverges
        is a `ValueError`.
    epochs
        A budget of steps; `None` runs until converged.
    tol
        The largest entry of the gradient that counts as converged.

    Attributes
    ----------
    coef_, intercept_, n_iter_, converged_
    loss_history_
        Half the mean squared error, at the start and after each epoch.
    """

    learning_rate: float | None = None
    epochs: int | None = None
    tol: float = 1e-10
    fit_intercept: bool = True

    _native_fields = {
        "loss_history_": "loss_history",
        "n_iter_": "n_iter",
        "converged_": "converged",
    }

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_gradient_descent(job)


@dataclass(repr=False, eq=False)
class Ridge(LinearRegressor):
    """Least squares with the penalty ``alpha * ||coef||²``.

    Parameters
    ----------
    alpha
        The strength of the penalty, against the sum of squared errors.
    fit_intercept, positive
        As in `LinearRegression`.
    standardize
        Whether to penalise as if each feature had variance 1. `coef_` stays in the input's units.

    Attributes
    ----------
    coef_, intercept_
    """

    alpha: float = 1.0
    _: KW_ONLY
    fit_intercept: bool = True
    standardize: bool = False
    positive: bool = False
    copy_X: bool = method(True)
    max_iter: int | None = method(None)
    tol: float = method(1e-4)
    solver: str = method("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs")
    random_state: Any = method(None)

    _takes_several_targets = True

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_ridge(job)

    def _attributes(self, model: Model) -> dict[str, Any]:
        # One direct solve.
        return super()._attributes(model) | {"n_iter_": 1}


@dataclass(repr=False, eq=False)
class RidgeCV(PenaltySearch, LinearRegressor):
    """Ridge regression with `alpha` chosen by cross-validation.

    Parameters
    ----------
    alphas
        The only candidates. Under leave-one-out each must be above 0.
    starting_alphas
        Without `alphas`, the first candidates; 0.1, 1 and 10 by default. While the best is at an
        end of the list and the loss still falls, the list goes on by the ratio at that end.
    cv
        `None` for leave-one-out in closed form, a number of folds, a splitter or a list of splits.
    fit_intercept, standardize, positive
        As in `Ridge`. `positive` needs folds.

    Attributes
    ----------
    coef_, intercept_, alpha_
    best_score_
        The negated mean squared error under leave-one-out, else the mean R² of the folds.
    """

    alphas: ArrayLike | None = None
    _: KW_ONLY
    starting_alphas: ArrayLike | None = None
    fit_intercept: bool = True
    standardize: bool = False
    positive: bool = False
    cv: Any = None
    gcv_mode: str | None = method(None, "auto", "svd", "eigen")
    scoring: Any = unsupported(None)
    store_cv_results: bool = unsupported(False)
    alpha_per_target: bool = unsupported(False)

    _native_fields = {"alpha_": "alpha", "best_score_": "best_score"}

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"alphas": as_list(self.alphas)}

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_ridge_cv(job)

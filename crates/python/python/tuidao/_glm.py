"""Poisson, gamma and Tweedie regression."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from numpy.typing import ArrayLike
from sklearn.metrics import d2_tweedie_score

from tuidao import _tuidao
from tuidao._estimator import E, Regressor
from tuidao._job import Floats, Job
from tuidao._linear import Linear
from tuidao._parameters import method, python_only
from tuidao._summary import CovType, Summary, WeightType, summarise
from tuidao._tuidao import Model


@dataclass(repr=False, eq=False, kw_only=True)
class Glm(Linear, Regressor):
    """A generalised linear model. `PoissonRegressor` describes the parameters."""

    alpha: float = 1.0
    l1_ratio: float = 0.0
    fit_intercept: bool = True
    standardize: bool = False
    penalty_factors: ArrayLike | None = None
    solver: str = method("auto", "lbfgs", "newton-cholesky", "newton-cg", "newton-cd")
    tol: float = 1e-8
    max_iter: int | None = None
    warm_start: bool = python_only(False)

    # The native functions that fit and that summarise.
    _natives: ClassVar[tuple[Callable[..., Model], Callable[..., Any]]]

    def fit(
        self: E,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
    ) -> E:
        """Fit the model. `offset` is a known part of each raw score, such as ``log(exposure)``."""
        return self._fit(X, y, sample_weight, row_offsets=offset)

    def predict(self, X: ArrayLike, *, offset: ArrayLike | None = None) -> Floats:
        """The mean for each row. Without `offset`, it is that for an exposure of 1."""
        return self._predict(X, offset)

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
    ) -> float:
        """D², the share by which the deviance is below that of the mean of `y`."""
        predicted, power = self._predict(X, offset), vars(self)["_power"]
        return float(d2_tweedie_score(y, predicted, sample_weight=sample_weight, power=power))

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
        offset: ArrayLike | None = None,
    ) -> Summary:
        """Fit, and test each coefficient. It needs ``alpha=0``.

        `weight_type`, `cov_type` and `groups` are those of `LinearRegression.summary`.
        """
        native, rows = self._natives[1], (X, y, sample_weight)
        return summarise(self, native, rows, confidence, weight_type, cov_type, groups, offset)

    def _solve(self, job: Job) -> Model:
        return self._natives[0](job, getattr(self, "_model", None) if self.warm_start else None)

    def _attributes(self, model: Model) -> dict[str, Any]:
        return _tuidao.glm_attributes(model)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        power = getattr(self, "power", 1)
        tags.target_tags.positive_only = isinstance(power, int | float) and power > 0
        return tags


class PoissonRegressor(Glm):
    """Poisson regression, for counts and rates. The logarithm of the mean is linear.

    A frame's category gets a term for each level. With no penalty its first is the reference.

    Parameters
    ----------
    alpha
        The strength of the penalty, against half the mean deviance.
    l1_ratio
        0 for the L2 penalty, 1 for the L1 penalty, or a mix.
    fit_intercept
        Whether to fit an intercept, or hold it at 0. It is never penalised.
    standardize
        Whether to penalise as if each feature had variance 1. `coef_` stays in the input's units.
    penalty_factors
        A factor on each column's penalty; 0 leaves it unpenalised.
    tol
        The largest entry of the gradient, on standardised data, that counts as converged.
    max_iter
        A budget of iterations; `None` runs until converged.
    warm_start
        Whether a fit starts from the last one.

    Attributes
    ----------
    coef_, term_names_, intercept_, n_iter_, converged_, gradient_norm_
    """

    _natives = (_tuidao.fit_poisson, _tuidao.poisson_summary)


class GammaRegressor(Glm):
    """Gamma regression, for positive amounts whose spread grows in proportion to their mean.

    It has the parameters and attributes of `PoissonRegressor`.
    """

    _natives = (_tuidao.fit_gamma, _tuidao.gamma_summary)


@dataclass(repr=False, eq=False, kw_only=True)
class TweedieRegressor(Glm):
    """Regression for a target whose variance is in proportion to a power of its mean.

    It has the parameters and attributes of `PoissonRegressor`, and these.

    Parameters
    ----------
    power
        At most 0, or at least 1. A power between 1 and 2 suits costs, many of which are 0.
    link
        "log", "identity", or "auto" for the identity if `power` is at most 0.
    """

    power: float = 0.0
    link: str = "auto"

    _kinds = ("generalised-linear-regression",)
    _natives = (_tuidao.fit_tweedie, _tuidao.tweedie_summary)

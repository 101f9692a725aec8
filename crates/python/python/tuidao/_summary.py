"""Standard errors, tests and intervals."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from html import escape
from typing import Any, Literal

from numpy.typing import ArrayLike

from tuidao._estimator import Estimator, row_weights
from tuidao._job import Floats

WeightType = Literal["frequency", "precision", "sampling"]
CovType = Literal["nonrobust", "HC0", "HC1", "HC2", "HC3", "cluster"]


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """The tested terms of a fit: the intercept, if any, and then each column or level.

    Print it for a table. With more than two classes, the terms of each class against the first
    follow one another.

    Attributes
    ----------
    names, coef, std_error, statistic, p_value
        One entry for each term. The statistic is t for least squares' own errors, and else z.
    interval
        The confidence interval of each term, as a row of two.
    r2, adjusted_r2
        R², or for other models the share of the deviance that they explain.
    deviance, dispersion, log_likelihood, aic
        The last two are None for a family that has no likelihood.
    null_deviance, pearson_dispersion
        For Poisson, gamma and Tweedie regression. If counts have a Pearson dispersion well above
        1, choose a robust `cov_type`.
    residual_std_error
        For least squares, the estimate of the noise's standard deviation.
    """

    text: str
    names: list[str]
    coef: Floats
    std_error: Floats
    statistic: Floats
    p_value: Floats
    interval: Floats
    r2: float
    adjusted_r2: float
    _estimator: Estimator
    residual_std_error: float | None = None
    log_likelihood: float | None = None
    _intervals: Any = None
    deviance: float | None = None
    dispersion: float | None = None
    aic: float | None = None
    null_deviance: float | None = None
    pearson_dispersion: float | None = None
    # The lines of the heading, the titles of the columns, and each list of terms with its caption.
    _table: Any = None

    def prediction_intervals(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> Floats:
        """For least squares: the range of a new observation at each row, as a row of two.

        Under precision weights, `sample_weight` holds those of the new observations; 1 by default.
        """
        if self._intervals is None:
            raise ValueError("only least squares has prediction intervals")
        table = self._estimator._table(X)
        weights = row_weights(sample_weight, len(table.values))
        intervals: Floats = self._intervals.predict(table, self._estimator._runner(), weights)
        return intervals

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str | None:
        if self._table is None:
            return None
        heading, header, sections = self._table
        parts = [f"<p>{'<br>'.join(map(escape, heading))}</p>"]
        for caption, rows in sections:
            parts.append(f"<table><caption>{escape(caption)}</caption>" if caption else "<table>")
            parts.append(f"<thead>{_html_row(header, 'th')}</thead><tbody>")
            parts += [_html_row(row, "td") for row in rows] + ["</tbody></table>"]
        # These classes keep a notebook from reading dollar signs in names as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _html_row(cells: list[str], tag: str) -> str:
    name, *others = map(escape, cells)
    return f"<tr><th>{name}</th>{''.join(f'<{tag}>{cell}</{tag}>' for cell in others)}</tr>"


def summarise(
    estimator: Estimator,
    native: Callable[..., Any],
    rows: tuple[ArrayLike, ArrayLike, ArrayLike | None],
    confidence: float,
    weight_type: WeightType | None,
    cov_type: CovType | None,
    groups: ArrayLike | None,
    offset: ArrayLike | None = None,
) -> Summary:
    """Fit `estimator` to the features, targets and weights of `rows`, and test its terms."""
    if (cov_type == "cluster") != (groups is not None):
        raise ValueError('cov_type="cluster" and groups must be given together')
    options = {"confidence": confidence, "weight_type": weight_type, "cov_type": cov_type}
    with estimator._undone_on_error():
        job = estimator._job(*rows, row_groups=groups, row_offsets=offset, **options)
        if job.y is None or job.y.ndim != 1:
            raise ValueError("a summary is of one target, so y must have one axis")
        model, fields = native(job)
        estimator._adopt(model)
    return Summary(_estimator=copy(estimator), **fields)

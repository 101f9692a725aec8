"""PCA, the truncated SVD and the standard scaler."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, OneToOneFeatureMixin, TransformerMixin

from tuidao import _sparse, _tuidao
from tuidao._estimator import E, Estimator
from tuidao._frames import scores_table
from tuidao._job import Floats, Job
from tuidao._parameters import method
from tuidao._tuidao import Model


class _Transformer(TransformerMixin, Estimator):
    def fit(self: E, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> E:
        """Fit on `X`; `y` is not used. A weight of 2 counts a row twice, and 0 leaves it out."""
        return self._fit(X, y, sample_weight)

    def transform(self, X: ArrayLike) -> Floats:
        """The new coordinates of each row."""
        return self._apply(Model.outputs, X)

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """The rows that have the coordinates `X`, in the units of the fit."""
        return _tuidao.inverse_transform(self._fitted(), scores_table(X), self._runner())


@dataclass(repr=False, eq=False)
class PCA(ClassNamePrefixFeaturesOutMixin, _Transformer):
    """Principal component analysis.

    Parameters
    ----------
    n_components
        How many to keep; or, as a float, the share of the variance that they must exceed.
    standardize
        Whether to divide each feature by its standard deviation first.
    whiten
        Whether to scale each score to variance 1.

    Attributes
    ----------
    components_, explained_variance_, explained_variance_ratio_, singular_values_, mean_,
    noise_variance_, n_components_, n_samples_
        As in scikit-learn.
    cumulative_variance_ratio_
        The share of the variance in the first component, the first two, and so on.
    correlations_
        The correlation of each component's scores with each feature.
    scale_
        What each feature is divided by.
    """

    n_components: int | float | None = None
    _: KW_ONLY
    standardize: bool = False
    whiten: bool = False
    copy: bool = method(True)
    svd_solver: str = method("auto", "full", "covariance_eigh", "arpack", "randomized")
    tol: float = method(0.0)
    iterated_power: int | str = method("auto")
    n_oversamples: int = method(10)
    power_iteration_normalizer: str = method("auto", "QR", "LU", "none")
    random_state: Any = method(None)

    _kinds = ("pca",)
    _rust_only = ("variance_share",)

    def reconstruction_errors(self, X: ArrayLike) -> Floats:
        """Each row's squared distance from its projection on the components."""
        return self._apply(_tuidao.pca_reconstruction_errors, X)

    def get_covariance(self) -> Floats:
        """The covariance that the components and `noise_variance_` imply."""
        return _tuidao.pca_covariance(self._fitted())

    def score_samples(self, X: ArrayLike) -> Floats:
        """The log density of each row under the normal distribution with that covariance."""
        return self._apply(_tuidao.pca_log_likelihoods, X)[0]

    def score(self, X: ArrayLike, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return self._apply(_tuidao.pca_log_likelihoods, X)[1]

    def _settings(self) -> dict[str, Any]:
        settings = super()._settings()
        if isinstance(settings["n_components"], float):
            settings["variance_share"] = settings.pop("n_components")
        return settings

    @classmethod
    def _parameters_from(cls, settings: dict[str, Any], model: Model) -> dict[str, Any]:
        wanted = settings["variance_share"] or settings["n_components"]
        return super()._parameters_from(settings, model) | {"n_components": wanted}

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_pca(job)

    def _attributes(self, model: Model) -> dict[str, Any]:
        attributes = _tuidao.pca_attributes(model)
        return attributes | {"_n_features_out": attributes["n_components_"]}


@dataclass(repr=False, eq=False)
class TruncatedSVD(ClassNamePrefixFeaturesOutMixin, _Transformer):
    """The leading singular vectors: PCA without the centring, or latent semantic analysis.

    They are exact whatever the `algorithm`, and so need no seed.

    Parameters
    ----------
    n_components
        How many to keep.

    Attributes
    ----------
    components_, explained_variance_, explained_variance_ratio_, singular_values_
        As in scikit-learn.
    """

    n_components: int = 2
    _: KW_ONLY
    algorithm: str = method("randomized", "arpack")
    n_iter: int = method(5)
    n_oversamples: int = method(10)
    power_iteration_normalizer: str = method("auto", "QR", "LU", "none")
    random_state: Any = method(None)
    tol: float = method(0.0)

    _kinds = ("truncated-svd",)

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_truncated_svd(job)

    def _attributes(self, model: Model) -> dict[str, Any]:
        return _tuidao.truncated_svd_attributes(model)


@dataclass(repr=False, eq=False, kw_only=True)
class StandardScaler(OneToOneFeatureMixin, _Transformer):
    """Gives each feature mean 0 and variance 1. A constant feature is only centred, and NaN stays.

    Parameters
    ----------
    with_mean, with_std
        Whether to subtract the mean, and whether to divide by the standard deviation. Sparse
        rows need ``with_mean=False``, and stay sparse.

    Attributes
    ----------
    mean_, var_, scale_, n_samples_seen_
    """

    with_mean: bool = True
    with_std: bool = True
    copy: bool = method(True)

    _kinds = ("standard-scaler",)
    _takes_gaps = True

    def transform(self, X: ArrayLike) -> Floats:
        """The scaled rows."""
        if self._stays_sparse(X):
            return self._apply_sparse(Model.sparse_outputs, X)
        return super().transform(X)

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """The rows in the units of the fit."""
        if not self._stays_sparse(X):
            return super().inverse_transform(X)
        arrays = _tuidao.sparse_inverse_transform(self._fitted(), scores_table(X), self._runner())
        return _sparse.to_scipy(arrays, X)

    def _stays_sparse(self, X: ArrayLike) -> bool:
        if issparse(X) and self.with_mean:
            raise ValueError("centring would make a sparse X dense; give with_mean=False")
        return issparse(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not self.with_mean
        return tags

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_scaler(job)

    def _attributes(self, model: Model) -> dict[str, Any]:
        return _tuidao.scaler_attributes(model)

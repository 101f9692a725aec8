"""DBSCAN."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, NamedTuple, TypeVar

from numpy.typing import ArrayLike

from tuidao import _tuidao
from tuidao._clustering import Clusterer
from tuidao._job import Floats, Job
from tuidao._parameters import method, python_only, unsupported
from tuidao._tuidao import Model

D = TypeVar("D", bound="DBSCAN")

MINKOWSKI: dict[float | None, str] = {None: "euclidean", 2: "euclidean", 1: "manhattan"}


class KDistances(NamedTuple):
    """The `eps` at which each row becomes core, in rising order, and the one at the knee."""

    distances: Floats
    suggested_eps: float | None


@dataclass(repr=False, eq=False)
class DBSCAN(Clusterer):
    """DBSCAN, with scikit-learn's labels, in memory linear in the rows.

    `predict` gives a new row the least label among the core points within `eps`, or −1.

    Parameters
    ----------
    eps
        The greatest distance between neighbours.
    min_samples
        The weight of neighbours, the point's own included, that makes a point core.
    metric
        "euclidean", "manhattan", "cosine", or "haversine" for latitude and longitude in radians.
    p
        1 or 2, for `metric="minkowski"`.
    core_needs_weight
        Whether only rows of positive weight can be core, so that a weight of 0 leaves a row out.
        By default, as in scikit-learn, any row can be core and join the clusters around it.

    Attributes
    ----------
    labels_, core_sample_indices_, components_
        As in scikit-learn.
    n_clusters_
        The number of clusters, without the noise.
    """

    eps: float = 0.5
    _: KW_ONLY
    min_samples: int = 5
    metric: str = "euclidean"
    p: float | None = python_only(None)
    core_needs_weight: bool = False
    metric_params: Any = unsupported(None)
    algorithm: str = method("auto", "ball_tree", "kd_tree", "brute")
    leaf_size: int = method(30)

    _kinds = ("dbscan",)
    _takes_sparse = False

    def fit(self: D, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> D:
        """Cluster `X`; `y` is not used. A row adds its weight to the count of its neighbours."""
        return self._fit(X, y, sample_weight)

    def k_distances(self, X: ArrayLike) -> KDistances:
        """The k-distance curve for this `metric` and `min_samples`. `self` is unchanged."""
        job = replace(self)._job(X, None, None)
        return KDistances(**_tuidao.dbscan_k_distances(job))

    def _settings(self) -> dict[str, Any]:
        settings = super()._settings()
        if self.metric == "minkowski":
            if self.p not in list(MINKOWSKI):
                raise ValueError(f"p={self.p!r} is not supported by tuidao's DBSCAN; use 1 or 2")
            settings["metric"] = MINKOWSKI[self.p]
        return settings

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_dbscan(job)

    def _attributes(self, model: Model) -> dict[str, Any]:
        return _tuidao.dbscan_attributes(model)

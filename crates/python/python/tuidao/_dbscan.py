"""DBSCAN."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from tuidao import _tuidao
from tuidao._clustering import Clusterer
from tuidao._job import Floats, Job
from tuidao._parameters import method, unsupported
from tuidao._tuidao import Model

ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}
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
    p: float | None = None
    metric_params: Any = unsupported(None)
    algorithm: str = method("auto", "ball_tree", "kd_tree", "brute")
    leaf_size: int = method(30)

    _kinds = ("dbscan",)

    def k_distances(self, X: ArrayLike) -> KDistances:
        """The k-distance curve for this `metric` and `min_samples`. `self` is unchanged."""
        job = self._with_metric(replace(self)._job(X, None, None))
        return KDistances(**_tuidao.dbscan_k_distances(job))

    def _with_metric(self, job: Job) -> Job:
        """Give the metric the one name that Rust knows it by."""
        if self.metric == "minkowski":
            if self.p not in list(MINKOWSKI):
                raise ValueError(f"p={self.p!r} is not supported by tuidao's DBSCAN; use 1 or 2")
            job.params["metric"] = MINKOWSKI[self.p]
        elif isinstance(self.metric, str):
            job.params["metric"] = ALIASES.get(self.metric, self.metric)
        return job

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_dbscan(self._with_metric(job))

    def _attributes(self, model: Model) -> dict[str, Any]:
        return _tuidao.dbscan_attributes(model)

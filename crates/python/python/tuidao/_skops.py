"""The types that skops must be told to trust, to load a tuidao estimator."""

from tuidao import _tuidao
from tuidao._estimator import Estimator
from tuidao._forests import Trees
from tuidao._load import _subclasses
from tuidao._trees import Nodes


def skops_types() -> list[str]:
    """The names of tuidao's estimators and of their parts.

    skops trusts only scikit-learn's own classes. Give this list as `trusted` to `skops.io.load`, or
    as `skops_trusted_types` to MLflow's `save_model` and `log_model`. A model among those parts is
    checked as `tuidao.load` checks a file.
    """
    estimators = [cls for cls in _subclasses(Estimator) if cls.__module__.startswith("tuidao.")]
    parts = [_tuidao.Model, _tuidao.Schema, _tuidao.Layout, Nodes, Trees]
    return sorted({f"{cls.__module__}.{cls.__name__}" for cls in estimators + parts})

"""Export to ONNX: from an estimator or a pipeline to the stages that Rust writes as a graph."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import check_is_fitted

from tuidao import _tuidao
from tuidao._classifier import Classifier
from tuidao._encoders import _Encoder
from tuidao._estimator import Estimator
from tuidao._job import storable
from tuidao._kmeans import _BaseKMeans
from tuidao._preparing import SimpleImputer


def to_onnx(model: Any, *, dtype: DTypeLike = np.float64) -> bytes:
    """The ONNX file of a fitted estimator, or of a `Pipeline` or `ColumnTransformer` of them.

    A model that was fitted on an array has one input, `X`. One with named columns has an `[n, 1]`
    input for each: strings for a category of text, with "" for a gap, and else numbers. The outputs
    are `prediction` and, for a classifier, `probabilities`. A search gives its `best_estimator_`.

    `dtype` is the type of the numeric inputs, float64 or float32. The arithmetic and the outputs
    are float64 in either case. What cannot be exported exactly, such as DBSCAN, is a `ValueError`.
    """
    if np.dtype(dtype) not in (np.float64, np.float32):
        raise ValueError(f"dtype must be float64 or float32, but is {np.dtype(dtype)}")
    steps = _steps(model)
    if not steps:
        raise _unsupported("the pipeline has no steps")
    stages = [stage for step in steps[:-1] for stage in _stages(step, predicts=False)]
    stages += _stages(steps[-1], predicts=True)
    first = steps[0]
    if isinstance(first, Estimator):
        names = first._fitted().schema.names
    else:
        names = list(getattr(first, "feature_names_in_", [])) or None
    return _tuidao.to_onnx(stages, first.n_features_in_, names, np.dtype(dtype) == np.float32)


def _unsupported(what: str) -> ValueError:
    return ValueError(f"cannot export to ONNX: {what}")


def _steps(model: Any) -> list[Any]:
    """The steps of `model` that do something, with nested pipelines flattened."""
    if isinstance(model, Pipeline):
        return [step for _, part in model.steps if part is not None for step in _steps(part)]
    if hasattr(model, "best_estimator_"):
        return _steps(model.best_estimator_)
    # A fitted ColumnTransformer holds "passthrough" as a transformer with no function.
    is_identity = type(model) is FunctionTransformer and model.func is None
    return [] if is_identity or (isinstance(model, str) and model == "passthrough") else [model]


def _stages(step: Any, predicts: bool) -> list[Any]:
    """What `step` does in `transform` or, if it `predicts` and can, in `predict`."""
    if isinstance(step, ColumnTransformer):
        return [_branches(step)]
    if not isinstance(step, Estimator):
        kind = type(step)
        raise _unsupported(f"{kind.__module__}.{kind.__name__} is not one of tuidao's estimators")
    model = step._fitted()
    if isinstance(step, Classifier) and model.labels != list(map(storable, step.classes_)):
        raise _unsupported("the labels are not all booleans, all integers or all strings")
    if isinstance(step, _Encoder):
        model = _tuidao.with_handle_unknown(model, step._treatment()) or model
    has_categories = isinstance(step, SimpleImputer) and step.statistics_.dtype == object
    if has_categories and not step._gives_codes:
        return [("fill values", model)]
    read = [] if step._takes_codes else [step._layout or ("read", model)]
    gives_distances = isinstance(step, _BaseKMeans) and not predicts
    return [*read, ("distances" if gives_distances else "apply", model)]


def _branches(transformer: ColumnTransformer) -> list[tuple[list[int], list[Any]]]:
    """For each part that gives columns, the places of its own and its stages."""
    check_is_fitted(transformer)
    if transformer.transformer_weights:
        raise _unsupported("the ColumnTransformer has transformer_weights")
    branches = []
    for _, part, columns in transformer.transformers_:
        places = _places(columns, transformer)
        if places and not (isinstance(part, str) and part == "drop"):
            stages = [stage for step in _steps(part) for stage in _stages(step, predicts=False)]
            branches.append((places, stages))
    return branches


def _places(columns: Any, transformer: ColumnTransformer) -> list[int]:
    """The places of `columns`, which are names, places, a mask or a slice."""
    names = {name: j for j, name in enumerate(getattr(transformer, "feature_names_in_", []))}
    everything = np.arange(transformer.n_features_in_)
    if isinstance(columns, slice):
        # A slice of names includes its end.
        stop = names[columns.stop] + 1 if isinstance(columns.stop, str) else columns.stop
        return everything[names.get(columns.start, columns.start) : stop : columns.step].tolist()
    listed = [names[c] if isinstance(c, str) else c for c in np.atleast_1d(columns).tolist()]
    return everything[listed].tolist()

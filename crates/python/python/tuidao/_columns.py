"""The labels of a fit's columns, of any type, and holding later input against them."""

import warnings
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data


def names_of(labels: list[Any] | None) -> list[str] | None:
    """The names that a model stores: the labels as text, unless they only count the columns."""
    if labels is None or labels == list(range(len(labels))):
        return None
    return list(map(str, labels))


def note(estimator: Any, labels: list[Any] | None, n_columns: int) -> None:
    """Set `n_features_in_` and, if all labels are strings, `feature_names_in_`."""
    estimator.n_features_in_, estimator._column_labels = n_columns, labels
    vars(estimator).pop("feature_names_in_", None)
    if labels is not None and _are_strings(labels):
        estimator.feature_names_in_ = np.array(labels, dtype=object)


def check(estimator: Any, X: Any, labels: list[Any] | None, n_columns: int) -> None:
    """Require `X`, which has these labels and columns, to have those that `note` was given."""
    fitted = estimator._column_labels
    if labels != fitted:
        _check_labels(estimator, X, labels, fitted)
    if n_columns != estimator.n_features_in_:
        raise ValueError(
            f"X has {n_columns} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )


def _are_strings(labels: list[Any]) -> bool:
    return all(isinstance(label, str) for label in labels)


def _check_labels(
    estimator: Any, X: Any, labels: list[Any] | None, fitted: list[Any] | None
) -> None:
    name = type(estimator).__name__
    # The warnings and scikit-learn's errors are in its words, which programs filter by.
    if labels is None or (names_of(labels) is None and fitted and not _has_numbers(fitted)):
        if fitted and _are_strings(fitted):
            message = (
                f"X does not have valid feature names, but {name} was fitted with feature names"
            )
            warnings.warn(message, UserWarning, stacklevel=6)
        return
    if fitted is None or (names_of(fitted) is None and not _has_numbers(labels)):
        if _are_strings(labels):
            message = f"X has feature names, but {name} was fitted without feature names"
            warnings.warn(message, UserWarning, stacklevel=6)
        return
    # A file holds a label's text, and LightGBM's has underscores for its spaces.
    pairs = enumerate(zip(map(str, labels), map(str, fitted), strict=False))
    at = next((j for j, (new, old) in pairs if old not in (new, new.replace(" ", "_"))), None)
    if at is None and len(labels) == len(fitted):
        return
    if _are_strings(labels) and _are_strings(fitted) and hasattr(X, "dtypes"):
        validate_data(estimator, X, reset=False, skip_check_array=True)
    if at is not None:
        raise ValueError(
            "The feature names should match those that were passed during fit, in order: "
            f"column {at} is {labels[at]!r}, but was {fitted[at]!r}"
        )


def _has_numbers(labels: list[Any]) -> bool:
    return any(str(label).isdigit() for label in labels)

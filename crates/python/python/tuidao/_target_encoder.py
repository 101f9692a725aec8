"""The target encoder."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, check_cv
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import validate_data

from tuidao import _tuidao
from tuidao._classifier import class_indices
from tuidao._encoders import CategoryStep
from tuidao._estimator import numeric_targets
from tuidao._job import Floats, Job, Label
from tuidao._parameters import python_only, unsupported
from tuidao._tuidao import Model

T = TypeVar("T", bound="TargetEncoder")

_TARGET_TYPES = ("continuous", "binary", "multiclass")


@dataclass(repr=False, eq=False, kw_only=True)
class TargetEncoder(CategoryStep):
    """Replaces each category by the smoothed mean of its rows' targets.

    `fit_transform` encodes each fold by the means of the others, so that no row's own target leaks
    into it. Use it, and not `fit` and then `transform`, on the training rows; a pipeline does.

    Parameters
    ----------
    target_type
        "continuous"; "binary", for the share of the second class; "multiclass", for a column for
        each class; or "auto", under which whole numbers are classes, as in scikit-learn.
    smooth
        The weight of the overall mean in each category's, or "auto" to estimate it.
    cv, shuffle, random_state
        The number of folds, or a splitter or list of splits that holds out each row once.

    Attributes
    ----------
    categories_, encodings_
        The categories of each column, with NaN last, and for each output column their values.
    target_mean_
        What an unseen category becomes.
    target_type_, classes_
    """

    categories: Any = unsupported("auto")
    target_type: str = python_only("auto")
    smooth: float | str = "auto"
    cv: Any = 5
    shuffle: bool = True
    random_state: Any = None

    _kinds = ("target-encoder",)
    _rust_only = ("columns",)

    def fit(self: T, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> T:
        """Learn the means. A weight of 2 counts a row twice, and 0 leaves it out."""
        with self._undone_on_error():
            self._learn(X, self._job(X, y, sample_weight), None)
        return self

    def fit_transform(
        self,
        X: ArrayLike,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Floats:
        """Fit, and encode each row without its own fold. `groups` stay in one fold."""
        with self._undone_on_error():
            job = self._job(X, y, sample_weight)
            return self._learn(X, job, self._folds(job, groups))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """The name of each column or, with more than two classes, `feature_class`."""
        names, learned = super().get_feature_names_out(input_features), vars(self)
        if learned["target_type_"] != "multiclass":
            return names
        suffixes = [
            [""] if plain else [f"_{k}" for k in learned["classes_"]] for plain in self._plain
        ]
        pairs = zip(names, suffixes, strict=True)
        return np.array([name + suffix for name, ends in pairs for suffix in ends], dtype=object)

    def _learn(self, X: Any, job: Job, folds: Any) -> Any:
        (model, first_rows), encoded = _tuidao.fit_target_encoder(job, folds)
        self._adopt(model)
        self._keep_cells(X, first_rows)
        self.classes_ = self.__dict__.pop("_seen")
        return encoded

    def _folds(self, job: Job, groups: Any) -> list[list[NDArray[np.uintp]]]:
        splitter, n_folds, y = self.cv, job.settings["cv"], np.asarray(job.y)
        if self.cv is None or isinstance(self.cv, Integral):
            seed = job.settings["random_state"] if self.shuffle else None
            kind = GroupKFold if groups is not None else StratifiedKFold if job.labels else KFold
            splitter = kind(n_folds, shuffle=self.shuffle, random_state=seed)
        splits = check_cv(splitter).split(y, y, groups)
        folds = [[np.arange(len(y), dtype=np.uintp)[rows] for rows in split] for split in splits]
        if not np.array_equal(np.sort(np.concatenate([f[1] for f in folds])), np.arange(len(y))):
            raise ValueError("cv must hold out each row exactly once")
        return folds

    def _target(self, y: Any) -> tuple[NDArray[Any] | None, list[Label]]:
        if self.target_type not in ("auto", *_TARGET_TYPES):
            raise ValueError(
                f'target_type must be "auto" or one of {_TARGET_TYPES}, but is {self.target_type!r}'
            )
        y = validate_data(self, y=y)
        kind = self.target_type
        if kind == "auto":
            kind = type_of_target(y, input_name="y", raise_unknown=True)
        if kind == "continuous":
            self._seen = None
            return numeric_targets(y), []
        self._seen, indices, labels = class_indices(y)
        if kind == "binary" and len(labels) > 2:
            raise ValueError(f'target_type is "binary", but y has {len(labels)} classes')
        return indices, labels

    def _settings(self) -> dict[str, Any]:
        settings = super()._settings()
        smooth = None if settings["smooth"] == "auto" else settings["smooth"]
        n_folds = settings["cv"] if isinstance(self.cv, Integral) else 5
        return settings | {"smooth": smooth, "cv": n_folds}

    @classmethod
    def _parameters_from(cls, settings: dict[str, Any], model: Model) -> dict[str, Any]:
        return super()._parameters_from(settings, model) | {
            "smooth": "auto" if settings["smooth"] is None else settings["smooth"],
            "target_type": "auto" if _tuidao.target_encodings(model)["labels"] else "continuous",
        }

    def _attributes(self, model: Model) -> dict[str, Any]:
        found = _tuidao.target_encodings(model)
        labels = found["labels"]
        width = len(labels) if len(labels) > 2 else 1
        tables = [table.reshape(-1, width) for table in found["tables"] if len(table)]
        means = tables[0][-1] if tables else np.full(width, np.nan)
        return {
            "encodings_": [column for table in tables for column in table[:-1].T],
            "target_mean_": means if width > 1 else float(means[0]),
            "target_type_": _TARGET_TYPES[bool(labels) + (width > 1)],
            "classes_": np.array(labels) if labels else None,
        }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

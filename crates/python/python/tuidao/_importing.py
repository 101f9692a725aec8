"""Reading XGBoost's and LightGBM's models, and giving them input as those libraries take it."""

from os import PathLike
from typing import Any

import narwhals as nw
import numpy as np

from tuidao import _categories, _tuidao
from tuidao._categories import Levels, is_missing, level
from tuidao._dates import as_seconds
from tuidao._job import Label
from tuidao._load import estimator_for
from tuidao._tuidao import Model


def import_model(path: str | PathLike[str]) -> Any:
    """Read XGBoost's JSON or UBJSON, or LightGBM's text, as a fitted estimator.

    It is a `BoostingClassifier` or a `BoostingRegressor`, as the file says, and takes the frame
    that the model was trained on. In an array of numbers, a category is its code. A damaged file,
    or one that uses what is not supported, is a `ValueError`.
    """
    return estimator_for(_tuidao.import_boosting(path))


class ImportedLevels(dict[int, list[Label]]):
    """An imported model's levels by column, with its library's rules for matching input to them."""

    def __init__(self, model: Model, pandas_categorical: list[list[Label]]) -> None:
        super().__init__((j, levels) for j, levels in enumerate(model.levels) if levels)
        self.names = model.names
        self.is_category = model.categorical
        self.pandas_categorical = pandas_categorical

    @classmethod
    def of(cls, model: Model) -> "ImportedLevels | None":
        """The levels of a booster, if it was imported."""
        pandas_categorical = _tuidao.imported_categories(model)
        return None if pandas_categorical is None else cls(model, pandas_categorical)

    def encode(self, X: Any) -> Any:
        """`X` with the model's names for its columns, and codes for its categories."""
        X = as_seconds(X)
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if not isinstance(frame, nw.DataFrame):
            return _categories.encode(X, self._for_array(X))
        if len(frame.columns) != len(self.is_category):
            return X  # scikit-learn's check words the error.
        # Both libraries keep the text of a name, and LightGBM replaces its spaces.
        renamed = {
            given: name
            for given, name in zip(frame.columns, self.names or (), strict=False)
            if given != name and name in (str(given), str(given).replace(" ", "_"))
        }
        frame = frame.rename(renamed) if renamed else frame
        return _categories.encode(frame.to_native(), self._for_frame(list(frame.iter_columns())))

    def _for_array(self, X: Any) -> Levels:
        """The levels to look an array's values up in: none, if its categories are numbers."""
        values = np.asarray(X) if self else np.empty(0)
        if values.ndim != 2 or values.shape[1] != len(self.is_category):
            return {}
        if values.dtype.kind in "OUb":
            cells = np.array(X, dtype=object)
            if any(isinstance(cell, str | bool | np.bool_) for cell in cells[:, list(self)].flat):
                found = {j: _for_plain_column(j, cells[:, j], self[j]) for j in self}
                return {j: levels for j, levels in found.items() if levels}
        for j, levels in self.items():
            non_codes = [
                n for n in map(_number, levels) if n is not None and not _is_code(n, levels)
            ]
            if np.isin(values[:, j], non_codes).any():
                raise ValueError(
                    f"column {j} holds values of its categories, but an array must hold their "
                    "codes 0, 1, 2, as in the model's own library; give a data frame"
                )
        return {}

    def _for_frame(self, columns: list[Any]) -> Levels:
        """The levels to look each of a frame's columns up in, unless it holds codes."""
        categorical = [j for j, c in enumerate(columns) if c.dtype in (nw.Categorical, nw.Enum)]
        if self.pandas_categorical and len(categorical) == len(self.pandas_categorical):
            # LightGBM's own rule, which needs no knowledge of which columns they were.
            return dict(zip(categorical, self.pandas_categorical, strict=True))
        if len(self) < sum(map(bool, self.pandas_categorical)):
            raise ValueError(
                f"the model was trained on {len(self.pandas_categorical)} categorical columns, but "
                f"X has {len(categorical)}; give them the categorical dtype, as in training"
            )
        for j in categorical:
            if j not in self and self.is_category[j]:
                raise ValueError(
                    f"the model's file does not have the categories of column {columns[j].name!r}; "
                    "give the codes that they had in training, with NaN for a missing one"
                )
        found = dict(self)
        for j in self.keys() - categorical:
            found[j] = _for_plain_column(columns[j].name, columns[j].to_list(), self[j])
        return {j: levels for j, levels in found.items() if levels}


def _for_plain_column(name: Any, cells: Any, levels: list[Label]) -> list[Label]:
    """The levels to look a column up in that is not categorical, or none if it holds codes."""
    values = [value for value in set(cells) if not is_missing(value)]
    if any(isinstance(value, str) for value in values):
        return levels
    numbers = [_number(label) for label in levels]
    known = {number for number in numbers if number is not None}
    if not known:
        return []
    is_ambiguous = len(known) + numbers.count(None) < len(levels)
    if is_ambiguous or any(value not in known and _is_code(value, levels) for value in values):
        raise ValueError(
            f"column {name!r} must hold the values of its categories, such as "
            f"{levels[0]!r}, and not their codes; give it the categorical dtype, as in training"
        )
    return [label if n is None else level(n) for label, n in zip(levels, numbers, strict=True)]


def _number(value: Label) -> float | None:
    """The number that a level is, or spells."""
    if not isinstance(value, str):
        return value
    try:
        number = float(value)
    except ValueError:
        return None
    return None if is_missing(number) else number


def _is_code(value: float, levels: list[Label]) -> bool:
    return bool(0 <= value < len(levels) and value % 1 == 0)

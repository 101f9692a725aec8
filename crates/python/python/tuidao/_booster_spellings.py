"""The other ways in which XGBoost and LightGBM spell a booster's parameters."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

# What to set in place of each of LightGBM's parameters.
_FOR_LIGHTGBM = {
    name: ours
    for ours, names in {
        'max_leaves, with grow_policy="lossguide" and max_depth=0': "num_leaves num_leaf max_leaf",
        "min_child_weight, which sums second derivatives": "min_child_samples min_data_in_leaf "
        "min_data min_samples_leaf min_sum_hessian_in_leaf",
        "gamma": "min_split_gain min_gain_to_split",
        "subsample, which draws in every round": "bagging_fraction bagging_freq subsample_freq",
        "colsample_bytree": "feature_fraction",
        "colsample_bynode": "feature_fraction_bynode",
        "reg_alpha": "lambda_l1",
        "reg_lambda": "lambda_l2",
        "n_estimators": "num_iterations num_boost_round num_round num_rounds num_trees",
        "learning_rate": "eta shrinkage_rate",
        "eval_metric": "metric metrics eval_at",
        "early_stopping_rounds": "early_stopping_round early_stopping",
        "feature_types, or a frame with categories": "categorical_feature",
        'class_weight="balanced"': "is_unbalance",
        'sampling_method="gradient_based" for GOSS': "boosting_type boosting data_sample_strategy",
        "quantile_alpha or huber_slope": "alpha",
        "random_splits": "extra_trees",
        "lambdarank_num_pair_per_sample": "lambdarank_truncation_level",
        "random_state": "seed",
        "n_jobs": "num_threads nthread",
    }.items()
    for name in names.split()
}


def refuse_lightgbm_names(names: Iterable[str], error: type[Exception]) -> None:
    """Raise `error`, with the parameter to use, if one of `names` is LightGBM's."""
    for name in names:
        if name in _FOR_LIGHTGBM:
            raise error(f"{name} is LightGBM's name; here use {_FOR_LIGHTGBM[name]}")


def directions(given: Any, names: list[str]) -> Any:
    """`monotone_constraints` as a list, from any of the forms that XGBoost takes."""
    if isinstance(given, str) and re.fullmatch(
        r"[(\[]?(\s*[+-]?\d+\s*(,|(?=[)\]]|$)))*[)\]]?", given
    ):
        return [int(sign) for sign in re.findall(r"[+-]?\d+", given)]
    if isinstance(given, Mapping):
        if unknown := [name for name in given if name not in names]:
            raise ValueError(f"monotone_constraints names {unknown[0]!r}, which is not a column")
        return [given.get(name, 0) for name in names]
    return given


def _positions(parameter: str, given: Any, names: list[str]) -> Any:
    """Lists of columns, or a part of them, with a position for each name."""
    if isinstance(given, list | tuple):
        return [_positions(parameter, item, names) for item in given]
    if isinstance(given, str) and given not in names:
        raise ValueError(f"{parameter} names {given!r}, which is not a column")
    return names.index(given) if isinstance(given, str) else given


def column_lists(parameter: str, given: Any, names: list[str]) -> Any:
    """Lists of columns by position, from names or from the JSON text that XGBoost takes."""
    if isinstance(given, str):
        try:
            given = json.loads(given or "[]")
        except ValueError:
            raise ValueError(f"{parameter} must be lists of columns, but is {given!r}") from None
    return _positions(parameter, given, names)

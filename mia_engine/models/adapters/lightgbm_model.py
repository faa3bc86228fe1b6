"""A LightGBM model: a booster, its text file, or an estimator around one."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from sklearn.utils.class_weight import compute_sample_weight

from mia_engine.core.errors import InputError
from mia_engine.core.fingerprint import fingerprint
from mia_engine.data.inputs import Inputs
from mia_engine.models.adapters.adapter import Adapter, Training
from mia_engine.models.adapters.answers import Answer
from mia_engine.models.adapters.boosted_categories import not_listed
from mia_engine.models.adapters.category_lists import with_category_lists
from mia_engine.models.adapters.classes import named
from mia_engine.models.adapters.features import Features, as_numbers
from mia_engine.models.trees import trees_in

_CLASSIFYING = ("binary", "multiclass", "multiclassova")
# These serve both for classes and for numbers.
_EITHER = ("cross_entropy", "custom")
_RANKING = ("lambdarank", "rank_xendcg")
# What decides the trees. A file also names paths, machines, devices and seeds, which stay out.
_LEARNING = (
    "alpha bagging_fraction bagging_freq bin_construct_sample_cnt boosting cat_l2 cat_smooth "
    "cegb_penalty_feature_coupled cegb_penalty_feature_lazy cegb_penalty_split cegb_tradeoff "
    "data_sample_strategy drop_rate fair_c feature_contri feature_fraction "
    "feature_fraction_bynode interaction_constraints lambda_l1 lambda_l2 learning_rate "
    "linear_lambda max_bin max_bin_by_feature max_cat_threshold max_cat_to_onehot max_delta_step "
    "max_depth max_drop min_data_in_bin min_data_in_leaf min_data_per_group min_gain_to_split "
    "min_sum_hessian_in_leaf monotone_constraints monotone_constraints_method monotone_penalty "
    "neg_bagging_fraction num_grad_quant_bins num_leaves objective other_rate path_smooth "
    "poisson_max_delta_step pos_bagging_fraction scale_pos_weight sigmoid skip_drop top_rate "
    "tweedie_variance_power"
)
# It writes these as 0 or 1, and reads only true or false.
_SWITCHES = (
    "boost_from_average enable_bundle extra_trees feature_pre_filter is_unbalance linear_tree "
    "quant_train_renew_leaf reg_sqrt stochastic_rounding uniform_drop use_missing "
    "use_quantized_grad xgboost_dart_mode zero_as_missing"
)
_PARAMETER = re.compile(r"^\[(\w+): ([\w.,+\[\]-]+)\]$", re.MULTILINE)
_DAMAGED = "This LightGBM model is damaged or cut short. Write it again with save_model(path)."


def read(content: bytes) -> lightgbm.Booster:
    """The booster in a text file."""
    text = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    sizes = re.search(r"^tree_sizes=(.*)\n", text, re.MULTILINE)
    if not sizes or "\nend of parameters" not in text:
        raise InputError(_DAMAGED)
    try:
        # Given the sizes, it reads trees in parallel, where any fault aborts the process.
        booster = lightgbm.Booster(model_str=text.replace(sizes[0], "", 1))
        whole = booster.num_trees() == len(sizes[1].split()) and _are_trees(text, booster)
    except (lightgbm.basic.LightGBMError, ValueError):
        whole = False
    if not whole:
        raise InputError(_DAMAGED)
    return booster


def _are_trees(text: str, booster: lightgbm.Booster) -> bool:
    """Whether every path ends in a leaf. LightGBM would follow a wrong one for ever."""

    def rows(key: str) -> list[np.ndarray]:
        lines = re.findall(rf"^{key}=(.*)$", text, re.MULTILINE)
        return [np.array(line.split(), dtype=int) for line in lines]

    for children in (*rows("left_child"), *rows("right_child")):
        splits = len(children)
        later = (children > np.arange(splits)) & (children < splits)
        if not (later | ((children < 0) & (children >= -splits - 1))).all():
            return False
    return all(((one >= 0) & (one < booster.num_feature())).all() for one in rows("split_feature"))


def is_fitted(model: Any) -> bool:
    return isinstance(model, lightgbm.Booster) or model.__sklearn_is_fitted__()


def adapt(model: Any) -> Adapter:
    if isinstance(model, lightgbm.LGBMClassifier):
        return _adapter(model.booster_, named(model.classes_))
    adapter = _adapter(_booster(model), None)
    regresses = isinstance(model, lightgbm.LGBMRegressor)
    return replace(adapter, regression=True) if regresses else adapter


def _adapter(booster: lightgbm.Booster, classes: tuple[str, ...] | None) -> Adapter:
    header = booster.model_to_string(num_iteration=1).partition("\nTree=")[0]
    found = re.search(r"^objective=(\w+).*?(?:sigmoid:(\S+))?$", header, re.MULTILINE)
    objective = found[1] if found else "custom"
    if objective in _RANKING:
        raise InputError(f"The model's objective, {objective}, predicts neither class nor value.")
    regression = None if objective in _EITHER else objective not in _CLASSIFYING
    if classes:
        regression = False
    logits = objective in ("binary", "multiclass") or bool(objective == "custom" and classes)
    # A raw score is not yet scaled by the sigmoid's slope, nor averaged over a forest's trees.
    scale = float(found[2] or 1) if found else 1.0
    if "\naverage_output" in header:
        scale /= _rounds(booster)

    def call(rows: Any) -> Any:
        return booster.predict(_numeric(rows), raw_score=logits, num_threads=1, verbosity=-1)

    def ask(features: Features, inputs: Inputs) -> Answer:
        values = features.ask(inputs, call)
        if logits:
            return Answer(values * scale, "logits", columns=classes)
        if objective == "multiclassova":
            values = values / values.sum(axis=1, keepdims=True)
        return Answer(values, columns=classes)

    names = tuple(booster.feature_name())
    unnamed = names == tuple(f"Column_{at}" for at in range(len(names)))
    settle = None
    if lists := booster.pandas_categorical:
        settle = partial(with_category_lists, lists, _categorical(booster))
    features = Features(None if unnamed else names, len(names))
    trees = partial(trees_in, booster, _numeric)
    return Adapter(
        "LightGBM model",
        ask,
        features,
        regression,
        classes,
        settle=settle,
        trees=trees,
        unknown=not_listed,
    )


def training_of(model: Any) -> Training | None:
    """How it was trained, for as many rounds as it kept, unless by an objective of its own."""
    booster = _booster(model)
    held = _parameters(booster)
    if held.get("objective", "custom") == "custom":
        return None
    settings = {key: held[key] for key in _LEARNING.split() if key in held}
    settings |= {key: str(held[key] == "1") for key in _SWITCHES.split() if key in held}
    # Weights are no part of a booster. An estimator's are by class.
    weights = getattr(model, "class_weight", None)
    labels = getattr(model, "classes_", None)
    recipe = (settings, _rounds(booster), _categorical(booster), weights, labels is not None)
    digest = fingerprint(repr(recipe), repr(labels))
    return Training(partial(_fit, *recipe), _adapt_refit, labels, labels is None, digest)


def confine(estimator: Any) -> None:
    """Keep an estimator, fitted or not, on one thread and silent."""
    spelt = estimator.get_params(deep=False)
    threads = {"n_jobs", "num_threads", "num_thread", "nthread", "nthreads"} & set(spelt)
    estimator.set_params(**dict.fromkeys(threads, 1), verbosity=-1)
    if is_fitted(estimator):
        # Early stopping is an argument of `fit`, which a refit lacks.
        stopping = {key: 0 for key in spelt if key.startswith(("early_stop", "n_iter_no"))}
        estimator.set_params(n_estimators=_rounds(estimator.booster_), **stopping)


def _fit(
    settings: dict[str, str],
    rounds: int,
    categorical: list[int],
    weights: Any,
    names_classes: bool,
    rows: Any,
    labels: np.ndarray,
    seed: int,
) -> tuple[lightgbm.Booster, np.ndarray | None]:
    more = {"seed": seed % 2**31, "num_threads": 1, "verbosity": -1, "force_col_wise": True}
    classes, codes = np.unique(labels, return_inverse=True)
    if settings["objective"].startswith("multiclass"):
        more["num_class"] = len(classes)
    if isinstance(weights, dict):
        weights = {one: weights.get(one, 1) for one in classes.tolist()}
    table = lightgbm.Dataset(
        _numeric(rows),
        codes if names_classes else labels,
        weight=None if weights is None else compute_sample_weight(weights, labels),
        categorical_feature=categorical,
    )
    return lightgbm.train(settings | more, table, rounds), classes if names_classes else None


def _adapt_refit(refit: tuple[lightgbm.Booster, np.ndarray | None]) -> Adapter:
    booster, classes = refit
    return _adapter(booster, None if classes is None else named(classes))


def _booster(model: Any) -> lightgbm.Booster:
    return model if isinstance(model, lightgbm.Booster) else model.booster_


def _rounds(booster: lightgbm.Booster) -> int:
    return booster.best_iteration if booster.best_iteration > 0 else booster.current_iteration()


def _parameters(booster: lightgbm.Booster) -> dict[str, str]:
    text = booster.model_to_string(num_iteration=1)
    return dict(_PARAMETER.findall(text.rpartition("\nparameters:\n")[2]))


def _categorical(booster: lightgbm.Booster) -> list[int]:
    """The features that are split by category. The others' ranges stand in brackets."""
    found = re.search(r"^feature_infos=(.*)$", booster.model_to_string(1), re.MULTILINE)
    ranges = found[1].split() if found else []
    declared = _parameters(booster).get("categorical_feature", "").split(",")
    return [
        at
        for at, one in enumerate(ranges)
        if str(at) in declared or not one.startswith(("[", "none"))
    ]


def _numeric(rows: Any) -> Any:
    """The rows with numbers in every column that is not of pandas' categories."""
    if isinstance(rows, np.ndarray) and rows.dtype.kind not in "biuf":
        return as_numbers(pd.DataFrame(rows), "float64")
    if isinstance(rows, pd.DataFrame):
        for at, kind in enumerate(rows.dtypes):
            if kind.kind not in "biuf" and not isinstance(kind, pd.CategoricalDtype):
                rows.isetitem(at, as_numbers(rows.iloc[:, [at]], "float64")[:, 0])
    return rows

"""A CatBoost model, live or from its .cbm file."""

import json
from functools import partial
from typing import Any

import catboost
import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.core.fingerprint import fingerprint
from mia_engine.data.inputs import Inputs
from mia_engine.models.adapters.adapter import Adapter, Training
from mia_engine.models.adapters.answers import Answer
from mia_engine.models.adapters.boosted_categories import not_hashed
from mia_engine.models.adapters.classes import named
from mia_engine.models.adapters.columns import as_word
from mia_engine.models.adapters.features import Features, as_numbers
from mia_engine.models.adapters.spellings import with_spellings
from mia_engine.models.trees import trees_in

_LOGISTIC = ("Logloss", "CrossEntropy", "MultiClass", "Focal")
_ONE_AGAINST_ALL = "MultiClassOneVsAll"
_EXPONENTIAL = ("Poisson", "Tweedie")
_REGRESSING = (
    *_EXPONENTIAL,
    *("RMSE", "RMSEWithUncertainty", "MAE", "MAPE", "Quantile", "Expectile", "Huber", "Lq"),
    *("LogCosh", "LogLinQuantile"),
)
_OWN_LOSS = "PythonUserDefinedPerObject"
# What decides the trees. A file also names paths, machines, devices and seeds, which stay out.
_LEARNING = (
    "approx_on_full_history auto_class_weights bagging_temperature boost_from_average "
    "bootstrap_type border_count combinations_ctr counter_calc_method ctr_leaf_count_limit "
    "ctr_target_border_count depth diffusion_temperature feature_border_type feature_weights "
    "first_feature_use_penalties fold_len_multiplier fold_permutation_block grow_policy has_time "
    "ignored_features l2_leaf_reg langevin leaf_estimation_backtracking leaf_estimation_method "
    "loss_function max_leaves min_data_in_leaf model_shrink_mode model_shrink_rate model_size_reg "
    "monotone_constraints mvs_reg nan_mode penalties_coefficient per_feature_ctr "
    "per_float_feature_quantization per_object_feature_penalties posterior_sampling "
    "random_score_type random_strength rsm sampling_frequency score_function simple_ctr "
    "store_all_simple_ctr subsample text_processing"
)
# It chooses these by the rounds that were planned, which early stopping then cut short.
_CHOSEN = (
    "boosting_type",
    "leaf_estimation_iterations",
    "learning_rate",
    "max_ctr_complexity",
    "one_hot_max_size",
)
_CONFINED = {"thread_count": 1, "allow_writing_files": False, "logging_level": "Silent"}


def read(content: bytes) -> catboost.CatBoost:
    """The model in a .cbm file."""
    try:
        return catboost.CatBoost().load_model(blob=content)
    except (catboost.CatBoostError, ValueError):
        raise InputError(
            "This CatBoost model is damaged or cut short. Write it again with save_model(path)."
        ) from None


def is_fitted(model: Any) -> bool:
    return model.is_fitted()


def adapt(model: Any) -> Adapter:
    loss = _loss(model)
    classes = named(model.classes_) if len(model.classes_) else None
    if loss not in (*_LOGISTIC, *_REGRESSING, _ONE_AGAINST_ALL, _OWN_LOSS, ""):
        raise InputError(f"The model's loss, {loss}, predicts neither one class nor one value.")
    regression = None if loss in (_OWN_LOSS, "") and not classes else loss in _REGRESSING
    kind = "Probability" if loss == _ONE_AGAINST_ALL else "RawFormulaVal"
    kind = "Exponent" if loss in _EXPONENTIAL else kind
    categorical, texts = model.get_cat_feature_indices(), model.get_text_feature_indices()

    def call(rows: Any) -> Any:
        rows = _typed(rows, categorical, texts)
        return model.predict(rows, prediction_type=kind, thread_count=1)

    def ask(features: Features, inputs: Inputs) -> Answer:
        values = features.ask(inputs, call)
        if loss == _ONE_AGAINST_ALL:
            return Answer(values / values.sum(axis=1, keepdims=True), columns=classes)
        if regression is False:
            return Answer(values, "logits", columns=classes)
        return Answer(values[:, :1] if loss == "RMSEWithUncertainty" else values)

    names = tuple(model.feature_names_)
    unnamed = names == tuple(map(str, range(len(names))))
    features = Features(None if unnamed else names, len(names))
    settle = partial(with_spellings, categorical, call) if categorical else None
    trees = partial(trees_in, model, partial(_typed, categorical=categorical, texts=texts))
    return Adapter(
        "CatBoost model",
        ask,
        features,
        regression,
        classes,
        settle=settle,
        trees=trees,
        unknown=partial(not_hashed, model, partial(_pool, categorical, texts))
        if categorical
        else None,
    )


def training_of(model: Any) -> Training | None:
    """How it was trained, for as many rounds as it kept, unless by a loss of its own."""
    if _loss(model) in (_OWN_LOSS, ""):
        return None
    given, chosen = _held(model).get("flat_params", {}), model.get_all_params()
    settings = {key: given[key] for key in _LEARNING.split() if key in given}
    settings |= {key: chosen[key] for key in _CHOSEN if key in chosen}
    settings |= {"iterations": model.tree_count_, "loss_function": chosen["loss_function"]}
    labels = np.asarray(model.classes_) if len(model.classes_) else None
    weights = {}
    if labels is not None and chosen.get("class_weights") and "auto_class_weights" not in settings:
        weights = dict(zip(labels.tolist(), chosen["class_weights"], strict=True))
    recipe = (settings, weights, model.get_cat_feature_indices(), model.get_text_feature_indices())
    digest = fingerprint(repr(recipe), repr(labels))
    return Training(partial(_fit, *recipe), adapt, labels, labels is None, digest)


def confine(estimator: Any) -> None:
    """Keep an estimator, fitted or not, on one thread, silent and off the disk."""
    # `set_params` refuses a fitted model, and cannot take a setting away.
    settings = estimator._init_params
    for key in ("verbose", "silent", "verbose_eval", "train_dir", "save_snapshot", "snapshot_file"):
        settings.pop(key, None)
    if estimator.is_fitted():
        # These may have been arguments of `fit`, which a refit lacks.
        for key in ("n_estimators", "num_boost_round", "num_trees", "eta", "use_best_model"):
            settings.pop(key, None)
        settings["iterations"] = estimator.tree_count_
        settings["learning_rate"] = estimator.learning_rate_
        settings["cat_features"] = estimator.get_cat_feature_indices()
        for method in ("predict", "predict_proba"):
            if hasattr(estimator, method):
                setattr(estimator, method, partial(getattr(estimator, method), thread_count=1))
    settings.setdefault("random_state" if "random_state" in settings else "random_seed", 0)
    settings |= {key: _Uncopied(one) for key, one in settings.items() if isinstance(one, list)}
    settings |= _CONFINED


class _Uncopied(list[Any]):
    """CatBoost copies its settings, and scikit-learn refuses to clone a model that does."""

    def __deepcopy__(self, _: Any) -> "_Uncopied":
        return self


def _fit(
    settings: dict[str, Any],
    weights: dict[Any, float],
    categorical: list[int],
    texts: list[int],
    rows: Any,
    labels: np.ndarray,
    seed: int,
) -> catboost.CatBoost:
    more: dict[str, Any] = {"random_seed": seed, **_CONFINED}
    if weights:
        more["class_weights"] = {one: weights.get(one, 1) for one in np.unique(labels).tolist()}
    return catboost.CatBoost(settings | more).fit(_pool(categorical, texts, rows, label=labels))


def _pool(categorical: list[int], texts: list[int], rows: Any, **more: Any) -> catboost.Pool:
    rows = _typed(rows, categorical, texts)
    return catboost.Pool(
        rows, cat_features=categorical, text_features=texts, thread_count=1, **more
    )


def _held(model: Any) -> dict[str, Any]:
    return json.loads(model.get_metadata().get("params", "{}"))


def _loss(model: Any) -> str:
    return _held(model).get("loss_function", {}).get("type", "")


def _typed(rows: Any, categorical: list[int], texts: list[int]) -> Any:
    """The rows with words where CatBoost takes words, and numbers elsewhere."""
    if isinstance(rows, np.ndarray) and (categorical or rows.dtype.kind not in "biuf"):
        rows = pd.DataFrame(rows)
    if not isinstance(rows, pd.DataFrame):
        return rows
    for at, kind in enumerate(rows.dtypes):
        column = rows.iloc[:, at]
        if at in categorical:
            if kind.kind not in "biu":
                rows.isetitem(at, column.astype(object).map(as_word).astype(object))
        elif at in texts:
            rows.isetitem(at, column.astype(object).where(column.notna(), ""))
        elif kind.kind not in "biuf":
            rows.isetitem(at, as_numbers(rows.iloc[:, [at]], "float64")[:, 0])
    return rows

"""A CatBoost model, live or from its .cbm file."""

import json
import re
from functools import partial
from typing import Any

import catboost
import numpy as np

from mia_engine.core.errors import InputError
from mia_engine.core.fingerprint import fingerprint
from mia_engine.core.unsupported import Kind, unsupported
from mia_engine.models.adapters.adapter import Adapter, Training
from mia_engine.models.adapters.boosted_categories import not_hashed
from mia_engine.models.adapters.catboost_rows import pool_of, typed
from mia_engine.models.adapters.classes import named
from mia_engine.models.adapters.features import Features
from mia_engine.models.adapters.links import (
    IDENTITY,
    LOG,
    LOG_ODDS,
    ONE_AGAINST_ALL,
    RawScore,
    unknown_objective,
)
from mia_engine.models.adapters.spellings import with_spellings
from mia_engine.models.file.boosting.catboost_file import catboost_parts
from mia_engine.models.trees import trees_in

OFFSET = "baseline"
_OWN_LOSS = "PythonUserDefinedPerObject"
_OFF_CENTRE = ("Quantile", "Expectile", "MAPE", "LogLinQuantile")
LINKS = {
    **dict.fromkeys(("RMSE", "RMSEWithUncertainty", "RMSPE", "MAE", "MAPE", "Lq"), IDENTITY),
    **dict.fromkeys(("Quantile", "Expectile", "Huber", "LogCosh", _OWN_LOSS, ""), IDENTITY),
    **dict.fromkeys(("Poisson", "Tweedie", "LogLinQuantile"), LOG),
    **dict.fromkeys(("Logloss", "CrossEntropy", "MultiClass", "Focal"), LOG_ODDS),
    "MultiClassOneVsAll": ONE_AGAINST_ALL,
}
_OTHER_TASKS: dict[Kind, str] = {
    "survival": "Cox|Survival",
    "ranking": "Pair|Yeti|Query|Group|Stochastic|Lambda|UserQuery|Combination",
    "multi-label": "MultiLogloss|MultiCrossEntropy",
    "multi-output": "MultiRMSE|MultiQuantile|PythonUserDefinedMultiTarget",
}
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
    for kind, start in _OTHER_TASKS.items():
        if re.match(start, loss):
            raise unsupported(kind, f"its loss is {loss}")
    if loss not in LINKS:
        raise unknown_objective(loss, f"CatBoost {catboost.__version__}")
    own = loss in (_OWN_LOSS, "")
    link = LOG_ODDS if own and classes else LINKS[loss]
    classifies = link.logits is not None
    categorical, texts = model.get_cat_feature_indices(), model.get_text_feature_indices()

    def call(rows: Any) -> Any:
        rows = typed(rows, categorical, texts)
        raw = model.predict(rows, prediction_type="RawFormulaVal", thread_count=1)
        return raw[:, 0] if loss == "RMSEWithUncertainty" else raw

    score = RawScore(
        call,
        link,
        classifies and loss != "CrossEntropy",
        classes if classifies else None,
        custom=own and not classes,
        starts_from_mean=bool(np.any(model.get_scale_and_bias()[1])),
    )
    names = tuple(model.feature_names_)
    unnamed = names == tuple(map(str, range(len(names))))
    features = Features(None if unnamed else names, len(names))
    settle = partial(with_spellings, categorical, call) if categorical else None
    trees = partial(trees_in, model, partial(typed, categorical=categorical, texts=texts))
    unknown = partial(not_hashed, model, partial(pool_of, categorical, texts))
    notes = _on_version(model)
    if loss == "LogLinQuantile":
        notes.append("Its raw scores were read as logarithms, as its loss, LogLinQuantile, has it.")
    return Adapter(
        "CatBoost model",
        score.ask,
        features,
        # CrossEntropy serves both for two classes and for proportions.
        None if loss == "CrossEntropy" else not classifies,
        score.classes,
        settle=settle,
        notes=tuple(notes),
        trees=trees,
        unknown=unknown if categorical else None,
        quantile=loss in _OFF_CENTRE,
        score=score,
        parts=lambda: catboost_parts(model),
    )


def training_of(model: Any) -> Training | None:
    """How it was trained, for as many rounds as it kept, unless by a loss of its own."""
    if (settings := stated_settings(model)) is None:
        return None
    chosen = model.get_all_params()
    labels = np.asarray(model.classes_) if len(model.classes_) else None
    weights = {}
    if labels is not None and chosen.get("class_weights") and "auto_class_weights" not in settings:
        weights = dict(zip(labels.tolist(), chosen["class_weights"], strict=True))
    recipe = (settings, weights, model.get_cat_feature_indices(), model.get_text_feature_indices())
    digest = fingerprint(repr(recipe), repr(labels))
    return Training(partial(_fit, *recipe), adapt, labels, labels is None, digest)


def stated_settings(model: Any) -> dict[str, Any] | None:
    """What decided its trees, but for class weights, unless its loss is its own."""
    if _loss(model) in (_OWN_LOSS, "") or not _held(model):
        return None
    given, chosen = _held(model).get("flat_params", {}), model.get_all_params()
    settings = {key: given[key] for key in _LEARNING.split() if key in given}
    settings |= {key: chosen[key] for key in _CHOSEN if key in chosen}
    return settings | {"iterations": model.tree_count_, "loss_function": chosen["loss_function"]}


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
    by_class: dict[Any, float],
    categorical: list[int],
    texts: list[int],
    rows: Any,
    labels: np.ndarray,
    seed: int,
    offset: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> catboost.CatBoost:
    more: dict[str, Any] = {"random_seed": seed, **_CONFINED}
    if offset is not None:
        more["boost_from_average"] = False
    if by_class:
        more["class_weights"] = {one: by_class.get(one, 1) for one in np.unique(labels).tolist()}
    pool = pool_of(categorical, texts, rows, label=labels, baseline=offset, weight=weights)
    return catboost.CatBoost(settings | more).fit(pool)


def _on_version(model: Any) -> list[str]:
    """It refuses a part of a file that it does not know, but would not notice a new field."""
    about, ours = model.get_metadata().get("catboost_version_info", ""), catboost.__version__
    built = re.search(r"tags/v(\d+(?:\.\d+)+)", about)
    if not built or [*map(int, built[1].split("."))] <= [*map(int, re.findall(r"\d+", ours))]:
        return []
    return [f"It was saved by CatBoost {built[1]}, and read by the earlier {ours}."]


def _held(model: Any) -> dict[str, Any]:
    return json.loads(model.get_metadata().get("params", "{}"))


def _loss(model: Any) -> str:
    """A sum of models has no settings, but keeps the loss if theirs is the same."""
    summed = json.loads(model.get_metadata().get("loss_function", "{}"))
    return _held(model).get("loss_function", summed).get("type", "")

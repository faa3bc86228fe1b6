"""A LightGBM model: a booster, its text file, or an estimator around one."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from sklearn.utils.class_weight import compute_sample_weight

from mia_engine.core.errors import InputError
from mia_engine.core.fingerprint import fingerprint
from mia_engine.core.unsupported import unsupported
from mia_engine.data.readers.places import quoted
from mia_engine.models.adapters.adapter import Adapter, Training
from mia_engine.models.adapters.boosted_categories import not_listed
from mia_engine.models.adapters.category_lists import with_category_lists
from mia_engine.models.adapters.classes import named
from mia_engine.models.adapters.features import Features, as_numbers
from mia_engine.models.adapters.links import (
    IDENTITY,
    LOG,
    LOG_ODDS,
    OFF_CENTRE,
    ONE_AGAINST_ALL,
    ROOT,
    RawScore,
    unknown_objective,
)
from mia_engine.models.booster_formats import LightgbmText
from mia_engine.models.file.boosting.lightgbm_trees import lightgbm_parts
from mia_engine.models.file.class_weights import stated_weights
from mia_engine.models.file.parts import FilePart
from mia_engine.models.trees import trees_in

OFFSET = "init_score"
_CLASSIFYING = ("binary", "multiclass", "multiclassova")
# These serve both for classes and for proportions.
_EITHER = ("cross_entropy", "cross_entropy_lambda")
_OFF_CENTRE = OFF_CENTRE.pattern.split("|")
LINKS = {
    **dict.fromkeys(("regression", "regression_l1", "huber", "fair", *_OFF_CENTRE), IDENTITY),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), LOG),
    **dict.fromkeys(("binary", "multiclass", *_EITHER), LOG_ODDS),
    "multiclassova": ONE_AGAINST_ALL,
    "custom": IDENTITY,
}
_FORMER_NAMES = {"xentropy": "cross_entropy", "xentlambda": "cross_entropy_lambda"}
_OBJECTIVE = re.compile(r"^objective=(\w+)(.*?)(?:sigmoid:(\S+))?$", re.MULTILINE)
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
_DAMAGED = "This LightGBM model is damaged or cut short. Write it again with save_model(path)."


def read(content: bytes) -> lightgbm.Booster:
    """The booster in a text file."""
    text = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    _objective(text)
    sizes = re.search(r"^tree_sizes=(.*)\n", text, re.MULTILINE)
    # Versions before 2.2 wrote no parameters, and some programs still leave them out.
    cut = "\nparameters:" in text and "\nend of parameters" not in text
    if cut or not sizes or not re.search(r"^(end of trees|feature.importances:)", text, re.M):
        raise InputError(_DAMAGED)
    try:
        # Given the sizes, it reads trees in parallel, where any fault aborts the process.
        booster = lightgbm.Booster(model_str=text.replace(sizes[0], "", 1))
        whole = booster.num_trees() == len(sizes[1].split()) and _are_trees(text, booster)
    except (lightgbm.basic.LightGBMError, ValueError):
        whole = False
    if not whole:
        raise InputError(_DAMAGED)
    if lost := sorted(_fields(text) - _fields(booster.model_to_string())):
        raise InputError(
            f"It is from another version of LightGBM, and the one here, {lightgbm.__version__}, "
            f"would leave out its {quoted(lost)}. Install the version that saved it, or audit "
            "the model's predictions."
        )
    return booster


def length_after(content: bytes) -> int:
    """How much follows the model in its text file. LightGBM passes over that."""
    end = re.search(rb"\nend of parameters\s*(pandas_categorical:.*)?", content)
    return len(content) - end.end() if end else 0


def _fields(text: str) -> set[str]:
    trees = re.split(r"\nfeature.importances:", text, maxsplit=1)[0]
    return set(re.findall(r"^(\w+)=", trees, re.MULTILINE)) - {"objective"}


def _objective(text: str) -> tuple[str, bool, float]:
    """Its name if it can be audited, whether it was fitted on roots, and its sigmoid's slope."""
    found = _OBJECTIVE.search(text.partition("\nTree=")[0])
    name = _FORMER_NAMES.get(found[1], found[1]) if found else "custom"
    if name in ("lambdarank", "rank_xendcg"):
        raise unsupported("ranking", f"its objective is {name}")
    if name not in LINKS:
        raise unknown_objective(name, f"LightGBM {lightgbm.__version__}")
    return (name, "sqrt" in found[2], float(found[3] or 1)) if found else (name, False, 1.0)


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
        adapter = _adapter(model.booster_, named(model.classes_))
        return replace(adapter, parts=partial(parts_of, model))
    return _adapter(_booster(model), None, regresses=isinstance(model, lightgbm.LGBMRegressor))


def parts_of(model: Any) -> list[FilePart]:
    """What the file of a booster or an estimator holds of the training rows."""
    given, classes = getattr(model, "class_weight", None), getattr(model, "classes_", np.empty(0))
    return lightgbm_parts(_booster(model), _numeric, stated_weights(given, classes) or None)


def _adapter(
    booster: lightgbm.Booster, classes: tuple[str, ...] | None, *, regresses: bool = False
) -> Adapter:
    first = booster.model_to_string(num_iteration=1)
    objective, of_roots, slope = _objective(first)
    several = booster.num_model_per_iteration() > 1
    classifies = not regresses and (bool(classes) or several or objective in _CLASSIFYING)
    link = LOG_ODDS if objective == "custom" and classifies else LINKS[objective]

    def call(rows: Any) -> Any:
        return booster.predict(_numeric(rows), raw_score=True, num_threads=1, verbosity=-1)

    score = RawScore(
        call,
        ROOT if of_roots else link,
        classifies,
        classes,
        # A raw score is not yet averaged over a forest's trees.
        slope / (_rounds(booster) if "\naverage_output" in first else 1),
        custom=objective == "custom" and not classifies,
        # The labels' mean is added to the first tree, which then shows no shrinkage.
        starts_from_mean="\nshrinkage=1\n" in first,
    )
    notes = []
    if (rounds := _rounds(booster)) < (every := booster.current_iteration()):
        notes.append(
            f"It was audited at its best round, {rounds:,} of the {every:,} that it holds."
        )
    if objective == "cross_entropy_lambda":
        notes.append("Its intensities were read as probabilities, at a weight of 1.")
    names = tuple(booster.feature_name())
    unnamed = names == tuple(f"Column_{at}" for at in range(len(names)))
    settle = None
    if lists := booster.pandas_categorical:
        settle = partial(with_category_lists, lists, _categorical(booster))
    features = Features(None if unnamed else names, len(names))
    trees = partial(trees_in, booster, _numeric)
    return Adapter(
        "LightGBM model",
        score.ask,
        features,
        None if objective in _EITHER and not (classifies or regresses) else not classifies,
        classes,
        settle=settle,
        notes=tuple(notes),
        trees=trees,
        unknown=not_listed,
        quantile=objective in _OFF_CENTRE,
        score=score,
        parts=partial(parts_of, booster),
    )


def training_of(model: Any) -> Training | None:
    """How it was trained, for as many rounds as it kept, unless by an objective of its own."""
    if (stated := stated_settings(model)) is None:
        return None
    # Weights are no part of a booster. An estimator's are by class.
    weights = getattr(model, "class_weight", None)
    labels = getattr(model, "classes_", None)
    recipe = (*stated, weights, labels is not None)
    adapt_refit = partial(_adapt_refit, isinstance(model, lightgbm.LGBMRegressor))
    digest = fingerprint(repr(recipe), repr(labels))
    return Training(partial(_fit, *recipe), adapt_refit, labels, labels is None, digest)


def stated_settings(model: Any) -> tuple[dict[str, str], int, list[int]] | None:
    """Its parameters, its rounds and its columns of categories, unless its objective is its own."""
    booster = _booster(model)
    held = _parameters(booster)
    if held.get("objective", "custom") == "custom":
        return None
    settings = {key: held[key] for key in _LEARNING.split() if key in held}
    settings |= {key: str(held[key] == "1") for key in _SWITCHES.split() if key in held}
    return settings, _rounds(booster), _categorical(booster)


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
    by_class: Any,
    names_classes: bool,
    rows: Any,
    labels: np.ndarray,
    seed: int,
    offset: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> tuple[lightgbm.Booster, np.ndarray | None]:
    more = {"seed": seed % 2**31, "num_threads": 1, "verbosity": -1, "force_col_wise": True}
    classes, codes = np.unique(labels, return_inverse=True)
    if settings["objective"].startswith("multiclass"):
        more["num_class"] = len(classes)
    if isinstance(by_class, dict):
        by_class = {one: by_class.get(one, 1) for one in classes.tolist()}
    table = lightgbm.Dataset(
        _numeric(rows),
        codes if names_classes else labels,
        weight=weights if by_class is None else compute_sample_weight(by_class, labels),
        init_score=offset,
        categorical_feature=categorical,
    )
    return lightgbm.train(settings | more, table, rounds), classes if names_classes else None


def _adapt_refit(regresses: bool, refit: tuple[lightgbm.Booster, np.ndarray | None]) -> Adapter:
    booster, classes = refit
    return _adapter(booster, None if classes is None else named(classes), regresses=regresses)


def _booster(model: Any) -> lightgbm.Booster:
    return model if isinstance(model, lightgbm.Booster) else model.booster_


def _rounds(booster: lightgbm.Booster) -> int:
    return booster.best_iteration if booster.best_iteration > 0 else booster.current_iteration()


def _parameters(booster: lightgbm.Booster) -> Mapping[str, str]:
    return LightgbmText.of(booster, 1).parameters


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
        rows = rows.copy(deep=False)
        for at, kind in enumerate(rows.dtypes):
            if kind.kind not in "biuf" and not isinstance(kind, pd.CategoricalDtype):
                rows.isetitem(at, as_numbers(rows.iloc[:, [at]], "float64")[:, 0])
    return rows

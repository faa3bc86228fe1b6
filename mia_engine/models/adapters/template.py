"""An estimator's hyper-parameters with nothing learnt, from which shadows are fitted."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import Pipeline

from mia_engine.models.adapters.anatomy import is_estimator, is_xgboost, parts
from mia_engine.models.adapters.boosted import library_of

# Code from these is pinned by its version. Any other may change under the same name.
_LIBRARIES = {
    "builtins",
    "numpy",
    "scipy",
    "sklearn",
    "imblearn",
    "xgboost",
    "lightgbm",
    "catboost",
    "_catboost",
}
# Settings with which LightGBM or CatBoost would reach for other machines or for files.
_REACHING = re.compile(
    r"machine|^workers$|^nodes$|^mlist$|^node_|hosts|file|_dir$|snapshot|_borders$|^fs$|^forced"
)


def template_of(model: Any) -> Any | None:
    """An unfitted copy, or None if refitting one would not repeat the training from scratch."""
    try:
        template = clone(model)
    except (TypeError, RuntimeError, AttributeError):
        return None
    return None if any(map(_cannot_refit, parts(template))) or _reaches_out(template) else template


def _reaches_out(template: Any) -> bool:
    """Whether a boosted model, or a search over one, has a setting that names a file or a host."""
    held = list(parts(template))
    boosted = [one for one in held if is_estimator(one) and library_of(one, inherited=True)]
    settings = [{**one.get_params(deep=False), "allow_writing_files": None} for one in boosted]
    for search in held if boosted else ():
        for name in ("param_grid", "param_distributions"):
            settings += [one for one in parts(getattr(search, name, None)) if isinstance(one, dict)]
    return any(
        value is not None and _REACHING.search(str(key).rpartition("__")[2])
        for one in settings
        for key, value in one.items()
    )


def _cannot_refit(part: Any) -> bool:
    if isinstance(part, FrozenEstimator | PredefinedSplit):
        return True
    if is_estimator(getattr(part, "__self__", None)):
        return True  # A step that calls a fitted estimator's method.
    if not is_estimator(part):
        return False
    settings = part.get_params(deep=False)
    if "Group" in type(settings.get("cv")).__name__:
        return True  # The groups were an argument of `fit`.
    if is_xgboost(part):
        # The first needs the validation set. The second is the mark of `load_model`, which
        # restores what was learnt and not the settings.
        return bool(settings["early_stopping_rounds"]) or np.ndim(settings["base_score"]) > 0
    folds = settings.get("cv")
    return (
        bool(settings.get("prefit"))
        or isinstance(folds, list | tuple)
        or (isinstance(folds, str) and folds == "prefit")
        or "n_features_in_" in vars(part)
    )


def fresh(template: Any, seed: int, classes: Collection[Any] | None = None) -> Any:
    """A copy to fit on these classes, on one core, with all its randomness drawn from `seed`."""
    model, rng = clone(template), np.random.default_rng(seed)
    for part in list(parts(model)):
        if is_estimator(part):
            _reset(part, int(rng.integers(2**31)), classes)
        elif hasattr(part, "get_n_splits") and getattr(part, "shuffle", True):
            part.random_state = int(rng.integers(2**31))
    return model


def _reset(part: Any, seed: int, classes: Collection[Any] | None) -> None:
    settings = part.get_params(deep=False)
    wanted = dict.fromkeys(("random_state", "random_seed", "seed"), seed)
    wanted |= {"warm_start": False, "n_jobs": 1, "nthread": 1}
    changes: dict[str, Any] = {key: value for key, value in wanted.items() if key in settings}
    if isinstance(part, Pipeline):
        changes["memory"] = None  # Its cache is a folder of pickles, at a path from the file.
    if classes is not None and isinstance(weights := settings.get("class_weight"), dict):
        changes["class_weight"] = {key: value for key, value in weights.items() if key in classes}
    if classes is not None and is_xgboost(part) and str(part.objective).startswith("multi:"):
        changes["num_class"] = len(classes)
    if isinstance(counts := settings.get("sampling_strategy"), dict):
        sampler = settings.get("sampler") or part
        adds = getattr(sampler, "_sampling_type", None) == "over-sampling"
        changes["sampling_strategy"] = partial(_within_reach, counts, max if adds else min)
    part.set_params(**changes)


def _within_reach(
    counts: dict[Any, int], bound: Callable[[int, int], int], labels: Any
) -> dict[Any, int]:
    """A sampler's count for each class, which a shadow's own records may already be past."""
    held = Counter(np.asarray(labels).tolist())
    return {label: bound(count, held[label]) for label, count in counts.items() if held[label]}


def digest(template: Any, *more: Any) -> str | None:
    """A hash of every hyper-parameter, or None if the user's own code is among them."""
    for part in parts(template):
        module = getattr(part, "__module__", None) or type(part).__module__
        if module.partition(".")[0] not in _LIBRARIES and not module.endswith(".catboost_model"):
            return None
    try:
        return joblib.hash([fresh(template, 0), *more], hash_name="sha1")
    except Exception:
        return None

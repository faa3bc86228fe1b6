"""Telling survival, ranking and multi-label estimators from those that can be audited."""

from typing import Any

import numpy as np

from mia_engine.core.unsupported import unsupported
from mia_engine.models.adapters import anatomy

_SURVIVAL_METHODS = ("predict_survival_function", "predict_cumulative_hazard_function")
_SURVIVAL_LIBRARIES = {"sksurv", "lifelines", "pycox", "xgbse"}


def refuse_other_tasks(model: Any) -> None:
    """A method, such as `model.predict`, is judged by the model that it belongs to."""
    last = anatomy.steps(getattr(model, "__self__", model))[-1]
    name, kinds = type(last).__name__, type(last).__mro__
    libraries = {kind.__module__.partition(".")[0] for kind in kinds}
    if libraries & _SURVIVAL_LIBRARIES or any(hasattr(type(last), m) for m in _SURVIVAL_METHODS):
        raise unsupported("survival", f"it is a {name}")
    if any(kind.__name__ in ("XGBRanker", "LGBMRanker", "CatBoostRanker") for kind in kinds):
        raise unsupported("ranking", f"it is a {name}")
    if anatomy.is_xgboost(last) and isinstance(last.objective, str):
        from mia_engine.models.adapters.booster import check_objective

        check_objective(last.objective)
    if "sklearn" in libraries and _has_several_labels(last):
        raise unsupported("multi-label", f"this {name} predicts several labels for each record")


def _has_several_labels(last: Any) -> bool:
    classes = getattr(last, "classes_", None)
    binarizer = getattr(last, "label_binarizer_", getattr(last, "_label_binarizer", None))
    listed = isinstance(classes, list) and len(classes) > 0 and np.ndim(classes[0]) > 0
    return listed or getattr(binarizer, "y_type_", "").startswith("multilabel")

"""Handing the boosting libraries' estimators to their readers, without importing any early."""

from typing import Any

from mia_engine.models.file.parts import FilePart
from mia_engine.models.trees import libraries_of


def parts_of(model: Any) -> list[FilePart]:
    """The parts of a LightGBM, XGBoost or CatBoost model, or none for any other."""
    libraries = libraries_of(model)
    if "lightgbm" in libraries:
        from mia_engine.models.adapters import lightgbm_model

        return lightgbm_model.parts_of(model)
    if "xgboost" in libraries:
        from mia_engine.models.adapters import booster

        return booster.parts_of(model)
    if any(kind.__module__ == "catboost.core" for kind in type(model).__mro__):
        from mia_engine.models.file.boosting.catboost_file import catboost_parts

        return catboost_parts(model)
    return []

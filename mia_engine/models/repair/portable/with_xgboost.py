"""Training, asking and saving an XGBoost model."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xgboost

from mia_engine.models.repair.portable.rows import as_given


def fit(rows: pd.DataFrame, labels: Any, weights: Any, settings: Any, rng: Any) -> Any:
    params = settings["params"] | {"seed": int(rng.integers(2**31)), "nthread": 1}
    if params["objective"].startswith("multi:"):
        params["num_class"] = len(np.unique(labels))
    table = xgboost.DMatrix(
        as_given(rows), labels, weight=weights, enable_categorical=True, nthread=1
    )
    model = xgboost.train(params, table, settings["rounds"])
    model.feature_names = settings["names"]
    return model


def answers(model: Any, rows: pd.DataFrame) -> np.ndarray:
    table = xgboost.DMatrix(as_given(rows), enable_categorical=True, nthread=1)
    objective = json.loads(model.save_config())["learner"]["objective"]["name"]
    if not objective.startswith(("binary:", "multi:")):
        return model.predict(table, validate_features=False).astype(float)
    raw = model.predict(table, output_margin=True, validate_features=False).astype(float)
    raw = np.column_stack([np.zeros(len(raw)), raw]) if raw.ndim == 1 else raw
    odds = np.exp(raw - raw.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def save(model: Any, path: Path, strip: bool) -> None:
    held = json.loads(model.save_raw("json"))
    for tree in held["learner"]["gradient_booster"]["model"]["trees"] if strip else ():
        # Predictions use only each node's split, or its value as a leaf.
        zeros = [0.0] * len(tree["sum_hessian"])
        tree |= dict.fromkeys(("sum_hessian", "loss_changes", "base_weights"), zeros)
    stripped = xgboost.Booster(model_file=bytearray(json.dumps(held, ensure_ascii=False).encode()))
    stripped.save_model(path)

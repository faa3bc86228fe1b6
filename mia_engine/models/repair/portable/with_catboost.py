"""Training, asking and saving a CatBoost model."""

from pathlib import Path
from typing import Any

import catboost
import numpy as np
import pandas as pd


def pool_of(rows: pd.DataFrame, categorical: list[int], **more: Any) -> catboost.Pool:
    rows = rows.copy()
    for at in categorical:
        cells = rows.iloc[:, at]
        whole = cells.dtype.kind == "f" and not cells.hasnans
        rows.isetitem(at, cells.astype(int) if whole else cells.astype(object).map(str))
    return catboost.Pool(rows, cat_features=categorical, thread_count=1, **more)


def fit(rows: pd.DataFrame, labels: Any, weights: Any, settings: Any, rng: Any) -> Any:
    params = settings["params"] | {"random_seed": int(rng.integers(2**31)), "thread_count": 1}
    model = catboost.CatBoost(params | {"allow_writing_files": False, "logging_level": "Silent"})
    return model.fit(pool_of(rows, settings["categorical"], label=labels, weight=weights))


def answers(model: Any, rows: pd.DataFrame) -> np.ndarray:
    pool, loss = pool_of(rows, model.get_cat_feature_indices()), model.get_param("loss_function")
    kind = "Exponent" if loss.startswith(("Poisson", "Tweedie")) else "RawFormulaVal"
    return model.predict(pool, "Probability" if len(model.classes_) else kind, thread_count=1)


def save(model: Any, path: Path, strip: bool) -> None:
    if strip:
        # The log of its loss on the training rows. Its leaves' weights cannot be taken out.
        model = model.copy()
        del model.get_metadata()["training"]
    model.save_model(str(path))

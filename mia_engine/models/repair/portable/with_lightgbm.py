"""Training, asking and saving a LightGBM model."""

import re
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

from mia_engine.models.repair.portable.rows import as_given

# What a tree holds of its training rows, besides the splits and values that predictions use.
UNNEEDED = "split_gain|leaf_weight|leaf_count|internal_value|internal_weight|internal_count"


def fit(rows: pd.DataFrame, labels: Any, weights: Any, settings: Any, rng: Any) -> Any:
    params = settings["params"] | {"seed": int(rng.integers(2**31))}
    params |= {"num_threads": 1, "verbosity": -1, "force_col_wise": True}
    if params["objective"].startswith("multiclass"):
        params["num_class"] = len(np.unique(labels))
    table = lightgbm.Dataset(
        as_given(rows), labels, weight=weights, categorical_feature=settings["categorical"]
    )
    return lightgbm.train(params, table, settings["rounds"])


def answers(model: Any, rows: pd.DataFrame) -> np.ndarray:
    said = model.predict(as_given(rows), num_threads=1)
    return np.column_stack([1 - said, said]) if model.params["objective"] == "binary" else said


def save(model: Any, path: Path, strip: bool) -> None:
    text = model.model_to_string()
    if strip:
        # The trees' sizes in bytes let LightGBM read them side by side, and change with the zeros.
        head, _, rest = text.partition("\nTree=")
        trees, _, tail = rest.partition("end of trees")
        trees = re.sub(rf"(?m)^({UNNEEDED})=(.*)$", zeroed, "Tree=" + trees)
        sizes = " ".join(str(len(one)) for one in re.split(r"(?m)^(?=Tree=)", trees)[1:])
        head = re.sub(r"(?m)^tree_sizes=.*$", f"tree_sizes={sizes}", head)
        head = re.sub(r"(?m)^feature_infos=.*$", without_extremes, head)
        text = f"{head}\n{trees}end of trees{tail}"
    path.write_bytes(text.encode())


def zeroed(line: re.Match[str]) -> str:
    return f"{line[1]}={' '.join('0' for _ in line[2].split())}"


def without_extremes(line: re.Match[str]) -> str:
    return re.sub(r"\[[^]]*\]", "[-1e300:1e300]", line[0])

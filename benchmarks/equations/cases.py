"""Models as their libraries save them, with their records as CSV files, and audits of those."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from benchmarks.common import Json, adult_as_numbers
from mia_engine.core.parallel import Workers
from mia_engine.core.progress import Progress
from mia_engine.pipeline.audit import run_audit
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.store import new_id
from mia_engine.spec.drafts import from_keys
from mia_engine.spec.presets import build_spec

SMALL = {"num_leaves": 8, "min_child_samples": 50, "learning_rate": 0.05}
# Takes the rows, their labels, a folder and other settings, and gives the model's file.
Saver = Callable[..., Path]


@cache
def table(name: str) -> pd.DataFrame:
    """A dataset as numbers, with no repeated row. Its last column is the label, `y`."""
    if name == "adult":
        features, labels = adult_as_numbers()
        found = pd.DataFrame(features).add_prefix("x").assign(y=labels)
        return found.drop_duplicates()
    found = pd.read_csv(Path(os.environ["MIA_DATA"], name, f"{name}.csv"))
    if name == "nass-cds":
        outcome = found.pop("dead") == "dead"
        found = found.drop(columns=["injSeverity", "caseid", "weight"]).dropna()
    else:
        outcome = found.pop("pharvis") > 0
    coded = found.apply(lambda one: one if one.dtype.kind in "if" else pd.factorize(one)[0])
    return coded.assign(y=outcome[coded.index].astype(int)).drop_duplicates()


def _lightgbm(rows: np.ndarray, labels: np.ndarray, folder: Path, **more: Any) -> Path:
    from lightgbm import LGBMClassifier

    model = LGBMClassifier(verbosity=-1, n_jobs=1, **more).fit(rows, labels)
    model.booster_.save_model(path := folder / "model.txt")
    return path


def _xgboost(rows: np.ndarray, labels: np.ndarray, folder: Path, **more: Any) -> Path:
    from xgboost import XGBClassifier

    XGBClassifier(n_jobs=1, **more).fit(rows, labels).save_model(path := folder / "model.json")
    return path


def _onnx(rows: np.ndarray, labels: np.ndarray, folder: Path, **more: Any) -> Path:
    from onnxmltools import convert_xgboost
    from onnxmltools.convert.common.data_types import FloatTensorType
    from xgboost import XGBClassifier

    model = XGBClassifier(n_jobs=1, **more).fit(rows, labels)
    ports = [("rows", FloatTensorType([None, rows.shape[1]]))]
    path = folder / "model.onnx"
    path.write_bytes(convert_xgboost(model, initial_types=ports).SerializeToString())
    return path


def _catboost(rows: np.ndarray, labels: np.ndarray, folder: Path, **more: Any) -> Path:
    from catboost import CatBoostClassifier

    model = CatBoostClassifier(verbose=0, allow_writing_files=False, thread_count=1, **more)
    model.fit(rows, labels).save_model(str(path := folder / "model.cbm"))
    return path


def _forest(rows: np.ndarray, labels: np.ndarray, folder: Path, **more: Any) -> Path:
    import skops.io
    from sklearn.ensemble import RandomForestClassifier

    model = RandomForestClassifier(random_state=0, **more).fit(rows, labels)
    skops.io.dump(model, path := folder / "model.skops")
    return path


MODELS: dict[str, tuple[Saver, Json]] = {
    "LightGBM": (_lightgbm, {}),
    "small LightGBM": (_lightgbm, SMALL),
    "XGBoost": (_xgboost, {}),
    "XGBoost as ONNX": (_onnx, {}),
    "CatBoost": (_catboost, {}),
    "forest": (_forest, {}),
}


@dataclass(frozen=True)
class Case:
    """A model's `file`, beside the train and test files of its audit."""

    file: Path

    @classmethod
    def of(
        cls,
        model: str,
        records: pd.DataFrame,
        folder: Path,
        trained_on: pd.DataFrame | None = None,
        **more: Any,
    ) -> Self:
        """The first half of the records are the members, unless it is `trained_on` others."""
        train, test = records[: len(records) // 2], records[len(records) // 2 :]
        train.to_csv(folder / "train.csv", index=False)
        test.to_csv(folder / "test.csv", index=False)
        seen = train if trained_on is None else trained_on
        save, settings = MODELS[model]
        rows = seen.drop(columns="y").to_numpy(float)
        return cls(save(rows, seen["y"].to_numpy(), folder, **settings, **more))

    @property
    def keys(self) -> dict[str, str]:
        folder = self.file.parent
        return {
            "target.file": str(self.file),
            "data.train": str(folder / "train.csv"),
            "data.test": str(folder / "test.csv"),
            "data.label": "y",
            "data.drawn": "random",
        }

    def audit(self, attacks: str, seed: int = 0) -> Json:
        """One audit on one core, whose time is under `seconds`. A case's audits share shadows."""
        keys = {**self.keys, "attacks": attacks, "seed": seed}
        folder, began = RunFolder(self.file.parent / "runs" / new_id()), time.process_time()
        folder.create(build_spec(from_keys(keys.items())))
        run_audit(folder, Workers(1), Progress())
        return folder.result().to_json() | {"seconds": time.process_time() - began}

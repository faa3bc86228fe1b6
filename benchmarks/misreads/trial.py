"""The records and models of a trial, and the four ways in which a model is handed over."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from xgboost import XGBClassifier, XGBRegressor

from benchmarks.common import Json
from mia_engine import Result, audit, audit_predictions
from mia_engine.core.errors import InputError
from mia_engine.data.catalogue import DATASETS
from mia_engine.data.sources import read_dataset
from mia_engine.pipeline import findings
from mia_engine.pipeline.guards import Guards

MEMBERS = 1500
TRAIN, TEST = slice(MEMBERS), slice(MEMBERS, 2 * MEMBERS)
SETTINGS = {"tolerance.tpr": 0.05, "data.drawn": "random"}
WAYS = ("estimator", "booster", "function", "outputs")
Rng = np.random.Generator


@dataclass(frozen=True)
class Given:
    """What the auditor is handed. The first `MEMBERS` rows are called members."""

    model: Any
    x: pd.DataFrame
    y: np.ndarray
    fit: Callable[..., Any] | None = None
    settings: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Kind:
    title: str
    make: Callable[[str, Rng], Given]
    ways: tuple[str, ...] = WAYS


@cache
def _adult() -> tuple[pd.DataFrame, np.ndarray]:
    table, labels = read_dataset(DATASETS["adult"], lambda *_: None)
    kept = ~table.duplicated().to_numpy()
    return table[kept], pd.factorize(labels[kept], sort=True)[0]


def adult(rng: np.random.Generator, rows: int = 2 * MEMBERS) -> tuple[pd.DataFrame, np.ndarray]:
    """With each category as its place in the alphabet."""
    table, labels = _adult()
    words = table.select_dtypes(exclude="number")
    table = table.assign(**{name: pd.factorize(one, sort=True)[0] for name, one in words.items()})
    chosen = rng.choice(len(table), rows, replace=False)
    return table.iloc[chosen].reset_index(drop=True).astype(float), labels[chosen]


def made_up(rng: np.random.Generator, rows: int = 2 * MEMBERS) -> tuple[pd.DataFrame, np.ndarray]:
    """Eight measurements, and a noisy number that follows from four of them."""
    x = pd.DataFrame(rng.normal(size=(rows, 8)), columns=list("abcdefgh"))
    return x, (0.7 * x.a + 0.4 * x.b * x.c - 0.3 * x.d + 0.6 * rng.normal(size=rows)).to_numpy()


def leaky(way: str, x: pd.DataFrame, y: np.ndarray, *, regression: bool = False) -> Any:
    """A default XGBoost for a booster or a function, and otherwise a forest."""
    if way in ("booster", "function"):
        model = (XGBRegressor if regression else XGBClassifier)(n_jobs=1)
    else:
        model = (RandomForestRegressor if regression else RandomForestClassifier)(40)
    return model.set_params(random_state=0).fit(x[TRAIN], y[TRAIN])


def audited(given: Given, way: str, seed: int) -> Result:
    model, x, y = given.model, given.x, given.y

    def own(rows: pd.DataFrame) -> np.ndarray:
        predict = getattr(given.model, "predict_proba", given.model.predict)
        return np.asarray(predict(rows.drop(columns="months", errors="ignore")))

    how: Json = {"settings": SETTINGS | given.settings, "save": False}
    if way == "outputs":
        answers = own(x)
        table = pd.DataFrame(answers).add_prefix("prob_")
        table = (table if answers.ndim > 1 else pd.DataFrame({"prediction": answers})).join(x)
        table = table.assign(member=table.index < MEMBERS, label=y)
        return audit_predictions(table, None, seed, **how)
    if way == "function":
        model = own
    elif way == "booster":
        model = model.get_booster()
    return audit(model, (x[TRAIN], y[TRAIN]), (x[TEST], y[TEST]), None, seed, fit=given.fit, **how)


def outcome(make: Callable[[str, Rng], Given], way: str, seed: int) -> Json:
    """How the audit ended, with the processor's seconds in the guards and in all."""
    spent: list[float] = []
    with (
        warnings.catch_warnings(action="ignore"),
        patch.object(Guards, "facts", timed(Guards.facts, spent)),
        patch.object(findings, "shadow_warnings", timed(findings.shadow_warnings, spent)),
        patch.object(findings, "ranks_poorly", timed(findings.ranks_poorly, spent)),
    ):
        given, began = make(way, np.random.default_rng(seed)), time.process_time()
        try:
            found = audited(given, way, seed).to_dict()
        except InputError as error:
            return {"level": "stopped", "standing": "", "why": str(error)}
    return {
        "level": found["verdict"]["level"],
        "standing": found["tolerance"]["standing"],
        "why": " ".join(one["code"] for one in found["assessment"]["findings"]),
        "guards": sum(spent),
        "seconds": time.process_time() - began,
    }


def timed(function: Callable[..., Any], spent: list[float]) -> Callable[..., Any]:
    def wrapped(*arguments: Any, **named: Any) -> Any:
        began = time.process_time()
        found = function(*arguments, **named)
        spent.append(time.process_time() - began)
        return found

    return wrapped

"""The repair with a proof: a student of a differentially private additive model."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from interpret.privacy import DPExplainableBoostingClassifier, DPExplainableBoostingRegressor

from mia_engine.models.repair.portable.rows import FEW, ROWS_A_MEMBER, coarsened, in_order, taught


def private_student(rows: Any, labels: Any, people: Any, seed: Any, plan: Any, library: Any) -> Any:
    """The model learns from the private teacher alone, so the teacher's ε holds for it too.

    The proof takes each column's list of common values as known, and needs a seed of None.
    """
    rows, labels, people = in_order(rows, labels, people)
    few, rng = max(FEW, len(rows) // 100), np.random.default_rng(seed)
    rows = coarsened(rows, people, plan["pool"], few)
    listed = [pd.factorize(rows[name], sort=True, use_na_sentinel=False) for name in rows]
    if not plan["classifies"]:
        labels = coarsened(pd.DataFrame(labels), people, None, few)[0].to_numpy(float)
    teacher = private_teacher(listed, labels, plan, None if seed is None else seed % 2**31)
    size = ROWS_A_MEMBER * len(rows)
    places = np.column_stack(
        [
            rng.choice(len(values), size, p=noisy_shares(teacher, at, len(values)))
            for at, (_, values) in enumerate(listed)
        ]
    )
    lessons = pd.DataFrame({name: listed[at][1][places[:, at]] for at, name in enumerate(rows)})
    if plan["classifies"]:
        said = teacher.predict_proba(places)
    else:
        said = teacher.predict(places).clip(labels.min(), labels.max())
    lessons = lessons.astype(rows.dtypes)
    return library.fit(*taught(lessons, said, labels, plan["soft"], rng), plan["model"], rng)


def private_teacher(listed: list[Any], labels: np.ndarray, plan: Any, seed: int | None) -> Any:
    """It sees each cell as a place in its column's list."""
    kinds = ["continuous" if one.dtype.kind in "iufM" else "nominal" for _, one in listed]
    settings = {
        "feature_types": kinds,
        "privacy_bounds": {at: (-0.5, len(one) - 0.5) for at, (_, one) in enumerate(listed)},
        "epsilon": plan["epsilon"],
        "delta": plan["delta"],
        "random_state": seed,
        "n_jobs": 1,
    }
    if plan["classifies"]:
        teacher = DPExplainableBoostingClassifier(**settings)
    else:
        ends = {"privacy_target_min": labels.min(), "privacy_target_max": labels.max()}
        teacher = DPExplainableBoostingRegressor(**settings, **ends)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Privacy violation: using a fixed random_state")
        return teacher.fit(np.column_stack([places for places, _ in listed]), labels)


def noisy_shares(teacher: Any, column: int, count: int) -> np.ndarray:
    """How common each of a column's values is, by the teacher's own noisy counts."""
    cuts, values = teacher.bins_[column][0], np.arange(count)
    if isinstance(cuts, dict):
        bins = np.array([cuts.get(str(value), len(cuts) + 1) for value in values])
    else:
        bins = 1 + np.digitize(values, cuts)
    shares = 1 + teacher.bin_weights_[column][bins] / np.bincount(bins)[bins]
    return shares / shares.sum()

"""A model of the catalogue, as its owner would have written it with its library alone."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from mia_engine.data.encoded import MAX_CATEGORIES
from mia_engine.data.inputs import is_number
from mia_engine.models.recipe import Job
from mia_engine.models.trees import libraries_of


def as_owned(estimator: Any, rows: pd.DataFrame, job: Job) -> Any:
    """A booster is fitted, since that is how its settings are read. Any other gets a pipeline."""
    estimator = getattr(estimator, "wrapped", estimator)
    libraries = libraries_of(estimator)
    worded = [name for name in rows if not is_number(rows[name])]
    labels = np.unique(job.labels, return_inverse=True)[1] if job.task.classifies else job.labels
    if "catboost" in libraries:
        words = {name: rows[name].astype(object).map(str) for name in worded}
        return estimator.fit(rows.assign(**words), labels, cat_features=worded)
    if "xgboost" in libraries:
        estimator.set_params(enable_categorical=True)
    if libraries & {"xgboost", "lightgbm"}:
        return estimator.fit(rows.astype(dict.fromkeys(worded, "category")), labels)
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    words = OneHotEncoder(
        handle_unknown="ignore", max_categories=MAX_CATEGORIES + 1, sparse_output=False
    )
    columns = [("numbers", numbers, [name for name in rows if name not in worded])]
    columns += [("categories", words, worded)]
    return Pipeline([("columns", ColumnTransformer(columns)), ("model", estimator)])

"""Models as their owners make and save them, on a table with rare values planted in it."""

import joblib
import numpy as np
import pandas as pd
import skops.io
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

RARE_WORD, RARE_NUMBER = "lighthouse keeper", 987654.25
QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}


def table(rows, labels=("no", "yes"), seed=0):
    """With no `labels`, the outcome is a number. The first row has the rare values."""
    rng = np.random.default_rng(seed)
    found = pd.DataFrame(
        {
            "age": rng.integers(18, 90, rows),
            "weekly pay": rng.lognormal(6, 0.5, rows).round(2),
            "dose": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows).round(3)),
            "job": rng.choice(["nurse", "clerk", "driver", "cook"], rows).astype(object),
        }
    )
    signal = found["age"] / 15 + (found["job"] == "cook") + found["dose"].fillna(0)
    signal += rng.normal(size=rows)
    found.loc[0, ["weekly pay", "job"]] = RARE_NUMBER, RARE_WORD
    return found.assign(outcome=pd.qcut(signal, len(labels), labels) if labels else signal.round(3))


def with_categories(rows):
    return rows.astype({"job": "category"})


def numbers_only(rows):
    return rows.drop(columns="job").to_numpy(float)


def encoded(last):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), ["job"]),
    )
    return make_pipeline(columns, last)


def saved(kind, train, folder):
    """Train a model of this kind, and return its file."""
    rows, outcome = train.drop(columns="outcome"), train["outcome"]
    number = outcome.dtype.kind == "f"
    outcome = outcome if number else outcome.astype(type(outcome.iloc[0]))
    codes = outcome if number else np.unique(outcome, return_inverse=True)[1]
    if kind == "lightgbm":
        model = (LGBMRegressor if number else LGBMClassifier)(n_estimators=20, verbosity=-1)
        model.fit(with_categories(rows), outcome).booster_.save_model(path := folder / "old.txt")
    elif kind == "xgboost":
        model = (XGBRegressor if number else XGBClassifier)(
            n_estimators=20, enable_categorical=True
        )
        model.fit(with_categories(rows), codes).save_model(path := folder / "old.json")
    elif kind == "catboost":
        model = (CatBoostRegressor if number else CatBoostClassifier)(20, **QUIET)
        model.fit(rows, outcome, cat_features=["job"]).save_model(path := folder / "old.cbm")
    elif kind == "forest":
        last = (RandomForestRegressor if number else RandomForestClassifier)(20, oob_score=True)
        skops.io.dump(encoded(last).fit(rows, outcome), path := folder / "old.skops")
    elif kind == "search":
        search = GridSearchCV(LogisticRegression(), {"C": [0.1, 10]}, cv=2)
        joblib.dump(encoded(search).fit(rows, outcome), path := folder / "old.joblib")
    elif kind == "neighbours":
        model = encoded(KNeighborsClassifier()).fit(rows, outcome)
        skops.io.dump(model, path := folder / "old.skops")
    return path


def keys_for(kind, folder, rows=800, labels=("no", "yes")):
    """The settings of an audit of such a model, whose files are written in the folder."""
    records = table(rows, labels)
    train, test = records[: rows // 2], records[rows // 2 :]
    train.to_csv(folder / "train.csv", index=False)
    test.to_csv(folder / "test.csv", index=False)
    return {
        "target.file": str(saved(kind, train, folder)),
        "target.trust_code": kind == "search",
        "data.train": str(folder / "train.csv"),
        "data.test": str(folder / "test.csv"),
        "data.label": "outcome",
        "data.drawn": "random",
    }

"""Makes the files beside it, when run with scikit-learn 1.6, which .venv/oldest holds."""

from pathlib import Path
from zipfile import ZIP_DEFLATED

import numpy as np
import pandas as pd
import skops.io
from sklearn import ensemble, linear_model, preprocessing
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

HERE = Path(__file__).parent


def table():
    at = np.arange(400)
    age, dose = 20.0 + at * 7 % 50, at * 13 % 11 / 4
    value = 1 + age / 25 + dose + at * 5 % 3
    return pd.DataFrame(
        {
            "age": age,
            "dose": dose,
            "sugar": np.where(at % 9, at % 4, np.nan),
            "ward": np.array(["east", "west", "north"])[at % 3],
            "note": [
                f"took {int(one)}mg on day{day}" for one, day in zip(dose, at % 3, strict=True)
            ],
            "two": (value > 5).astype(int),
            "three": np.digitize(value, [4.5, 6]),
            "value": value,
        }
    )


def models():
    """Each with its columns and its label."""
    numbers, mixed = ["age", "dose"], ["age", "sugar", "ward"]
    columns = make_column_transformer(
        (SimpleImputer(), ["sugar"]),
        (preprocessing.OneHotEncoder(), ["ward"]),
        remainder="passthrough",
    )
    forest = ensemble.RandomForestClassifier(8, max_depth=2, class_weight="balanced")
    shaped = preprocessing.MaxAbsScaler(), preprocessing.SplineTransformer()
    logs = {"func": np.log1p, "inverse_func": np.expm1}
    return {
        "columns": (make_pipeline(columns, forest), mixed, "two"),
        "boosting": (ensemble.GradientBoostingClassifier(n_estimators=2), numbers, "three"),
        "histograms": (ensemble.HistGradientBoostingRegressor(max_iter=2), numbers, "value"),
        "ridge": (make_pipeline(*shaped, linear_model.RidgeClassifierCV()), numbers, "three"),
        "descent": (
            make_pipeline(TfidfVectorizer(), linear_model.SGDClassifier("log_loss", alpha=0.01)),
            ["note"],
            "two",
        ),
        "vectors": (make_pipeline(TfidfVectorizer(), SVC(probability=True)), ["note"], "two"),
        "liblinear": (LogisticRegression(solver="liblinear"), numbers, "three"),
        "multinomial": (LogisticRegression(multi_class="multinomial"), numbers, "two"),
        "lasso": (TransformedTargetRegressor(linear_model.LassoCV(cv=2), **logs), numbers, "value"),
    }


def answers_of(model, rows):
    if hasattr(model, "predict_proba"):
        return model.predict_proba(rows)
    if hasattr(model, "decision_function"):
        margins = np.exp(model.decision_function(rows))
        return margins / margins.sum(axis=1, keepdims=True)
    return model.predict(rows)


if __name__ == "__main__":
    np.random.seed(0)
    whole, answers = table(), {}
    for name, (model, columns, label) in models().items():
        rows = whole[columns].squeeze()
        model.fit(rows[:300], whole[label][:300])
        skops.io.dump(model, HERE / f"{name}.skops", compression=ZIP_DEFLATED)
        answers |= {name: answers_of(model, rows), f"{name}-columns": [*columns, label]}
    np.savez_compressed(HERE / "answers.npz", **answers)

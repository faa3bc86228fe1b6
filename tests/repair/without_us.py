"""Run as a program: load repaired models, and train them again, where our code cannot be imported.

Each argument is a folder that has a run's files and `test.csv`. It prints their answers as JSON.
"""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd

sys.modules["mia_engine"] = None


def answers(path, rows):
    """As the owner would ask the original."""
    if path.suffix == ".txt":
        import lightgbm

        return lightgbm.Booster(model_file=path).predict(rows.astype({"job": "category"}))
    if path.suffix == ".json":
        import xgboost

        model = xgboost.Booster(model_file=path)
        known = dict(model.get_categories(export_to_arrow=True).to_arrow())["job"].to_pylist()
        rows = rows.assign(job=rows["job"].where(rows["job"].isin(known)).astype("category"))
        return model.predict(xgboost.DMatrix(rows, enable_categorical=True))
    if path.suffix == ".cbm":
        import catboost

        model = catboost.CatBoost().load_model(str(path))
        return model.predict(rows, "Probability" if len(model.classes_) else "RawFormulaVal")
    if path.suffix == ".skops":
        import skops.io

        model = skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path))
    else:
        import joblib

        model = joblib.load(path)
    return getattr(model, "predict_proba", model.predict)(rows)


def both(folder):
    [model], rows = folder.glob("model.*"), pd.read_csv(folder / "test.csv").drop(columns="outcome")
    seed = [(folder / "seed.txt").read_text().strip()] if (folder / "seed.txt").exists() else []
    sys.argv = [
        "train.py",
        str(folder / "train.csv"),
        str(again := folder / f"again{model.suffix}"),
    ]
    sys.argv += seed
    runpy.run_path(str(folder / "train.py"), run_name="__main__")
    return [np.asarray(answers(one, rows), float).tolist() for one in (model, again)]


if __name__ == "__main__":
    print(json.dumps({name: both(Path(name)) for name in sys.argv[1:]}))

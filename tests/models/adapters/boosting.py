"""Records, and a tiny model of each boosting library, for tests of how their scores are read."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import xgboost

from tests.models.adapters.asking import TRAINED

_rng = np.random.default_rng(0)
ROWS = pd.DataFrame(_rng.normal(size=(420, 3)).round(3), columns=[*"abc"])
_signal = ROWS.a.to_numpy() + 0.5 * _rng.normal(size=420)
MONTHS, PRIOR = _rng.integers(1, 37, 420), _rng.normal(size=420).round(3)
LABELS = {
    "amount": np.exp(1 + 0.6 * _signal).round(3),
    "share": (1 / (1 + np.exp(-_signal))).round(3),
    "two": (_signal > 0).astype(int),
    "three": np.digitize(_signal, [-0.5, 0.5]),
    "visits": _rng.poisson(MONTHS * np.exp(-1 + 0.6 * _signal)),
    "with prior": (_signal + 2 * PRIOR > 0).astype(int),
    "above prior": (_signal + 2 * PRIOR).round(3),
}
MEMBERS = slice(TRAINED)
LIGHT = {"verbosity": -1, "num_threads": 1, "learning_rate": 0.3}
CAT = {"verbose": 0, "allow_writing_files": False, "thread_count": 1, "depth": 3}


def with_xgboost(labels, settings, rounds=8, offset=None, **more):
    matrix = xgboost.DMatrix(ROWS[MEMBERS], labels[MEMBERS], base_margin=_of_members(offset))
    return xgboost.train({"nthread": 1, "max_depth": 3, **settings}, matrix, rounds, **more)


def with_lightgbm(labels, settings, rounds=8, offset=None, **more):
    table = lightgbm.Dataset(ROWS[MEMBERS], labels[MEMBERS], init_score=_of_members(offset))
    return lightgbm.train(LIGHT | settings, table, rounds, **more)


def with_catboost(labels, loss, rounds=8, offset=None):
    model = catboost.CatBoost(
        {"loss_function": loss, "iterations": rounds, "learning_rate": 0.2, **CAT}
    )
    return model.fit(ROWS[MEMBERS], labels[MEMBERS], baseline=_of_members(offset))


def saved(model, folder, name="model.bst"):
    model.save_model(str(folder / name))
    return folder / name


def last_column(answers):
    """The probability of the second of two classes, or the answers as they are."""
    return answers[:, 1] if answers.shape[1:] == (2,) else answers


def _of_members(offset):
    return None if offset is None else offset[MEMBERS]

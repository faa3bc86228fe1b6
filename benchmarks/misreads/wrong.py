"""Leaky models that are asked wrongly, in the ways that the guards were designed for."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBRegressor

from benchmarks.misreads.trial import MEMBERS, TRAIN, Given, Kind, Rng, adult, leaky, made_up

Change = Callable[[pd.DataFrame], pd.DataFrame]


def same(x: pd.DataFrame) -> pd.DataFrame:
    return x


def of_columns(title: str, asked: Change = same, trained: Change = same) -> Kind:
    """Adult's columns are changed in one way for training, and in another for the audit."""

    def make(way: str, rng: Rng) -> Given:
        x, y = adult(rng)
        return Given(leaky(way, trained(x), y), asked(x).set_axis(x.columns, axis=1), y)

    return Kind(title, make)


def of_labels(title: str, trained: Callable[[np.ndarray], np.ndarray]) -> Kind:
    """A regressor of costs is trained on them in another form."""

    def make(way: str, rng: Rng) -> Given:
        x, value = made_up(rng)
        costs = np.exp(5 + value)
        return Given(leaky(way, x, trained(costs), regression=True), x, costs)

    return Kind(title, make)


def of_towns(title: str, spelt: Callable[[int], str], asked: Callable[[str], str]) -> Kind:
    """The model has learnt its members from a column with many values."""

    def make(_: str, rng: Rng) -> Given:
        x, value = made_up(rng)
        x, y = x.assign(town=[spelt(one) for one in rng.integers(0, 900, len(x))]), (value > 0) * 1
        towns = (OneHotEncoder(handle_unknown="ignore"), ["town"])
        columns = make_column_transformer(towns, remainder="passthrough")
        model = make_pipeline(columns, LogisticRegression(C=100, max_iter=300))
        return Given(model.fit(x[TRAIN], y[TRAIN]), x.assign(town=x["town"].map(asked)), y)

    return Kind(title, make, ("estimator",))


def _classes(way: str, rng: Rng, count: int) -> Given:
    x, value = made_up(rng)
    y = pd.qcut(value, count, labels=False)
    return Given(leaky(way, x, y), x, y)


def _reversed(way: str, rng: Rng) -> Given:
    given = _classes(way, rng, 2)
    return replace(given, y=1 - given.y)


def _two_of_four(way: str, rng: Rng) -> Given:
    given = _classes(way, rng, 4)
    return replace(given, y=np.array([0, 2, 1, 3])[given.y])


def _out_of_line(way: str, rng: Rng) -> Given:
    given = _classes(way, rng, 2)
    return replace(given, y=np.roll(given.y, 1))


def _swapped_sides(way: str, rng: Rng) -> Given:
    given = _classes(way, rng, 2)
    order = np.roll(np.arange(2 * MEMBERS), MEMBERS)
    return replace(given, x=given.x.iloc[order].reset_index(drop=True), y=given.y[order])


def _rates(way: str, rng: Rng, *, listed: bool = True) -> Given:
    x, value = made_up(rng)
    months = rng.integers(6, 37, len(x))
    visits = rng.poisson(months * np.exp(value - 1)).astype(float)
    model = leaky(way, x, visits / months, regression=True)
    return Given(model, x.assign(months=months) if listed else x, visits)


def _log_odds(_: str, rng: Rng) -> Given:
    x, value = made_up(rng)
    y = (value > 0) * 1.0

    def logistic(labels: np.ndarray, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shares = 1 / (1 + np.exp(-margins))
        return shares - labels, shares * (1 - shares)

    model = XGBRegressor(objective=logistic, base_score=0, n_jobs=1).fit(x[TRAIN], y[TRAIN])
    return Given(model, x, y, settings={"data.task": "regression"})


def _with_gaps(x: pd.DataFrame, fill: Callable[[pd.DataFrame], object]) -> pd.DataFrame:
    return x.mask(np.random.default_rng(0).random(x.shape) < 0.3).fillna(fill(x))


def _in_russian(number: int) -> str:
    return "Город " + "".join("абвгдеиклм"[int(digit)] for digit in str(number))


def _swap(x: pd.DataFrame, one: int, two: int) -> pd.DataFrame:
    order = list(range(x.shape[1]))
    order[one], order[two] = two, one
    return x.iloc[:, order]


def _renumbered(x: pd.DataFrame) -> pd.DataFrame:
    few = x.columns[(x.nunique() < 45) & (x.max() < 45)]
    return x.assign(**{name: pd.factorize(x[name])[0] * 1.0 for name in few})


KINDS = {
    "two-columns": of_columns("two columns swapped", lambda x: _swap(x, 0, 2)),
    "sorted-columns": of_columns("columns sorted by name", lambda x: x.sort_index(axis=1)),
    "no-scaler": of_columns("the scaler left out", trained=lambda x: (x - x.mean()) / x.std()),
    "units": of_columns("age in months", lambda x: x.assign(age=x["age"] * 12)),
    "codes": of_columns("categories numbered in another order", _renumbered),
    "gaps": of_columns(
        "empty cells filled with 0, not the median",
        lambda x: _with_gaps(x, lambda _: 0),
        lambda x: _with_gaps(x, pd.DataFrame.median),
    ),
    "encoding": of_towns(
        "Russian read as Western", _in_russian, lambda one: one.encode("cp1251").decode("cp1252")
    ),
    "zeros": of_towns("codes without their zeros", "{:05}".format, lambda one: str(int(one))),
    "reversed": Kind("two classes reversed", _reversed),
    "two-of-four": Kind("two of four classes swapped", _two_of_four),
    "out-of-line": Kind("labels one row out of line", _out_of_line),
    "sides": Kind("train and test swapped", _swapped_sides),
    "logs": of_labels("trained on logarithms", np.log),
    "standardised": of_labels("trained on standardised labels", lambda y: (y - y.mean()) / y.std()),
    "rates": Kind("rates against counts", _rates),
    "no-exposure": Kind(
        "the same, with no column of exposures", lambda way, rng: _rates(way, rng, listed=False)
    ),
    "log-odds": Kind("log-odds against 0 and 1", _log_odds, ("function", "outputs")),
}

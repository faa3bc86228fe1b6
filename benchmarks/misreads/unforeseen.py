"""Misreads that no guard was designed for or tuned on."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import boxcox

from benchmarks.misreads.trial import MEMBERS, TRAIN, Given, Kind, Rng, adult, leaky, made_up
from benchmarks.misreads.wrong import of_columns, of_labels


def _shifted_by_an_index(x: pd.DataFrame) -> pd.DataFrame:
    return x.reset_index().iloc[:, :-1].astype(float)


def _coarse(x: pd.DataFrame) -> pd.DataFrame:
    return x.assign(age=x["age"] // 10 * 10, fnlwgt=x["fnlwgt"].round(-5))


def _counted_from_one(x: pd.DataFrame) -> pd.DataFrame:
    few = x.columns[(x.nunique() < 45) & (x.max() < 45)]
    return x.assign(**{name: x[name] + 1 for name in few})


def _scaled_again(way: str, rng: Rng) -> Given:
    x, y = adult(rng)
    scaled = (x - x.mean()) / x.std()
    return Given(leaky(way, scaled, y), (x - x.min()) / (x.max() - x.min()), y)


def _another_split(way: str, rng: Rng) -> Given:
    x, y = adult(rng)
    order = rng.permutation(len(x))
    return Given(leaky(way, x, y), x.iloc[order].reset_index(drop=True), y[order])


def _last_years(way: str, rng: Rng) -> Given:
    x, y = adult(rng, 3 * MEMBERS)
    return Given(leaky(way, x, y), x[MEMBERS:].reset_index(drop=True), y[MEMBERS:])


def _sorted_in_part(way: str, rng: Rng) -> Given:
    x, y = adult(rng)
    return Given(leaky(way, x, y), x, np.where(rng.random(len(y)) < 0.6, np.roll(y, 1), y))


def _another_label(way: str, rng: Rng) -> Given:
    x, value = made_up(rng)
    later = 0.7 * x["a"] - 0.3 * x["d"] + 0.6 * rng.normal(size=len(x))
    return Given(leaky(way, x, (value > 0) * 1), x, (later.to_numpy() > 0) * 1)


def _differences(way: str, rng: Rng) -> Given:
    x, value = made_up(rng)
    x = x.assign(before=50 + 10 * rng.normal(size=len(x)))
    return Given(leaky(way, x, value, regression=True), x, value + x["before"].to_numpy())


def _in_fahrenheit(way: str, rng: Rng) -> Given:
    x, value = made_up(rng)
    given = Given(leaky(way, x, 37 + value, regression=True), x, 37 + value)
    return replace(given, y=given.y * 1.8 + 32)


def _a_column_lost(x: pd.DataFrame) -> pd.DataFrame:
    return x.assign(fnlwgt=0.0, age=x["age"][TRAIN].median())


KINDS = {
    "index": of_columns("an index column pushes the others along", _shifted_by_an_index),
    "from-one": of_columns("categories counted from 1, not 0", _counted_from_one),
    "coarse": of_columns("two columns rounded", _coarse),
    "lost": of_columns("two columns replaced by a constant", _a_column_lost),
    "log-columns": of_columns(
        "trained on the columns' logarithms", trained=lambda x: np.log1p(x.abs())
    ),
    "other-scaler": Kind("another scaler", _scaled_again),
    "other-split": Kind("the split drawn again with another seed", _another_split),
    "last-year": Kind("an earlier model, which saw neither group", _last_years),
    "part": Kind("60% of the labels out of line", _sorted_in_part),
    "other-label": Kind("a related label", _another_label),
    "box-cox": of_labels("trained on a Box–Cox transform", lambda y: boxcox(y, 0.25)),
    "thousands": of_labels("trained on thousands", lambda y: y / 1000),
    "fahrenheit": Kind("labels in Fahrenheit", _in_fahrenheit),
    "changes": Kind("trained on changes from a baseline", _differences),
}

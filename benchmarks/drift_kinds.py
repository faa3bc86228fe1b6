"""Pairs of groups that were not drawn alike, with a model's outputs for them.

Where nothing leaks, the model is trained once, on records that are in neither group.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

from mia_engine.data.catalogue import DATASETS
from mia_engine.data.sources import read_dataset
from mia_engine.data.texts import text_values
from mia_engine.review.drift.sample import Sample

AGE, HOURS = 0, 12
Rng = np.random.Generator


@dataclass(frozen=True)
class Trial:
    """The records, and the target's class probabilities or predicted values."""

    sample: Sample
    outputs: np.ndarray


@dataclass(frozen=True)
class Kind:
    """`draw` takes the records a side and a strength. It is tried at up to `most` a side."""

    title: str
    draw: Callable[[int, float, Rng], Trial]
    strengths: tuple[float, ...]
    most: int
    leaks: bool = False
    designed_on: bool = False
    trials: int = 100


@cache
def _read(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A dataset's values, labels and categorical columns, shuffled, with no repeated row."""
    dataset = DATASETS[name]
    table, labels = read_dataset(dataset, lambda *_: None)
    rows = np.random.default_rng(0).permutation(len(table))
    if not dataset.image:
        rows = rows[~table.duplicated().to_numpy()[rows]]
    y = (pd.factorize(labels, sort=True)[0] if dataset.classes else labels.to_numpy())[rows]
    coded = np.array([not pd.api.types.is_numeric_dtype(table[column]) for column in table])
    if dataset.text:
        return table["text"].to_numpy(dtype=object)[rows], y, coded
    if dataset.image:
        pixels = table.to_numpy(np.float32)[rows] / dataset.image.brightest
        if name == "mnist":
            pixels = pixels.reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4)).reshape(-1, 196)
        return pixels, y, np.zeros(pixels.shape[1], bool)
    for column in table.columns[coded]:
        table[column] = pd.factorize(table[column], sort=True)[0]
    return table.to_numpy(float)[rows], y, coded


_TARGETS: dict[str, tuple[int, Callable[[], Any]]] = {
    "adult": (8000, lambda: HistGradientBoostingClassifier(max_iter=60, random_state=0)),
    "iwpc": (1500, lambda: HistGradientBoostingRegressor(max_iter=40, random_state=0)),
    "digits": (597, lambda: MLPClassifier((64,), max_iter=300, random_state=0)),
    "mnist": (6000, lambda: MLPClassifier((64,), max_iter=20, random_state=0)),
    "rotten-tomatoes": (5000, lambda: make_pipeline(TfidfVectorizer(), LogisticRegression(C=3))),
}


@cache
def _world(name: str) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray]:
    """A trained target, and the records that it never saw."""
    (x, y, coded), (size, make) = _read(name), _TARGETS[name]
    return make().fit(x[:size], y[:size]), x[size:], y[size:], coded


def _member(each: int) -> np.ndarray:
    return np.arange(2 * each) < each


def _rows(each: int, tilt: np.ndarray, rng: Rng) -> np.ndarray:
    """Members at random, then non-members from the rest, with odds of exp(tilt).

    Where the records are too few, both are drawn with replacement.
    """
    if 2 * each > len(tilt):
        odds = np.exp(tilt)
        others = rng.choice(len(tilt), each, p=odds / odds.sum())
        return np.append(rng.choice(len(tilt), each), others)
    members, rest = np.split(rng.permutation(len(tilt)), [each])
    order = np.argsort(-tilt[rest] - rng.gumbel(size=len(rest)))
    return np.append(members, rest[order[:each]])


def _z(column: np.ndarray) -> np.ndarray:
    return np.asarray((column - column.mean()) / column.std())


def _drawn(
    name: str, each: int, rng: Rng, tilt: np.ndarray | float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    _, x, y, _ = _world(name)
    rows = _rows(each, tilt + np.zeros(len(y)), rng)
    return x[rows], y[rows]


def _asked(name: str, x: np.ndarray, y: np.ndarray, model: Any = None) -> Trial:
    dataset, member = DATASETS[name], _member(len(y) // 2)
    model = _world(name)[0] if model is None else model
    outputs = model.predict_proba(x) if dataset.classes else model.predict(x)
    if dataset.text:
        values = text_values(x)
        return Trial(Sample(member, values, np.zeros(values.shape[1], bool), y, texts=x), outputs)
    side = round(x.shape[1] ** 0.5)
    image = (side, side, 1) if dataset.image else None
    return Trial(Sample(member, x, _read(name)[2], y, not dataset.classes, image), outputs)


def _made_up(x: np.ndarray, y: np.ndarray, logits: np.ndarray) -> Trial:
    sample = Sample(_member(len(y) // 2), x, np.zeros(x.shape[1], bool), y.astype(int))
    return Trial(sample, expit(np.column_stack([-logits, logits])))


def older(each: int, strength: float, rng: Rng) -> Trial:
    x = _world("adult")[1]
    tilt = strength * (_z(x[:, AGE]) + _z(x[:, HOURS]))
    return _asked("adult", *_drawn("adult", each, rng, tilt))


def unlisted(each: int, strength: float, rng: Rng) -> Trial:
    """As `older`, but the file lists only race, sex and hours, so the change in age is hidden."""
    trial, listed = older(each, strength, rng), [8, 9, HOURS]
    values, coded = trial.sample.values[:, listed], trial.sample.categorical[listed]
    return replace(trial, sample=replace(trial.sample, values=values, categorical=coded))


def wrong_digits(each: int, strength: float, rng: Rng) -> Trial:
    x, y = _drawn("mnist", each, rng)
    wrong = ~_member(each) & (rng.random(2 * each) < strength)
    return _asked("mnist", x, np.where(wrong, rng.integers(10, size=2 * each), y))


def wider(each: int, strength: float, rng: Rng) -> Trial:
    x = rng.normal(size=(2 * each, 3)) * (1 + strength * _member(each))[:, None]
    return _made_up(x, rng.random(2 * each) < expit(4 * x[:, 0]), 4 * x[:, 0])


def wrong_labels(each: int, strength: float, rng: Rng) -> Trial:
    x, y = _drawn("adult", each, rng)
    return _asked("adult", x, y ^ (~_member(each) & (rng.random(2 * each) < strength)))


def noisy_digits(each: int, strength: float, rng: Rng) -> Trial:
    """Both groups are noisy, or the exact zeros of the members would give them away."""
    x, y = _drawn("digits", min(each, 600), rng)
    noise = 0.15 * (1 + strength * ~_member(len(y) // 2))
    return _asked("digits", x + noise[:, None] * rng.normal(size=x.shape), y)


def class_balance(each: int, strength: float, rng: Rng) -> Trial:
    return _asked("adult", *_drawn("adult", each, rng, strength * _world("adult")[2]))


def noisy_measurements(each: int, strength: float, rng: Rng) -> Trial:
    """Age, years of schooling and hours are off by whole numbers, within their usual range."""
    x, y = _drawn("adult", each, rng)
    for column in (AGE, 4, HOURS):
        values = x[:, column]
        noise = strength * values.std() * rng.normal(size=each)
        values[each:] = (values[each:] + noise).round().clip(values.min(), values.max())
    return _asked("adult", x, y)


def later_dates(each: int, strength: float, rng: Rng) -> Trial:
    """With the months, two columns move, and the label comes to follow another rule."""
    time = strength * (rng.random(2 * each) + ~_member(each))
    x = rng.normal(size=(2 * each, 8))
    x[:, :2] += time[:, None] * [0.5, -0.5]
    learned = 1.5 * x[:, 0] + x[:, 1] * x[:, 2] + np.sin(2 * x[:, 3])
    truth = np.cos(time / 2) * learned + np.sin(time / 2) * 2 * x[:, 4]
    return _made_up(x, rng.random(2 * each) < expit(truth), learned)


def other_patients(each: int, strength: float, rng: Rng) -> Trial:
    """Non-members are heavier, and their doses are recorded less exactly."""
    x, y = _drawn("iwpc", each, rng, strength * _z(_world("iwpc")[1][:, 3]))
    return _asked("iwpc", x, y + ~_member(each) * 0.6 * strength * rng.normal(size=2 * each))


def guessed_weights(each: int, strength: float, rng: Rng) -> Trial:
    """Non-members are older, and their heights and weights are guessed."""
    x, y = _drawn("iwpc", each, rng, strength * _z(_world("iwpc")[1][:, 1]))
    guessed = each + np.flatnonzero(rng.random(each) < strength / 2)
    x[guessed, 2:4] = x[rng.integers(each, size=len(guessed)), 2:4]
    return _asked("iwpc", x, y)


def blurred_images(each: int, strength: float, rng: Rng) -> Trial:
    """A share of the non-members come from a scanner that blurs and dims."""
    x, y = _drawn("mnist", each, rng)
    poor = ~_member(each) & (rng.random(2 * each) < strength)
    x[poor] = 0.9 * gaussian_filter(x[poor].reshape(-1, 14, 14), (0, 0.6, 0.6)).reshape(-1, 196)
    return _asked("mnist", x, y)


def noisy_images(each: int, strength: float, rng: Rng) -> Trial:
    x, y = _drawn("mnist", each, rng)
    noise = 0.15 * rng.lognormal(strength * ~_member(each), 0.3)
    x += noise[:, None] * rng.standard_normal(x.shape, dtype=np.float32)
    return _asked("mnist", x.clip(0, 1), y)


def shorter_texts(each: int, strength: float, rng: Rng) -> Trial:
    """Each word of a non-member is lost with some chance."""
    x, y = _drawn("rotten-tomatoes", each, rng)
    x[each:] = [" ".join(w for w in text.split() if rng.random() > strength) for text in x[each:]]
    return _asked("rotten-tomatoes", x, y)


def mild_leak(each: int, strength: float, rng: Rng) -> Trial:
    x, y, _ = _read("adult")
    rows = _rows(each, strength * (_z(x[:, AGE]) + _z(x[:, HOURS])), rng)
    model = HistGradientBoostingClassifier(max_iter=30, max_depth=6, early_stopping=False)
    return _asked("adult", x[rows], y[rows], model.fit(x[rows[:each]], y[rows[:each]]))


def linear_leak(each: int, strength: float, rng: Rng) -> Trial:
    """A leak that is smooth in the record, which a copy of the target would explain away."""
    x, y, _ = _read("location")
    rows = _rows(each, strength * _z(x.sum(axis=1)), rng)
    model = LogisticRegression(C=0.1).fit(x[rows[:each]], y[rows[:each]])
    return _asked("location", x[rows], y[rows], model)


def few_exposed(each: int, strength: float, rng: Rng) -> Trial:
    trial = older(each, 0.0, rng)
    exposed, outputs = np.arange(round(strength * each)), trial.outputs.copy()
    doubt = 1e-6 * rng.random(len(exposed))
    outputs[exposed] = doubt[:, None]
    assert trial.sample.labels is not None
    outputs[exposed, trial.sample.labels[exposed]] = 1 - doubt
    return replace(trial, outputs=outputs)


_designed = partial(Kind, designed_on=True)
KINDS = {
    "alike": _designed("alike (adult)", older, (0.0,), 10_000, trials=300),
    "older": _designed("older, busier non-members (adult)", older, (0.05, 0.15, 0.4, 0.8), 10_000),
    "unlisted": _designed(
        "the same, with age not listed", unlisted, (0.05, 0.15, 0.4, 0.8), 10_000
    ),
    "wider": _designed("members' features wider (made up)", wider, (0.03, 0.1, 0.2, 0.5), 100_000),
    "labels": _designed("wrong labels (adult)", wrong_labels, (0.02, 0.04, 0.1, 0.2), 100_000),
    "relabelled": _designed("wrong labels (MNIST)", wrong_digits, (0.02, 0.05, 0.1, 0.3), 1000),
    "digits": _designed("noisier pixels (digits)", noisy_digits, (0.05, 0.1, 0.2, 0.5), 1000),
    "doses": _designed("inexact doses (iwpc)", other_patients, (0.2, 0.4, 0.6, 1.0), 1000),
    "balance": Kind("class balance (adult)", class_balance, (0.1, 0.3, 0.7, 1.5), 10_000),
    "measured": Kind(
        "noisier measurements (adult)", noisy_measurements, (0.2, 0.4, 0.7, 1.2), 100_000
    ),
    "dates": Kind("later dates (made up)", later_dates, (0.15, 0.3, 0.6, 1.0), 100_000),
    "weights": Kind("guessed weights (iwpc)", guessed_weights, (0.2, 0.5, 1.0, 1.6), 1000),
    "blurred": Kind("blurred images (MNIST)", blurred_images, (0.1, 0.25, 0.5, 0.9), 10_000),
    "grainy": Kind("noisier images (MNIST)", noisy_images, (0.05, 0.15, 0.3, 0.6), 10_000),
    "texts": Kind("shorter texts (film reviews)", shorter_texts, (0.05, 0.1, 0.25, 0.5), 1000),
    "mild": _designed("mild leak, older non-members", mild_leak, (0.15, 0.4, 0.8), 1000, True),
    "exposed": _designed("5% of members exposed", few_exposed, (0.05,), 1000, True, trials=50),
    "linear": _designed("a linear model's leak", linear_leak, (0.0, 0.5), 1000, True, trials=6),
}

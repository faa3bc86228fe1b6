"""Settling what a model's file leaves out: a custom objective's link, and the use of an offset.

Training fitted the members under the right reading, so that is the one which fits them best.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import kl_div

from mia_engine.core.errors import InputError
from mia_engine.core.task import Task
from mia_engine.data.inputs import Inputs, feature_name
from mia_engine.data.labels import canonical
from mia_engine.data.readers.places import quoted
from mia_engine.data.records import Records
from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.adapters.answers import Answer, interpret
from mia_engine.models.adapters.features import Features
from mia_engine.models.adapters.guard import guarded
from mia_engine.models.adapters.links import (
    IDENTITY,
    LOG,
    LOG_ODDS,
    LOG_OF_ONE_MORE,
    Link,
    RawScore,
)
from mia_engine.models.adapters.offsets import Offset, ways_to_use

_MOST_COMPARED = 20_000
_STANDARD_ERRORS = 3
# Two readings that are one but for single precision's rounding.
_TIED = 1 + 1e-4
# Answers share the labels' mean within this factor, and show an exposure's unit within this one.
_LEVEL, _IN_UNITS = 1.25, 1.1
# The spread of raw scores that have begun to tell records apart.
_LEARNT = 0.1
_UNITS = (12, 52, 100, 365, 1000, 10_000, 100_000)


@dataclass(frozen=True)
class _Reading:
    link: Link
    classifies: bool
    offset: Offset | None = None

    def answer(self, adapter: Adapter, raw: np.ndarray, inputs: Inputs) -> Answer:
        score = replace(_score_of(adapter), link=self.link, classifies=self.classifies)
        with np.errstate(over="ignore", invalid="ignore"):
            return self.offset.answer(score, raw, inputs) if self.offset else score.answer(raw)

    def of(self, adapter: Adapter) -> Adapter:
        def ask(features: Features, inputs: Inputs) -> Answer:
            return self.answer(adapter, _raw(adapter, features, inputs), inputs)

        return replace(adapter, ask=ask, regression=not self.classifies, offset=self.offset)


@dataclass(frozen=True)
class _Members:
    """Their `raw` scores, and the `ways` in which the offset might be used."""

    adapter: Adapter
    raw: np.ndarray
    inputs: Inputs
    labels: np.ndarray
    task: Task
    ways: Sequence[Offset | None]

    def best(self, links: Sequence[Link]) -> _Reading:
        classifies = self.task.classifies
        ways = [way for way in self.ways if not (classifies and way) or way.use == "start"]
        readings = [_Reading(link, classifies, way) for link in links for way in ways]
        with np.errstate(over="ignore"):
            means = np.array([self.errors(one).mean() for one in readings])
        return readings[np.argmax(means <= _TIED * means.min())]

    def errors(self, reading: _Reading) -> np.ndarray:
        """Each member's squared error, in its value or in the probability of its class."""
        task, truth = self.task, self.labels
        if reading.classifies and reading.link.logits:
            outputs = interpret(reading.answer(self.adapter, self.raw, self.inputs), task)
            return (1 - np.exp(outputs.array[np.arange(len(truth)), truth])) ** 2
        if reading.classifies:
            truth = truth == task.classes.index(task.order[1])
        with np.errstate(over="ignore", invalid="ignore"):
            return np.nan_to_num((self.values(reading) - truth) ** 2, nan=np.inf, posinf=np.inf)

    def values(self, reading: _Reading) -> np.ndarray:
        answer = replace(reading, classifies=False).answer(self.adapter, self.raw, self.inputs)
        return answer.values[:, 0]


def open_to(adapter: Adapter, task: Task) -> Adapter:
    """A file calls a model with a custom objective a regressor, though it may tell two classes."""
    if adapter.score and adapter.score.custom and len(task.classes) == 2:
        return replace(adapter, regression=None)
    return adapter


def with_scale(
    adapter: Adapter, records: Records, offset: Offset | None, *, task_is_open: bool
) -> tuple[Adapter, Records]:
    """The adapter that answers on the labels' scale, and whose shadows do.

    If the `task_is_open`, labels of two values become classes for a model that gives log-odds.
    """
    score = _score_of(adapter)
    if not (offset or score.custom):
        return adapter, records
    if offset and records.task.classifies and not adapter.score:
        raise InputError(
            "target.offset is for a regressor, or a classifier of XGBoost, LightGBM or CatBoost. "
            "Give audit() a function that adds the offset itself, or audit the predictions."
        )
    rows = np.flatnonzero(records.trained)[:_MOST_COMPARED]
    inputs = records.inputs.take(rows)
    with guarded(f"The model ({adapter.description}) could not predict", inputs, 0, adapter.advice):
        raw = _raw(adapter, adapter.features, inputs)
    if offset and raw.shape[1] != len(offset.columns):
        raise InputError(
            "target.offset needs a column for each raw score that the model gives, and it gives "
            f"{raw.shape[1]}. Name as many, with commas, in the order of its classes."
        )
    ways = [*ways_to_use(offset, adapter.score, records)] if offset else [None]
    members = _Members(adapter, raw, inputs, records.labels_of(rows), records.task, ways)
    chosen = members.best([score.link])
    if score.custom:
        classed = _as_two_classes(records) if task_is_open else records
        if classed.task.classifies:
            two = replace(members, labels=classed.labels_of(rows), task=classed.task)
            found = two.best([LOG_ODDS])
            if two.errors(found).mean() < members.errors(chosen).mean():
                chosen, members, records = found, two, classed
        elif members.errors(chosen).mean() > members.labels.var():
            # Most such files hold a plain regressor, so only what beats a constant replaces that.
            other = members.best([LOG, LOG_OF_ONE_MORE, LOG_ODDS])
            chosen = other if members.errors(other).mean() < members.labels.var() else chosen
    if offset:
        chosen = _at_any_level(members, chosen) or _checked(members, chosen, offset)
    return _read_as(chosen, adapter), records


def _as_two_classes(records: Records) -> Records:
    values, codes = np.unique(records.labels_of(slice(None)), return_inverse=True)
    if records.task.classifies or len(values) != 2:
        return records
    return replace(records, task=Task.of_classes(list(map(canonical, values))), all_labels=codes)


def _read_as(reading: _Reading, adapter: Adapter) -> Adapter:
    notes = [*adapter.notes]
    if reading.link != _score_of(adapter).link:
        notes.append(
            f"Its outputs were read as {reading.link.name}, which fits its members best: a custom "
            "objective or a change of the labels leaves no mark in a model."
        )
    if reading.offset:
        notes.append(reading.offset.in_words())
    training = adapter.training
    if training:
        adapt = partial(_adapt_shadow, reading, training.adapt)
        digest = training.digest and f"{training.digest} {reading.link.name} {reading.offset}"
        training = replace(training, adapt=adapt, digest=digest, offset=reading.offset)
    return replace(reading.of(adapter), notes=tuple(notes), training=training)


def _adapt_shadow(reading: _Reading, adapt: Callable[[Any], Adapter], model: Any) -> Adapter:
    return reading.of(adapt(model))


def _at_any_level(members: _Members, chosen: _Reading) -> _Reading | None:
    """The reading of an exposure whose answers are all too high or too low, if it is one.

    Boosting from an offset takes many rounds to reach the labels' mean. Until then, or if the
    exposure is in other units, the errors favour whichever reading happens to lie nearest.
    """
    labels = members.labels
    if chosen.classifies or labels.min() < 0 or not labels.any():
        return None
    readings, plain = (
        [replace(chosen, offset=way) for way in members.ways],
        replace(chosen, offset=None),
    )
    with np.errstate(all="ignore"):
        values = {one: members.values(one) for one in (*readings, plain)}
        levels = {one: own.mean() / labels.mean() for one, own in values.items()}
        misfits = {one: _misfit(own, labels) for one, own in values.items()}
    means = np.array([misfits[one].mean() for one in readings])
    found = readings[np.argmax(means <= _TIED * means.min())]
    if not np.isfinite(means.min()) or _is_near(levels[found], 1, _LEVEL):
        return None
    if _is_near(levels[chosen], 1, _LEVEL) and not _surely_more(misfits[chosen], misfits[found]):
        return None
    on_its_way = chosen.link == LOG and not _score_of(members.adapter).starts_from_mean
    # One that has spent its rounds on the way to the labels' mean may lie anywhere.
    has_only_begun = on_its_way and members.raw.std() < _LEARNT
    if _surely_more(misfits[found], misfits[plain]):
        return None
    if not (has_only_begun or misfits[found].mean() < misfits[plain].mean()):
        return None
    way = found.offset
    assert way
    if way.logged and way.factor is None and not has_only_begun:
        _check_units(members, way, levels[found])
    if not on_its_way:
        return None
    moved = np.log(values[found].mean() / np.exp(way.of(members.inputs)).mean())
    came_nearer = -np.sign(np.log(levels[found])) * moved > np.log(_LEVEL)
    return found if has_only_begun or came_nearer else None


def _check_units(members: _Members, offset: Offset, level: float) -> None:
    """`level` is the mean of the answers, as a multiple of the labels'."""
    name = feature_name(offset.columns[0])
    rate = members.labels.sum() / np.exp(offset.of(members.inputs)).sum()
    terms = [f"{name}/{unit}" for unit in _UNITS if _is_near(level, unit, _IN_UNITS)]
    terms += [f"{name}*{unit}" for unit in _UNITS if _is_near(1 / level, unit, _IN_UNITS)]
    # Its trees leave the level where it was, so it may have started from the members' own rate.
    if _is_near(level * rate, 1, _IN_UNITS):
        terms.append(f"{name}*{rate:.6g}")
    if terms:
        raise InputError(
            f"target.offset: with {quoted([name])} as its exposure, the model's answers are "
            f"{level:.3g} times the labels. Write the exposure as it was in training, such as "
            f"target.offset={terms[0]}. If your own answers are as far off, write {name}*1."
        )


def _misfit(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each member's Poisson deviance, once the answers have been scaled to the labels' mean."""
    deviance = kl_div(labels, values * labels.mean() / values.mean())
    return np.nan_to_num(deviance, nan=np.inf, posinf=np.inf)


def _surely_more(these: np.ndarray, others: np.ndarray) -> bool:
    gap = these - others
    if not np.isfinite(gap).all():
        return bool(np.isfinite(others).all())
    return bool(gap.mean() > 2 * gap.std() / np.sqrt(len(gap)) + 1e-6 * these.mean())


def _is_near(one: float, other: float, factor: float) -> bool:
    return bool(other / factor < one < other * factor)


def _checked(members: _Members, chosen: _Reading, offset: Offset) -> _Reading:
    gain = members.errors(replace(chosen, offset=None)) - members.errors(chosen)
    with np.errstate(over="ignore", invalid="ignore"):
        margin = _STANDARD_ERRORS * gain.std() / np.sqrt(len(gain))
    if not np.isfinite(margin) or gain.mean() < -margin:
        raise InputError(
            f"target.offset: the model fits its own members better without "
            f"{quoted(map(feature_name, offset.columns))}, however that is used. Name the column "
            "that it was trained with, in the same units (as in days/365), or none if its labels "
            "were rates."
        )
    return chosen


def _score_of(adapter: Adapter) -> RawScore:
    """Any other regressor's raw score is its prediction."""
    return adapter.score or RawScore(np.asarray, IDENTITY, classifies=False)


def _raw(adapter: Adapter, features: Features, inputs: Inputs) -> np.ndarray:
    if adapter.score:
        return features.ask(inputs, adapter.score.call)
    return adapter.ask(features, inputs).values.reshape(len(inputs), -1)

"""How far our outputs are from the owner's, and the likely cause."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, permutations
from math import comb, log

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.core.outputs import ClassScores, Outputs, TopScores
from mia_engine.data.inputs import Inputs
from mia_engine.data.readers.places import quoted
from mia_engine.data.records import Records
from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.facts import Compared

_TRIED_ON = 24
# A change explains a mismatch if it leaves no more than this share of it.
_LEFT = 0.1
_MOST_COLUMNS, _MOST_SWAPPED, _MOST_IN_EVERY_ORDER = 100, 20, 5
_UNKNOWN = (
    "No one cause stands out. Check that the data has the column order, the spelling of "
    "categories, the scaling and the missing values that the model was trained on, and that this "
    "is the same version of it."
)


@dataclass(frozen=True)
class Comparison:
    """The owner's outputs for the records at `places`, against the adapter's."""

    adapter: Adapter
    records: Records
    places: np.ndarray
    theirs: Outputs
    allowed: float
    rounding: float

    @cached_property
    def inputs(self) -> Inputs:
        return self.records.inputs.take(self.places)

    @cached_property
    def ours(self) -> Outputs:
        return self.adapter.predict(self.inputs, self.records.task)

    @cached_property
    def compares(self) -> Compared:
        if not isinstance(self.theirs, ClassScores):
            return "values"
        if isinstance(self.theirs, TopScores):
            return "confidences"
        return "labels" if self.theirs.votes == 1 else "probabilities"

    @cached_property
    def gaps(self) -> np.ndarray:
        return self.gaps_of(self.ours)

    @cached_property
    def wrong(self) -> np.ndarray:
        return self.gaps > self.tolerance

    @cached_property
    def tolerance(self) -> float:
        """What is `allowed`, in the outputs' own units, and what their rounding may have lost."""
        if not isinstance(self.theirs, ClassScores):
            return self.allowed * float(np.abs(self.theirs.array).mean()) + self.rounding
        # Rounded probabilities were scaled to add up to 1, which spreads the loss.
        classes = self.theirs.array.shape[1]
        return self.allowed + min(self.rounding, 0.005) * (1 if classes == 2 else min(classes, 6))

    def gaps_of(self, ours: Outputs) -> np.ndarray:
        theirs = self.theirs
        if not isinstance(theirs, ClassScores):
            return np.abs(ours.array - theirs.array)
        shares, given = np.exp(ours.array), np.exp(theirs.array)
        if self.compares == "probabilities":
            return np.abs(shares - given).max(axis=1)
        chosen = np.arange(len(shares)), theirs.predicted
        if self.compares == "confidences":
            return np.abs(shares[chosen] - given[chosen])
        return (shares[chosen] < shares.max(axis=1) - self.allowed).astype(float)

    def left_by(self, inputs: Inputs, adapter: Adapter | None = None) -> float:
        """The share of the mismatch that remains if the model is asked in another way."""
        try:
            ours = (adapter or self.adapter).predict(inputs, self.records.task)
        except InputError:
            return np.inf
        return float(self.gaps_of(ours).sum() / self.gaps.sum())


def likely_cause(whole: Comparison) -> str:
    """Try the usual mistakes on some of the records that differ, and see which undoes it."""
    if whole.compares != "labels" and whole.gaps.max() < 100 * whole.tolerance <= 0.02:
        return (
            "The difference is small, and may come from rounding or from other hardware. If you "
            "accept it, raise target.check_within."
        )
    chosen = np.flatnonzero(whole.wrong)[:_TRIED_ON]
    some = replace(whole, places=whole.places[chosen], theirs=whole.theirs.take(chosen))
    cause = _rounds(some) or _order_of_outputs(whole) or _missing_values(some)
    if not cause and not whole.adapter.costly:
        cause = _scaling(some) or _column_order(some)
    cause = cause or _where_it_differs(whole)
    return f"The likely cause is {cause}" if cause else _UNKNOWN


def _rounds(some: Comparison) -> str:
    whole = some.adapter.with_all_rounds
    if not whole or some.left_by(some.inputs, replace(some.adapter, ask=whole().ask)) >= _LEFT:
        return ""
    return "the rounds: yours uses them all, not only up to its best. Set target.all_rounds=true."


def _order_of_outputs(whole: Comparison) -> str:
    ours, rows = whole.ours, whole.records.rows
    if isinstance(ours, ClassScores) and whole.compares == "probabilities":
        ranked = (np.sort(np.exp(one.array), axis=1) for one in (ours, whole.theirs))
        if np.abs(np.subtract(*ranked)).max() <= whole.tolerance:
            return (
                "the order of the classes: the probabilities are the same, but for other classes. "
                "Label each record with the number of its output, from 0."
            )
    before = np.argsort(rows)[np.maximum(rows[whole.places] - 1, 0).clip(max=len(rows) - 1)]
    if whole.left_by(whole.records.inputs.take(before)) < _LEFT:
        return "the numbering: each output is that of the row before. Count the rows from 0."
    return ""


def _missing_values(some: Comparison) -> str:
    adapter, encoded = some.adapter, some.inputs.encoded
    numbers = encoded.values[:, ~encoded.categorical]
    held = [value for value in (0, -1, -99, -999, -9999, 999, 9999) if (numbers == value).any()]
    for value in [np.nan, *held] if encoded.image is None else []:
        other = replace(adapter, features=replace(adapter.features, missing=value))
        if some.left_by(some.inputs, other) < _LEFT:
            what = "no number" if np.isnan(value) else value
            return f"missing values: yours takes {what} for one. Set target.missing={value}."
    members = _members(some)
    fills: dict[str, float | np.ndarray] = {"0": 0, "-1": -1, "-999": -999}
    if np.isnan(numbers).any():
        fills |= {"the median": np.nanmedian(members, 0), "the mean": np.nanmean(members, 0)}
        for name, fill in fills.items():
            filled = np.where(np.isnan(encoded.values), fill, encoded.values)
            if some.left_by(some.inputs.with_values(filled)) < _LEFT:
                return (
                    f"missing values: the outputs agree with {name} in the empty cells. Fill them "
                    "as they were in training."
                )
    return ""


def _scaling(some: Comparison) -> str:
    for words, values in _rescaled(some):
        if some.left_by(some.inputs.with_values(values)) < _LEFT:
            return (
                f"scaling: the outputs agree with {words}. Give the data as the model takes it, "
                "or save the scaler with the model, in one pipeline."
            )
    return ""


def _rescaled(some: Comparison) -> Iterator[tuple[str, np.ndarray]]:
    values, members = some.inputs.encoded.values, _members(some)
    low, spread = np.nanmin(members, 0), np.nanstd(members, 0)
    span = np.nanmax(members, 0) - low
    yield "the numbers standardised", (values - np.nanmean(members, 0)) / (spread + (spread == 0))
    yield "the numbers scaled from 0 to 1", (values - low) / (span + (span == 0))
    yield "the numbers divided by 255", values / 255
    for at, name in _numbers(some)[:_MOST_COLUMNS]:
        column = values[:, at]
        changes = {f"times {by:g}": column * by for by in (0.001, 0.01, 100, 1000)}
        for words, changed in (changes | {"as log(1 + x)": np.log1p(np.abs(column))}).items():
            other = values.copy()
            other[:, at] = changed
            yield f"{quoted([name])} {words}", other


def _column_order(some: Comparison) -> str:
    values, names = some.inputs.encoded.values, dict(_numbers(some))
    places = list(names)

    def left(order: list[int]) -> float:
        other = values.copy()
        other[:, places] = values[:, order]
        return some.left_by(some.inputs.with_values(other))

    whole = [places, places[::-1], sorted(places, key=names.__getitem__)]
    if len(places) <= _MOST_IN_EVERY_ORDER:
        whole = [list(one) for one in permutations(places)]
    remains, order = min((left(one), one) for one in whole)
    # Make the change that helps most, for as long as one does.
    while remains >= _LEFT and _MOST_IN_EVERY_ORDER < len(places) <= _MOST_SWAPPED:
        now, best = min((left(one), one) for one in _nearby(order))
        if now > 0.9 * remains:
            break
        remains, order = now, best
    if remains >= _LEFT:
        return ""
    moved = [names[at] for at, was in zip(order, places, strict=True) if at != was]
    return (
        f"the column order: the outputs agree with {quoted(moved)} in that order. Put the columns "
        "as they were in training."
    )


def _nearby(order: list[int]) -> Iterator[list[int]]:
    """The orders with two columns swapped, or one moved."""
    for one, two in combinations(range(len(order)), 2):
        before, between, after = order[:one], order[one + 1 : two], order[two + 1 :]
        yield [*before, order[two], *between, order[one], *after]
        if between:
            yield [*before, *between, order[two], order[one], *after]
            yield [*before, order[two], order[one], *between, *after]


def _where_it_differs(whole: Comparison) -> str:
    """A kind of cell that the records that differ have, and the others mostly lack."""
    table, wrong = whole.inputs.features, whole.wrong
    if wrong.all() or whole.records.image:
        return ""
    empty = table.isna()
    gappy = empty.any(axis=1).to_numpy()
    if gappy[wrong].all() and gappy.mean() ** wrong.sum() < 0.01:
        names = table.columns[empty[wrong].any()]
        return (
            f"missing values: only records with an empty cell differ, in {quoted(names)}. Fill "
            "them as they were in training."
        )
    purest = (0.0, "")
    for name in table.columns[table.nunique() <= len(table) / 5][:_MOST_COLUMNS]:
        alike = table[name].isin(table[name][wrong]).to_numpy()
        # Where the model is sure, as for the very young, a mistake in any column changes nothing.
        explains = (~alike[~wrong]).mean() >= 0.5
        if explains and _log_chance(table[name], alike, wrong) < log(1e-4):
            purest = max(purest, (float(wrong[alike].mean()), name))
    if purest[0] < 0.5:
        return ""
    return (
        f"categories: only records with certain values of {quoted([purest[1]])} differ. Spell or "
        "number them as they were in training."
    )


def _log_chance(column: pd.Series, alike: np.ndarray, wrong: np.ndarray) -> float:
    """Of the records that differ being so confined, by luck, to any set of that many values."""
    sets = comb(column.nunique(dropna=False), column[wrong].nunique(dropna=False))
    before = np.arange(wrong.sum())
    return log(sets) + float(np.log((alike.sum() - before) / (len(alike) - before)).sum())


def _members(some: Comparison) -> np.ndarray:
    return some.records.inputs.take(np.flatnonzero(some.records.trained)).encoded.values


def _numbers(some: Comparison) -> list[tuple[int, str]]:
    """The place and the name of each column of numbers."""
    inputs = some.inputs
    if some.records.image or inputs.text:
        return []
    coded = inputs.encoded.categorical
    return [(at, str(name)) for at, name in enumerate(inputs.features) if not coded[at]]

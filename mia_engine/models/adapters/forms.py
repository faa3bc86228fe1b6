"""Deciding, once, in which form a user's model is given the records."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.data.containers import Sparse
from mia_engine.data.inputs import Images, Inputs, Table, is_number
from mia_engine.data.records import Records
from mia_engine.models.adapters.adapter import TRIAL_ROWS, Adapter
from mia_engine.models.adapters.features import Features
from mia_engine.models.adapters.guard import guarded
from mia_engine.signals.measures import signals_of

# What people write in a table of numbers for "not known".
_STAND_INS = (0, -1, -9, -99, -999, -9999, 999, 9999)
_MOST_COMPARED = 2000
_STANDARD_ERRORS, _MAY_UNCOVER = 3, 1.5
_FEW_CHANGED = 0.05


def with_working_form(adapter: Adapter, records: Records) -> Adapter:
    """The adapter with the first form that its model accepts. The owner's own comes first."""
    if adapter.settle:
        with guarded(f"The model ({adapter.description}) could not predict", records.inputs):
            adapter = replace(adapter.settle(adapter, records.inputs), settle=None)
    forms = _forms(adapter, records.inputs)
    trial, errors = records.inputs.take(slice(TRIAL_ROWS)), []
    if len(forms) == 1:
        return replace(adapter, features=forms[0])
    for form in forms:
        try:
            (candidate := replace(adapter, features=form)).answer(trial, records.task)
            return candidate
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _forms(adapter: Adapter, inputs: Inputs) -> list[Features]:
    features = adapter.features
    given, table = replace(features, as_given=True), isinstance(inputs.given, pd.DataFrame)
    if inputs.from_file:
        unknown = table and not (
            features.names or features.count or features.dtype or features.text
        )
        forms = [replace(features, keeps_table=True), features] if unknown else [features]
        if not (isinstance(inputs, Table) and inputs.dates):
            return forms
        parsed = [replace(form, parse_dates=True) for form in forms]
        # An encoder that knows dates would silently take their text for new categories.
        known = (one for values in features.categories.values() for one in values[:1])
        return parsed if any(isinstance(one, date) for one in known) else forms + parsed
    if isinstance(inputs, Sparse):
        dense = replace(given, dense=True)
        return [given, dense] if adapter.skips_missing or not features.dtype else [dense]
    if isinstance(inputs, Images):
        return [given]
    if features.names or features.text or features.categorical or (table and features.dtype):
        return [features]
    if features.keeps_table and (inputs.given.ndim == 1 or features.takes_text(inputs)):
        # A function is promised a list of sentences, and a matrix of numbers.
        return [features, given]
    return [given, features]


def with_missing_value(adapter: Adapter, records: Records, missing: float | None) -> Adapter:
    """The adapter that takes as missing what its model was trained to.

    Boosting minimised the members' loss under the right reading, so under any other it is higher.
    Unless the user has said what is `missing`, each likely reading is tried on some members.
    """
    features = adapter.features
    if missing is not None:
        return replace(adapter, features=replace(features, missing=missing, dense=True))
    if not adapter.skips_missing:
        return adapter
    sides = [np.flatnonzero(side)[:_MOST_COMPARED] for side in (records.trained, ~records.trained)]
    rows = np.concatenate(sides)
    inputs, labels, member = (
        records.inputs.take(rows),
        records.labels_of(rows),
        records.trained[rows],
    )

    def loss(form: Features) -> np.ndarray:
        outputs = replace(adapter, features=form).predict(inputs, records.task)
        return signals_of(outputs, labels).loss

    usual = loss(features)
    gains = [(usual - loss(form), form, words) for form, words in _other_readings(features, inputs)]
    if clear := [one for one in gains if _in_errors(one[0][member]) > _STANDARD_ERRORS]:
        _, form, words = max(clear, key=lambda one: one[0][member].mean())
        guess = f"It fits its members far better with {words}, and so was asked that way."
        return replace(adapter, features=form, guess=guess)
    for gain, _, words in gains:
        own, others = gain[member], gain[~member]
        is_open = _in_errors(own) > -_STANDARD_ERRORS and np.mean(own != 0) > _FEW_CHANGED
        # A reading that helps members no more than others could uncover no leak.
        if is_open and _in_errors(own, others) > _MAY_UNCOVER:
            guess = f"It was asked as given, but fits its members as well with {words}."
            return replace(adapter, guess=guess)
    return adapter


def _in_errors(values: np.ndarray, others: np.ndarray | None = None) -> float:
    """Their mean, less that of any `others`, in standard errors."""
    lead, variance = values.mean(), values.var() / len(values)
    if others is not None and len(others):
        lead, variance = lead - others.mean(), variance + others.var() / len(others)
    return float(lead / (np.sqrt(variance) + 1e-300))


def _other_readings(features: Features, inputs: Inputs) -> Iterator[tuple[Features, str]]:
    if isinstance(inputs, Sparse):
        yield replace(features, dense=True), "the sparse matrix's zeros read as numbers"
        return
    cells = inputs.frame.loc[:, list(map(is_number, inputs.frame.dtypes))]
    cells = cells.to_numpy(dtype=float, na_value=np.nan)
    for value in _STAND_INS:
        if (cells == value).any():
            sparse = ", as in a sparse matrix" if value == 0 else ""
            yield replace(features, missing=value), f"{value} read as missing{sparse}"

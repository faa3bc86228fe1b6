"""Giving a model each column of a file as its owner's reader gave it.

Where the model lists a column's categories, the list settles it. Otherwise the likeliest reading
stands, unless the model cannot take it, knows more cells by another, or fits its members clearly
better by another.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.data.inputs import Table
from mia_engine.data.labels import canonical
from mia_engine.data.people import without_the_column
from mia_engine.data.readers.codes import is_padded
from mia_engine.data.readers.numbers import MISSING
from mia_engine.data.readers.places import quoted
from mia_engine.data.readers.strings import is_text
from mia_engine.data.readings import CODES, OURS, Readings
from mia_engine.data.records import Records
from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.adapters.columns import as_trained, by_name, by_position
from mia_engine.models.adapters.forms import with_working_form
from mia_engine.signals.measures import signals_of

_MOST_COMPARED = 1000
_STANDARD_ERRORS = 3
# What people put in the place of an empty cell before they train.
_FILLS = MISSING | {"unknown", "-1", "-999"}
_PADDED = "with the leading zeros that it knows"
_FILLED = "with its own word for an empty cell"

Choice = dict[str, str]
"""The name of the reading for each column."""


def used_columns(adapter: Adapter) -> tuple[str, ...]:
    features = adapter.features
    return tuple(one for at, one in enumerate(features.names or ()) if at not in features.unused)


def as_its_owner_read(adapter: Adapter, records: Records) -> tuple[Adapter, Records]:
    """The records with each column as the model was trained on it. The adapter notes any guess."""
    if not (isinstance(records.inputs, Table) and records.inputs.from_file):
        return adapter, records
    readings, records = dict(records.readings or {}), replace(records, readings=None)
    members = records.rows[records.trained]
    listed: Choice = {}
    for name, categories in _lists(adapter, records).items():
        ours = records.inputs.given[name].set_axis(records.rows).sort_index()
        own = readings.get(name, {OURS: ours})
        own = own | _with_zeros(ours, categories)
        own = own | _filled(own[_best_listed(own, members, categories)], members, categories)
        listed[name] = _best_listed(own, members, categories)
        _check_zeros(own[listed[name]].rename(name), members, categories)
        readings[name] = own
    choice = {name: next(iter(own)) for name, own in readings.items()} | listed
    if open_ := [name for name in readings if name not in listed]:
        choice = _by_trial(adapter, records, readings, choice, open_)
    notes = _notes(readings, choice, open_)
    return replace(adapter, notes=(*adapter.notes, *notes)), _read_so(records, readings, choice)


def _lists(adapter: Adapter, records: Records) -> dict[str, Sequence[Any]]:
    """The categories that the model lists, under the names that the columns have in the file."""
    features, inputs = adapter.features, records.inputs
    assert isinstance(inputs, Table)
    if not features.categories:
        return {}
    lists = {}
    for some in filter(None, (records, without_the_column(records))):
        with suppress(InputError):
            frame = some.inputs.frame
            # Each cell holds its column's name, which thus goes where the column would.
            names = pd.DataFrame([list(frame)], columns=frame.columns, dtype=object)
            if features.names is None:
                placed = by_position(names, features.count).iloc[0]
            else:
                placed = by_name(names, features.names, features.unused).iloc[0]
            lists = {placed.iloc[at]: known for at, known in features.categories.items()}
            break
    free = set(inputs.frame) - {*inputs.dates, inputs.text}
    return {name: known for name, known in lists.items() if name in free}


def _with_zeros(cells: pd.Series, known: Sequence[Any]) -> dict[str, pd.Series]:
    """A spreadsheet takes the zeros from 0420, though the column also holds codes such as V10."""
    padded = {canonical(one): one for one in known if is_padded(one)}
    if not (padded and is_text(cells)) or any(map(is_padded, cells.unique())):
        return {}
    return {_PADDED: cells.map(padded).fillna(cells)}


def _filled(cells: pd.Series, members: np.ndarray, known: Sequence[Any]) -> dict[str, pd.Series]:
    """If members have empty cells, and the model knows no such thing but a word that none holds."""
    own = cells.iloc[members]
    if not own.hasnans or any(map(pd.isna, known)):
        return {}
    held = set(as_trained(pd.Series(own.dropna().unique()), known))
    spare = [one for one in known if one not in held and canonical(one) in _FILLS]
    return {_FILLED: cells.astype(object).where(cells.notna(), spare[0])} if len(spare) == 1 else {}


def _best_listed(own: Mapping[str, pd.Series], members: np.ndarray, known: Sequence[Any]) -> str:
    """The reading that leaves the fewest members' cells unknown, and then uses most of the list."""
    exact, takes_gaps = {one for one in known if not pd.isna(one)}, any(map(pd.isna, known))

    def misfit(kind: str) -> tuple[int, ...]:
        counts = own[kind].iloc[members].value_counts(dropna=False)
        cells = as_trained(pd.Series(counts.index), known)
        empty = cells.isna().to_numpy()
        unknown = ~np.array([one in exact for one in cells]) & ~empty
        used = len(exact.intersection(cells))
        gaps = 0 if takes_gaps else counts[empty].sum()
        return counts[unknown].sum(), -used, gaps, -len(exact.intersection(counts.index))

    return min(own, key=misfit) if len(own) > 1 else next(iter(own))


def _check_zeros(cells: pd.Series, members: np.ndarray, known: Sequence[Any]) -> None:
    """A file that went through a spreadsheet may have lost what the model goes by."""
    padded = {canonical(one) for one in known if is_padded(one)}
    both = padded.intersection(one for one in known if isinstance(one, str))
    held = cells.iloc[members].dropna().unique()
    if both and not any(map(is_padded, held)) and both.intersection(map(canonical, held)):
        raise InputError(
            f"The model tells apart codes in {quoted([cells.name])} that differ only in their "
            "leading zeros, but the training file (--train) has lost its zeros. Export it again, "
            "with this column as text."
        )


@dataclass(frozen=True)
class _Fit:
    """Each member's loss, and how many of their cells the model knows and does not know."""

    loss: np.ndarray
    known: int
    unknown: int

    def beats(self, other: "_Fit | None") -> bool:
        if other is None:
            return True
        if (self.known, self.unknown) != (other.known, other.unknown):
            return (self.known, -self.unknown) > (other.known, -other.unknown)
        gain = other.loss - self.loss
        return bool(gain.mean() > _STANDARD_ERRORS * gain.std() / np.sqrt(len(gain)) + 1e-9)


def _by_trial(
    adapter: Adapter, records: Records, readings: Readings, choice: Choice, names: list[str]
) -> Choice:
    """An owner has one reader, so each is first tried on all the columns, and then on each."""
    kinds = dict.fromkeys(kind for name in names for kind in readings[name])
    changes = [{name: kind for name in names if kind in readings[name]} for kind in kinds]
    singles = [{name: kind} for name in names for kind in readings[name]]
    sample = records.take(_telling_members(records, readings, names))
    for some in filter(None, (sample, without_the_column(sample))):
        best, tried = None, set()
        for change in ({}, *changes, *singles):
            trial = choice | change
            # Readings that come to the same are one object.
            if (cells := tuple(id(readings[name][trial[name]]) for name in names)) in tried:
                continue
            tried.add(cells)
            if (fit := _fit(adapter, _read_so(some, readings, trial))) and fit.beats(best):
                best, choice = fit, trial
        if best:
            break
    return choice


def _telling_members(records: Records, readings: Readings, names: list[str]) -> np.ndarray:
    """Some members, among them those with the rare cells that are empty by one reading alone."""
    members = np.flatnonzero(records.trained)
    rows, some = records.rows[members], [members[:_MOST_COMPARED]]
    for name in names:
        empty = np.array([one.isna().to_numpy()[rows] for one in readings[name].values()])
        some.append(members[empty.any(axis=0) & ~empty.all(axis=0)][: _MOST_COMPARED // len(names)])
    return np.unique(np.concatenate(some))


def _fit(adapter: Adapter, records: Records) -> _Fit | None:
    """None if the model cannot take the records so."""
    try:
        adapter = with_working_form(adapter, records)
        task = adapter.full_task(records.inputs, records.task)
        outputs = adapter.predict(records.inputs, task)
    except InputError:
        return None
    labels = records.labels
    if task.classifies:
        labels = np.array([task.classes.index(name) for name in records.task.classes])[labels]
    columns = adapter.unknown(adapter.features, records.inputs) if adapter.unknown else {}
    shares = np.array([one.shares for one in columns.values() if not one.words])
    return _Fit(signals_of(outputs, labels).loss, int((shares == 0).sum()), int((shares > 0).sum()))


def _read_so(records: Records, readings: Readings, choice: Choice) -> Records:
    inputs = records.inputs
    assert isinstance(inputs, Table)
    columns = {
        name: readings[name][kind].iloc[records.rows].set_axis(inputs.frame.index)
        for name, kind in choice.items()
        if name in inputs.frame
    }
    return replace(records, inputs=inputs.read_as(columns))


def _notes(readings: Readings, choice: Choice, tried: list[str]) -> list[str]:
    """What was given otherwise than its likeliest reader would give it, or than it is shown."""
    names: dict[str, list[str]] = {}
    for name, kind in choice.items():
        usual = next(iter(readings[name].values())) is readings[name][kind]
        if kind in (_FILLED, _PADDED) or (name in tried and (not usual or kind == CODES)):
            names.setdefault(kind, []).append(name)
    return [f"The model was given {quoted(some)} {kind}." for kind, some in names.items()]

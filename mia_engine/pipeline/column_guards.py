"""Whether the user's columns reach their model, holding what they held in its training."""

from collections.abc import Sequence

import numpy as np

from mia_engine.core.errors import InputError, RunError
from mia_engine.core.wording import percent
from mia_engine.data.containers import Sparse
from mia_engine.data.inputs import Table
from mia_engine.data.labels import fold
from mia_engine.data.readers.places import quoted
from mia_engine.data.records import Records
from mia_engine.models.adapters.adapter import AdaptedModel, Adapter
from mia_engine.models.adapters.guard import guarded
from mia_engine.models.adapters.offsets import parts_of
from mia_engine.models.adapters.origins import dropped_inside, users_columns
from mia_engine.models.facts import Doubt
from mia_engine.review.guards.categories import Knowing, is_beyond_ascii, knowing
from mia_engine.review.guards.leaves import unreached
from mia_engine.review.guards.units import off_range

_MOST_OF_A_SIDE = 5000
_OR_PROVE = "If it is meant to ignore them, give some of its own outputs in target.check."
_SPELL = "Spell or number them as they were in training."


def left_out(adapter: Adapter, records: Records, offset: Sequence[str]) -> list[Doubt]:
    """Name the columns that the model is not given, or drops by itself."""
    inputs, features = records.inputs, adapter.features
    if not isinstance(inputs, Table):
        return []
    reached = set(users_columns(features, inputs)) - set(dropped_inside(features, inputs))
    reached |= {fold(one) for name in offset for one in (name, parts_of(name)[0])}
    said = " ".join(message for code, message in records.notes if code == "column-left-out")
    columns = map(str, inputs.take(slice(1)).features)
    names = [one for one in columns if not {one, fold(one)} & reached and quoted([one]) not in said]
    if not names:
        return []
    used = "It served" if len(names) == 1 else "They served"
    said = f"The model does not take {quoted(names, 8)}. {used} only to compare groups."
    return [Doubt("column-left-out", said, "")]


def unknown_values(adapter: Adapter, records: Records) -> list[Doubt]:
    """Stop if the model does not know its own members' categories or words."""
    if adapter.unknown is None:
        return []
    rows = _sample(records)
    inputs, member = records.inputs.take(rows), records.trained[rows]
    with guarded(f"The model ({adapter.description}) could not predict", inputs):
        found = adapter.unknown(adapter.features, inputs)
    table = inputs.frame if isinstance(inputs, Table) else {}
    columns: dict[Knowing, list[str]] = {}
    for name, one in found.items():
        columns.setdefault(knowing(one, table.get(name), member), []).append(name)

    def sentence(names: list[str]) -> str:
        one, what = found[names[0]], "words" if found[names[0]].words else "values"
        more = f" It also lacks some in {quoted(names[1:], 8)}." if names[1:] else ""
        return (
            f"The model never learnt {percent(np.nanmean(one.shares[member]))} of the {what} that "
            f"its own members have in {quoted(names[:1])}.{more}"
        )

    def remedy(names: list[str]) -> str:
        cells = (table[name] for name in names if name in table)
        if not (records.encoding and any(is_beyond_ascii(one).any() for one in cells)):
            return f"{_SPELL} {_OR_PROVE}"
        return (
            f"The records were read in the encoding {records.encoding}. If they were saved in "
            "another, name it in data.encoding, such as cp1251 for a Russian Excel's."
        )

    if names := columns.get("misread"):
        raise InputError(f"{sentence(names)} A leak through those could not show. {remedy(names)}")
    if names := columns.get("in-doubt"):
        only = "List as members only the records that it was fitted on."
        return [Doubt("unknown-values", sentence(names), f"{only} {remedy(names)}")]
    if names := columns.get("lacks-some"):
        student = "They are rare, as is usual if it was taught on other records."
        return [Doubt("rare-values-unknown", f"{sentence(names)} {student}", "")]
    return []


def other_units(adapter: Adapter, records: Records) -> list[Doubt]:
    """Ask about a few altered records, unless each question may cost its owner."""
    inputs = records.inputs
    if adapter.costly or not isinstance(inputs, Table) or isinstance(inputs, Sparse) or inputs.text:
        return []
    try:
        names = off_range(
            lambda some: adapter.predict(some, records.task).array, inputs.take(_sample(records))
        )
    except InputError:
        return []  # It takes only certain values, such as whole numbers.
    explanation = (
        f"The model makes no difference between any of the values in {quoted(names, 8)}, but does "
        "between others far from them. It seems to have been trained on other units."
    )
    remedy = "Give the columns in the order and the units of its training."
    return [Doubt("other-units", explanation, remedy)] if names else []


def empty_leaves(adapter: Adapter, records: Records) -> list[Doubt]:
    """Follow the records through the model's trees, if it has any that can be read."""
    try:
        if not (trees := AdaptedModel(adapter, records.task).trees()):
            return []
        places = trees.leaves(records.inputs.take(_sample(records)))
    except RunError:
        return []
    if not (empty := unreached(trees, places)):
        return []
    explanation = (
        f"No record reaches the leaves that held {percent(empty)} of the model's training rows, so "
        "the records seem not to be given as they were in training."
    )
    remedy = "Give some of its own outputs in target.check, which finds the cause."
    return [Doubt("model-misread", explanation, remedy)]


def _sample(records: Records) -> np.ndarray:
    """The records are in a random order, so the first of each side are a sample."""
    sides = records.trained, ~records.trained
    return np.concatenate([np.flatnonzero(side)[:_MOST_OF_A_SIDE] for side in sides])

"""Putting records to a model as an audit does, with the answers in the order of the rows."""

from types import SimpleNamespace

import numpy as np

from mia_engine.core.outputs import ClassScores
from mia_engine.data.given import joined
from mia_engine.data.sources import given_records
from mia_engine.models.adapters.live import wrap_model
from mia_engine.models.adapters.refit import recipe_of
from mia_engine.models.recipe import Job
from mia_engine.pipeline import intake
from mia_engine.spec.presets import build_spec

TRAINED = 300


def from_file(path, table, labels, **target):
    """Write the table as CSV beside the model, and read all three as the command does."""
    files = {name: str(path.parent / f"{name}.csv") for name in ("train", "test")}
    whole = table.assign(label=labels)
    whole[:TRAINED].to_csv(files["train"], index=False)
    whole[TRAINED:].to_csv(files["test"], index=False)
    draft = {"data": {**files, "label": "label"}, "target": {"file": str(path), **target}}
    return _asked(intake.read(build_spec(draft | {"attacks": ["loss"]})))


def live(model, rows, labels, fit=None, **target):
    inputs, column, members = joined(
        (rows[:TRAINED], labels[:TRAINED]), (rows[TRAINED:], labels[TRAINED:])
    )
    spec = build_spec({"data": {"python": "it"}, "target": target, "attacks": ["loss"]})
    adapter = wrap_model(model, fit)
    records = given_records(
        inputs, column, members, spec.data, 0, intake.read_options(spec, adapter)
    )
    return _asked(intake.checked(spec, records, adapter))


def refitted(asked):
    """The answers of a shadow that has the target's rows, in its order, and the seed 0."""
    records, recipe = asked.records, recipe_of(asked.adapter)
    rows = np.argsort(records.rows)[:TRAINED]
    job = Job(rows, records.labels_of(rows), records.task, 0)
    [shadow] = recipe.train(recipe.settings(), records.inputs, [job])
    return _in_order(shadow.predict(records.inputs), records)


def _asked(taken):
    records, adapter = taken.records, taken.adapter
    answers = _in_order(adapter.predict(records.inputs, records.task), records)
    return SimpleNamespace(records=records, adapter=adapter, answers=answers, intake=taken)


def _in_order(outputs, records):
    array = outputs.array[np.argsort(records.rows)]
    return np.exp(array) if isinstance(outputs, ClassScores) else array

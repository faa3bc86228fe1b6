"""Comparing our outputs with the owner's own, to show that the model audited is theirs."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError, naming
from mia_engine.core.outputs import Losses, Outputs
from mia_engine.core.wording import two_digits
from mia_engine.data.inputs import Inputs
from mia_engine.data.labels import fold
from mia_engine.data.readers.cells import as_numbers
from mia_engine.data.readers.codes import code_key, find_codes
from mia_engine.data.readers.output_columns import read_outputs
from mia_engine.data.readers.places import refuse_any
from mia_engine.data.readers.roles import find_roles
from mia_engine.data.readers.tables import read_table
from mia_engine.data.records import Records
from mia_engine.data.settings import DataSettings
from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.adapters.answers import Answer
from mia_engine.models.adapters.features import Features
from mia_engine.models.facts import OutputCheck
from mia_engine.models.target import Target
from mia_engine.pipeline.mismatch import Comparison, likely_cause

FEWEST = 10
_ROUNDED = ("prob", "logit", "confidence")
# In half precision, another batching alone moves a probability by up to this.
_IN_HALF = {"bfloat16": 0.05, "float16": 0.005}
_OF_TEXTS = (
    "Check that the texts are cleaned as they were for the model, that they are cut at the same "
    "length (model.length), and that the classes are in its order."
)


def check_file(path: Path, records: Records, data: DataSettings) -> None:
    """Refuse a file that does not name its records. Its outputs wait for the model's classes."""
    table = read_table(path, encoding=data.encoding)
    with naming(path.name):
        places_in(table, records, data.id)


def _owners_outputs(
    path: Path, records: Records, data: DataSettings
) -> tuple[np.ndarray, Outputs, float]:
    """The places of the records that a check file names, its outputs, and their rounding."""
    table = read_table(path, encoding=data.encoding)
    with naming(path.name):
        places = places_in(table, records, data.id)
        naming_them = [name for name in table if fold(name) in ("row", fold(data.id))]
        theirs = read_outputs(table.drop(columns=naming_them), records.task)
        if isinstance(theirs, Losses):
            raise InputError("A loss cannot be compared. Give probabilities or predictions.")
        if len(np.unique(places)) < FEWEST:
            raise InputError(f"It takes at least {FEWEST} records to check a model.")
    return places, theirs, _rounding(table, records)


def _rounding(table: pd.DataFrame, records: Records) -> float:
    roles = find_roles(table, {}, records.task.classes).of
    names = [name for name in table if roles[name].startswith(_ROUNDED)]
    names += [name for name in table if roles[name] == "prediction" and not records.task.classifies]
    return rounding_of(table[names].select_dtypes("number").to_numpy(dtype=float))


def rounding_of(values: np.ndarray) -> float:
    """Half a unit in the last decimal place of some numbers, if they have few."""
    if not values.size:
        return 0.0
    kept = (places for places in range(7) if np.abs(values.round(places) - values).max() < 1e-9)
    return next((0.5 * 10.0**-places for places in kept), 0.0)


def with_proof(
    adapter: Adapter, records: Records, path: Path, allowed: float, data: DataSettings
) -> Adapter:
    """The adapter, with its `check`. Any record that differs stops the audit."""
    places, theirs, rounding = _owners_outputs(path, records, data)
    allowed = max(allowed, _IN_HALF.get(adapter.facts.get("precision", ""), 0))
    comparison = Comparison(adapter, records, places, theirs, allowed, rounding)
    if wrong := int(comparison.wrong.sum()):
        gap = two_digits(comparison.gaps.max())
        by = f", by up to {gap}" if comparison.compares != "labels" else ""
        cause = _OF_TEXTS if records.inputs.text else likely_cause(comparison)
        raise InputError(
            f"Our outputs differ from those in {path.name} for {wrong:,} of its {len(places):,} "
            f"records{by}, so this would not be an audit of your model. {cause}"
        )
    check = OutputCheck(
        records=len(places),
        compared=comparison.compares,
        largest_difference=float(comparison.gaps.max()),
    )
    # Equal scores bear out whatever was guessed. Equal labels are too coarse for that.
    guess = adapter.guess if comparison.compares == "labels" else ""
    return replace(adapter, guess=guess, check=check)


def proof_of(
    target: Target, records: Records, path: Path, allowed: float, data: DataSettings
) -> OutputCheck | None:
    """The same check, for a finished checkpoint that one of our recipes runs."""

    def ask(_: Features, inputs: Inputs) -> Answer:
        outputs = target.undefended().query(inputs)
        return Answer(outputs.array, "logits", columns=records.task.classes)

    adapter = Adapter("Hugging Face model", ask, facts={"precision": target.facts.precision})
    return with_proof(adapter, records, path, allowed, data).check


def places_in(table: pd.DataFrame, records: Records, id_column: str) -> np.ndarray:
    """The record that each row of a check file is for. `id_column` is as `data.id` names it."""
    columns, ids = {fold(name): name for name in table}, _ids(records)
    name = columns.get(fold(id_column)) or columns.get("id")
    if name and ids is not None and (ids.map(code_key).is_unique or "row" not in columns):
        found = find_codes(ids, table[name])
        refuse_any(table[name], found < 0, "Exactly one record must have this id. Or use 'row'.")
        return found
    if "row" not in columns:
        raise InputError(
            "Nothing says which record each output is for. Add a column 'id' that the data has "
            "too, or 'row', which counts the train rows from 0 and then the test rows."
        )
    column = table[columns["row"]]
    found = pd.Index(records.rows.astype(float)).get_indexer(as_numbers(column))
    refuse_any(column, found < 0, f"The rows are numbered from 0 to {records.rows.max():,}.")
    return found


def _ids(records: Records) -> pd.Index | None:
    if records.source_ids is not None:
        return pd.Index(records.source_ids[records.rows], dtype=object)
    given = records.inputs.given
    names = given.columns if isinstance(given, pd.DataFrame) else ()
    name = next((one for one in names if fold(str(one)) == "id"), None)
    return None if name is None else pd.Index(given[name], dtype=object)

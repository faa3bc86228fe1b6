"""A column that a model's owner adds to its raw score, or multiplies its prediction by."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError, naming
from mia_engine.data.containers import Sparse
from mia_engine.data.inputs import Inputs, Table, feature_name
from mia_engine.data.readers.places import quoted
from mia_engine.data.readers.tables import find_column
from mia_engine.data.records import Records
from mia_engine.models.adapters.answers import Answer
from mia_engine.models.adapters.columns import without_id
from mia_engine.models.adapters.features import Features
from mia_engine.models.adapters.links import LOG, RawScore

Use = Literal["start", "rate", "residual"]

_LOGGED = re.compile(r"log\((.+)\)", re.IGNORECASE)
_SCALED = re.compile(r"(.+?) *([*/]) *([0-9]*\.?[0-9]+(?:e-?[0-9]+)?)")
_SMALLEST = 1e-300


@dataclass(frozen=True)
class Offset:
    """The values of these `columns`, or their logs. There is one for each of the model's outputs.

    Boosting may `start` from them. Or the model was fitted on the `rate`, which is the label over
    their exponential, or on the `residual`, which is the label less them. An exposure is
    multiplied by its `factor`, if its owner gave one.
    """

    columns: tuple[Hashable, ...]
    logged: bool
    use: Use = "start"
    factor: float | None = None

    def of(self, inputs: Inputs) -> np.ndarray:
        values = inputs.frame[list(self.columns)].astype(float).to_numpy() * (self.factor or 1)
        # An exposure may be 0, and an attack that alters records may take it below.
        return np.log(values.clip(_SMALLEST)) if self.logged else values

    def answer(self, score: RawScore, raw: np.ndarray, inputs: Inputs) -> Answer:
        offset = self.of(inputs)
        if self.use == "start":
            return score.answer(raw - score.intercept() + offset)
        values = score.answer(raw).values
        return Answer(values * np.exp(offset) if self.use == "rate" else values + offset)

    def in_training(self, inputs: Inputs, labels: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        """The labels that a shadow is fitted on, with its `offset` or its `weights`."""
        offset = self.of(inputs)
        if self.use == "start":
            return labels, {"offset": offset if len(self.columns) > 1 else offset[:, 0]}
        if self.use == "residual":
            return labels - offset[:, 0], {}
        exposure = np.exp(offset[:, 0])
        rates = np.where(exposure > 2 * _SMALLEST, labels / exposure, 0)
        return rates, {"weights": exposure}

    def in_words(self) -> str:
        names = quoted(map(feature_name, self.columns))
        if self.factor and self.factor != 1:
            names += f" × {self.factor:.6g}" if self.factor > 1 else f" ÷ {1 / self.factor:.6g}"
        value = f"the log of {names}" if self.logged else names
        if self.use == "start":
            return f"Its raw score was offset by {value}."
        if self.use == "residual":
            return f"Its predictions were offset by {value}."
        factor = names if self.logged else f"the exponential of {names}"
        return f"Its predictions were read as rates, and multiplied by {factor}."


def offset_in(inputs: Inputs, names: Sequence[str]) -> Offset:
    """The offset that the setting names: columns, or exposures as `parts_of` reads them."""
    with naming("target.offset"):
        if not isinstance(inputs, Table) or isinstance(inputs, Sparse):
            raise InputError("It names a column, so give the records as a table that has it.")
        table = inputs.frame.rename(columns=feature_name)
        terms = [(name, False, None) if name in table else parts_of(name) for name in names]
        if len({term[1:] for term in terms}) > 1:
            raise InputError("Write log() around every column, or around none.")
        _, logged, factor = terms[0]
        if factor is not None and not 0 < factor < np.inf:
            raise InputError("An exposure's factor must be above 0, as in days/365.")
        try:
            found = [find_column(table, name) for name, _, _ in terms]
        except InputError as error:
            raise InputError(f"{error} It cannot be the label, or in data.ignore.") from None
        for name in found:
            _check_cells(table[name], logged=logged)
    columns = tuple(inputs.frame.columns[table.columns.get_indexer(found)])
    return Offset(columns, logged, factor=factor)


def parts_of(term: str) -> tuple[str, bool, float | None]:
    """The column in `log(days/365)` or the like, whether it is an exposure, and its factor."""
    log = _LOGGED.fullmatch(term.strip())
    name = log[1] if log else term
    if not (scaled := _SCALED.fullmatch(name.strip())):
        return name, bool(log), None
    number = float(scaled[3])
    return scaled[1], True, 1 / number if scaled[2] == "/" and number else number


def _check_cells(column: pd.Series, *, logged: bool) -> None:
    name = quoted([column.name])
    try:
        values = column.astype(float).to_numpy()
    except (TypeError, ValueError):
        raise InputError(f"The column {name} holds text. Name one that holds numbers.") from None
    if bad := int((~np.isfinite(values)).sum()):
        raise InputError(
            f"{name} is empty or infinite in {bad:,} of the rows. Fill those in as you do for "
            "the model, or remove them."
        )
    if logged and (values < 0).any():
        raise InputError(f"{name} has numbers below 0, so it is no exposure. Leave out log().")


def without_offset(features: Features, inputs: Inputs, offset: Offset) -> Features:
    """A model that takes its columns by position gets the others, if it has no room for these."""
    others = without_id(inputs.frame).drop(columns=list(offset.columns), errors="ignore")
    for kept in (others, others.drop(columns=list(getattr(inputs, "hidden", ())), errors="ignore")):
        if features.names is None and features.count == kept.shape[1]:
            return replace(features, names=tuple(map(str, kept.columns)))
    return features


def ways_to_use(offset: Offset, score: RawScore | None, records: Records) -> Iterator[Offset]:
    """Each way in which owners use such a column. Of two that agree, the likelier comes first."""
    uses: list[Use] = ["rate"] if score and score.link == LOG else ["rate", "residual"]
    if score:
        uses.insert(len(uses) if score.starts_from_mean else 0, "start")
        # XGBoost keeps the mean of what it was fitted on, which then was no rate or residual.
        kept = score.link.numbers(score.intercept())
        if np.allclose(kept, records.labels_of(records.trained).mean(), rtol=1e-5, atol=0):
            uses = ["start"]
    could_be_exposure = not offset.logged and (offset.of(records.inputs) >= 0).all()
    for logged in (False, True) if could_be_exposure else (offset.logged,):
        for use in (use for use in uses if not (logged and use == "residual")):
            yield replace(offset, logged=logged, use=use)

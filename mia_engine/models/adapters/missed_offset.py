"""Finding an offset that nobody named, where asking a boosted regressor without it hides a leak.

Any useful column may lower the errors of a model that never saw it, but alike for members and
non-members. Only the model's own offset uncovers a closer fit to its members.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mia_engine.core.errors import InputError
from mia_engine.data.inputs import Table, feature_name
from mia_engine.data.readers.places import quoted
from mia_engine.data.records import Records
from mia_engine.metrics import auc
from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.adapters.links import LOG
from mia_engine.models.adapters.origins import users_columns

_MOST_A_SIDE = 2000
# An offset leaves at most this share of the members' squared error, and its best weight is near 1.
_LEFT, _NEAR = 0.75, 0.2
# A column that the model takes cannot be left out of the data, so it takes more evidence.
_STANDARD_ERRORS, _IF_TAKEN = 3, 5


def refuse_missed_offset(adapter: Adapter, records: Records) -> None:
    if not (adapter.score and records.task.regresses and isinstance(records.inputs, Table)):
        return
    sides = [np.flatnonzero(side)[:_MOST_A_SIDE] for side in (records.trained, ~records.trained)]
    inputs = records.inputs.take(rows := np.concatenate(sides))
    answers = adapter.predict(inputs, records.task).array
    fit = _Fit(answers, records.labels_of(rows), records.trained[rows], adapter.score.link == LOG)
    error = np.sqrt(sum(1 / len(side) for side in sides) / 12)
    taken = users_columns(adapter.features, inputs)
    for key, column in inputs.frame.select_dtypes("number").items():
        name = feature_name(key)
        with np.errstate(all="ignore"):
            gain = fit.uncovered_by(column.to_numpy(dtype=float, na_value=np.nan))
        if gain > error * (_IF_TAKEN if name in taken else _STANDARD_ERRORS):
            way_out = "" if name in taken else " If it had none, list that column in data.ignore."
            raise InputError(
                f"The model fits its members far better with {quoted([name])} as its offset or "
                f"exposure, which no model holds itself. Set target.offset={name}.{way_out}"
            )


@dataclass(frozen=True)
class _Fit:
    answers: np.ndarray
    labels: np.ndarray
    member: np.ndarray
    has_log_link: bool

    def uncovered_by(self, column: np.ndarray) -> float:
        """How much the loss attack's AUC gains with this offset, if it acts like one."""
        fitting = filter(self._fits, self._with(column))
        return max((self._auc(one) - self._auc(self.answers) for one in fitting), default=0.0)

    def _with(self, column: np.ndarray) -> Iterator[np.ndarray]:
        """Each is moved to the members' mean, since an offset replaces XGBoost's intercept."""
        answers, labels, member = self.answers, self.labels, self.member
        factors = [np.exp(column)] * self.has_log_link + [column] * bool((column >= 0).all())
        for scaled in (answers * factor for factor in factors):
            yield scaled * labels[member].sum() / scaled[member].sum()
        if not self.has_log_link:
            yield answers + column + (labels - answers - column)[member].mean()

    def _fits(self, others: np.ndarray) -> bool:
        errors, change = ((one - self.answers)[self.member] for one in (self.labels, others))
        weight = (errors - errors.mean()) @ change / (len(change) * change.var())
        lower = (errors - change).var() < _LEFT * errors.var()
        return bool(lower and abs(weight - 1) < _NEAR and np.isfinite(others).all())

    def _auc(self, answers: np.ndarray) -> float:
        return auc(self.member, -np.abs(self.labels - answers))

"""Several columns, or sets of them, that could each be the model's outputs.

A feature may be called `Loss` or `prob`. Taken for the outputs, it would hide any leak.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import xlogy

from mia_engine.core.errors import InputError
from mia_engine.core.outputs import ClassScores, Losses, Outputs, Values
from mia_engine.data.readers.agreement import FEWEST_ROWS, concordance, some_rows
from mia_engine.data.readers.labelled_outputs import Read, labels_and_outputs
from mia_engine.data.readers.notes import Note
from mia_engine.data.readers.places import quoted
from mia_engine.data.readers.questions import UnsettledError
from mia_engine.data.readers.roles import FEATURE, IGNORE, Roles, find_roles
from mia_engine.data.task import TaskChoice

_MOST_RIVALS = 6
# The least concordance of two views of one model's classes, and of a loss with its errors.
_OF_CLASSES, _OF_VALUES = 0.85, 0.98


def with_one_output(table: pd.DataFrame, roles: Roles, task: TaskChoice) -> Roles:
    """The roles, once every other candidate agrees with the outputs in use, or has given way."""
    if len(table) < FEWEST_ROWS or not (used := roles.outputs()):
        return roles
    sample = table.iloc[np.sort(some_rows(len(table)))]
    ours = _read(sample, roles, task)
    for rival in _rivals(sample, roles):
        others, theirs = rival.outputs(), _read(sample, rival, task)
        said, said_of_rival = (bool(one.keys() & roles.chosen) for one in (used, others))
        if ours and theirs and _agree(ours, theirs):
            roles = roles.giving(dict.fromkeys(roles.open_columns() & others.keys(), IGNORE))
        elif said_of_rival and not said:
            fewer = find_roles(table, {**roles.given, **_giving_way(used)})
            return with_one_output(table, _noted(fewer, _giving_way(used)), task)
        elif said or (ours and not theirs and "loss" not in used.values()):
            roles = _noted(roles.giving(way := _giving_way(others)), way)
        elif ours or "loss" in used.values():
            raise _which(used, others, compared=bool(ours and theirs))
        elif theirs:
            _refuse_with_way_out(table, roles, task)
    return roles


def _rivals(table: pd.DataFrame, roles: Roles) -> Iterator[Roles]:
    """The roles as they would be without the outputs in use; then without the next; and so on."""
    chosen = {**roles.given, **{n: r for n, r in roles.of.items() if r in ("member", "label")}}
    rival, sure = roles, False
    for _ in range(_MOST_RIVALS):
        # A column that may as well be a feature, such as `score`, is no rival to plainer outputs.
        sure = sure or not (_is_guess(rival) or "loss" in rival.outputs().values())
        chosen |= dict.fromkeys(rival.outputs(), IGNORE)
        if not (rival := find_roles(table, chosen)).outputs():
            return
        if not (sure and _is_guess(rival)):
            yield rival


def _is_guess(roles: Roles) -> bool:
    return bool(roles.guessed & roles.outputs().keys())


def _read(table: pd.DataFrame, roles: Roles, task: TaskChoice) -> Read | None:
    try:
        return labels_and_outputs(table, roles, task)
    except InputError:
        return None


def _giving_way(outputs: Mapping[str, str]) -> dict[str, str]:
    """A loss that is not the model's is an amount. Other outputs may well be another model's."""
    return {name: FEATURE if role == "loss" else IGNORE for name, role in outputs.items()}


def _noted(roles: Roles, passed_over: Mapping[str, str]) -> Roles:
    names = [name for name, role in passed_over.items() if role == IGNORE]
    message = (
        f"Left out of the audit: {quoted(names, 6)}. They look like outputs, but do not agree with "
        f"{quoted(roles.outputs(), 4)}. If they describe the records, give them the role 'feature' "
        "in data.roles."
    )
    notes: list[Note] = [("column-left-out", message)] if names else []
    return replace(roles, notes=(*roles.notes, *notes))


def _which(used: Mapping[str, str], others: Mapping[str, str], *, compared: bool) -> InputError:
    first, second = quoted(used, 4), quoted(others, 4)
    why = "they disagree" if compared else "nothing shows that they agree"
    return UnsettledError(
        f"Either {first} or {second} could be the model's outputs, and {why}. The wrong choice "
        "would hide a leak.",
        {f"the model gave {second}": others, f"the model gave {first}": used},
    )


def _refuse_with_way_out(table: pd.DataFrame, roles: Roles, task: TaskChoice) -> None:
    try:
        labels_and_outputs(table, roles, task)
    except InputError as error:
        names = list(roles.outputs())
        raise InputError(
            f"{error} If the model did not give {quoted(names, 4)}, set data.roles="
            + ",".join(f"{name}={FEATURE}" for name in names[:4])
            + "."
        ) from None


def _agree(ours: Read, theirs: Read) -> bool:
    """Whether both find the same records well fitted. Classes are compared one by one."""
    if isinstance(ours.outputs, Values) and isinstance(theirs.outputs, Values):
        return bool(np.allclose(ours.outputs.values, theirs.outputs.values, rtol=1e-3, atol=1e-3))
    if ours.labels is None or theirs.labels is None:
        return False
    groups = ours.labels if ours.task.classifies else None
    least = _OF_CLASSES if ours.task.classifies else _OF_VALUES
    for one in _misfits(ours.outputs, ours.labels):
        for other in _misfits(theirs.outputs, theirs.labels):
            found = concordance(one, other, groups)
            # A rival that is always right, or that never varies beside scores, knows no better.
            idle = isinstance(ours.outputs, ClassScores) and np.isnan(
                concordance(other, other, groups)
            )
            if found >= least or idle or (np.isnan(found) and (other == -1).all()):
                return True
    return False


def _misfits(outputs: Outputs, labels: np.ndarray) -> Iterator[np.ndarray]:
    """What each usual loss would rise with."""
    if isinstance(outputs, Losses):
        yield outputs.loss
    elif isinstance(outputs, ClassScores):
        yield -np.exp(outputs.log_probs[np.arange(len(labels)), labels]).round(12)
    else:
        values = outputs.array
        yield from (abs(values - labels), abs(values - labels) / np.maximum(abs(labels), 1e-12))
        if labels.min() >= 0 and values.min() > 0:
            yield abs(np.log1p(values) - np.log1p(labels))
            yield xlogy(labels, labels / values) - labels + values  # Poisson's deviance.

"""Yeom et al.'s Adversaries 4, 6 and 7. A guess is a value's number, or −1 for no guess."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mia_engine.attacks.attribute.secret import Secret
from mia_engine.core.outputs import Outputs
from mia_engine.data.encoded import Encoded
from mia_engine.data.inputs import Inputs
from mia_engine.data.records import Records
from mia_engine.metrics.people import random_folds
from mia_engine.metrics.threshold import Accusations
from mia_engine.models.plain import out_of_fold
from mia_engine.signals.measures import ClassSignals, Signals, ValueSignals, signals_of


def ask_each_value(
    ask: Callable[[Inputs], Outputs], records: Records, secret: Secret
) -> list[Signals]:
    """The model's signals with each value of the secret filled in for every record."""
    altered = (records.subjects.with_cell(secret.column, donor) for donor in secret.donors)
    return [signals_of(ask(inputs), records.labels) for inputs in altered]


def guesses(
    answers: list[Signals],
    prior: np.ndarray,
    train_loss: np.ndarray | float,
    rng: np.random.Generator,
) -> dict[str, np.ndarray]:
    """`train_loss` is the mean training loss, σ_S² for a regressor. Adversary 2 is the oracle."""
    loss = np.array([signals.loss for signals in answers])
    # A classifier's likelihood of the label stands where a regressor has its error's density.
    scale = (
        2 * np.maximum(train_loss, 1e-12 * loss.mean() + 1e-300)
        if isinstance(answers[0], ValueSignals)
        else 1
    )
    accepted = loss <= train_loss
    tried = rng.integers(0, len(prior), len(loss[0]))
    return {
        "4": (np.log(prior)[:, None] - loss / scale).argmax(axis=0),
        "6": np.where(accepted[tried, np.arange(len(tried))], tried, -1),
        "7": np.where(accepted.any(axis=0), (accepted * prior[:, None]).argmax(axis=0), -1),
    }


def influence(answers: list[Signals], prior: np.ndarray) -> float:
    """τ: the root mean square change in the output between two different values.

    For a linear model and two values, it is the size of the coefficient, as in the paper.
    """
    outputs = np.array(
        [one.probability if isinstance(one, ClassSignals) else one.phi for one in answers]
    )
    spread = prior @ (outputs - prior @ outputs) ** 2
    return float(np.sqrt(2 * spread.mean() / (1 - prior @ prior)))


def imputed(records: Records, secret: Secret, rng: np.random.Generator) -> np.ndarray:
    """Each value's chance, by the other columns and the label. It never asks the model."""
    inputs = records.encoded
    if not secret.is_label:
        place = records.features.columns.drop(records.inputs.text or []).get_loc(secret.column)
        values, categorical = inputs.values.astype(float), inputs.categorical.copy()
        values[:, place], categorical[place] = records.labels, not records.task.regresses
        inputs = Encoded(values, categorical)
    person = np.arange(records.audited) if records.person is None else records.person
    folds = random_folds(person, 3, rng)
    return out_of_fold(inputs, secret.truth, folds, rng)


def success(
    member: np.ndarray, right: np.ndarray, person: np.ndarray | None = None
) -> dict[str, Any]:
    counts = Accusations.of(member, right, person)
    return {
        "members": counts.tpr,
        "non_members": counts.fpr,
        "advantage": counts.tpr - counts.fpr,
        "advantage_interval": list(counts.advantage_interval()),
    }

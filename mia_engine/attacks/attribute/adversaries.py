"""Yeom et al.'s Adversaries 4, 6 and 7. A guess is a value's number, or −1 for no guess."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mia_engine.attacks.attribute.secret import Secret
from mia_engine.data.records import Records
from mia_engine.metrics.threshold import Accusations
from mia_engine.models.inputs import Inputs
from mia_engine.models.plain import out_of_fold
from mia_engine.signals.measures import Signals
from mia_engine.signals.outputs import Outputs


def ask_each_value(
    ask: Callable[[Inputs], Outputs], records: Records, secret: Secret
) -> list[Signals]:
    inputs = records.inputs.take(slice(records.audited))
    return [
        Signals(ask(secret.filled_in(inputs, value)), records.labels)
        for value in range(len(secret.values))
    ]


def guesses(
    answers: list[Signals],
    prior: np.ndarray,
    train_loss: np.ndarray | float,
    rng: np.random.Generator,
) -> dict[str, np.ndarray]:
    """`train_loss` is the mean training loss, σ_S² for a regressor. Adversary 2 is the oracle."""
    loss = np.array([signals.loss for signals in answers])
    # A classifier's likelihood of the label stands where a regressor has its error's density.
    scale = 2 * np.maximum(train_loss, 1e-12 * loss.mean() + 1e-300) if answers[0].regression else 1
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
    outputs = np.array([one.error if one.regression else one.probability for one in answers])
    spread = prior @ (outputs - prior @ outputs) ** 2
    return float(np.sqrt(2 * spread.mean() / (1 - prior @ prior)))


def imputed(records: Records, secret: Secret, rng: np.random.Generator) -> np.ndarray:
    """Guesses from the other columns and the label, which never ask the model."""
    inputs = records.inputs.take(slice(records.audited))
    values, categorical = inputs.values.astype(float), inputs.categorical.copy()
    values[:, secret.place], categorical[secret.place] = records.labels, not records.regression
    folds = rng.permutation(records.audited) % 3
    return out_of_fold(Inputs(values, categorical), secret.truth, folds, rng).argmax(axis=1)


def success(member: np.ndarray, right: np.ndarray) -> dict[str, Any]:
    counts = Accusations.of(member, right)
    return {
        "members": counts.tpr,
        "non_members": counts.fpr,
        "advantage": counts.tpr - counts.fpr,
        "advantage_interval": list(counts.advantage_interval()),
    }

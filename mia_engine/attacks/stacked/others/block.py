"""Predicting each model's answer on a record from its answers on the rest of a block."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import expit

from mia_engine.attacks.stacked.others.kernels import leaf_kernel, smooth_kernel, with_unit_diagonal
from mia_engine.attacks.stacked.others.trees import Leaves
from mia_engine.attacks.surprise import Surprise, surprise
from mia_engine.metrics.people import of_rows

# The kinds of kernel, with their ridges. A smooth model may pass through every record or far from
# all, and so gets two.
RIDGES = {"smooth": (0.001, 0.02), "boosted": (0.1,), "forest": (0.7,)}


@dataclass(frozen=True)
class Block:
    """Some records' preprocessed `rows`. `phi` has a row for each model, the target's first.

    `classes` counts those of the whole task, and is 0 for regression.
    """

    rows: np.ndarray
    labels: np.ndarray
    classes: int
    person: np.ndarray | None
    phi: np.ndarray

    @cached_property
    def sign(self) -> np.ndarray:
        """Two classes share one output, which is φ for the second and −φ for the first."""
        return 2.0 * self.labels - 1 if self.classes == 2 else np.ones(len(self.labels))

    @property
    def answers(self) -> np.ndarray:
        """Each model's output for the record's class, or the value that it predicts."""
        return np.asarray(self.phi * self.sign if self.classes else self.phi + self.labels)

    @cached_property
    def sharing_an_output(self) -> list[np.ndarray]:
        """The records in groups that can predict each other: by class, where there are many."""
        output = self.labels if self.classes > 2 else np.zeros(len(self.labels))
        return [np.flatnonzero(output == one) for one in np.unique(output)]

    def kernel(self, kind: str, leaves: Leaves | None, places: np.ndarray) -> np.ndarray:
        """Among the records at these places. Every kind but the smooth one has their `leaves`."""
        if leaves is None:
            return with_unit_diagonal(smooth_kernel(self.rows[places]))
        kernel = with_unit_diagonal(leaf_kernel(leaves.take(places).numbered, leaves.weights))
        if kind == "boosted":
            # Its square stands for finer leaves than were drawn.
            kernel += np.square(kernel) / (2 * np.square(kernel.diagonal()).mean())
        return kernel


def predicted_and_excess(block: Block, kind: str, leaves: Leaves | None) -> np.ndarray:
    """What the other records predict of each model's φ, and then each measure of its excess.

    The first ridge gives two for a classifier, since a forest averages probabilities where a
    booster adds up log-odds. Any further ridge gives one.
    """
    answers, (first, *further) = block.answers, RIDGES[kind]
    scales = np.array([answers, expit(answers)] if block.classes else [answers])
    found = np.empty((1 + len(scales) + len(further), *answers.shape), dtype=np.float32)
    for places in block.sharing_an_output:
        centre = scales[:, 1:, places].mean(axis=(1, 2), keepdims=True)
        centred, kernel = scales[:, :, places] - centre, block.kernel(kind, leaves, places)
        left = partial(_surprise, kernel, person=of_rows(block.person, places))
        one, more = left(centred, first), [left(centred[0], ridge).excess for ridge in further]
        found[:, :, places] = [one.predicted[0] + centre[0], *one.excess, *more]
    if not block.classes:
        found[0] -= block.labels
    return np.asarray(found * block.sign.astype(np.float32))


def _surprise(
    kernel: np.ndarray, scores: np.ndarray, ridge: float, person: np.ndarray | None
) -> Surprise:
    try:
        return surprise(kernel, scores, ridge, person)
    except np.linalg.LinAlgError:
        # Many all but equal records leave too few digits for a small ridge.
        return surprise(kernel, scores, 1.0, person)

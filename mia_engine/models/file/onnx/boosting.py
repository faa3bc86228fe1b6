"""Replaying boosted trees from their leaves' values alone. Their settings have to be found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, Literal

import numpy as np

from mia_engine.models.file.boosting import losses
from mia_engine.models.file.boosting.boosted import Boosted, Settings, Tree
from mia_engine.models.file.boosting.losses import Loss
from mia_engine.models.file.onnx.ensembles import Leaves
from mia_engine.models.file.parts import SEVERAL_OUTPUTS
from mia_engine.models.file.sums import Batch, Candidates, Choice, Replay, UnreadError

Library = Literal["XGBoost", "LightGBM", "scikit-learn"]

_RATES = (0.1, 0.3, 0.05, 0.2, 0.01, 0.02, 0.03, 0.075, 0.15, 0.5, 1.0, 0.005)
_PENALTIES = (0.0, 1.0, 0.1, 3.0, 10.0, 30.0, 100.0)
# XGBoost and LightGBM damp a Poisson loss by this much, and XGBoost cuts its steps there.
_DAMPING = 0.7
# A class's weight within this factor of 1 is taken for a difference between the groups.
_LEAST_WEIGHT = 1.4
_SLACK = 0.02
_WEIGHTS = np.geomspace(0.01, 1000, 1201)
_NOTE = (
    "An ONNX file has no counts of rows, so only its leaves' values were used. Its settings, and "
    "any weights on the classes, were worked out from those."
)


@dataclass(frozen=True)
class Exported:
    """Boosted trees whose rows are the leaves that they reach.

    Without a `start`, the first round's values include it. A `logged` model's raw score is the
    logarithm of its answer, and one that is not `joint` sets each class against the others.
    """

    library: Library
    trees: Sequence[Leaves]
    start: np.ndarray | None
    logged: bool
    joint: bool

    def sums(self, candidates: Candidates) -> Replay:
        if any(len(tree.outputs) > 1 for tree in self.trees):
            raise UnreadError("Its boosted trees have several values in a leaf.")
        order = [int(tree.outputs[0]) for tree in self.trees]
        width = max(order) + 1
        if order != [at % width for at in range(len(order))]:
            raise UnreadError("Its trees are not in the order in which they were trained.")
        trees = [Tree(one.values[:, 0], output=k) for one, k in zip(self.trees, order, strict=True)]
        if self.start is None:
            trees[:width] = [replace(one, steps=one.values * np.nan) for one in trees[:width]]
        start = np.zeros(width) if self.start is None else np.resize(self.start, width)
        cut = _DAMPING if self.logged and self.library == "XGBoost" else 0.0
        settings = Settings(start=tuple(start), max_step=cut)
        labels = np.asarray(candidates.labels)
        omitted = self._omitted(labels, width)
        smooth = tuple(one for one in ("rate", "l2", "l1") if one in omitted)
        found = Boosted(trees, np.asarray, settings, omitted, width, smooth=smooth, notes=(_NOTE,))
        replay = found.sums(candidates)
        if width > 1 or labels.dtype.kind == "f":
            return replay
        return replace(replay, batches=partial(_weighted, replay, labels))

    def _omitted(self, labels: np.ndarray, width: int) -> dict[str, Sequence[Any]]:
        """The values to try for each setting, with the library's default first."""
        classifies = labels.dtype.kind != "f"
        if width > 1 and not classifies:
            raise UnreadError(SEVERAL_OUTPUTS)
        rate, l2 = (0.3, 1.0) if self.library == "XGBoost" else (0.1, 0.0)
        omitted: dict[str, Sequence[Any]] = {
            "loss": self._for_classes(width) if classifies else self._for_values(),
            "rate": tuple(dict.fromkeys([rate, *_RATES])),
        }
        if classifies and width > 1:
            omitted["class_weights"] = (None, "balanced")
        omitted |= {"l2": tuple(dict.fromkeys([l2, *_PENALTIES])), "row_share": (1.0, 0.8, 0.5)}
        return omitted if self.library == "scikit-learn" else omitted | {"l1": _PENALTIES[:5]}

    def _for_classes(self, width: int) -> list[Loss]:
        if width == 1 or not self.joint:
            return [losses.logistic()]
        usual = width / (width - 1)
        factors = {"XGBoost": [2.0], "LightGBM": [usual], "scikit-learn": [usual, 1.0]}
        return [losses.softmax(one) for one in factors[self.library]]

    def _for_values(self) -> list[Loss]:
        if self.logged:
            damping = 0.0 if self.library == "scikit-learn" else _DAMPING
            return [losses.poisson(damping), losses.gamma(), losses.tweedie(1.5)]
        others = {
            "XGBoost": [losses.pseudo_huber(1.0), losses.squared_log()],
            "LightGBM": [losses.huber(0.9), losses.fair(1.0)],
            "scikit-learn": [losses.poisson(), losses.gamma()],
        }
        return [losses.squared(), *others[self.library]]


def _weighted(replay: Replay, labels: np.ndarray, choice: Choice) -> Iterator[Batch]:
    """The sums of a model of two classes, with the weight that it gave the second."""
    usable = (one for one in islice(replay.batches(choice), 2) if np.isfinite(one.totals).any())
    # At too low a rate, a huge weight would seem to explain the leaves.
    if (first := next(usable, None)) is None or _oversteps(first):
        return replay.batches(choice)
    weight = _implied_weight(first, labels)
    error = np.sqrt(sum(1 / max(1, np.sum(labels == label)) for label in (0, 1)))
    if abs(np.log(weight)) < max(3 * error, np.log(_LEAST_WEIGHT)):
        return replay.batches(choice)
    if abs(round(weight) / weight - 1) < 2 * error:
        weight = round(weight)
    return replay.batches({**choice, "class_weights": (1.0, float(weight))})


def _oversteps(batch: Batch) -> bool:
    """Whether some leaves step further than any of their candidates would have them."""
    terms, totals = batch.terms[:, 0], batch.totals[batch.leaf, 0]
    slack = _SLACK * np.abs(terms).mean()
    beyond = np.zeros(len(terms), dtype=bool)
    for side in (-1, 1):
        others = np.bincount(batch.leaf, side * terms <= slack)[batch.leaf]
        beyond |= (others == 0) & (side * totals <= 0)
    return bool(beyond.mean() > _SLACK)


def _implied_weight(batch: Batch, labels: np.ndarray) -> float:
    """The second class's weight under which the leaves hold as much of it as the candidates do.

    Held-out sums cannot find the weight, since fewer members of that class would look the same.
    But for a given weight, a leaf's value shows what share of its rows are of that class.
    """
    summed = partial(np.bincount, batch.leaf, minlength=len(batch.totals))
    counts = np.array([summed(labels == label) for label in (0, 1)])
    terms = np.array([summed(batch.terms[:, 0] * (labels == label)) for label in (0, 1)])
    mixed = counts.all(axis=0) & np.isfinite(batch.totals[:, 0])
    (first, second), sizes = terms[:, mixed] / counts[:, mixed], counts[:, mixed].sum(axis=0)
    # The totals are small, and about half of the candidates make them.
    pull = (first - 2 * batch.totals[mixed, 0] / sizes).clip(1e-9)
    push = (2 * batch.totals[mixed, 0] / sizes - second * _WEIGHTS[:, None]).clip(0)
    misses = np.abs((pull / (pull + push)) @ sizes - counts[1, mixed].sum())
    best = misses.argmin()
    return float(_WEIGHTS[best]) if misses[best] < min(misses[0], misses[-1]) else 1.0

"""The sums in CatBoost's leaves, given the settings that its files keep as `params`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from mia_engine.models.file.boosting import losses
from mia_engine.models.file.boosting.losses import Loss
from mia_engine.models.file.class_weights import weights_for
from mia_engine.models.file.leaves import (
    COUNT_ROUNDING,
    ONLY_VALUES,
    SINGLE,
    leaves_reached,
    sums_by_leaf,
)
from mia_engine.models.file.sums import Batch, Candidates, Choice, Kind, Replay, Sums, UnreadError

# The relative error of its gradients.
_ARITHMETIC = 1e-6
# Repeated steps stop when the loss no longer falls, about this share of the way short.
_SHORT = 1e-3


@dataclass(frozen=True)
class Reached:
    """Each candidate's `leaf` in one tree, and each leaf's sum of weights and values, if known."""

    leaf: np.ndarray
    counts: np.ndarray | None
    values: np.ndarray | None


def class_weights(params: Mapping[str, Any]) -> tuple[float, ...] | None:
    """Each class's weight, whether it was given or CatBoost chose it."""
    return tuple(params.get("data_processing_options", {}).get("class_weights", ())) or None


def replayed_loss(params: Mapping[str, Any]) -> Loss | None:
    """The loss, if each leaf's value is found by plain Newton steps and then left as it is."""
    if "tree_learner_options" not in params:
        return None  # A sum of models has no settings.
    learner, boosting = params["tree_learner_options"], params["boosting_options"]
    disturbed = boosting.get("model_shrink_rate") or boosting.get("langevin")
    if disturbed or learner.get("monotone_constraints") or params.get("task_type") == "GPU":
        return None
    name = params["loss_function"]["type"]
    if name == "RMSE":
        return losses.squared()
    if learner["leaf_estimation_method"] != "Newton":
        return None
    if name == "Tweedie":
        return losses.tweedie(float(params["loss_function"]["params"]["variance_power"]))
    named = {
        "Logloss": losses.logistic(),
        "MultiClass": losses.softmax(),
        "MultiClassOneVsAll": losses.logistic(),
        "Poisson": losses.poisson(),
    }
    return named.get(name)


def sums_of_values(
    params: Mapping[str, Any],
    leaves: Callable[[Any], np.ndarray],
    values: Sequence[np.ndarray],
    start: Sequence[float] = (0.0,),
) -> Sums:
    """The sums in a file that has lost its counts, as an export to ONNX has.

    `leaves` gives each row's place in each tree's `values`, which have a column for each output.
    """
    return partial(_of_values, params, leaves, values, start)


def _of_values(
    params: Mapping[str, Any],
    leaves: Callable[[Any], np.ndarray],
    values: Sequence[np.ndarray],
    start: Sequence[float],
    candidates: Candidates,
) -> Replay:
    if replayed_loss(params) is None:
        raise UnreadError("It has no counts, and its leaves' values cannot be replayed.")
    reached = leaves_reached(leaves, candidates.rows, values)

    def batches(_: Choice) -> Iterator[Batch]:
        trees = (Reached(leaf, None, own) for leaf, own in zip(reached, values, strict=True))
        return leaf_batches(params, trees, start, candidates)

    return Replay(batches, len(values), notes=(ONLY_VALUES,))


def leaf_batches(
    params: Mapping[str, Any],
    trees: Iterable[Reached],
    start: Sequence[float],
    candidates: Candidates,
    *,
    shuffled: bool = False,
) -> Iterator[Batch]:
    """Each tree's counts, and its values for as long as the raw scores can be followed.

    Where it `shuffled` its rows, it counts each of them with the weight of some other row.
    """
    labels, loss = candidates.labels, replayed_loss(params)
    weights = weights_for(labels, class_weights(params))
    if candidates.weights is not None:
        weights = weights * candidates.weights
    counted = np.full(len(labels), weights.mean()) if shuffled else weights
    scatter = weights.var() / weights.mean() ** 2 * shuffled
    raw = np.tile(np.asarray(start, float), (len(labels), 1))
    if candidates.offset is not None:
        raw = raw + np.reshape(candidates.offset, (len(labels), -1))
    for tree in trees:
        leaf, columns = tree.leaf.astype(np.intp), []
        kinds: tuple[Kind, ...] = ()
        if tree.counts is not None:
            counts = tree.counts[:, None]
            columns.append(
                (counted[:, None], counts, COUNT_ROUNDING + SINGLE * counts * (weights != 1).any())
            )
            kinds += ("count",)
        if tree.values is None:
            loss = None
        elif loss:
            values = np.reshape(tree.values, (len(tree.values), -1)).astype(float)
            columns.append(_steps(params, loss, raw, labels, weights, leaf, values))
            kinds += ("value",) * values.shape[1]
            raw = raw + values[leaf]
        terms, totals, rounding = map(np.hstack, zip(*columns, strict=True))
        sampling = np.diag([scatter * (kind == "count") for kind in kinds]) if scatter else 0.0
        yield Batch(leaf, terms, totals, rounding, kinds, sampling)


def _steps(
    params: Mapping[str, Any],
    loss: Loss,
    raw: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    leaf: np.ndarray,
    values: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The terms, totals and rounding of the sums that a tree's values give."""
    learner = params["tree_learner_options"]
    steps = values / params["boosting_options"]["learning_rate"]
    aims = loss.aims(labels, raw.shape[1])

    def slopes(at: np.ndarray) -> Iterator[np.ndarray]:
        return (one * weights[:, None] for one in loss.finite_slopes(at, aims))

    summed = partial(sums_by_leaf, leaf, count=len(values))

    # Its penalty grows with the rows' mean weight, which the candidates only estimate.
    l2, doubt = learner["l2_leaf_reg"] * weights.mean(), weights.std() / np.sqrt(len(leaf))
    gradient, curvature = slopes(raw)
    inexact = _ARITHMETIC * np.sqrt(summed((np.abs(gradient) + curvature * (1 + np.abs(raw))) ** 2))
    if (count := learner["leaf_estimation_iterations"]) > 1:
        # Its steps near the leaf's best value, each by the share that the penalty lets it.
        gradient, curvature = slopes(raw + steps[leaf])
        least = summed(curvature) / 4 + 1e-12
        left = ((l2 / (l2 + least)) ** (count - 1) * l2 / 4 + _SHORT * least) * np.abs(steps)
        return gradient, np.where(steps == 0, np.nan, 0), left + inexact + 1e-9
    pull = curvature * steps[leaf]
    if params["loss_function"]["type"] == "MultiClass":
        chances = special.softmax(raw, axis=1)
        own = steps[leaf] - (chances * steps[leaf]).sum(axis=1, keepdims=True)
        pull = weights[:, None] * chances * own
    totals = np.where(steps == 0, np.nan, -l2 * steps)
    return gradient + pull, totals, inexact + doubt * learner["l2_leaf_reg"] * np.abs(steps) + 1e-9

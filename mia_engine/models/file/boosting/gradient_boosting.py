"""scikit-learn's two kinds of gradient boosting."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor

from mia_engine.models.file.boosting import losses
from mia_engine.models.file.boosting.boosted import Boosted, Settings, Tree
from mia_engine.models.file.boosting.losses import Loss, Slopes
from mia_engine.models.file.class_weights import stated_weights, weights_for
from mia_engine.models.file.forest.forest_values import split_points
from mia_engine.models.file.forest.sklearn_trees import Leaves, as_trees_take, leaves_of
from mia_engine.models.file.leaves import (
    SINGLE,
)
from mia_engine.models.file.parts import FilePart, Held
from mia_engine.models.file.sums import Batch, Candidates, Choice, Replay, UnreadError
from mia_engine.models.file.values.matching import categories_held, numbers_held
from mia_engine.models.trees import trees_in

_HOLDS = "How many training rows reach each leaf, and the sums of their errors there"
_ONLY_COUNTS = "Its leaves' values are not sums over their rows, so only their counts were used."
_OWN_WEIGHTS = "Its rows had weights that the file does not keep, so only its counts are certain."


def _exponential(raw: np.ndarray, aim: np.ndarray) -> Slopes:
    side = 2 * aim - 1
    return -side * np.exp(-side * raw), np.exp(-side * raw)


def _loss(model: Any, factor: float) -> Loss | None:
    """The loss, if each leaf takes one Newton step. With many classes, curvature has a factor."""
    if model.loss == "log_loss":
        return losses.logistic() if len(model.classes_) == 2 else losses.softmax(factor)
    named = {
        "squared_error": losses.squared(),
        "poisson": losses.poisson(),
        "gamma": losses.gamma(),
        "exponential": Loss("exponential", _exponential, classifies=True),
    }
    return named.get(model.loss) if isinstance(model.loss, str) else None


def boosting_part(model: Any) -> FilePart:
    trees = [leaves_of(one) for one in model.estimators_.flat]
    part = FilePart(
        type(model).__name__,
        f"{_HOLDS}.",
        held=split_points(model, trees),
        sums=partial(_replay, model, trees),
    )
    if _starts_plainly(model):
        return part
    return replace(part, unread="It starts from another fitted model, which was not read.")


def _starts_plainly(model: Any) -> bool:
    return isinstance(model.init_, str | DummyClassifier | DummyRegressor)


def _replay(model: Any, trees: Sequence[Leaves], candidates: Candidates) -> Replay:
    outputs, numbers = model.estimators_.shape[1], as_trees_take(model, candidates.rows)
    loss = _loss(model, outputs / max(1, outputs - 1))
    weighted = any((one.weight != one.rows).any() for one in trees)
    starts, by_class = model._raw_predict_init(numbers), None
    if weighted and loss and loss.classifies and outputs == 1:
        by_class = _two_weights(trees[0], loss, starts[0, 0])
    boosted = Boosted(
        [
            Tree(model.learning_rate * one.values[:, 0], one.rows, output=at % outputs)
            for at, one in enumerate(trees)
        ],
        lambda _: np.column_stack([one.reached(numbers) for one in trees]),
        Settings(
            loss,
            (0.0,) * outputs,
            model.learning_rate,
            row_share=model.subsample,
            class_weights=by_class,
        ),
        per_round=outputs,
        per_draw=outputs,
        # Another model gives the starting scores in 32 bits.
        precision=1e-13 if _starts_plainly(model) else SINGLE,
        trained_on=trees[0].rows.sum() / model.subsample,
        notes=(*[_ONLY_COUNTS] * (loss is None), *[_OWN_WEIGHTS] * weighted),
    )
    candidates = replace(candidates, offset=starts)
    replay = replace(boosted.sums(candidates), inexact=_OWN_WEIGHTS * weighted)
    if model.n_iter_no_change is not None:
        replay = replace(replay, share=1 - model.validation_fraction)
    if loss is None:
        return replay
    return replace(replay, batches=partial(_with_spreads, replay, boosted, trees, candidates))


def _two_weights(first: Leaves, loss: Loss, start: np.ndarray) -> tuple[float, ...] | None:
    """Rows' weights often depend on the class alone, and then the first tree shows them.

    Its errors have one value for each class, so a node's mean error gives the weight of each.
    """
    nodes, errors = first.tree.tree_, -loss.slopes(np.full(2, start), np.arange(2.0))[0]
    means = nodes.value[:, 0, 0].copy()
    means[nodes.children_left < 0] = _mean_errors(first)
    second, known = (means - errors[0]) / (errors[1] - errors[0]), np.isfinite(means)
    weights = np.column_stack([1 - second, second]) * nodes.weighted_n_node_samples[:, None]
    per_weight = np.linalg.lstsq(weights[known], nodes.n_node_samples[known], rcond=None)[0]
    return tuple(1 / per_weight) if (per_weight > 0).all() else None


def _with_spreads(
    replay: Replay,
    boosted: Boosted,
    trees: Sequence[Leaves],
    candidates: Candidates,
    choice: Choice,
) -> Iterator[Batch]:
    """Each tree was fitted to the gradients, so it also keeps their means and variances."""
    loss, labels, raw = boosted.settings.loss, candidates.labels, np.array(candidates.offset)
    assert loss is not None
    aims = loss.aims(labels, raw.shape[1])
    weights = weights_for(labels, boosted.settings.class_weights)[:, None]
    weights = weights * boosted.settings.row_share
    for batch, tree, leaves in zip(replay.batches(choice), boosted.trees, trees, strict=True):
        if tree.output == 0:
            errors = -loss.slopes(raw, aims)[0]
        error = errors[:, tree.output]
        means = _mean_errors(leaves) if loss.classifies else leaves.values[:, 0]
        # For the squared error, the value's own sum already gives the mean.
        wanted = [means * (1 if loss.classifies else np.nan), leaves.impurity + means**2]
        scale = np.sqrt(leaves.tree.tree_.impurity[0] + leaves.tree.tree_.value[0, 0, 0] ** 2)
        rounding = np.outer(leaves.weight, [scale, scale**2]) * max(1e-8, boosted.precision) + 1e-12
        yield replace(
            batch,
            terms=np.column_stack([batch.terms, weights * np.column_stack([error, error**2])]),
            totals=np.column_stack([batch.totals, *(leaves.weight * one for one in wanted)]),
            rounding=np.column_stack([batch.rounding, rounding]),
            kinds=(*batch.kinds, "weight", "weight"),
        )
        raw[:, tree.output] += tree.values[batch.leaf]


def _mean_errors(leaves: Leaves) -> np.ndarray:
    """A leaf's mean gave way to its step, but its parent keeps the mean and variance of both sides.

    Those leave two answers for a pair of leaves. A step has the sign of its mean, which mostly
    settles it. Otherwise the means are NaN.
    """
    nodes = leaves.tree.tree_
    last, weight, kept = (
        nodes.children_left < 0,
        nodes.weighted_n_node_samples,
        nodes.value[:, 0, 0],
    )
    parent, means = np.flatnonzero(~last), np.full(len(last), np.nan)
    sides = nodes.children_left[parent], nodes.children_right[parent]
    for own, other in (sides, sides[::-1]):
        share = weight[own] / weight[parent]
        within = share * nodes.impurity[own] + (1 - share) * nodes.impurity[other]
        apart = np.sqrt(np.maximum(nodes.impurity[parent] - within, 0) / (share * (1 - share)))
        mine = kept[parent] + np.outer([-1, 1], (1 - share) * apart)
        theirs = kept[parent] - np.outer([-1, 1], share * apart)
        fits = (mine * kept[own] > 0) & (theirs * kept[other] > 0)
        settled = np.where(fits.sum(axis=0) == 1, (mine * fits).sum(axis=0), np.nan)
        by_sibling = (kept[parent] - (1 - share) * kept[other]) / share
        means[own] = np.where(last[other], settled, by_sibling)
    return means[last]


def histogram_part(model: Any) -> FilePart:
    outputs, found = model.n_trees_per_iteration_, trees_in(model)
    each = [one.nodes for stage in model._predictors for one in stage]
    if found is None or not all(map(_adds_up, each)):
        raise UnreadError("A tree is damaged: its counts of rows do not add up.")
    loss = None if _is_constrained(model) else _loss(model, 1.0)
    weighted = getattr(model, "_fitted_with_sw", False)
    by_class = stated_weights(model.class_weight, model.classes_) if is_classifier(model) else None
    boosted = Boosted(
        [
            Tree(
                np.where(one["is_leaf"], one["value"], np.nan),
                np.where(one["is_leaf"], one["count"], np.nan),
                output=at % outputs,
            )
            for at, one in enumerate(each)
        ],
        found.leaves,
        Settings(
            loss,
            tuple(model._baseline_prediction.ravel()),
            model.learning_rate,
            l2=model.l2_regularization,
            class_weights=by_class,
        ),
        {"class_weights": (None, "balanced")} if weighted and is_classifier(model) else {},
        per_round=outputs,
        trained_on=float(each[0]["count"][0]),
        notes=(*[_ONLY_COUNTS] * (loss is None), *[_OWN_WEIGHTS] * weighted),
    )
    holds = f"{_HOLDS}; the edges of each column's bins"
    if model.is_categorical_ is not None:
        holds += "; and every category"
    sums = partial(_replay_histograms, model, boosted)
    return FilePart(type(model).__name__, f"{holds}.", held=tuple(_bins(model)), sums=sums)


def _adds_up(nodes: np.ndarray) -> bool:
    inner, counts = nodes[nodes["is_leaf"] == 0], nodes["count"]
    whole = (counts[inner["left"]] + counts[inner["right"]] == inner["count"]).all()
    return bool(whole and np.isfinite(nodes["value"]).all())


def _is_constrained(model: Any) -> bool:
    given = model.monotonic_cst
    return bool(np.any(list(given.values()) if isinstance(given, dict) else given))


def _replay_histograms(model: Any, boosted: Boosted, candidates: Candidates) -> Replay:
    replay, part = boosted.sums(candidates), model.validation_fraction
    if getattr(model, "_fitted_with_sw", False):
        replay = replace(replay, inexact=_OWN_WEIGHTS)
    # To stop early, it holds some training rows back.
    if not (model.do_early_stopping_ and part):
        return replay
    size = boosted.trained_on or 0
    return replace(replay, share=size / (size + part) if part >= 1 else 1 - part)


def _bins(model: Any) -> Iterator[Held]:
    mapper = model._bin_mapper
    edges = [
        np.empty(0) if categorical else one
        for one, categorical in zip(mapper.bin_thresholds_, mapper.is_categorical_, strict=True)
    ]
    numbers = partial(model._preprocess_X, reset=False)
    yield numbers_held("bin edges", edges, steps=2, cells=numbers)
    if model.is_categorical_ is None:
        return
    names = getattr(model, "feature_names_in_", np.arange(model.n_features_in_) + 1)
    listed = model._preprocessor.named_transformers_["encoder"].categories_
    for at, categories in zip(np.flatnonzero(model.is_categorical_).tolist(), listed, strict=True):
        yield categories_held(f"categories of {names[at]}", categories, at, complete=True)

"""The sums over its training rows that an XGBoost model holds."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mia_engine.models.booster_formats import xgboost_learner, xgboost_leaves, xgboost_trees
from mia_engine.models.file.boosting import losses
from mia_engine.models.file.boosting.boosted import Boosted, Settings, Tree
from mia_engine.models.file.boosting.booster_values import xgboost_values
from mia_engine.models.file.boosting.first_round import Weights, saw_same_rows, weights_shown
from mia_engine.models.file.boosting.newton import STEP_ERROR, Rule, Splits, Stepped, with_steps
from mia_engine.models.file.boosting.stages import (
    MOST_STAGES,
    ROW_SHARES,
    gradient_jumps,
    rows_sampled,
    staged,
)
from mia_engine.models.file.leaves import ONLY_COUNTS
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.sums import Candidates

_NAME = "XGBoost trees"
_HOLDS = (
    "In each leaf, sums of the training rows' gradients and curvatures. Also the categories of "
    "any columns that have them, and thresholds that are the values of training rows."
)
# Their leaves are set anew after the splits are chosen, and each row's curvature is 1.
_RENEWED = ("reg:absoluteerror", "reg:quantileerror")
# Gains are worked out in 32 bits.
_GAIN_ERROR = 1.5e-6
_RATES = (0.3, 0.1, 0.05, 0.2, 0.01, 0.02, 0.03, 0.5, 1.0)
_PENALTIES = (1.0, 0.01, 0.1, 0.5, 2.0, 5.0, 10.0, 100.0)


def xgboost_parts(
    booster: Any,
    leaves: Callable[[Any], np.ndarray],
    intercept: Callable[[], np.ndarray],
    categories: Mapping[int, list[Any]],
    *,
    custom: bool = False,
) -> list[FilePart]:
    """The booster as one part, or as one for each stage of its training.

    `leaves` gives each row's leaves, and `intercept` the start score.
    An estimator shows whether its objective is `custom`, which a file does not.
    """
    learner = xgboost_learner(booster)
    if learner["gradient_booster"]["name"] == "gblinear":
        why = "Its coefficients come from a descent that may not have ended, and are not solved."
        return [FilePart("XGBoost's linear model", "A coefficient for each column.", unread=why)]
    if not (held := xgboost_trees(learner)):
        return [FilePart(_NAME, "Only the mean of the labels.")]
    config = json.loads(booster.save_config())["learner"]["gradient_booster"]
    stated = config.get("gbtree", config)["tree_train_param"]
    model = _Model(learner, held, stated, leaves, intercept)
    part = FilePart(_NAME, _HOLDS, held=xgboost_values(held["trees"], categories))
    if not (model.loss or model.has_counts):
        return [replace(part, unread="Its objective cannot be replayed.")]
    if model.only_counts:
        part = replace(part, averages=sum(int(np.isfinite(t.values).sum()) for t in model.trees))
    if custom:
        part = replace(part, unread="Its objective is its owner's own, and can only be guessed.")
    elif model.dropped and not model.has_counts:
        part = replace(
            part, unread="The trees that dart dropped in each round can only be guessed."
        )
    return staged(part, model.describe, model.new_rows(), len(held["trees"]) // model.per_round)


@dataclass(frozen=True)
class _Model:
    """A booster's trees, and what they show of its training.

    One that was read from a file has defaults among its `stated` settings.
    """

    learner: Mapping[str, Any]
    held: Mapping[str, Any]
    stated: Mapping[str, str]
    leaves: Callable[[Any], np.ndarray]
    intercept: Callable[[], np.ndarray]

    @property
    def objective(self) -> str:
        return str(self.learner["objective"]["name"])

    def option(self, name: str, default: float) -> float:
        groups = (one for one in self.learner["objective"].values() if isinstance(one, dict))
        return next((float(one[name]) for one in groups if name in one), default)

    @cached_property
    def loss(self) -> losses.Loss | None:
        loss = {
            "binary:logistic": losses.logistic(),
            "binary:logitraw": losses.logistic(),
            "reg:logistic": losses.logistic(classifies=False),
            "binary:hinge": losses.hinge(),
            "multi:softprob": losses.softmax(2),
            "multi:softmax": losses.softmax(2),
            "reg:squarederror": losses.squared(),
            "reg:squaredlogerror": losses.squared_log(),
            "reg:pseudohubererror": losses.pseudo_huber(self.option("huber_slope", 1)),
            "count:poisson": losses.poisson(self.option("max_delta_step", 0.7)),
            "reg:gamma": losses.gamma(),
            "reg:tweedie": losses.tweedie(self.option("tweedie_variance_power", 1.5)),
        }.get(self.objective)
        if loss and (positive := self.option("scale_pos_weight", 1)) != 1:
            return losses.by_side(loss, np.array([[1, positive]]))
        return loss

    @property
    def per_round(self) -> int:
        return int(self.held["iteration_indptr"][1])

    @property
    def dropped(self) -> bool:
        return any(one != 1 for one in self.learner["gradient_booster"].get("weight_drop", ()))

    @property
    def has_counts(self) -> bool:
        return self.objective in (*_RENEWED, "reg:squarederror") and bool(self.sizes[0])

    @property
    def only_counts(self) -> bool:
        return not self.loss or (self.dropped and self.has_counts)

    @cached_property
    def trees(self) -> list[Tree]:
        found = []
        for tree, output in zip(self.held["trees"], self.held["tree_info"], strict=True):
            is_leaf, width = xgboost_leaves(tree), int(tree["tree_param"]["size_leaf_vector"])
            values = np.array(tree["base_weights" if width > 1 else "split_conditions"], float)
            values = values.reshape(-1, width) if width > 1 else values
            # A file may lack the weights, or have been stripped of them.
            weights = np.array(tree.get("sum_hessian", ()), float)
            weights = weights if weights.any() else np.full(len(values), np.nan)
            values[~is_leaf], weights[~is_leaf] = np.nan, np.nan
            found.append(Tree(values, weights=weights, output=output))
        return found

    @property
    def shows_steps(self) -> bool:
        """Its gains show nothing if its leaves lack weights, or have a value for each class."""
        first = self.trees[0]
        return first.values.ndim == 1 and bool(self.sizes[0])

    @cached_property
    def stepped(self) -> Stepped:
        # The file omits any limit on a step. If there is one, the largest values are at it.
        largest = max(np.nanmax(np.abs(tree.values)) for tree in self.trees) * (1 - 1e-6)
        limited = sum((np.abs(tree.values) >= largest).sum() for tree in self.trees) > 1
        limit = largest if limited or float(self.stated["max_delta_step"]) else np.inf
        splits = []
        for tree, own in zip(self.trees, self.held["trees"], strict=True):
            children = np.column_stack([own["left_children"], own["right_children"]])
            inner = children[:, 0] >= 0
            sides = np.where(np.isnan(tree.values[children]), -1, children)[inner]
            gain, cut = np.array(own["loss_changes"])[inner], np.abs(tree.values) >= limit
            splits.append(Splits(sides, gain, np.zeros(len(cut)), cut, _GAIN_ERROR))
        return with_steps(self.trees, splits, [self.rule] * len(splits))

    @property
    def rule(self) -> Rule:
        parallel = int(self.held["gbtree_model_param"]["num_parallel_tree"])
        rate, l2, l1 = (float(self.stated[name]) for name in ("eta", "lambda", "alpha"))
        limits = float(self.stated["max_delta_step"]) or "1" in self.stated["monotone_constraints"]
        return Rule(rate / parallel, l2, l1, bounded=bool(limits and l1))

    @property
    def rules(self) -> list[Rule | None]:
        return self.stepped.rules if self.shows_steps and self.loss else []

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array([np.nansum(np.asarray(tree.weights)) for tree in self.trees])

    @cached_property
    def start(self) -> list[float]:
        return [float(one) for one in np.ravel(self.intercept())]

    def shares(self, *, offset: bool) -> tuple[float, ...]:
        """The shares of the rows that each tree may have seen."""
        if (stated := float(self.stated["subsample"])) < 1:
            return (stated,)
        same = None
        if self.has_counts and len(self.trees) > 2:
            same = bool(np.ptp(self.sizes[:3]) <= 1e-6 * self.sizes[0])
        elif self.loss and self.shows_steps and not (offset or self.dropped):
            same = saw_same_rows(
                self.stepped.trees, self.per_round, Settings(self.loss, self.start)
            )
        if same is None and not any(rule and rule.l1 for rule in self.rules):
            # At the start, the gradients of all the rows sum to 0.
            steps = np.abs(self.held["trees"][0]["base_weights"])
            same = bool(steps[0] < 2e-5 * steps.max()) or None
        return ROW_SHARES if same is None else ROW_SHARES[:1] if same else ROW_SHARES[1:]

    def new_rows(self) -> list[int]:
        """The rounds in which training went on with other rows."""
        sampled = self.shares(offset=False) != (1.0,)
        if sampled or self.per_round > 1 or self.dropped or not self.shows_steps:
            return []
        found = set(gradient_jumps(self.stepped.trees, self.loss) if self.loss else ())
        if self.has_counts:
            changed = np.abs(np.diff(self.sizes)) > 1e-5 * self.sizes[1:]
            found |= set((np.flatnonzero(changed) + 1).tolist())
        return sorted(found) if len(found) < MOST_STAGES else []

    def describe(self, candidates: Candidates) -> Boosted:
        shares = self.shares(offset=candidates.offset is not None)
        boosted = Boosted(
            self.trees,
            self.leaves,
            Settings(row_share=shares[0]),
            {"row_share": shares} if len(shares) > 1 else {},
            self.per_round,
        )
        if self.only_counts:
            return self._counts(boosted)
        start = self.start if candidates.offset is None else [0.0] * len(self.start)
        settings = replace(boosted.settings, loss=self.loss, start=start)
        boosted = replace(boosted, settings=settings)
        return self._steps(boosted, candidates) if self.shows_steps else self._searched(boosted)

    def _counts(self, boosted: Boosted) -> Boosted:
        (share, *_) = self.shares(offset=False)
        why = "its leaves are medians or quantiles, and no sums"
        why = "the trees that dart dropped are not in the file" if self.loss else why
        return replace(
            boosted,
            trees=[Tree(tree.values, counts=tree.weights) for tree in self.trees],
            trained_on=None if boosted.omitted else rows_sampled(self.sizes, share),
            notes=(ONLY_COUNTS.format(why),),
        )

    def _searched(self, boosted: Boosted) -> Boosted:
        rule = self.rule
        omitted: dict[str, tuple[Any, ...]] = {
            "rate": tuple(dict.fromkeys((float(f"{rule.rate:.7g}"), *_RATES))),
            "l2": tuple(dict.fromkeys((rule.l2, *_PENALTIES))),
        }
        if self.loss and self.loss.classifies:
            omitted["class_weights"] = (None, "balanced")
        return replace(
            boosted,
            settings=replace(boosted.settings, l1=rule.l1),
            omitted={**boosted.omitted, **omitted},
            smooth=("rate", "l2"),
        )

    def _steps(self, boosted: Boosted, candidates: Candidates) -> Boosted:
        trees, notes = self.stepped.trees, self.stepped.notes
        if self.dropped:
            kept = zip(trees, self.learner["gradient_booster"]["weight_drop"], strict=True)
            trees = [replace(tree, values=tree.values * weight) for tree, weight in kept]
        found = next(filter(None, self.rules), self.rule)
        if found != self.rule:
            notes += (f"The gains of its splits show {found}.",)
        weights = Weights([None])
        if candidates.offset is None and candidates.weights is None:
            first = {tree.output: tree for tree in reversed(trees[: self.per_round])}
            each = [first[output] for output in sorted(first)]
            weights = weights_shown(each, boosted.settings, len(candidates.labels))
        boosted = replace(
            boosted,
            trees=trees,
            trained_on=weights.rows
            if boosted.settings.row_share == 1 and not boosted.omitted
            else None,
            notes=notes,
            step_error=0.0 if set(self.rules) <= {self.rule} else STEP_ERROR,
        )
        return weights.given_to(boosted)

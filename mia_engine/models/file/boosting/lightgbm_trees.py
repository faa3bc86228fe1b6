"""The sums over its training rows that a LightGBM model holds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from mia_engine.models.booster_formats import LightgbmText
from mia_engine.models.file.boosting import losses
from mia_engine.models.file.boosting.boosted import Boosted, Settings, Tree
from mia_engine.models.file.boosting.booster_values import lightgbm_values
from mia_engine.models.file.boosting.first_round import Weights, weights_shown
from mia_engine.models.file.boosting.lightgbm_settings import StatedSettings
from mia_engine.models.file.boosting.lightgbm_start import Start, start_of
from mia_engine.models.file.boosting.newton import (
    STEP_ERROR,
    Rule,
    Splits,
    Stepped,
    stepped,
    vouched_for,
    with_steps,
)
from mia_engine.models.file.boosting.stages import (
    MOST_STAGES,
    ROW_SHARES,
    gradient_jumps,
    rows_sampled,
    staged,
)
from mia_engine.models.file.class_weights import ClassWeights
from mia_engine.models.file.leaves import ONLY_COUNTS
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.sums import Candidates, UnreadError

_NAME = "LightGBM trees"
_HOLDS = (
    "In each leaf, the number of training rows and sums of their gradients. Also each column's "
    "extremes or categories, and thresholds that lie halfway between two rows' values."
)
# Gains and settings are written with six digits.
_GAIN_ERROR = 3e-5
# Their gradients do not sum to 0 at the labels' mean, so the first tree does not show that start.
_OFF_MEAN = ("huber", "fair")


def lightgbm_parts(
    booster: Any, convert: Callable[[Any], Any], class_weights: ClassWeights = None
) -> list[FilePart]:
    """The booster as one part, or as one for each stage of its training.

    `convert` turns rows into what it takes. An estimator may state `class_weights`.
    """
    text = LightgbmText.of(booster)

    def leaves(rows: Any) -> np.ndarray:
        options = {"num_iteration": -1, "num_threads": 1, "verbosity": -1}
        return np.asarray(booster.predict(convert(rows), pred_leaf=True, **options))

    model = _Model(text, leaves, class_weights)
    part = FilePart(_NAME, _HOLDS, held=lightgbm_values(text, booster.pandas_categorical, convert))
    if not any(len(tree.values) > 1 for tree in model.trees):
        return [replace(part, holds="No splits: only the labels' mean and the columns' extremes.")]
    if isinstance(model.loss, str):
        fitted = [*text.numbers("leaf_value"), *text.numbers("leaf_coeff")]
        part = replace(part, averages=sum(map(len, fitted)))
    try:
        return staged(part, model.describe, model.new_rows(), len(text.trees) // model.outputs)
    except UnreadError as error:
        return [replace(part, unread=str(error))]


@dataclass(frozen=True)
class _Model(StatedSettings):
    """The settings, with the trees and what those show of their training."""

    leaves: Callable[[Any], np.ndarray]
    class_weights: ClassWeights

    @cached_property
    def trees(self) -> list[Tree]:
        found, keys = [], ("leaf_value", "leaf_count", "leaf_weight")
        for at, (values, *sums) in enumerate(zip(*map(self.text.numbers, keys), strict=True)):
            # A file that was stripped of a field is read back with zeros in it.
            counts, weights = (one if one.any() else np.full(len(values), np.nan) for one in sums)
            found.append(Tree(values, counts, weights, at % self.outputs))
        return found

    @cached_property
    def sizes(self) -> np.ndarray:
        """How many rows each round saw."""
        sizes = np.array([np.sum(tree.counts) for tree in self.trees if tree.counts is not None])
        return np.fmin.reduce(sizes.reshape(-1, self.outputs), axis=1)

    @property
    def changes(self) -> list[int]:
        return (np.flatnonzero(np.abs(np.diff(self.sizes)) > 0) + 1).tolist()

    @property
    def hides_sampling(self) -> bool:
        """Whether the rounds saw samples of the rows, though the file does not say so."""
        many = len(self.changes) > min(MOST_STAGES, 1 + len(self.sizes) / 3)
        return many and self.row_share == 1 and not self.one_side

    @property
    def is_sampled(self) -> bool:
        return self.row_share != 1 or self.hides_sampling

    def new_rows(self) -> list[int]:
        """The rounds in which training went on with other rows."""
        if isinstance(self.loss, str) and np.isnan(self.sizes).all():
            raise UnreadError(f"Its leaves have no counts, and {self.loss}.")
        if self.one_side or self.text.averages:
            return []
        if self.is_sampled:
            jumps = np.abs(np.diff(self.sizes)) > 8 * np.sqrt(self.sizes[1:])
            return (np.flatnonzero(jumps) + 1).tolist()[:MOST_STAGES]
        if isinstance(self.loss, str) or self.outputs > 1:
            return self.changes
        jumps = [at + 1 for at in gradient_jumps(self.later.trees[1:], self.loss)]
        return sorted({*self.changes, *(jumps if len(jumps) < MOST_STAGES else ())})

    @cached_property
    def splits(self) -> list[Splits]:
        kinds = self.text.head["feature_infos"].split()
        few = np.array([one.count(":") < self.setting("max_cat_to_onehot", 4) for one in kinds])
        keys = ("left_child", "right_child", "split_gain", "split_feature", "decision_type")
        found = []
        for left, right, gain, column, kind in zip(*map(self.text.numbers, keys), strict=True):
            children = np.column_stack([left, right]).astype(int)
            sides, more_l2 = np.where(children < 0, ~children, -1), np.zeros(len(gain) + 2)
            # A split of many categories has a penalty of its own. The last place takes the rest.
            more_l2[sides[(kind % 2 == 1) & ~few[column.astype(int)]]] = self.setting("cat_l2", 10)
            cut = np.zeros(len(gain) + 1, bool)
            found.append(Splits(sides, gain, more_l2[:-1], cut, _GAIN_ERROR))
        return found

    @cached_property
    def stated(self) -> list[Rule]:
        """A tree whose values hold the start score states no rate, so it takes the next one's."""
        rates = np.concatenate(self.text.numbers("shrinkage"))
        usual = 1.0 if self.text.averages else self.setting("learning_rate", 0.1)
        first = rates[: self.outputs]
        first[first == 1] = next((one for one in rates[self.outputs :] if one != 1), usual)
        penalties = self.setting("lambda_l2", 0), self.setting("lambda_l1", 0)
        return [Rule(rate, *penalties) for rate in rates.tolist()]

    def limited(self, at: int, bias: float = 0.0) -> Splits:
        limit = self.setting("max_delta_step", 0) * self.stated[at].rate * (1 - 1e-4)
        cut = np.abs(self.trees[at].values - bias) >= (limit if limit > 0 else np.inf)
        return replace(self.splits[at], cut=cut, bias=bias)

    @property
    def biased(self) -> int:
        """How many trees may hold the start score."""
        return len(self.trees) if self.text.averages else self.outputs

    @cached_property
    def later(self) -> Stepped:
        """The trees, with steps for those that cannot hold the start score."""
        first = self.biased
        if first == len(self.trees):
            return Stepped(self.trees, [], whole=True)
        splits = [self.limited(at) for at in range(first, len(self.trees))]
        found = with_steps(self.trees[first:], splits, self.stated[first:])
        return replace(found, trees=[*self.trees[:first], *found.trees])

    def describe(self, candidates: Candidates) -> Boosted:
        share = self.row_share
        boosted = Boosted(
            self.trees,
            self.leaves,
            Settings(row_share=share),
            {"row_share": ROW_SHARES} if self.hides_sampling else {},
            per_round=len(self.trees) if self.text.averages else self.outputs,
            per_draw=self.outputs * (1 if share == 1 else int(self.setting("bagging_freq", 1))),
            trained_on=self._trained_on(),
            step_error=STEP_ERROR,
        )
        if isinstance(self.loss, str):
            whole = self.one_side.rounds * self.outputs if self.one_side else len(self.trees)
            trees = [*self.trees[:whole], *map(_without_sums, self.trees[whole:])]
            return replace(boosted, trees=trees, notes=(ONLY_COUNTS.format(self.loss),))
        return self._with_gradients(boosted, self.loss, candidates)

    def _trained_on(self) -> float | None:
        share = self.row_share
        if isinstance(share, tuple) or self.hides_sampling or np.isnan(self.sizes[0]):
            return None
        every = int(self.setting("bagging_freq", 1))
        return float(self.sizes[0]) if share == 1 else rows_sampled(self.sizes[::every], share)

    def _with_gradients(
        self, boosted: Boosted, loss: losses.Loss, candidates: Candidates
    ) -> Boosted:
        rule = next(filter(None, self.later.rules), self.stated[0])
        starts = [self._start(output, rule, candidates) for output in range(self.outputs)]
        trees = [self._first(at, starts, rule) for at in range(self.biased)]
        if ((sides := np.array([one.weights for one in starts])) != 1).any():
            loss = losses.by_side(loss, sides)
        start = [one.score for one in starts]
        settings = replace(
            boosted.settings,
            loss=loss,
            start=start,
            class_weights=self.class_weights,
            one_side=self.one_side,
        )
        weights = Weights([self.class_weights])
        if candidates.offset is None and candidates.weights is None:
            show = partial(weights_shown, trees[: self.outputs], settings, len(candidates.labels))
            weights = show(exact=not self.is_sampled)
        trees += self.later.trees[self.biased :]
        return weights.given_to(
            replace(boosted, trees=trees, settings=settings, notes=self.later.notes)
        )

    def _start(self, output: int, rule: Rule, candidates: Candidates) -> Start:
        places = range(output, self.biased, self.outputs)
        binary = self.objective in ("binary", "multiclassova")
        unbalanced = binary and bool(self.setting("is_unbalance", 0))
        positive = self.setting("scale_pos_weight", 1) if binary else 1.0
        from_mean = self.text.trees[output]["shrinkage"] == "1" and candidates.offset is None
        if not (from_mean and self.setting("boost_from_average", 1)):
            return Start(0.0, (1.0, positive))
        if len(self.trees[output].values) == 1:
            return Start(float(self.trees[output].values[0]), (1.0, positive))
        roots = [self.text.trees[at]["internal_value"].split()[:1] for at in places]
        return start_of(
            [self.trees[at] for at in places],
            [self.splits[at] for at in places],
            rule,
            root=None if self.later.whole else float(roots[0][0]),
            max_step=max(0, self.setting("max_delta_step", 0)),
            slope=self.slope,
            positive=None if unbalanced else positive,
        )

    def _first(self, at: int, starts: list[Start], rule: Rule) -> Tree:
        """One of the trees that hold the start score, without it."""
        tree, bias = self.trees[at], starts[at % self.outputs].score
        splits = self.limited(at, bias)
        steady = len({one.rate for one in self.stated[: 3 * self.outputs]}) == 1
        only = None if self.later.whole and steady else vouched_for(tree, splits, rule)
        if bias and (self.objective in _OFF_MEAN or np.isnan(np.asarray(tree.weights)).all()):
            weights = tree.weights if self.objective == "huber" else np.nan * tree.values
            return replace(stepped(tree, splits, None), values=tree.values - bias, weights=weights)
        return replace(stepped(tree, splits, rule, only), values=tree.values - bias)


def _without_sums(tree: Tree) -> Tree:
    return replace(tree, counts=np.full(len(tree.values), np.nan))

"""What a booster's file omits but its first trees show: the rows' weights, and any sampling.

In the first round every row has the same raw score. So a leaf's weight and gradient give the total
weight of its rows in each class, which is a whole multiple of that class's weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mia_engine.models.file.boosting.boosted import Boosted, Settings, Tree

# The relative error of a leaf's total weight.
_ERROR = 1e-5
_MOST_IN_SMALLEST_LEAF = 20_000
# Balanced classes have the same total weight, but a sample of the rows shows it only so nearly.
_ALIKE = 0.25
# The shares of the candidates that may be members.
_MEMBER_SHARES = np.geomspace(0.02, 1, 40).tolist()
_BALANCED = "Its classes seem to have had balanced weights, which were estimated from the records."
_UNEVEN = (
    "Its rows seem to have had weights or offsets that the file omits, so its sums of gradients "
    "hold only roughly. An attacker who knows them would find more."
)


@dataclass(frozen=True)
class Weights:
    """The class weights and the `means` to try, and how many `rows` the first tree saw."""

    options: Sequence[Any]
    rows: float | None = None
    notes: tuple[str, ...] = ()
    means: Sequence[float] = (1.0,)

    def given_to(self, boosted: Boosted) -> Boosted:
        tried = {"class_weights": self.options, "mean_weight": self.means}
        return replace(
            boosted,
            settings=replace(boosted.settings, **{name: one[0] for name, one in tried.items()}),
            omitted={**boosted.omitted, **{n: one for n, one in tried.items() if len(one) > 1}},
            notes=(*boosted.notes, *self.notes),
        )


def weights_shown(
    first: Sequence[Tree], settings: Settings, candidates: int, *, exact: bool = True
) -> Weights:
    """The weights that the rows seem to have had, by the `first` tree of each output.

    The start score in `settings` may not be `exact`.
    """
    each = [_by_side(tree, settings) for tree in first]
    known = [~np.isnan(one).any(axis=1) for one in each]
    if not (settings.loss and all(one.any() for one in known)):
        return Weights([settings.class_weights])
    sides = [one[kept] for one, kept in zip(each, known, strict=True)]
    counts = [t.counts[k] for t, k in zip(first, known, strict=True) if t.counts is not None]
    counts = counts if all(np.isfinite(one).all() for one in counts) else []
    if counts and (even := _even(sides, counts, exact=exact)):
        return Weights([None], means=[even])
    if not exact and isinstance(settings.class_weights, tuple):
        return Weights([settings.class_weights])
    if not settings.loss.classifies:
        if not counts and _are_whole(sides[0].sum(axis=1), sides[0].sum(axis=1)):
            return Weights([None], _rows(first, each, settings, None))
    elif len(counts) == 1 and len(counts[0]) > 1:
        weights, misfit = _by_counts(sides[0], counts[0])
        if min(weights) > 0:
            return Weights([weights], notes=(_UNEVEN,) if exact and misfit > 1e-3 else ())
    elif exact and (options := _divisors(sides)):
        sure = len(options) == 1
        return Weights(options, _rows(first, each, settings, options[0]) if sure else None)
    return _guessed(sides, counts, settings, candidates)


def saw_same_rows(trees: Sequence[Tree], per_round: int, settings: Settings) -> bool | None:
    """Whether the first trees saw the same rows, where samples would differ. None if not shown."""
    if len(trees) < 2 or not settings.loss:
        return None
    if per_round > 1:
        totals = np.array([_total_weight(tree, settings) for tree in trees[:per_round]])
    else:
        first, leaf = trees[0], np.isfinite(trees[0].values)
        raw, sides = (first.values[leaf] + settings.start[0])[:, None], _by_side(first, settings)
        low, high = (settings.loss.slopes(raw, np.full_like(raw, aim))[1][:, 0] for aim in (0, 1))
        weights, at_start = np.asarray(first.weights)[leaf], _slopes_at_start(first, settings)[1]
        if (low == high).all():
            expected = weights * low / at_start[0]
        else:
            split = sides[leaf, 0] * low + sides[leaf, 1] * high
            expected = np.where(raw[:, 0] == settings.start[0], weights, split)
        totals = np.array([expected.sum(), np.nansum(np.asarray(trees[1].weights))])
    if np.isnan(totals).any():
        return None
    spread = np.ptp(totals) / totals.mean()
    return True if spread < _ERROR else False if spread > 10 * _ERROR else None


def _total_weight(tree: Tree, settings: Settings) -> float:
    curvature = _slopes_at_start(tree, settings)[1]
    if curvature[0] == curvature[1]:
        return float(np.nansum(np.asarray(tree.weights)) / curvature[0])
    return float(_by_side(tree, settings)[np.isfinite(tree.values)].sum())


def _guessed(
    sides: list[np.ndarray], counts: list[np.ndarray], settings: Settings, candidates: int
) -> Weights:
    """Where the leaves show no weight for each class, the rows are given their mean weight."""
    if settings.class_weights is not None:
        return Weights([settings.class_weights])
    totals, total = _class_totals(sides), float(sides[0].sum())
    if counts:
        means = [total / float(counts[0].sum())]
    else:
        means = [total / (candidates * share) for share in _MEMBER_SHARES]
    if settings.loss and settings.loss.classifies and np.ptp(totals) < _ALIKE * totals.mean():
        return Weights(["balanced"], notes=(_BALANCED,), means=means)
    return Weights([None], notes=(_UNEVEN,), means=means)


def _class_totals(sides: list[np.ndarray]) -> np.ndarray:
    if len(sides) == 1:
        return np.asarray(sides[0].sum(axis=0))
    return np.array([one[:, 1].sum() for one in sides])


def _rows(
    first: Sequence[Tree], sides: list[np.ndarray], settings: Settings, weights: Any
) -> float | None:
    """How many rows the first tree saw, if every leaf shows that."""
    leaves = [one[np.isfinite(tree.values)] for one, tree in zip(sides, first, strict=True)]
    rows = np.sum(_class_totals(leaves) / weights) if weights else _total_weight(first[0], settings)
    return round(rows) if np.isfinite(rows) else None


def _slopes_at_start(tree: Tree, settings: Settings) -> np.ndarray:
    """The gradient and the curvature of rows that aim at 0, at 1 and at 3."""
    assert settings.loss
    aims = np.array([[0.0], [1.0], [3.0]]) * np.ones(len(settings.start))
    with np.errstate(all="ignore"):
        slopes = np.array(settings.loss.slopes(np.tile(settings.start, (3, 1)), aims))
    return slopes[:, :, tree.output]


def _by_side(tree: Tree, settings: Settings) -> np.ndarray:
    """Each leaf's total weight, split as if every row had aimed at 0 or at 1."""
    if settings.loss is None or tree.weights is None:
        return np.full((len(tree.values), 2), np.nan)
    gradient, curvature = both = _slopes_at_start(tree, settings)
    straight = np.allclose(both[:, 2] - both[:, 0], 3 * (both[:, 1] - both[:, 0]), atol=0)
    if not settings.loss.classifies and np.ptp(curvature) == 0:
        return np.column_stack([tree.weights / curvature[0], 0 * tree.weights])
    divisor = gradient[0] * curvature[1] - gradient[1] * curvature[0]
    if not (divisor and (straight or settings.loss.classifies)):
        return np.full((len(tree.values), 2), np.nan)
    sums = np.column_stack([tree.gradients(), tree.weights])
    return sums @ np.array([[curvature[1], -curvature[0]], [-gradient[1], gradient[0]]]) / divisor


def _even(sides: list[np.ndarray], counts: list[np.ndarray], *, exact: bool) -> float | None:
    """The weight that every row had, if it is the same in all the leaves."""
    ratios = [one.sum(axis=1) / count for one, count in zip(sides, counts, strict=True)]
    if any(np.ptp(one) > (1e-3 if exact else 0.1) * one.mean() for one in ratios):
        return None
    mean = float(np.concatenate(ratios).mean())
    return 1.0 if abs(np.log(mean)) < (1e-3 if exact else 0.3) else mean


def _by_counts(sides: np.ndarray, counts: np.ndarray) -> tuple[tuple[float, ...], float]:
    """The two weights that best give the leaves' counts, and the relative misfit."""
    inverse = np.linalg.lstsq(sides, counts)[0]
    misfit = np.linalg.norm(sides @ inverse - counts) / np.linalg.norm(counts)
    return tuple((1 / inverse).tolist()), float(misfit)


def _divisors(sides: list[np.ndarray]) -> list[Any]:
    """The weights of which each class's totals are whole multiples, with None for 1 in each."""
    each = [(one[:, 1], one.sum(axis=1)) for one in sides]
    each = each if len(each) > 1 else [(sides[0][:, 0], each[0][1]), *each]
    largest = [_largest_divisor(totals, sizes) for totals, sizes in each]
    if not all(_are_whole(totals, sizes) for totals, sizes in each):
        return [] if None in largest else [tuple(largest)]
    whole = np.array([max(1, round(one or 1)) for one in largest], float)
    # The counts of a few leaves may share a factor by chance.
    chance = np.prod(whole ** np.array([-int(np.sum(totals > 0.5)) for totals, _ in each]))
    options = [None, tuple(whole.tolist())]
    return options[:1] if chance == 1 else options[1:] if chance < 1e-4 else options


def _largest_divisor(totals: np.ndarray, sizes: np.ndarray) -> float | None:
    """The largest number that divides all the totals, unless it might do so by chance."""
    error = _ERROR * sizes
    totals, error = totals[totals > 5 * error], error[totals > 5 * error]
    if len(totals) < 2:
        return None
    least = totals.argmin()
    tried = totals[least] / np.arange(1, _MOST_IN_SMALLEST_LEAF)
    error = error + error[least] * totals / totals[least]
    chance = np.ones(len(tried))
    for at in np.argsort(totals)[1:]:
        fits = np.abs(totals[at] - tried * (totals[at] / tried).round()) <= error[at]
        chance = (chance * np.minimum(1, 2 * error[at] / tried))[fits]
        tried = tried[fits]
    if not len(tried) or chance[0] * totals[least] / tried[0] > 0.05:
        return None
    return float(totals.sum() / (totals / tried[0]).round().sum())


def _are_whole(totals: np.ndarray, sizes: np.ndarray) -> bool:
    return bool((np.abs(totals - totals.round()) <= _ERROR * sizes).all())

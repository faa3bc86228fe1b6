"""Which rows a booster's trees saw: samples of one set, or other rows in each stage of training."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from mia_engine.models.file.boosting import losses
from mia_engine.models.file.boosting.boosted import Boosted, Tree
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.quietly import quietly
from mia_engine.models.file.sums import Candidates, Replay

# With more changes of rows than this, the rows were sampled.
MOST_STAGES = 12
# The shares of the rows to try, where trees may have seen samples and the file omits their size.
ROW_SHARES = (1.0, 0.8, 0.9, 0.7, 0.5, 0.6, 0.75, 0.85, 0.95, 0.65, 0.55, 0.4, 0.3, 0.2, 0.1)


def rows_sampled(sizes: np.ndarray, share: float) -> float | None:
    """How many rows gave samples of these sizes, if that is known to within about 1%."""
    error = np.sqrt((1 - share) / np.nansum(sizes))
    return float(np.nanmean(sizes)) / share if error < 0.005 else None


def gradient_jumps(trees: Sequence[Tree], loss: losses.Loss | None) -> list[int]:
    """The trees whose sum of gradients cannot have followed from the tree before, on its rows.

    This takes one tree a round, and finds nothing for any loss but the two commonest.
    """
    if loss is None or loss.name not in (losses.squared().name, losses.logistic().name):
        return []
    found = []
    for at, (tree, following) in enumerate(pairwise(trees), 1):
        if tree.steps is None or tree.weights is None:
            continue
        leaf = np.isfinite(tree.values)
        values, weights, sums = tree.values[leaf], tree.weights[leaf], tree.gradients()[leaf]
        later = following.gradients()[np.isfinite(following.values)]
        allowed = 1e-3 * np.abs(sums).sum() + 1e-6 * weights.sum()
        if loss.name == losses.logistic().name:
            allowed += weights @ (np.expm1(np.abs(values)) - np.abs(values))
        if abs(later.sum() - sums.sum() - weights @ values) > allowed:
            found.append(at)
    return found


def staged(
    part: FilePart,
    describe: Callable[[Candidates], Boosted],
    starts: Sequence[int],
    rounds: int,
) -> list[FilePart]:
    """The part with its sums. If new rows came in at some `starts`, there is a part for each."""
    spans = list(pairwise([0, *starts, rounds]))
    if len(spans) == 1:
        return [replace(part, sums=partial(_sums, lambda one: describe(one).sums(one)))]
    return [
        replace(
            part,
            name=f"{part.name}, rounds {first + 1:,} to {end:,}",
            held=() if first else part.held,
            sums=partial(_sums, partial(_of_stage, describe, spans, at)),
        )
        for at, (first, end) in enumerate(spans)
    ]


def _sums(replay: Callable[[Candidates], Replay], candidates: Candidates) -> Replay:
    return quietly("The records could not be passed down its trees", replay, candidates)


def _of_stage(
    describe: Callable[[Candidates], Boosted],
    spans: Sequence[tuple[int, int]],
    at: int,
    candidates: Candidates,
) -> Replay:
    whole = describe(candidates)
    earlier, count = (one * whole.per_round for one in spans[at])
    counts = [whole.trees[first * whole.per_round].counts for first, _ in spans]
    sizes = np.array([1.0 if one is None else np.nansum(one) or 1.0 for one in counts])
    trained_on = None if at else whole.trained_on
    if sizes[at] > 1:
        trained_on = float(sizes[at]) if whole.settings.row_share == 1 else None
    stage = replace(
        whole,
        trees=whole.trees[:count],
        leaves=lambda rows: np.reshape(whole.leaves(rows), (-1, len(whole.trees)))[:, :count],
        earlier=earlier,
        trained_on=trained_on,
        notes=(*whole.notes, "Its training went on with other rows, so each stage was solved."),
    )
    return replace(stage.sums(candidates), share=float(sizes[at] / sizes.sum()))

"""What scikit-learn's trees keep of single training rows: split points and out-of-bag answers."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from mia_engine.models.file.forest.halfway import Forks, halfway_points
from mia_engine.models.file.forest.sklearn_trees import Leaves, as_trees_take
from mia_engine.models.file.parts import Held
from mia_engine.models.file.sums import Candidates

_MOST_CELLS = 20_000_000


def split_points(model: Any, trees: Sequence[Leaves]) -> tuple[Held, ...]:
    """A tree splits a node halfway between two of its rows, unless it draws splits at random."""
    forks = (_forks(one) for one in trees if one.tree.splitter == "best")
    return halfway_points(forks, partial(as_trees_take, model))


def _forks(tree: Leaves) -> Forks:
    nodes = tree.tree.tree_
    inner = np.flatnonzero(nodes.children_left >= 0)
    columns = nodes.feature[inner] if tree.columns is None else tree.columns[nodes.feature[inner]]

    def passed(numbers: Any) -> tuple[np.ndarray, np.ndarray]:
        paths = nodes.decision_path(tree.own(numbers))[:, inner].tocoo()
        return paths.row, paths.col

    return Forks(columns, nodes.threshold[inner], passed)


def out_of_bag(model: Any, trees: Sequence[Leaves]) -> tuple[Held, ...]:
    """With `oob_score`, each training row's answer from the trees that did not draw it."""
    answers = getattr(model, "oob_decision_function_", getattr(model, "oob_prediction_", None))
    if answers is None:
        return ()
    answers = np.reshape(answers, (len(answers), -1))
    match = partial(_answered_so, model, trees, answers)
    return (Held("out-of-bag predictions, one for each training row", answers, match),)


def _answered_so(
    model: Any, trees: Sequence[Leaves], answers: np.ndarray, candidates: Candidates
) -> np.ndarray:
    """The trees' seeds show which of them left out the row in each place. Ask them of everyone."""
    left_out = np.ones((len(answers), len(trees)))
    for at, drawn in enumerate(_drawn_rows(model)):
        left_out[drawn, at] = 0
    # One mixture of the classes tells answers apart as well as all of them do.
    mix = np.sqrt(2.0 + np.arange(answers.shape[1]) * np.pi)
    numbers = as_trees_take(model, candidates.rows)
    said = np.array([(one.values @ mix)[one.reached(numbers)] for one in trees])
    totals, error = answers @ mix * left_out.sum(axis=1), 1e-13 * len(trees) * np.abs(said).max()
    places, sharing = np.full(said.shape[1], -1), np.full(said.shape[1], np.inf)
    asked, size = np.flatnonzero(left_out.any(axis=1)), max(1, _MOST_CELLS // 4 // len(places))
    for start in range(0, len(asked), size):
        block = asked[start : start + size]
        same = np.abs(left_out[block] @ said - totals[block, None]) <= error
        # An answer that many would get says little, so each record takes its rarest.
        shared = np.where(same, same.sum(axis=1, keepdims=True), np.inf)
        rarest = shared.min(axis=0)
        better = rarest < sharing
        places[better], sharing[better] = block[shared.argmin(axis=0)[better]], rarest[better]
    # Those who share a place would not all choose it, which would make it look rarer than it is.
    chosen = np.bincount(places + 1)[places + 1]
    return np.where(chosen == sharing, places, -1)


def _drawn_rows(model: Any) -> Any:
    """The training rows that each tree drew, as its out-of-bag answers had them."""
    if not hasattr(model, "samplers_"):
        return model.estimators_samples_
    # imbalanced-learn asks a tree only of rows that its sampler took and its bootstrap did not.
    everyone, drawn = np.arange(len(model.oob_decision_function_)), []
    for tree, sampler in zip(model.estimators_, model.samplers_, strict=True):
        taken = sampler.sample_indices_
        inside = np.random.RandomState(tree.random_state).randint(0, len(taken), len(taken))
        drawn.append(np.setdiff1d(everyone, np.delete(taken, inside)))
    return drawn

"""What scikit-learn's trees keep of single training rows: split points and out-of-bag answers."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from mia_engine.models.file.forest.sklearn_trees import Leaves, as_trees_take
from mia_engine.models.file.parts import Held
from mia_engine.models.file.sums import Candidates
from mia_engine.models.file.values.matching import column_of, pairs

# Later trees repeat the rows that these name.
_MOST_TREES = 100
# The two rows around a split point are looked for among this many of the nearest.
_NEAREST = 12
_MOST_CELLS = 20_000_000


def split_points(model: Any, trees: Sequence[Leaves]) -> tuple[Held, ...]:
    """A tree splits a node halfway between two of its rows, unless it draws splits at random.

    Each split point is listed twice, for the row below it and for the one above.
    """
    trees = [one for one in trees[:_MOST_TREES] if one.tree.splitter == "best"]
    points = [one.tree.tree_.threshold[one.tree.tree_.children_left >= 0] for one in trees]
    if not sum(map(len, points)):
        return ()
    what = "split points, each halfway between two rows' values"
    return (Held(what, np.repeat(np.concatenate(points), 2), partial(_around, model, trees)),)


def _around(model: Any, trees: Sequence[Leaves], candidates: Candidates) -> Any:
    """Marks the candidates whose value is one of the two, and is no other candidate's."""
    numbers = as_trees_take(model, candidates.rows)
    used = np.unique(np.concatenate([_split_columns(one) for one in trees]))
    lone = _lone_cells(numbers, used[used >= 0])
    records, places, start = [], [], 0
    for one in trees:
        inner, columns = one.tree.tree_.children_left >= 0, _split_columns(one)
        paths = one.tree.tree_.decision_path(one.own(numbers)).tocoo()
        wanted = (inner & (np.diff(lone.indptr) > 0)[columns])[paths.col]
        record, node = paths.row[wanted], paths.col[wanted]
        if len(record):
            gaps = np.ravel(np.asarray(numbers[record, columns[node]], float))
            gaps -= one.tree.tree_.threshold[node]
            found = _halfway(node, gaps)
            found = found[lone[record[found], columns[node[found]]]] if len(found) else found
            records.append(record[found])
            places.append(start + 2 * (np.cumsum(inner) - 1)[node[found]] + (gaps[found] > 0))
        start += 2 * int(inner.sum())
    return pairs(records, places, (numbers.shape[0], start))


def _split_columns(tree: Leaves) -> np.ndarray:
    """Each node's column among the model's, or -1 for a leaf."""
    own = np.maximum(tree.tree.tree_.feature, -1)
    return own if tree.columns is None else np.where(own < 0, -1, tree.columns[own])


def _lone_cells(numbers: Any, columns: np.ndarray) -> sparse.csc_array:
    """Marks the cells of these columns whose value is in no other row."""
    by_column, records = numbers.tocsc() if sparse.issparse(numbers) else numbers, []
    for at in columns:
        _, first, counts = np.unique(
            column_of(by_column, at), return_index=True, return_counts=True
        )
        records.append(first[counts == 1])
    places = [np.full(len(one), at) for one, at in zip(records, columns, strict=True)]
    return sparse.csc_array(pairs(records, places, numbers.shape), dtype=bool)


def _halfway(node: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """The entries that are equally far below and above a node's split, if just one pair is."""
    order = np.lexsort((gaps > 0, np.abs(gaps), node))
    node, gaps = node[order], gaps[order]
    near = np.arange(len(node)) - np.searchsorted(node, node) < _NEAREST
    lower = np.flatnonzero(
        (node[1:] == node[:-1]) & (gaps[1:] == -gaps[:-1]) & (gaps[1:] > 0) & near[1:]
    )
    lower = lower[np.bincount(node[lower])[node[lower]] == 1]
    return order[np.concatenate([lower, lower + 1])]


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

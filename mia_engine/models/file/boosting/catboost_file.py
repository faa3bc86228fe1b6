"""What a CatBoost model holds: its leaves' sums, its borders, and its tables of categories."""

import heapq
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.models.adapters.catboost_rows import pool_of, typed
from mia_engine.models.file.boosting.catboost_json import as_json, hashed_text, hashes_in, keys_of
from mia_engine.models.file.boosting.catboost_sums import Reached, class_weights, leaf_batches
from mia_engine.models.file.leaves import (
    COUNT_ROUNDING,
)
from mia_engine.models.file.parts import FilePart, Held
from mia_engine.models.file.quietly import quietly
from mia_engine.models.file.sums import Batch, Candidates, Choice, Replay, UnreadError, kinds_of
from mia_engine.models.file.values.matching import column_of, numbers_held

_NAME = "CatBoost trees"
_HOLDS = "How many training rows reach each leaf, and the borders of each column's bins."
_TABLES = " It also has hashes of the categories, with each one's count of rows and outcomes."
_UNUSED_KEY = np.uint64(2**64 - 1)
_MERGED = (
    "CatBoost gives each training row its own statistic of a category, which cannot be replayed. "
    "So leaves that only such a statistic parts were counted together."
)
_OWN_WEIGHTS = "Its rows had weights that the file does not keep."

# A split as the file has it: a border of a column of numbers, a category, or a statistic's border.
_Split = Mapping[str, Any]


def catboost_part(model: Any) -> FilePart:
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        holds = f"{_HOLDS} It also has the words of its texts, or the rows' embeddings."
        return FilePart(_NAME, holds, unread="CatBoost cannot write out texts or embeddings.")
    try:
        return quietly("It could not be read", _read, model)
    except UnreadError as error:
        return FilePart(_NAME, _HOLDS, unread=str(error))


@dataclass(frozen=True)
class _Tree:
    """Its leaves, with those together that only a category's statistic parts.

    An oblivious tree has a list of `splits`, and any other has a `root`. Merged leaves have no
    `values`.
    """

    splits: Sequence[_Split]
    root: Mapping[str, Any] | None
    counts: np.ndarray
    values: np.ndarray | None


@dataclass(frozen=True)
class _Table:
    """For each combination of some `elements`, its key and its count of rows, maybe by class."""

    elements: Sequence[_Split]
    keys: pd.Index
    counts: np.ndarray


class _Columns:
    """Turns rows into what the splits compare: 32-bit numbers, and the hashes of categories."""

    def __init__(self, model: Any, about: Mapping[str, Any]) -> None:
        self._model, self._categorical = model, model.get_cat_feature_indices()
        # A column that has no border is in no split.
        self.numeric = [one for one in about.get("float_features", []) if one["borders"]]
        self._hashes: dict[str, int] = {}

    def numbers(self, rows: Any) -> np.ndarray:
        rows = self._typed(rows)
        numbers = np.empty((rows.shape[0], len(self.numeric)), np.float32, order="F")
        for at, about in enumerate(self.numeric):
            cells = column_of(rows, about["flat_feature_index"])
            numbers[:, at] = pd.Series(cells).to_numpy(np.float32, na_value=np.nan)
            if about["nan_value_treatment"] == "AsTrue":
                numbers[np.isnan(numbers[:, at]), at] = np.inf
        return numbers

    def hashes(self, rows: Any, at: int) -> np.ndarray:
        cells = pd.Series(column_of(rows, self._categorical[at])).astype(object)
        codes, words = pd.factorize(cells.map(hashed_text))
        if not self._hashes.keys() >= set(words):
            pool = pool_of(self._categorical, [], self._typed(rows))
            self._hashes |= hashes_in(as_json(self._model, pool))
        return np.array([self._hashes[one] for one in words], np.int64)[codes]

    def all_of(self, rows: Any) -> "_Cells":
        hashes = [self.hashes(rows, at) for at in range(len(self._categorical))]
        places = {one["feature_index"]: at for at, one in enumerate(self.numeric)}
        return _Cells(self.numbers(rows), places, hashes)

    def _typed(self, rows: Any) -> Any:
        if hasattr(rows, "tocsc"):
            return rows.tocsc()
        own = rows.copy() if isinstance(rows, pd.DataFrame) else np.asarray(rows)
        return typed(own, self._categorical, [])


@dataclass(frozen=True)
class _Cells:
    numbers: np.ndarray
    places: Mapping[int, int]
    hashes: Sequence[np.ndarray]

    def side(self, split: _Split) -> np.ndarray:
        """Whether each row takes a split's right side. For a whole category, it is the hash."""
        if "float_feature_index" in split:
            at = self.places[split["float_feature_index"]]
            return self.numbers[:, at] > np.float32(split["border"])
        if "keys" in split:
            keys = keys_of(map(self.side, split["elements"]))
            return split["right"][split["keys"].get_indexer(keys)]
        hashes = self.hashes[split["cat_feature_index"]]
        return hashes == split["value"] if "value" in split else hashes

    def leaves(self, tree: _Tree) -> np.ndarray:
        leaf = np.zeros(len(self.numbers), np.intp)
        for bit, split in enumerate(tree.splits):
            leaf += self.side(split) * (1 << bit)
        if tree.root:
            for at, rows in enumerate(self._ends(tree.root, np.arange(len(leaf)))):
                leaf[rows] = at
        return leaf

    def _ends(self, node: Mapping[str, Any], rows: np.ndarray) -> Iterator[np.ndarray]:
        if not _is_followed(node.get("split")):
            yield rows
            return
        right = self.side(node["split"])[rows]
        yield from self._ends(node["left"], rows[~right])
        yield from self._ends(node["right"], rows[right])


def _read(model: Any) -> FilePart:
    held = as_json(model)
    about, params = held["features_info"], held["model_info"].get("params", {})
    counters = dict(_counters(held))
    trees = [_oblivious(one, counters) for one in held.get("oblivious_trees", [])]
    trees += [_uneven(one) for one in held.get("trees", [])]
    sizes = np.array([one.counts.sum() for one in trees])
    if not (len(sizes) and sizes.min() > 0 and min(one.counts.min() for one in trees) >= 0):
        raise UnreadError("A tree is damaged, or has lost its counts of rows.")
    tables, columns = _tables(held.get("ctr_data", {}), len(model.classes_)), _Columns(model, about)
    borders = [one["borders"] for one in columns.numeric]
    values = [numbers_held("borders of bins", borders, steps=2, cells=columns.numbers)]
    values += _categories(tables, columns, about, params)
    # A pruned table adds the rows that it drops to one of those that it keeps.
    whole = [] if _is_pruned(params) else tables
    if params.get("cat_feature_params", {}).get("counter_calc_method") == "Full":
        # Its counters also count the rows that it was evaluated on.
        whole = [one for one in whole if one.counts.shape[1] > 1]
    return FilePart(
        _NAME,
        _HOLDS + _TABLES * bool(tables),
        held=tuple(values),
        sums=partial(_replay, params, held["scale_and_bias"], trees, whole, columns),
        averages=sum(one.counts.size for one in tables) - sum(one.counts.size for one in whole),
    )


def _is_followed(split: _Split | None) -> bool:
    return split is not None and split["split_type"] in ("FloatFeature", "OneHotFeature", "Counter")


def _counters(held: Mapping[str, Any]) -> Iterator[tuple[int, _Split]]:
    """The splits on how common a category is, by their numbers. All its rows had one statistic."""
    about = held["features_info"]
    first = sum(len(one["borders"] or []) for one in about.get("float_features", []))
    first += sum(len(one.get("values", [])) for one in about.get("categorical_features", []))
    for one in about.get("ctrs", []):
        if one["ctr_type"] == "Counter":
            table = held["ctr_data"][one["identifier"]]
            keys, counts = _entries(table)
            whole = table["counter_denominator"] + one["prior_denomerator"]
            shares = np.float32(np.append(counts, 0) + one["prior_numerator"]) / np.float32(whole)
            scaled = (shares + np.float32(one["shift"])) * np.float32(one["scale"])
            for at, border in enumerate(one["borders"], first):
                sides = {"elements": one["elements"], "keys": keys, "right": scaled > border}
                yield at, {"split_type": "Counter", **sides}
        first += len(one["borders"])


def _entries(table: Mapping[str, Any]) -> tuple[pd.Index, np.ndarray]:
    """A table's keys, with a row of numbers for each."""
    stride, flat = table["hash_stride"], table["hash_map"]
    keys = np.array([int(one) for one in flat[::stride]], np.uint64)
    counts = np.column_stack([flat[at::stride] for at in range(1, stride)]).astype(float)
    return pd.Index(keys[keys != _UNUSED_KEY]), counts[keys != _UNUSED_KEY]


def _oblivious(tree: Mapping[str, Any], counters: Mapping[int, _Split]) -> _Tree:
    splits = [counters.get(one["split_index"], one) for one in tree["splits"] or []]
    counts = np.array(tree["leaf_weights"], float)
    values = np.reshape(tree["leaf_values"], (2 ** len(splits), -1))
    # The first split is the lowest bit of a leaf's number, and so the last axis.
    merged = tuple(at for at, one in enumerate(splits[::-1]) if not _is_followed(one))
    counts = counts.reshape((2,) * len(splits)).sum(axis=merged).ravel()
    return _Tree(list(filter(_is_followed, splits)), None, counts, None if merged else values)


def _uneven(root: Mapping[str, Any]) -> _Tree:
    def ends(node: Mapping[str, Any]) -> list[Mapping[str, Any]]:
        followed = _is_followed(node.get("split"))
        return ends(node["left"]) + ends(node["right"]) if followed else [node]

    def count(node: Mapping[str, Any]) -> float:
        return count(node["left"]) + count(node["right"]) if "split" in node else node["weight"]

    last = ends(root)
    values = None if any("split" in one for one in last) else np.array([a["value"] for a in last])
    return _Tree((), root, np.array(list(map(count, last)), float), values)


def _tables(statistics: Mapping[str, Any], classes: int) -> list[_Table]:
    """One table for each combination: the one that counts each class apart, if any does."""
    found: dict[str, _Table] = {}
    for name, table in statistics.items():
        about, (keys, counts) = json.loads(name), _entries(table)
        if about["type"].endswith("MeanValue"):
            counts = counts[:, 1:]
        elif counts.shape[1] != classes:
            # A regression's labels are cut at a border that the file omits.
            counts = counts.sum(axis=1, keepdims=True)
        combination = json.dumps(about["identifier"])
        if combination not in found or counts.shape[1] > 1:
            found[combination] = _Table(about["identifier"], keys, counts)
    return list(found.values())


def _categories(
    tables: Sequence[_Table], columns: _Columns, about: Mapping[str, Any], params: Mapping[str, Any]
) -> Iterator[Held]:
    def places(at: int, keys: pd.Index, candidates: Candidates) -> np.ndarray:
        return keys.get_indexer(keys_of([columns.hashes(candidates.rows, at)]))

    for at, column in enumerate(about.get("categorical_features", [])):
        what = f"hashes of the categories of {column['feature_id'] or column['flat_feature_index']}"
        alone = [{"cat_feature_index": at, "combination_element": "cat_feature_value"}]
        if table := next((one for one in tables if one.elements == alone), None):
            counts = table.counts.sum(axis=1)
            outcomes = table.counts / counts[:, None] if table.counts.shape[1] > 1 else None
            match = partial(places, at, table.keys)
            if _is_pruned(params):
                yield Held(what, table.keys, match)
            else:
                yield Held(what, table.keys, match, True, outcomes, counts=counts)
        elif "values" in column:
            keys = pd.Index(keys_of([np.array(column["values"])]))
            yield Held(what, column["values"], partial(places, at, keys))


def _is_pruned(params: Mapping[str, Any]) -> bool:
    """Whether its tables keep only the commonest categories."""
    return params.get("cat_feature_params", {}).get("ctr_leaf_count_limit", 2**64) < 2**63


def _replay(
    params: Mapping[str, Any],
    scale_and_bias: tuple[float, Sequence[float]],
    trees: Sequence[_Tree],
    tables: Sequence[_Table],
    columns: _Columns,
    candidates: Candidates,
) -> Replay:
    cells, (scale, start) = columns.all_of(candidates.rows), scale_and_bias
    merged = any(one.values is None for one in trees)
    unweighted = class_weights(params) is None and candidates.weights is None
    own_weights = unweighted and any((one.counts % 1).any() for one in trees[:10])
    size = float(trees[0].counts.sum()) if unweighted and not own_weights else None
    if tables:
        size = float(tables[0].counts.sum())
    # Trees and tables take turns by their numbers of sums, since a solver may use only the first.
    turns = heapq.merge(
        ((end, True) for end in accumulate(len(one.counts) for one in trees)),
        ((end, False) for end in accumulate(one.counts.size for one in tables)),
    )
    order = [is_tree for _, is_tree in turns]

    def batches(_: Choice) -> Iterator[Batch]:
        followed = scale == 1 and not own_weights
        reached = (
            Reached(cells.leaves(a), a.counts, a.values if followed else None) for a in trees
        )
        of_trees = leaf_batches(params, reached, start, candidates)
        of_tables = (_counted(one, cells, candidates.labels) for one in tables)
        return (next(of_trees if is_tree else of_tables) for is_tree in order)

    notes, inexact = (_MERGED,) * merged, _OWN_WEIGHTS * own_weights
    share = 1 - params.get("data_processing_options", {}).get("eval_fraction", 0)
    return Replay(batches, len(order), trained_on=size, notes=notes, share=share, inexact=inexact)


def _counted(table: _Table, cells: _Cells, labels: np.ndarray) -> Batch:
    """A combination that the table lacks has no training row."""
    width = table.counts.shape[1]
    leaf = table.keys.get_indexer(keys_of(map(cells.side, table.elements)))
    totals = np.vstack([np.zeros(width), table.counts])
    terms = np.ones((len(leaf), 1))
    if width > 1:
        terms = np.column_stack([terms, labels[:, None] == np.arange(1, width)])
        totals[:, 0] = totals.sum(axis=1)
    return Batch(leaf + 1, terms, totals, COUNT_ROUNDING, kinds_of(count=1, weight=width - 1))

"""CatBoost's trees, as far as a row can be followed down them without its training."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.models.adapters.catboost_rows import pool_of, typed
from mia_engine.models.booster_formats import catboost_json
from mia_engine.models.file.boosting.catboost_hashes import (
    entries_of,
    hashed_text,
    hashes_in,
    keys_of,
)
from mia_engine.models.file.sums import UnreadError
from mia_engine.models.file.values.matching import column_of

# A split as the file has it: a border of a column of numbers, a category, or a statistic's border.
Split = Mapping[str, Any]


@dataclass(frozen=True)
class Tree:
    """Its leaves, with those together that only a category's statistic parts.

    An oblivious tree has a list of `splits`, and any other has a `root`. Merged leaves have no
    `values`.
    """

    splits: Sequence[Split]
    root: Mapping[str, Any] | None
    counts: np.ndarray
    values: np.ndarray | None


class Columns:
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
            self._hashes |= hashes_in(catboost_json(self._model, pool))
        return np.array([self._hashes[one] for one in words], np.int64)[codes]

    def all_of(self, rows: Any) -> "Cells":
        hashes = [self.hashes(rows, at) for at in range(len(self._categorical))]
        places = {one["feature_index"]: at for at, one in enumerate(self.numeric)}
        return Cells(self.numbers(rows), places, hashes)

    def _typed(self, rows: Any) -> Any:
        if hasattr(rows, "tocsc"):
            return rows.tocsc()
        own = rows.copy() if isinstance(rows, pd.DataFrame) else np.asarray(rows)
        return typed(own, self._categorical, [])


@dataclass(frozen=True)
class Cells:
    """The candidates as the splits compare them. `places` has each column's among the `numbers`."""

    numbers: np.ndarray
    places: Mapping[int, int]
    hashes: Sequence[np.ndarray]

    def side(self, split: Split) -> np.ndarray:
        """Whether each row takes a split's right side. For a whole category, it is the hash."""
        if "float_feature_index" in split:
            at = self.places[split["float_feature_index"]]
            return self.numbers[:, at] > np.float32(split["border"])
        if "keys" in split:
            keys = keys_of(map(self.side, split["elements"]))
            return split["right"][split["keys"].get_indexer(keys)]
        hashes = self.hashes[split["cat_feature_index"]]
        return hashes == split["value"] if "value" in split else hashes

    def leaves(self, tree: Tree) -> np.ndarray:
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


def trees_of(held: Mapping[str, Any]) -> list[Tree]:
    """The trees in a model's JSON."""
    counters = dict(_counters(held))
    trees = [_oblivious(one, counters) for one in held.get("oblivious_trees", [])]
    trees += [_uneven(one) for one in held.get("trees", [])]
    if not (trees and all(one.counts.sum() > 0 and one.counts.min() >= 0 for one in trees)):
        raise UnreadError("A tree is damaged, or has lost its counts of rows.")
    return trees


def _is_followed(split: Split | None) -> bool:
    return split is not None and split["split_type"] in ("FloatFeature", "OneHotFeature", "Counter")


def _counters(held: Mapping[str, Any]) -> Iterator[tuple[int, Split]]:
    """The splits on how common a category is, by their numbers. All its rows had one statistic."""
    about = held["features_info"]
    first = sum(len(one["borders"] or []) for one in about.get("float_features", []))
    first += sum(len(one.get("values", [])) for one in about.get("categorical_features", []))
    for one in about.get("ctrs", []):
        if one["ctr_type"] == "Counter":
            table = held["ctr_data"][one["identifier"]]
            keys, counts = entries_of(table)
            whole = table["counter_denominator"] + one["prior_denomerator"]
            shares = np.float32(np.append(counts, 0) + one["prior_numerator"]) / np.float32(whole)
            scaled = (shares + np.float32(one["shift"])) * np.float32(one["scale"])
            for at, border in enumerate(one["borders"], first):
                sides = {"elements": one["elements"], "keys": keys, "right": scaled > border}
                yield at, {"split_type": "Counter", **sides}
        first += len(one["borders"])


def _oblivious(tree: Mapping[str, Any], counters: Mapping[int, Split]) -> Tree:
    splits = [counters.get(one["split_index"], one) for one in tree["splits"] or []]
    counts = np.array(tree["leaf_weights"], float)
    values = np.reshape(tree["leaf_values"], (2 ** len(splits), -1))
    # The first split is the lowest bit of a leaf's number, and so the last axis.
    merged = tuple(at for at, one in enumerate(splits[::-1]) if not _is_followed(one))
    counts = counts.reshape((2,) * len(splits)).sum(axis=merged).ravel()
    return Tree(list(filter(_is_followed, splits)), None, counts, None if merged else values)


def _uneven(root: Mapping[str, Any]) -> Tree:
    def ends(node: Mapping[str, Any]) -> list[Mapping[str, Any]]:
        followed = _is_followed(node.get("split"))
        return ends(node["left"]) + ends(node["right"]) if followed else [node]

    def count(node: Mapping[str, Any]) -> float:
        return count(node["left"]) + count(node["right"]) if "split" in node else node["weight"]

    last = ends(root)
    values = None if any("split" in one for one in last) else np.array([a["value"] for a in last])
    return Tree((), root, np.array(list(map(count, last)), float), values)

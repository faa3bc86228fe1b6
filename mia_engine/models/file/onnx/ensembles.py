"""The leaves of an ONNX node that holds trees, and a copy of it that says which a row reaches."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from onnx import helper, numpy_helper
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from mia_engine.models.adapters.onnx_graph import attributes
from mia_engine.models.file.onnx.wiring import Node, array
from mia_engine.models.file.sums import UnreadError

OPERATORS = ("TreeEnsembleClassifier", "TreeEnsembleRegressor", "TreeEnsemble")
# The newest operator gives these by their place in the list.
_MODES = ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ", "MEMBER")
_TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")
_AGGREGATES = ("AVERAGE", "SUM", "MIN", "MAX")
_DAMAGED = "A tree is damaged: its nodes do not all lead from one root to leaves."


@dataclass(frozen=True)
class Leaves:
    """One tree's `values`, with a row for each leaf and a column for each of its `outputs`."""

    values: np.ndarray
    outputs: np.ndarray


@dataclass(frozen=True)
class Ensemble:
    """The trees of one node.

    Its raw scores are the `start` plus the leaves' values, and then go through a `transform`.
    The `probe` is a node that gives each row's leaf in each tree. `splits` has the `mode`, the
    `column` and the `value` of each, and the places of the splits that follow if it is `true` or
    `false`, or -1 for a leaf. An `averaged` one's values are already divided.
    """

    node: Node
    trees: list[Leaves]
    start: np.ndarray | None
    transform: str
    averaged: bool
    probe: Node
    splits: pd.DataFrame

    @property
    def width(self) -> int:
        return 1 + max(int(tree.outputs.max()) for tree in self.trees)

    def raw(self, reached: np.ndarray) -> np.ndarray:
        raw = np.zeros((len(reached), self.width))
        for tree, leaf in zip(self.trees, reached.T, strict=False):
            raw[:, tree.outputs] += tree.values[leaf]
        return raw if self.start is None else raw + self.start[-self.width :]

    def check(self, raw: np.ndarray, answers: np.ndarray) -> None:
        """Refuse raw scores that do not give the node's real answers."""
        if self.transform == "SOFTMAX":
            raw = special.softmax(raw, axis=1)
        elif self.transform == "LOGISTIC":
            raw = special.expit(raw)
        if not np.allclose(raw, answers[:, -self.width :], 1e-3, 1e-4 * np.abs(raw).max()):
            raise UnreadError("Its leaves' values do not add up to its answers.")


def ensemble_of(node: Node) -> Ensemble:
    settings = attributes(node)
    is_newest = node.op_type == "TreeEnsemble"
    if is_newest:
        transform = _TRANSFORMS[settings.get("post_transform", 0)]
        aggregate = _AGGREGATES[settings.get("aggregate_function", 1)]
    else:
        transform = settings.get("post_transform", b"NONE").decode()
        aggregate = settings.get("aggregate_function", b"SUM").decode()
    if transform not in _TRANSFORMS[:3] or aggregate not in _AGGREGATES[:2]:
        raise UnreadError("Its trees' values are combined in a way that cannot be replayed.")
    entries, splits = (_newest if is_newest else _older)(settings)
    if entries.empty or not np.isfinite(entries["value"]).all():
        raise UnreadError("A tree is damaged: its leaves have no values.")
    count = entries["tree"].nunique()
    if aggregate == "AVERAGE":
        entries["value"] /= count
    trees, places = [], np.empty(len(entries), int)
    # To split by several categories, LightGBM's converter copies the branch for each of them.
    copied = (splits["mode"] == "EQ").any() and not (splits["mode"] == "LT").any()
    leaf, output, value = (entries[name].to_numpy() for name in ("leaf", "output", "value"))
    for _, own in sorted(entries.groupby("tree").indices.items()):
        tree, places[own] = _leaves(leaf[own], output[own], value[own], copied)
        trees.append(tree)
    entries = entries.assign(place=places, column=pd.factorize(entries["tree"], sort=True)[0])
    start = _listed(settings, "base_values").astype(float)
    probe = _probe(node, settings, entries, count)
    averaged = aggregate == "AVERAGE"
    return Ensemble(node, trees, start if len(start) else None, transform, averaged, probe, splits)


def _leaves(
    leaves: np.ndarray, outputs: np.ndarray, weights: np.ndarray, copied: bool
) -> tuple[Leaves, np.ndarray]:
    """One tree, and the place in it of each weight's leaf."""
    (_, places), (own, columns) = (np.unique(one, return_inverse=True) for one in (leaves, outputs))
    values = np.zeros((places.max() + 1, len(own)))
    np.add.at(values, (places, columns), weights)
    if copied:
        values, same = np.unique(values, axis=0, return_inverse=True)
        places = same.ravel()[places]
    return Leaves(values, own), places


def _older(settings: Mapping[str, Any]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every weight of a leaf, and every split."""
    trees, nodes = array(settings["nodes_treeids"]), array(settings["nodes_nodeids"])
    known = pd.MultiIndex.from_arrays([trees, nodes])
    if not known.is_unique:
        raise UnreadError(_DAMAGED)
    modes = pd.Series(settings["nodes_modes"])
    inner = np.flatnonzero(modes != b"LEAF")

    def places(trees: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        return known.get_indexer(pd.MultiIndex.from_arrays([trees, nodes]))

    sides = (array(settings[f"nodes_{side}nodeids"])[inner] for side in ("true", "false"))
    children = [places(trees[inner], one) for one in sides]
    _trees_of(inner, children, len(known), len(set(trees)))
    kind = "class" if "class_treeids" in settings else "target"
    tree, leaf = array(settings[f"{kind}_treeids"]), array(settings[f"{kind}_nodeids"])
    if not np.array_equal(np.unique(places(tree, leaf)), np.flatnonzero(modes == b"LEAF")):
        raise UnreadError("A tree is damaged: its values are not those of its leaves.")
    values = _listed(settings, f"{kind}_weights").astype(float)
    entries = {"tree": tree, "leaf": leaf, "output": settings[f"{kind}_ids"], "value": values}
    named = modes.iloc[inner].map({f"BRANCH_{one}".encode(): one for one in _MODES})
    columns, limits = array(settings["nodes_featureids"]), _listed(settings, "nodes_values")
    splits = {"mode": named.to_numpy(), "column": columns[inner], "value": limits[inner]}
    return pd.DataFrame(entries), pd.DataFrame(splits | _next_splits(inner, children))


def _newest(settings: Mapping[str, Any]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """As `_older`, for the operator that lists splits and leaves apart."""
    values, limits = array(settings["leaf_weights"]).astype(float), array(settings["nodes_splits"])
    children = []
    for side in ("true", "false"):
        places, is_leaf = (array(settings[f"nodes_{side}{one}"]) for one in ("nodeids", "leafs"))
        exists = (places >= 0) & (places < np.where(is_leaf, len(values), len(limits)))
        children.append(np.where(exists, places + len(limits) * (is_leaf != 0), -1))
    roots = array(settings["tree_roots"])
    groups = _trees_of(np.arange(len(limits)), children, len(limits) + len(values), len(roots))
    tree = pd.Index(groups[roots]).get_indexer(groups[len(limits) :])
    leaf, output = np.arange(len(values)), settings["leaf_targetids"]
    modes = np.array(_MODES)[array(settings["nodes_modes"])]
    splits = {"mode": modes, "column": settings["nodes_featureids"], "value": limits}
    entries = {"tree": tree, "leaf": leaf, "output": output, "value": values}
    below = _next_splits(np.arange(len(limits)), children)
    return pd.DataFrame(entries), pd.DataFrame(splits | below)


def _next_splits(inner: np.ndarray, children: list[np.ndarray]) -> dict[str, np.ndarray]:
    return dict(zip(("true", "false"), map(pd.Index(inner).get_indexer, children), strict=True))


def _trees_of(inner: np.ndarray, children: list[np.ndarray], nodes: int, trees: int) -> np.ndarray:
    """A number for each node, equal within a tree. Refuses a missing child, or a cycle."""
    above, below = np.tile(inner, 2), np.concatenate(children)
    if (below < 0).any() or (above == below).any():
        raise UnreadError(_DAMAGED)
    edges = sparse.csr_matrix((np.ones(len(above)), (above, below)), (nodes, nodes))
    count, groups = connected_components(edges, connection="weak")
    roots = nodes - len(np.unique(below))
    if not count == roots == trees or connected_components(edges, connection="strong")[0] < nodes:
        raise UnreadError(_DAMAGED)
    return np.asarray(groups)


def _probe(node: Node, settings: Mapping[str, Any], entries: pd.DataFrame, count: int) -> Node:
    """The node with an output for each tree, in which each leaf answers with its own place."""
    outputs, own = [f"{node.output[-1]} leaves"], entries.drop_duplicates(["tree", "leaf"])
    changed: dict[str, Any] = {"n_targets": count}
    if node.op_type == "TreeEnsemble":
        places = own["place"].to_numpy(array(settings["leaf_weights"]).dtype)
        changed |= {"leaf_targetids": own["column"], "leaf_weights": places}
    else:
        kind = "class" if node.op_type == "TreeEnsembleClassifier" else "target"
        if kind == "class":
            # With two classes, it would work one score out from the other.
            changed = {"classlabels_int64s": np.arange(max(3, count))}
            outputs.insert(0, f"{node.output[0]} unused")
        changed |= {
            f"{kind}_treeids": own["tree"],
            f"{kind}_nodeids": own["leaf"],
            f"{kind}_ids": own["column"],
            f"{kind}_weights": own["place"].astype(float),
        }
    changed = {
        name: numpy_helper.from_array(one) if name == "leaf_weights" else np.asarray(one).tolist()
        for name, one in changed.items()
    }
    probe = helper.make_node(node.op_type, node.input, outputs, domain=node.domain, **changed)
    kept = ("nodes_", "tree_roots", "membership_values")
    probe.attribute.extend(one for one in node.attribute if one.name.startswith(kept))
    return probe


def _listed(settings: Mapping[str, Any], name: str) -> np.ndarray:
    """Numbers that are kept as a tensor when they are in double precision."""
    return array(settings.get(f"{name}_as_tensor", settings.get(name, ())))

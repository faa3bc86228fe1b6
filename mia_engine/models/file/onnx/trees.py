"""The trees in an ONNX graph, and which library's kind of training made them."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import cast

import numpy as np

from mia_engine.models.file.boosting import catboost_sums
from mia_engine.models.file.forest.averaged import sums_of_values
from mia_engine.models.file.onnx.boosting import Exported, Library
from mia_engine.models.file.onnx.ensembles import OPERATORS, Ensemble, ensemble_of
from mia_engine.models.file.onnx.splits import split_parts
from mia_engine.models.file.onnx.surroundings import in_place, own_labels
from mia_engine.models.file.onnx.wiring import Wiring, dense, key
from mia_engine.models.file.parts import SEVERAL_OUTPUTS, FilePart
from mia_engine.models.file.quietly import quietly
from mia_engine.models.file.sums import Candidates, Replay, Sums, UnreadError

_HOLDS = "The value of each leaf, which follows from a sum over the training rows that reach it."


def tree_parts(wiring: Wiring) -> Iterator[FilePart]:
    groups: dict[tuple[str, str], list[Ensemble]] = defaultdict(list)
    for node in wiring.left(*OPERATORS):
        wiring.take(node)
        try:
            found = quietly("Its trees are damaged", ensemble_of, node)
        except UnreadError as error:
            yield FilePart("Trees", _HOLDS, unread=str(error))
        else:
            groups[_model_of(found, wiring)].append(found)
    for (library, _), group in groups.items():
        count = sum(len(one.trees) for one in group)
        name = f"{library} trees" if library else "Forest" if count > 1 else "Decision tree"
        try:
            node = group[0].node
            sums = in_place(_sums(library, group, wiring), node.input[0], node.output[-1], wiring)
        except UnreadError as error:
            yield FilePart(name, _HOLDS, unread=str(error))
        else:
            yield FilePart(name, _HOLDS, sums=sums, feed=partial(_in_leaves, group, wiring))
        yield from split_parts(library, name, group, wiring)


def _model_of(found: Ensemble, wiring: Wiring) -> tuple[str, str]:
    """The library that boosted these trees, if one did, and what they share with their fellows.

    A bag has a node for each tree, and LightGBM's converter may cut its trees into several nodes.
    """
    library, node = _library(found, wiring), found.node
    sums = [one for one in wiring.next_nodes(node.output) if one.op_type == "Sum"]
    if library == "LightGBM" and sums:
        return library, key(sums[0])
    return library, key(node) if library or len(found.trees) > 1 else ""


def _library(found: Ensemble, wiring: Wiring) -> str:
    if wiring.model.producer_name == "CatBoost":
        return "CatBoost"
    if found.averaged:
        return ""
    if (found.splits["mode"] == "LT").any():
        return "XGBoost"
    if found.node.name.lower().startswith(("lgbm", "lightgbm")):
        return "LightGBM"
    if found.start is not None:
        return "scikit-learn"
    has_shares = found.node.op_type == "TreeEnsembleClassifier"
    if found.transform == "NONE" and (wiring.by_skl2onnx or has_shares):
        return ""
    return "LightGBM"


def _sums(library: str, group: Sequence[Ensemble], wiring: Wiring) -> Sums:
    later = {node.op_type for node in wiring.after(group[0].node.output)}
    if library == "CatBoost":
        return _catboost(group[0], wiring)
    if not library:
        chosen = any(one.op_type == "ArgMax" for one in wiring.next_nodes(group[0].node.output))
        if len(group) > 1 and (chosen or "TopK" in later):
            raise UnreadError("AdaBoost's weights on the rows cannot be replayed from ONNX.")
        return partial(_averaged, group)
    return _boosted(cast(Library, library), group, wiring).sums


def _boosted(library: Library, group: Sequence[Ensemble], wiring: Wiring) -> Exported:
    first, trees = group[0], [tree for one in group for tree in one.trees]
    start, raw = first.start, first.node.output[-1]
    if len(group) > 1:
        raw = key(next(wiring.next_nodes([raw])))
    # Its converter divides a forest's answer, or one class's column of it.
    for name in (raw, *map(key, wiring.next_nodes([raw]))):
        if library == "LightGBM" and wiring.next_step(name, "Div"):
            raise UnreadError("LightGBM's random forest cannot be replayed from ONNX.")
    if start is None and (added := wiring.next_step(raw, "Add")):
        raw, start = added[0], added[1].ravel()
    powers = [node for node in wiring.next_nodes([raw]) if node.op_type == "Exp"]
    if start is None and library == "XGBoost":
        scaled = wiring.next_step(key(powers[0]), "Mul") if powers else None
        start = np.log(scaled[1].astype(float)).ravel() if scaled else np.zeros(1)
    return Exported(library, trees, start, bool(powers), first.transform != "LOGISTIC")


def _averaged(group: Sequence[Ensemble], candidates: Candidates) -> Replay:
    classifies, values = candidates.labels.dtype.kind != "f", []
    for found in group:
        for tree in found.trees:
            own = np.zeros((len(tree.values), found.width))
            own[:, tree.outputs] = tree.values * len(found.trees)
            values.append(np.hstack([1 - own, own]) if classifies and found.width == 1 else own)
    if classifies and not all(_are_shares(one) for one in values):
        raise UnreadError("Its leaves hold neither the classes' shares nor steps of boosting.")
    if not classifies and group[0].width > 1:
        raise UnreadError(SEVERAL_OUTPUTS)
    return sums_of_values(np.asarray, values, classifies=classifies)(candidates)


def _are_shares(values: np.ndarray) -> bool:
    return bool(values.min() > -1e-5 and np.allclose(values.sum(axis=1), 1))


def _catboost(found: Ensemble, wiring: Wiring) -> Sums:
    notes = {one.key: one.value for one in wiring.model.metadata_props}
    try:
        params = json.loads(notes["params"])
    except (KeyError, ValueError):
        raise UnreadError("The settings that CatBoost writes into the file are gone.") from None
    # For two classes it writes the raw score twice, first with its sign changed.
    kept = slice(-1, None) if found.transform == "LOGISTIC" and found.width == 2 else slice(None)
    values = [tree.values[:, kept] for tree in found.trees]
    values = [one[:, 0] if one.shape[1] == 1 else one for one in values]
    start = (np.zeros(found.width) if found.start is None else found.start)[kept]
    return catboost_sums.sums_of_values(params, np.asarray, values, start.tolist())


def _in_leaves(group: Sequence[Ensemble], wiring: Wiring, candidates: Candidates) -> Candidates:
    """The candidates, with the leaves that they reach in place of their rows."""
    names = [node.output[-1] for one in group for node in (one.probe, one.node)]
    values = wiring.values(names, candidates.rows, [one.probe for one in group])
    leaves, total = [], np.zeros((len(candidates.labels), 1))
    for found, places, answers in zip(group, values[::2], values[1::2], strict=True):
        leaves.append(dense(places)[:, : len(found.trees)].astype(np.int32))
        raw = found.raw(leaves[-1])
        found.check(raw, dense(answers))
        total = total + raw
    return Candidates(np.hstack(leaves), own_labels(candidates.labels, total), candidates.offset)

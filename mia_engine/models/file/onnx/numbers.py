"""The numbers that an ONNX graph keeps of its training rows: whole rows, extremes, edges, means."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from mia_engine.models.adapters.onnx_graph import attributes, nodes_in
from mia_engine.models.file.onnx.surroundings import PREDICTORS
from mia_engine.models.file.onnx.wiring import Node, Wiring, array, key
from mia_engine.models.file.parts import FilePart, Held, on_rows
from mia_engine.models.file.sums import Candidates
from mia_engine.models.file.values.matching import numbers_held
from mia_engine.models.file.values.row_matching import rows_held

_ARITHMETIC = ("Add", "Sub", "Mul", "Div", "Pow", "Clip", "Where", "Min", "Max", "Sum", "Equal")
_COMPARING = ("Less", "LessOrEqual", "Greater", "GreaterOrEqual")
_PICKING = "ArrayFeatureExtractor"
_CENTRES = "means or medians"

# Some values, and the name of the graph's value that they are looked for in.
_Sought = tuple[str, Held]


def stored_row_parts(wiring: Wiring) -> Iterator[FilePart]:
    for node in wiring.left("SVMClassifier", "SVMRegressor"):
        own = attributes(node)
        counts = own.get("vectors_per_class") or [own.get("n_supports", 0)]
        if total := sum(counts):
            wiring.take(node)
            rows = array(own["support_vectors"]).reshape(total, -1)
            labels = np.repeat(np.arange(len(counts)), counts) if len(counts) > 1 else None
            sought = (node.input[0], rows_held("support vectors", rows, labels))
            holds = f"{total:,} of the training rows, whole."
            yield _part("Support vectors", holds, [sought], wiring)
    for node in wiring.left("Scan", "CDist"):
        inside = {one.op_type for one in nodes_in(node)}
        fixed, varying = wiring.fixed_inputs(node), wiring.varying_inputs(node)
        if inside & {"CDist", "ReduceSumSquare", "Sub"} and len(fixed) == len(varying) == 1:
            yield _neighbours(node, wiring.constant(fixed[0]), varying[0], wiring)


def _neighbours(node: Node, rows: np.ndarray, taken: str, wiring: Wiring) -> FilePart:
    """A node that measures the distance to stored rows, and those that hold a label for each."""
    wiring.take(node)
    later = wiring.after(node.output)
    for one in later:
        if one.op_type in ("ArrayFeatureExtractor", "Gather", "MatMul"):
            shapes = [wiring.constant(name).shape for name in wiring.fixed_inputs(one)]
            if shapes and len(rows) in shapes[0]:
                wiring.take(one)
    # Only nearest neighbours are sure to keep every row.
    held = rows_held("rows", rows, complete=any(one.op_type == "TopK" for one in later))
    return _part("Stored rows", f"{len(rows):,} training rows, whole.", [(taken, held)], wiring)


def statistic_parts(wiring: Wiring) -> Iterator[FilePart]:
    """What is left of the arithmetic, before any model and after one."""
    models = [one for one in wiring.model.graph.node if one.op_type in PREDICTORS]
    is_after = {key(one) for one in wiring.after(name for one in models for name in one.output)}
    nodes = wiring.left("Scaler", "Imputer", _PICKING, *_ARITHMETIC, *_COMPARING)
    before = [one for one in nodes if key(one) not in is_after and one.op_type != _PICKING]
    sought = [one for node in before for one in _taken_from_rows(node, wiring)]
    if count := _take_numbers(before, wiring):
        kinds = list(dict.fromkeys(held.what for _, held in sought))
        holds = f"Numbers for each column, such as {' and '.join(kinds) or 'means and spreads'}."
        count -= sum(len(held.values) for _, held in sought if held.what != _CENTRES)
        yield replace(_part("Columns' statistics", holds, sought, wiring), averages=max(0, count))
    if count := _take_numbers([one for one in nodes if key(one) in is_after], wiring):
        holds = "The numbers that adjust or combine its models' answers, as a calibration does."
        yield FilePart("Adjustments", holds, averages=count)


def _take_numbers(nodes: Sequence[Node], wiring: Wiring) -> int:
    """Take those nodes that hold only fractions, and count the ones that may have been fitted."""
    count = 0
    for node in nodes:
        held = [wiring.constant(name) for name in wiring.fixed_inputs(node)]
        held += [array(one.floats) for one in node.attribute if one.floats]
        if held and all(one.dtype.kind == "f" for one in held):
            wiring.take(node)
            # A constant of a formula is the same for every column, and is a round number.
            count += sum(one.size for one in held if np.ptp(one) or one.flat[0] % 0.5)
    return count


def _taken_from_rows(node: Node, wiring: Wiring) -> Iterator[_Sought]:
    """The node's numbers that would be cells of training rows, or would lie between two."""
    own, taken = attributes(node), wiring.varying_inputs(node)[0]
    fixed = [wiring.constant(name).ravel() for name in wiring.fixed_inputs(node)]
    if node.op_type == "Imputer" and np.any(filled := own.get("imputed_value_floats", ())):
        yield taken, numbers_held(_CENTRES, list(np.c_[filled]), steps=2)
    elif node.op_type == "Scaler" and np.any(centres := own.get("offset", ())):
        yield taken, numbers_held(_CENTRES, list(np.c_[centres]), steps=2)
    elif node.op_type == "Scaler":
        largest = 1 / np.c_[own["scale"]].astype(np.float32)
        yield taken, numbers_held("extremes", list(largest), cells=abs)
    elif node.op_type in _COMPARING and fixed and len(fixed[0]) > 1:
        yield taken, numbers_held("bin edges", fixed, steps=2)
    elif node.op_type == "Mul" and fixed and (added := wiring.next_step(key(node), "Add")):
        # This is how a scaler to between 0 and 1 is written.
        scale, shift = fixed[0], added[1].ravel()
        if scale.dtype.kind == "f" and scale.all() and shift.size == scale.size:
            ends = (np.array([[0], [1]], scale.dtype) - shift) / scale
            yield taken, numbers_held("extremes", list(ends.T))


def _part(name: str, holds: str, sought: Sequence[_Sought], wiring: Wiring) -> FilePart:
    def match(at: int, held: Held, candidates: Candidates) -> object:
        return held.match(replace(candidates, rows=candidates.rows[at]))

    each = (replace(one, match=partial(match, at, one)) for at, (_, one) in enumerate(sought))
    feed = on_rows(partial(wiring.values, [value for value, _ in sought]))
    return FilePart(name, holds, held=tuple(each), feed=feed)

"""The products of an ONNX graph's rows with stored weights: a linear model, or dense layers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from mia_engine.models.adapters.onnx_graph import attributes
from mia_engine.models.file.networks import network
from mia_engine.models.file.networks.network import Dense, dense_network
from mia_engine.models.file.onnx.linear import linear_part
from mia_engine.models.file.onnx.surroundings import PREDICTORS
from mia_engine.models.file.onnx.wiring import Node, Wiring, dense, key
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.sums import Candidates, UnreadError

_WEIGHTED = ("MatMul", "Gemm", "Conv", "LSTM", "GRU", "RNN")
_CHECKED_ROWS = 200


def _normalised(x: Any, scale: Any, bias: Any, mean: Any, variance: Any, **own: Any) -> Any:
    return (x - mean) / np.sqrt(variance + own.get("epsilon", 1e-5)) * scale + bias


def _gelu(x: Any, approximate: bytes = b"none") -> Any:
    if approximate == b"none":
        return x * special.ndtr(x)
    return x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2


def _elu(x: Any, alpha: float = 1.0, gamma: float = 1.0) -> Any:
    return gamma * np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0)))


# The operators that treat each unit by itself. They take their inputs and then their attributes.
_BY_UNIT: Mapping[str, Callable[..., Any]] = {
    **dict.fromkeys(("Identity", "Cast", "Dropout"), lambda x, *_, **__: x),
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Pow": np.power,
    "Erf": special.erf,
    "Tanh": np.tanh,
    "Sigmoid": special.expit,
    "Relu": partial(np.maximum, 0),
    "Softplus": partial(np.logaddexp, 0),
    "LeakyRelu": lambda x, alpha=0.01: np.where(x > 0, x, alpha * x),
    "PRelu": lambda x, slope: np.where(x > 0, x, slope * x),
    "Clip": lambda x, min=None, max=None: np.clip(x, min, max),
    "Elu": _elu,
    "Selu": partial(_elu, alpha=1.67326324, gamma=1.05070102),
    "Gelu": _gelu,
    "BatchNormalization": _normalised,
}


@dataclass(frozen=True)
class _Layer:
    """A `node` that multiplies by `weights`. With any `adder` of its `bias`, it gives `raw`."""

    node: Node
    weights: np.ndarray
    bias: np.ndarray
    raw: str
    adder: Node | None = None


def layer_parts(wiring: Wiring) -> Iterator[FilePart]:
    found = (_layer(node, wiring) for node in wiring.left("MatMul", "Gemm"))
    layers = {one.raw: one for one in found if one}
    for layer in layers.values():
        later = {node.op_type for node in wiring.after([layer.raw])}
        is_last = later.isdisjoint((*_WEIGHTED, *PREDICTORS))
        is_model = layer.bias.any() and wiring.by_skl2onnx and later.isdisjoint(_WEIGHTED)
        if is_last or is_model:
            yield _ending_in(layer, layers, wiring)
    left = {key(node) for node in wiring.left("MatMul")} if wiring.by_skl2onnx else set()
    for layer in (one for one in layers.values() if key(one.node) in left and not one.adder):
        wiring.take(layer.node)
        holds = "The directions onto which it projects the rows, which were fitted to them."
        yield FilePart("Projection", holds, averages=layer.weights.size)


def _layer(node: Node, wiring: Wiring) -> _Layer | None:
    own = attributes(node)
    if wiring.varying_inputs(node) != node.input[:1] or own.get("transA"):
        return None
    weights, *bias = (wiring.constant(name).astype(float) for name in wiring.fixed_inputs(node))
    if weights.ndim not in (1, 2):
        return None
    weights = own.get("alpha", 1) * (weights.T if own.get("transB") else weights)
    weights = weights.reshape(len(weights), -1)
    shift, raw, adder = own.get("beta", 1) * bias[0] if bias else np.zeros(1), key(node), None
    if not bias and (added := wiring.next_step(raw, "Add")):
        raw, shift, adder = *added, wiring.maker(added[0])
    if shift.size not in (1, weights.shape[1]):
        return None
    return _Layer(node, weights, np.resize(shift, weights.shape[1]).astype(float), raw, adder)


def _ending_in(last: _Layer, layers: Mapping[str, _Layer], wiring: Wiring) -> FilePart:
    """The model made of this layer and those that lead straight to it."""
    first, stack = last, [Dense(last.weights, last.bias)]
    wiring.take(last.node, *filter(None, [last.adder]))
    while found := _before(first, layers, wiring):
        earlier, between = found
        steps = [(node, _fixed(node, wiring)) for node in between]
        activation = partial(_activated, steps, earlier.raw, first.node.input[0])
        first, stack = earlier, [Dense(earlier.weights, earlier.bias, activation), *stack]
        wiring.take(earlier.node, *between, *filter(None, [earlier.adder]))
    if wiring.by_skl2onnx and _follows("ReduceLogSumExp", last, wiring):
        holds = "How often each column occurs in the training rows of each class."
        return FilePart("Naive Bayes", holds, averages=last.weights.size)
    taken = first.node.input[0]
    makers = wiring.graph.before(taken)
    is_head = not wiring.by_skl2onnx and any(one.op_type in _WEIGHTED for one in makers)
    if len(stack) == 1 and not is_head:
        return linear_part(wiring, taken, last.raw, last.weights.T, last.bias)
    feed = partial(_checked, stack, taken, last.raw, wiring)
    name = "Last layers" if is_head else "Network"
    return FilePart(name, network.HOLDS, network=dense_network(stack), feed=feed)


def _follows(operator: str, layer: _Layer, wiring: Wiring) -> bool:
    return any(node.op_type == operator for node in wiring.after([layer.raw]))


def _before(
    layer: _Layer, layers: Mapping[str, _Layer], wiring: Wiring
) -> tuple[_Layer, list[Node]] | None:
    """The layer that feeds this one, and the nodes between, if those treat each unit by itself."""
    waiting, between, sources = [layer.node.input[0]], set(), set()
    while waiting:
        if (name := waiting.pop()) in layers:
            sources.add(name)
        elif not (node := wiring.maker(name)) or node.op_type not in _BY_UNIT:
            return None
        elif key(node) not in between:
            between.add(key(node))
            waiting += wiring.varying_inputs(node)
    # With no bias, scikit-learn's product is a step before the model, such as a PCA.
    if len(sources) != 1 or (wiring.by_skl2onnx and not layers[min(sources)].adder):
        return None
    return layers[min(sources)], [one for one in wiring.model.graph.node if key(one) in between]


def _fixed(node: Node, wiring: Wiring) -> dict[str, np.ndarray]:
    return {name: wiring.constant(name) for name in wiring.fixed_inputs(node)}


def _activated(
    steps: Sequence[tuple[Node, dict[str, np.ndarray]]], first: str, last: str, raw: np.ndarray
) -> np.ndarray:
    values = {first: raw}
    for node, fixed in steps:
        given = ((values | fixed).get(name) for name in node.input)
        values[key(node)] = _BY_UNIT[node.op_type](*given, **attributes(node))
    return values[last]


def _checked(
    stack: Sequence[Dense], taken: str, raw: str, wiring: Wiring, candidates: Candidates
) -> Candidates:
    """The candidates as the first layer takes them, once the layers are seen to be the graph's."""
    rows, real = wiring.values([taken, raw], candidates.rows)
    values = dense(rows[:_CHECKED_ROWS]).astype(float)
    if values.shape[1] != len(stack[0].weights):
        raise UnreadError("Its layers work on several rows of numbers for each record.")
    for layer in stack:
        values = layer.activation(values @ layer.weights + layer.bias)
    if not np.allclose(values, dense(real[:_CHECKED_ROWS]), 1e-2, 1e-2 * np.abs(values).max()):
        raise UnreadError("Its layers' weights do not give its answers.")
    return replace(candidates, rows=rows)

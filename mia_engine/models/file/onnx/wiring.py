"""An ONNX graph as its readers see it: what is stored, and what depends on the records."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper
from scipy import sparse

from mia_engine.data.inputs import Inputs
from mia_engine.models.adapters.onnx_graph import Graph, inputs_of

Node = onnx.NodeProto
# Gives a model's outputs for the records, a chunk at a time. With no records, it is run once.
Run = Callable[[bytes, Inputs | None], Iterator[list[np.ndarray]]]

# A value with more columns than this is kept as a sparse matrix, if it is mostly zeros.
_WIDE = 500
_UNCHANGING = {"Identity", "Cast", "Reshape", "Squeeze", "Unsqueeze", "Flatten"}


class Wiring:
    """The graph's nodes, and which of them have been read.

    Readers `take` the nodes that they account for, so that what is `left` can be named.
    """

    def __init__(self, graph: Graph, run: Run) -> None:
        self.graph, self.model, self._run = graph, graph.model, run
        self._users: dict[str, list[Node]] = defaultdict(list)
        for node in self.model.graph.node:
            for name in inputs_of(node):
                self._users[name].append(node)
        made = {name for node in self.after(graph.ports) for name in node.output}
        self._varying = graph.ports | made
        self._taken: set[str] = set()

    @property
    def by_skl2onnx(self) -> bool:
        return self.model.producer_name == "skl2onnx"

    def varies(self, name: str) -> bool:
        """Whether a value depends on the records."""
        return name in self._varying

    def maker(self, name: str) -> Node | None:
        return self.graph.makers.get(name)

    def node(self, name: str) -> Node:
        return self.graph.makers[name]

    def fixed_inputs(self, node: Node) -> list[str]:
        return [name for name in node.input if name and not self.varies(name)]

    def varying_inputs(self, node: Node) -> list[str]:
        return [name for name in node.input if self.varies(name)]

    def next_nodes(self, names: Iterable[str]) -> Iterator[Node]:
        """The first nodes that do more with these values than change their type or shape."""
        waiting = list(names)
        while waiting:
            for node in self._users[waiting.pop()]:
                if node.op_type in _UNCHANGING:
                    waiting += node.output
                else:
                    yield node

    def next_step(self, name: str, operator: str) -> tuple[str, np.ndarray] | None:
        """The result and the constant, if this operator next combines the value with one."""
        for node in self.next_nodes([name]):
            if node.op_type == operator and len(fixed := self.fixed_inputs(node)) == 1:
                return node.output[0], self.constant(fixed[0])
        return None

    def after(self, names: Iterable[str]) -> list[Node]:
        """Every node that depends on these values."""
        waiting, found = list(names), {}
        while waiting:
            for node in self._users[waiting.pop()]:
                if key(node) not in found:
                    found[key(node)] = node
                    waiting += node.output
        return list(found.values())

    def left(self, *operators: str) -> list[Node]:
        """The nodes, of any or these kinds, that work on the records and that are not taken."""
        return [
            node
            for node in self.model.graph.node
            if self.varies(key(node))
            and key(node) not in self._taken
            and (not operators or node.op_type in operators)
        ]

    def take(self, *nodes: Node) -> None:
        self._taken.update(map(key, nodes))

    def constant(self, name: str) -> np.ndarray:
        """A value that does not depend on the records."""
        if name in self.graph.constants:
            return numpy_helper.to_array(self.graph.constants[name])
        return next(self._run(self.graph.up_to([name]), None))[0]

    def values(self, names: Sequence[str], inputs: Inputs, more: Sequence[Node] = ()) -> list[Any]:
        """These values, as a row for each record. Some may be given by `more` nodes."""
        distinct = list(dict.fromkeys(names))
        chunks = self._run(self.graph.up_to(distinct, more), inputs)
        each = zip(*([_compact(one) for one in chunk] for chunk in chunks), strict=True)
        found = dict(zip(distinct, map(_stacked, each), strict=True))
        return [found[name] for name in names]


def key(node: Node) -> str:
    """What tells a node from all others: its name may be empty, but no two give the same value."""
    return next((name for name in node.output if name), "")


def array(value: Any) -> np.ndarray:
    """An attribute that is a list or a tensor."""
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.array(value)


def dense(values: Any) -> np.ndarray:
    return np.asarray(values.toarray() if sparse.issparse(values) else values)


def _compact(values: np.ndarray) -> Any:
    is_wide = values.shape[1] > _WIDE and values.dtype in (np.float32, np.float64)
    return sparse.csr_array(values) if is_wide and np.mean(values != 0) < 0.1 else values


def _stacked(chunks: Sequence[Any]) -> Any:
    if any(map(sparse.issparse, chunks)):
        return sparse.vstack([sparse.csr_array(one) for one in chunks], format="csr")
    return np.concatenate(chunks)

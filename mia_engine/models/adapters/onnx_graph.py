"""What an ONNX graph says about itself."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import onnx
from onnx import helper, numpy_helper

from mia_engine.core.errors import InputError
from mia_engine.models.adapters.classes import named
from mia_engine.models.adapters.onnx_encoders import Lookup
from mia_engine.models.trees import TreeShape, deepest

_CLASS_LISTS = ("classlabels_strings", "classlabels_int64s", "classlabels_ints")
# These hand on their first input with its meaning unchanged.
_PLUMBING = {"Identity", "Cast", "Reshape", "Squeeze", "Flatten", "ZipMap"}
# The nodes that look a value up, and where they keep what they know.
_LOOKUPS = {
    "CategoryMapper": ("cats_strings", "cats_int64s"),
    "LabelEncoder": ("keys_strings", "keys_int64s", "keys_floats", "keys_tensor"),
    "OneHotEncoder": ("cats_strings", "cats_int64s"),
    "TfIdfVectorizer": ("pool_strings",),
}
# What comes after one of these is no longer the user's cell, but a class, a bin or a leaf.
_DECIDING = ("ArgMax", "ArgMin", "Classifier", "Regressor", "TreeEnsemble", "TopK")


def whole(file: Path) -> tuple[bytes, set[str]]:
    """The model with the weights that MLflow saves in files beside it, and those files' names."""
    model = onnx.load_model_from_string(file.read_bytes())
    tensors = (one for one in messages(model) if isinstance(one, onnx.TensorProto))
    files = {one.value for own in tensors for one in own.external_data if one.key == "location"}
    if not files <= {one.name for one in file.parent.iterdir()}:
        raise InputError("The model keeps weights in a file that is not beside it.")
    onnx.load_external_data_for_model(model, str(file.parent))
    return model.SerializeToString(), files


class Graph:
    def __init__(self, content: bytes) -> None:
        model = self.model = onnx.load_model_from_string(content)
        inner = list(messages(model))
        for tensor in (message for message in inner if isinstance(message, onnx.TensorProto)):
            if tensor.external_data or tensor.data_location == onnx.TensorProto.EXTERNAL:
                raise InputError(
                    "The model keeps its weights in other files (external data), which are never "
                    'read. Save it as one file: onnx.save(onnx.load("model.onnx"), "whole.onnx")'
                )
        self._nodes = [message for message in inner if isinstance(message, onnx.NodeProto)]
        self.makers = {name: node for node in model.graph.node for name in node.output}
        self.constants = {tensor.name: tensor for tensor in model.graph.initializer}
        # The inputs that take the records. A constant may be listed as an input too.
        self.ports = {port.name for port in model.graph.input} - set(self.constants)
        self._outputs = [output.name for output in model.graph.output]
        self._operators = {node.op_type for node in self._nodes}

    def classes(self) -> tuple[str, ...] | None:
        """The classes of whichever node decides an output. Those of inner models do not count."""
        for node in (node for name in self._outputs for node in self._trail(name)):
            settings = attributes(node)
            if listed := next((settings[key] for key in _CLASS_LISTS if settings.get(key)), None):
                return named(listed)
            if node.op_type == "ArrayFeatureExtractor" and node.input[0] in self.constants:
                chooser = list(self._trail(node.input[1]))[-1:]
                if chooser and chooser[0].op_type == "ArgMax":
                    return named(numpy_helper.to_array(self.constants[node.input[0]]).ravel())
        return None

    def regresses(self) -> bool:
        last = [node for name in self._outputs for node in self._trail(name)]
        return any(node.op_type.endswith("Regressor") for node in last)

    def votes(self) -> int:
        """The number of trees or neighbours, for a forest or a nearest-neighbour model."""
        for node in (node for name in self._outputs for node in self._trail(name)):
            settings = attributes(node)
            averaged = settings.get("post_transform", b"NONE") == b"NONE"
            if node.op_type == "TreeEnsembleClassifier" and averaged:
                return len(set(settings["nodes_treeids"]))
        counts = [node.input[-1] for node in self._nodes if node.op_type == "TopK"]
        if self.stores_rows() and len(counts) == 1 and counts[0] in self.constants:
            return int(numpy_helper.to_array(self.constants[counts[0]]).item())
        return 0

    def tree_shape(self) -> TreeShape | None:
        """The number and depth of its trees, if it is one ensemble of them."""
        found = [attributes(one) for one in self._nodes if one.op_type.startswith("TreeEnsemble")]
        if len(found) != 1 or "nodes_treeids" not in found[0]:
            return None
        keys = ("treeids", "nodeids", "modes", "truenodeids", "falsenodeids")
        trees: dict[int, dict[int, Sequence[int]]] = {}
        for tree, node, mode, *both in zip(
            *(found[0][f"nodes_{key}"] for key in keys), strict=True
        ):
            trees.setdefault(tree, {})[node] = () if mode == b"LEAF" else both
        depth = max(deepest(nodes, min(nodes)) for nodes in trees.values())
        averaged = bool(self.votes()) or (self.regresses() and "base_values" not in found[0])
        classes = len(self.classes() or ())
        each = len(trees) // classes if classes > 2 and not averaged else len(trees)
        return TreeShape(max(1, each), depth, averaged)

    def stores_rows(self) -> bool:
        """Support vectors, or the distances to stored rows that skl2onnx writes as a loop."""
        supported = any(attributes(node).get("support_vectors") for node in self._nodes)
        loop = {"Scan", "ReduceSumSquare"} <= self._operators
        return supported or loop or "CDist" in self._operators

    def skips_missing(self) -> bool:
        """Whether XGBoost's trees get the input as it is. Only they split by "less than"."""
        for node in self._nodes:
            # The newest operator numbers its modes, and 1 is "less than".
            if {"BRANCH_LT", 1} & set(_listed(attributes(node).get("nodes_modes"))):
                return all(one.op_type in _PLUMBING for one in self._trail(node.input[0]))
        return False

    def lookups(self) -> list[Lookup]:
        """The nodes that look up the user's cells as categories or words."""
        found = []
        for node in (one for one in self.model.graph.node if one.op_type in _LOOKUPS):
            inputs, earlier = self.needed([node.input[0]]) & self.ports, self.before(node.input[0])
            settings = attributes(node)
            known = [one for key in _LOOKUPS[node.op_type] for one in _listed(settings.get(key))]
            if known and inputs and not any(o.op_type.endswith(_DECIDING) for o in earlier):
                found.append(_lookup(node, known, inputs, earlier))
        return found

    def unused_inputs(self) -> set[str]:
        return {port.name for port in self.model.graph.input} - self.needed(self._outputs)

    def up_to(self, values: Sequence[str], more: Sequence[onnx.NodeProto] = ()) -> bytes:
        """The part of the model that gives these values from the same inputs, with `more` nodes."""
        model = self.model
        needed = self.needed([*values, *(name for node in more for name in node.input)])
        graph = helper.make_graph(
            [node for node in (*model.graph.node, *more) if needed & set(node.output)],
            "part",
            [port for port in model.graph.input if port.name in needed & self.ports],
            [onnx.ValueInfoProto(name=name) for name in dict.fromkeys(values)],
            [tensor for name, tensor in self.constants.items() if name in needed],
        )
        return helper.make_model(
            graph,
            ir_version=model.ir_version,
            opset_imports=model.opset_import,
            functions=model.functions,
        ).SerializeToString()

    def needed(self, values: Iterable[str]) -> set[str]:
        """These values and all that they are made from, in subgraphs too."""
        waiting, needed = list(values), set()
        while waiting:
            if (name := waiting.pop()) not in needed and (node := self.makers.get(name)):
                waiting += inputs_of(node)
            needed.add(name)
        return needed

    def before(self, value: str) -> list[onnx.NodeProto]:
        """The nodes that this value is made by, however indirectly."""
        return [self.makers[name] for name in self.needed([value]) if name in self.makers]

    def _trail(self, name: str) -> Iterator[onnx.NodeProto]:
        """The node that gives a value, and those before it as far as the first that computes."""
        for _ in self.makers:  # A damaged graph may hold a cycle.
            if (node := self.makers.get(name)) is None:
                return
            yield node
            if node.op_type not in _PLUMBING:
                return
            name = node.input[0]


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {
        entry.name: helper.get_attribute_value(entry)
        for entry in node.attribute
        if not entry.ref_attr_name
    }


def _lookup(
    node: onnx.NodeProto, known: list[Any], inputs: set[str], earlier: list[onnx.NodeProto]
) -> Lookup:
    inner = (one for outer in earlier for one in nodes_in(outer))
    settings = {key: value for one in inner for key, value in attributes(one).items()}
    return Lookup(
        node.input[0],
        node.output[0],
        known,
        frozenset(inputs),
        words=node.op_type == "TfIdfVectorizer",
        padding=settings.get("pad_value", b"").decode(),
        lowered=settings.get("case_change_action") == b"LOWER",
    )


def _listed(values: Any) -> list[Any]:
    if isinstance(values, onnx.TensorProto):
        return numpy_helper.to_array(values).tolist()
    return [one.decode() if isinstance(one, bytes) else one for one in values or ()]


def messages(message: Any) -> Iterator[Any]:
    """Every part of the file: a tensor can also lie in an attribute, a subgraph or a function."""
    yield message
    if isinstance(message, onnx.TensorProto):
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from messages(child)


def nodes_in(node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    """The node itself, and those of its subgraphs."""
    return (one for one in messages(node) if isinstance(one, onnx.NodeProto))


def inputs_of(node: onnx.NodeProto) -> list[str]:
    """The values that a node takes, in its subgraphs too."""
    return list(dict.fromkeys(name for one in nodes_in(node) for name in one.input if name))

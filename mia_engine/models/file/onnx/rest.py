"""Whatever no reader accounts for in an ONNX file, if it is enough to hold records."""

from collections import Counter
from collections.abc import Iterator, Set
from math import prod

import onnx
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from mia_engine.data.readers.places import quoted
from mia_engine.models.adapters.onnx_graph import messages
from mia_engine.models.file.onnx.wiring import Node, Wiring, key
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.riders import CATBOOST_KEYS, FEW_CHARACTERS, free_text

# So many whole numbers are a shape or a setting.
_FEW_NUMBERS = 16
_WHOLE = {onnx.TensorProto.INT64, onnx.TensorProto.INT32, onnx.TensorProto.BOOL}
# These only pick or arrange columns, by the constants that follow their first input.
_PICKING = {"ArrayFeatureExtractor", "Gather", "Split", "Slice", "Compress"}
_NO_VALUES = {"ZipMap", "FeatureVectorizer", "Split", "Tokenizer"}
# What exporters write about the code and the settings of a model.
_EXPORTERS_KEYS = ("pkg.torch", "pkg.onnxscript", "namespace")


def remaining_parts(wiring: Wiring) -> Iterator[FilePart]:
    few = max(_FEW_NUMBERS, len(wiring.graph.classes() or ()))
    classes = {one.encode() for one in wiring.graph.classes() or ()}
    sizes: Counter[str] = Counter()
    for node in wiring.left():
        for name in wiring.fixed_inputs(node):
            if node.op_type not in _PICKING or name == node.input[0]:
                sizes[node.op_type] += _size_of_sources(name, wiring, few, classes)
        if node.op_type not in _NO_VALUES:
            sizes[node.op_type] += _size(node, few, classes)
    sizes["functions"] += sum(_size(one, few, classes) for one in wiring.model.functions)
    if sizes := +sizes:
        holds = f"{sizes.total():,} numbers or words, for {quoted(sizes)}."
        yield FilePart("Other weights", holds, unread="No attack here reads what these hold.")
    if count := sum(_size(one, few, classes) for one in _unused(wiring)):
        why = "They may be anything, since the model's main graph does not use them."
        yield FilePart("Unused constants", f"{count:,} numbers or words.", unread=why)
    yield from free_text("Descriptions", sum(map(len, _free_text(wiring.model))))


def _size(message: object, few: int, classes: Set[bytes]) -> int:
    """How many values lie in a part of the file, other than shapes, settings and class names."""
    count = 0
    for one in messages(message):
        if isinstance(one, onnx.TensorProto):
            is_setting = prod(one.dims) <= (few if one.data_type in _WHOLE else 1)
            are_classes = one.string_data and set(one.string_data) <= classes
            count += 0 if is_setting or are_classes else prod(one.dims)
        elif isinstance(one, onnx.AttributeProto):
            words = [word for word in one.strings if word not in classes]
            words = [w for w in words if w.decode(errors="replace") not in ENGLISH_STOP_WORDS]
            count += sum(size for size in (len(one.ints), len(words)) if size > few)
            count += len(one.floats) * (len(one.floats) > 1)
            count += len(one.s) * (len(one.s) > FEW_CHARACTERS)
    return count


def _sources(names: list[str], wiring: Wiring) -> set[str]:
    """These constants and those that they are made from, where more than a shape is taken."""
    waiting, found = list(names), set()
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            if (node := wiring.maker(name)) and node.op_type != "Shape":
                waiting += filter(None, node.input)
    return found


def _size_of_sources(name: str, wiring: Wiring, few: int, classes: Set[bytes]) -> int:
    constants = wiring.graph.constants
    stored = (constants.get(one) or wiring.maker(one) for one in _sources([name], wiring))
    return sum(_size(one, few, classes) for one in stored if one)


def _unused(wiring: Wiring) -> Iterator[object]:
    graph = wiring.model.graph
    working = [node for node in graph.node if wiring.varies(key(node))]
    used = _sources([name for node in working for name in wiring.fixed_inputs(node)], wiring)
    yield from (tensor for name, tensor in wiring.graph.constants.items() if name not in used)
    yield from (node for node in graph.node if _is_idle(node, used, wiring))
    yield from (*graph.sparse_initializer, *wiring.model.training_info)


def _is_idle(node: Node, used: Set[str], wiring: Wiring) -> bool:
    return not wiring.varies(key(node)) and used.isdisjoint(node.output)


def _free_text(model: onnx.ModelProto) -> Iterator[str]:
    known = _EXPORTERS_KEYS + (CATBOOST_KEYS if model.producer_name == "CatBoost" else ())
    for one in messages(model):
        yield getattr(one, "doc_string", "")
        notes = getattr(one, "metadata_props", ())
        yield from (note.key + note.value for note in notes if not note.key.startswith(known))

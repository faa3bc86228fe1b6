"""Making an ONNX graph read texts as the pipeline did that it was converted from."""

import sys

import onnx
from onnx import helper

from mia_engine.models.adapters.onnx_graph import attributes, messages

# skl2onnx writes the first in place of scikit-learn's pattern, which RE2 spells as the second.
_ASCII_WORDS, _ANY_WORDS = b"[a-zA-Z0-9_]+", r"[\pL\pN_]{2,}"
_SPLIT_AGAIN = (
    "The ONNX file knows words with letters beyond a to z, but its converter made it split texts "
    "at those. It was asked with the words whole, as it was trained, and as anyone with the file "
    "can ask it. Export it with the option `tokenexp` to have it do so in service."
)


def reading_texts(content: bytes) -> tuple[bytes, tuple[str, ...]]:
    """The model, and a note if it will now answer otherwise than its file."""
    if b"StringNormalizer" not in content and b"Tokenizer" not in content:
        return content, ()
    model, notes = onnx.load_model_from_string(content), set()
    nodes = [one for one in messages(model) if isinstance(one, onnx.NodeProto)]
    words = (word for node in nodes for word in attributes(node).get("pool_strings", ()))
    beyond_ascii = not all(word.isascii() for word in words)
    for node in nodes:
        if node.op_type == "StringNormalizer" and sys.platform == "linux":
            # The default, en_US.UTF-8, is often not installed. This one has the same capitals.
            _set(node, "locale", "C.UTF-8")
        elif beyond_ascii and attributes(node).get("tokenexp") == _ASCII_WORDS:
            _set(node, "tokenexp", _ANY_WORDS)
            notes.add(_SPLIT_AGAIN)
    return model.SerializeToString(), tuple(notes)


def _set(node: onnx.NodeProto, name: str, value: str) -> None:
    others = [one for one in node.attribute if one.name != name]
    del node.attribute[:]
    node.attribute.extend([*others, helper.make_attribute(name, value)])

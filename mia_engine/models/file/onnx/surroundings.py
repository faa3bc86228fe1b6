"""What the nodes around one model in an ONNX graph show of the rows that it was trained on."""

from dataclasses import replace

import numpy as np

from mia_engine.models.adapters.onnx_graph import attributes
from mia_engine.models.file.onnx.ensembles import OPERATORS
from mia_engine.models.file.onnx.wiring import Wiring, array, key
from mia_engine.models.file.sums import Candidates, Replay, Sums

PREDICTORS = (*OPERATORS, "LinearClassifier", "LinearRegressor", "SVMClassifier", "SVMRegressor")
_FROM_FOLDS = "It was trained on columns that were worked out in folds, which cannot be replayed."


def in_place(sums: Sums, taken: str, given: str, wiring: Wiring) -> Sums:
    """The sums of the model that turns the value `taken` into the one `given`."""
    share = 1 - 1 / folds if (folds := _folds(given, wiring)) > 1 else 1.0
    inexact = _FROM_FOLDS if _comes_from_labels(taken, wiring) else ""

    def placed(candidates: Candidates) -> Replay:
        replay = sums(candidates)
        return replace(replay, share=share, inexact=inexact or replay.inexact)

    return placed


def _folds(given: str, wiring: Wiring) -> int:
    """A calibrator averages a model for each fold. A vote weighs its models before it adds them."""
    for node in wiring.after([given]) if wiring.by_skl2onnx else ():
        divided = wiring.next_step(key(node), "Div") if node.op_type == "Sum" else None
        if divided and np.all(divided[1] == len(node.input)):
            return len(node.input)
    return 1


def _comes_from_labels(taken: str, wiring: Wiring) -> bool:
    """Whether a stack's earlier model, or a target encoder, lies before this value."""
    for node in wiring.graph.before(taken):
        encodes = node.op_type == "LabelEncoder"
        if encodes and np.any(array(attributes(node).get("values_floats", ())) % 1 > 0):
            return True
        if node.op_type in PREDICTORS:
            return True
    return False


def own_labels(labels: np.ndarray, raw: np.ndarray) -> np.ndarray:
    """The labels for a model with these raw scores, which may set one class against all others."""
    if labels.dtype.kind == "f" or raw.shape[1] > 1 or labels.max() < 2:
        return labels
    favoured = max(np.unique(labels), key=lambda label: raw[labels == label].mean())
    return (labels == favoured).astype(int)

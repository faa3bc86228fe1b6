"""A linear model in an ONNX graph, whose loss and penalty have to be found."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mia_engine.models.adapters.onnx_graph import attributes
from mia_engine.models.file.boosting import losses
from mia_engine.models.file.boosting.losses import Loss
from mia_engine.models.file.columns.linear import HOLDS, Linear, Objective
from mia_engine.models.file.columns.linear_models import margin_loss
from mia_engine.models.file.onnx.surroundings import in_place, own_labels
from mia_engine.models.file.onnx.wiring import Wiring
from mia_engine.models.file.parts import SEVERAL_OUTPUTS, FilePart, on_rows
from mia_engine.models.file.sums import Candidates, Replay, UnreadError

_PENALTIES = (1.0, 0.0, 0.1, 10.0, 0.01, 100.0, 0.001, 1000.0, 1e4)
# What follows the raw scores, in the names of LinearClassifier's `post_transform`.
_LINKS = {"Sigmoid": "LOGISTIC", "Softmax": "SOFTMAX", "LogSoftmax": "SOFTMAX", "Exp": "EXP"}
_NOTE = "An ONNX file does not say how its linear model was trained."


def linear_parts(wiring: Wiring) -> Iterator[FilePart]:
    for node in wiring.left("LinearClassifier", "LinearRegressor"):
        wiring.take(node)
        own = attributes(node)
        intercepts = np.array(own.get("intercepts") or [0.0] * own.get("targets", 1))
        coefficients = np.reshape(own["coefficients"], (len(intercepts), -1))
        link = own.get("post_transform", b"NONE").decode()
        yield linear_part(wiring, node.input[0], node.output[-1], coefficients, intercepts, link)


def linear_part(
    wiring: Wiring,
    taken: str,
    given: str,
    coefficients: np.ndarray,
    intercepts: np.ndarray,
    link: str = "NONE",
) -> FilePart:
    """It turns the value `taken` into the one `given`, with a row of coefficients a score."""
    if link == "NONE":
        later = (_LINKS.get(node.op_type) for node in wiring.next_nodes([given]))
        link = next(filter(None, later), link)
    weights = np.column_stack([coefficients, intercepts])
    sums = in_place(partial(_replay, weights, link, wiring.by_skl2onnx), taken, given, wiring)
    feed = on_rows(lambda inputs: wiring.values([taken], inputs)[0])
    return FilePart("Linear model", HOLDS, sums=sums, feed=feed)


def _replay(weights: np.ndarray, link: str, converged: bool, candidates: Candidates) -> Replay:
    classifies = candidates.labels.dtype.kind != "f"
    if len(weights) > 1 and not classifies:
        raise UnreadError(SEVERAL_OUTPUTS)
    if candidates.rows.shape[1] != weights.shape[1] - 1:
        raise UnreadError("Its coefficients are not one for each column.")
    if len(weights) == 2:
        mirrored = np.array_equal(weights[0], -weights[1]) and link != "SOFTMAX"
        weights = weights[1:] if mirrored else weights[1:] - weights[:1]
    coefficients, intercepts = weights[:, :-1], weights[:, -1]
    labels = own_labels(candidates.labels, candidates.rows @ coefficients.T)
    tried = _for_classes(link, len(weights)) if classifies else _for_values(link)
    omitted: dict[str, Sequence[Any]] = {"loss": tried, "l2": _PENALTIES}
    if (coefficients == 0).any():
        omitted["l1"] = (0.0, *(one for one in _PENALTIES if one))
    omitted["intercept_share"] = (0.0, 1.0) if intercepts.any() else (None,)
    if classifies:
        omitted["class_weights"] = (None, "balanced")
    error = 1e-2 if classifies or link == "EXP" else 1e-4
    objective = Objective(tried[0], per_row=link == "EXP", error=error)
    found = Linear(coefficients, intercepts, objective, lambda rows: rows, omitted, notes=(_NOTE,))
    return replace(
        found.sums(replace(candidates, labels=labels)),
        smooth=tuple(one for one in ("l2", "l1") if one in omitted),
        inexact="" if converged else "Its training may have stopped short of the best fit.",
    )


def _for_classes(link: str, width: int) -> list[Loss]:
    if link == "LOGISTIC":
        return [losses.logistic()]
    usual = losses.softmax() if width > 1 else losses.logistic()
    if link == "SOFTMAX":
        return [usual]
    margins = ("squared_hinge", "squared_error", "hinge", "modified_huber")
    return [usual, *(margin_loss(name, 0.0, True) for name in margins)]


def _for_values(link: str) -> list[Loss]:
    if link == "EXP":
        return [losses.tweedie(power) for power in (1.0, 2.0, 1.5, 0.0)]
    return [losses.squared()]

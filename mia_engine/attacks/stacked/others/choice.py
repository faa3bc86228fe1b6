"""Choosing the kernel that best predicts how the shadows' answers vary."""

from collections.abc import Iterable

import numpy as np

from mia_engine.attacks.stacked.others.block import Block
from mia_engine.attacks.stacked.others.trees import can_boost, grown
from mia_engine.attacks.surprise import surprise
from mia_engine.metrics.people import of_rows

_TRIED_ON, _SHADOWS_TRIED = 800, 16
# No tree model's answers are predicted as well as this by the smooth kernel.
_SURELY_SMOOTH = 0.25
# A few of a forest's trees understate what many do, so another kernel must be clearly better.
_FOREST_ALLOWANCE = 0.96
_MOST_BOOSTED_COLUMNS, _MOST_BOOSTED_CLASSES = 500, 32


def best_kernel(block: Block, seed: int) -> str:
    """Try each kind cheaply, on the records around the block's middle. The target has no say."""
    groups = _central(block)
    smooth = [block.kernel("smooth", None, places) for places in groups]

    def error_with(kind: str, ridge: float) -> float:
        """A few trees make a rough kernel, so it is added to the smooth one."""
        leaves = grown(kind, block.rows, block.labels, block.classes > 0, 1, seed)
        own = (block.kernel(kind, leaves, places) for places in groups)
        return _error(block, groups, map(np.add, smooth, own), ridge)

    errors = {"smooth": _error(block, groups, smooth, 0.005)}
    if errors["smooth"] < _SURELY_SMOOTH:
        return "smooth"
    narrow = block.rows.shape[1] <= _MOST_BOOSTED_COLUMNS
    if narrow and block.classes <= _MOST_BOOSTED_CLASSES and can_boost():
        errors["boosted"] = error_with("boosted", 0.1)
    errors["forest"] = _FOREST_ALLOWANCE * error_with("forest", 0.3)
    return min(errors, key=errors.__getitem__)


def _central(block: Block) -> list[np.ndarray]:
    """The middle of each group that shares an output, with as many pairs in all as one has."""
    distance = np.abs(block.rows - np.median(block.rows, axis=0)).sum(axis=1)
    most = 1 + int(_TRIED_ON / len(block.sharing_an_output) ** 0.5)
    return [one[np.argsort(distance[one], kind="stable")[:most]] for one in block.sharing_an_output]


def _error(
    block: Block, groups: list[np.ndarray], kernels: Iterable[np.ndarray], ridge: float
) -> float:
    """The share of the shadows' variance that is left, with a kernel for each group."""
    answers = block.answers[1:][:_SHADOWS_TRIED]
    varying, left, whole = answers - answers.mean(axis=0), 0.0, 0.0
    for places, kernel in zip(groups, kernels, strict=True):
        own = varying[:, places]
        predicted = surprise(kernel, own, ridge, of_rows(block.person, places)).predicted
        left, whole = left + np.square(own - predicted).sum(), whole + np.square(own).sum()
    return float(left / (whole or 1.0))

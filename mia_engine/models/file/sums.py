"""The sums over its training records that a model's file holds, in one form for every format."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

# A count needs only the leaf that a record reaches. The others need its label and the loss too.
Kind = Literal["count", "weight", "value"]
# A value for each setting that a file omits.
Choice = Mapping[str, Any]


class UnreadError(Exception):
    """A part of a model's file cannot be read. The message says why, and quotes no record."""


@dataclass(frozen=True)
class Candidates:
    """Records that may be members, as one part of a model takes them.

    A classifier's `labels` are places among that part's own classes, or -1 for any other class.
    An `offset` is added to a boosted model's raw score. `weights` are the rows' in training.
    """

    rows: Any
    labels: np.ndarray
    offset: np.ndarray | None = None
    weights: np.ndarray | None = None


@dataclass(frozen=True)
class Batch:
    """The sums of one tree, or of a linear model, which counts as a tree with one leaf.

    Each candidate reaches one `leaf`, and as a member would add its row of `terms` to that leaf's
    row of `totals`. Each column has one of the `kinds`. A total that the file lacks is NaN, and
    `rounding` is the standard deviation of the error in each total.

    Where a tree saw a random part of the rows, `terms` are what a member adds on average, and
    `sampling` is the variance of the random factor on them: (1 - q) / q for a share q, and 1 for a
    bootstrap. If the columns have different factors, it is their covariance matrix.
    """

    leaf: np.ndarray
    terms: np.ndarray
    totals: np.ndarray
    rounding: np.ndarray | float
    kinds: tuple[Kind, ...]
    sampling: np.ndarray | float = 0.0


@dataclass(frozen=True)
class Replay:
    """A model's training, gone through again for some candidates.

    `batches` yields the sums lazily, in the order of the trees, of which there are `count`.
    It takes a value for each setting that the file has `omitted`. Those list the values to try,
    the likeliest first. `trained_on` is the number of training rows, if the file shows it.
    A model of one fold, or one that held rows back, was trained on only a `share` of the members.
    `notes` say what was assumed or left out.
    """

    batches: Callable[[Choice], Iterator[Batch]]
    count: int
    omitted: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    trained_on: float | None = None
    notes: tuple[str, ...] = ()
    share: float = 1.0
    # Why its sums need not hold even for the right records, as when a sampler made up rows.
    inexact: str = ""
    # The omitted settings that are positive numbers, and may lie between the values listed.
    smooth: tuple[str, ...] = ()
    # The omitted settings that only scale every term, such as the share of the rows in a tree.
    scales: tuple[str, ...] = ()


# Raises an UnreadError if the training cannot be replayed.
Sums = Callable[[Candidates], Replay]


def kinds_of(*, count: int = 0, weight: int = 0, value: int = 0) -> tuple[Kind, ...]:
    """The `kinds` of a batch that has so many columns of each, in this order."""
    each: dict[Kind, int] = {"count": count, "weight": weight, "value": value}
    return tuple(kind for kind, columns in each.items() for _ in range(columns))

"""One fitted part of a model, and what it holds of the training rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mia_engine.models.file.sums import Candidates, Sums


@dataclass(frozen=True)
class Held:
    """Values of the training rows that a part keeps, such as an encoder's categories.

    `match` gives, for each candidate, the place in `values` of one that the candidate has, or -1.
    It may give several columns of places, as for a text's words. A `complete` list has every
    member's value, so whoever has none of them is no member. `outcomes` are what the part
    keeps of the label for each value, as a row for each.
    """

    what: str
    values: Any
    match: Callable[[Candidates], np.ndarray]
    complete: bool = False
    outcomes: np.ndarray | None = None


def _same(candidates: Candidates) -> Candidates:
    return candidates


@dataclass(frozen=True)
class FilePart:
    """`holds` says in a sentence what it keeps of the training rows, and quotes none of them.

    `unread` says why it could not be read, if so. `feed` turns the candidates that the whole model
    takes into those that this part takes, which is what its `held` values, its `sums` and its
    `network` are given.
    """

    name: str
    holds: str
    unread: str = ""
    held: tuple[Held, ...] = ()
    sums: Sums | None = None
    # A network gives its tangent kernel, and its raw score toward each label.
    network: Callable[[Candidates], tuple[np.ndarray, np.ndarray]] | None = None
    feed: Callable[[Candidates], Candidates] = _same

    def after(self, convert: Callable[[Candidates], Candidates]) -> Self:
        """This part, in a model that first converts the candidates so."""
        return replace(self, feed=lambda candidates: self.feed(convert(candidates)))

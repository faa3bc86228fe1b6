"""One fitted part of a model, and what it holds of the training rows."""

import weakref
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mia_engine.models.file.made_up import MadeUp
from mia_engine.models.file.networks.network import Tangent
from mia_engine.models.file.sums import Candidates, Sums

HOLDS_NOTHING = "Nothing of the training rows."
SEVERAL_OUTPUTS = "It predicts several numbers for a record, and the audit has one."


@dataclass(frozen=True)
class Held:
    """Values of the training rows that a part keeps, such as an encoder's categories.

    `match` gives, for each candidate, the place in `values` of one that the candidate has, or -1.
    It may give several columns of places, or a sparse matrix with a column for each value.
    A `complete` list has every member's value, so whoever has none of them is no member. Nor is
    whoever has a value that it lacks, which a sparse matrix marks in one more column.
    `outcomes` are what the part keeps of the label for each value, as a row for each.
    """

    what: str
    values: Any
    match: Callable[[Candidates], Any]
    complete: bool = False
    outcomes: np.ndarray | None = None
    # Where the outcomes are means over the members: what each candidate would add to them.
    outcome_of: Callable[[Candidates], np.ndarray] | None = None
    # How many training rows have each value, if the part shows that.
    counts: np.ndarray | None = None
    # Whether each value is a whole training row, so that some record must match it.
    rows: bool = False
    # Where the values are our own codes for the cells of an encoded column: its place.
    column: int | None = None


def _same(candidates: Candidates) -> Candidates:
    return candidates


@dataclass(frozen=True)
class FilePart:
    """One fitted piece of a model, such as an encoder or a forest.

    `holds` says in a sentence what it keeps of the training rows, and quotes none of them.
    `unread` says why it could not be read, if so. `feed` turns the candidates that the whole model
    takes into those that this part takes, which is what its `held` values, its `sums` and its
    `network` are given.
    """

    name: str
    holds: str
    unread: str = ""
    held: tuple[Held, ...] = ()
    sums: Sums | None = None
    # A network gives each candidate's gradient in its weights.
    network: Tangent | None = None
    # A student has sums over rows that were made up from the members.
    made_up: Callable[[Candidates], MadeUp] | None = None
    # How many numbers it has fitted to the rows besides those, which no attack reads.
    averages: int = 0
    feed: Callable[[Candidates], Candidates] = _same

    def after(self, convert: Callable[[Candidates], Candidates]) -> Self:
        """This part, in a model that first converts the candidates so."""
        return replace(self, feed=lambda candidates: self.feed(convert(candidates)))

    def of_some_members(self) -> Self:
        """This part, if it was fitted on only some members, so that its lists rule nobody out."""
        held = (replace(one, complete=False, counts=None) for one in self.held)
        return replace(self, held=tuple(held))


def unread_model(why: str = "Its kind is not read.") -> list[FilePart]:
    """The parts of a model that could not be taken apart."""
    return [FilePart("The model", "All that it learnt.", unread=why)]


def after(parts: Iterable[FilePart], convert: Callable[[Candidates], Candidates]) -> list[FilePart]:
    """These parts, in a model that first converts the candidates. They share that work."""
    shared = _Remembered(convert)
    return [part.after(shared) for part in parts]


def on_rows(convert: Callable[[Any], Any]) -> Callable[[Candidates], Candidates]:
    """A conversion that changes only the candidates' rows."""
    return lambda candidates: replace(candidates, rows=convert(candidates.rows))


def renumbered(labels: np.ndarray, kept: Iterable[int]) -> np.ndarray:
    """Each label's place among the `kept` ones, or -1."""
    places = np.full(len(labels), -1)
    for place, label in enumerate(kept):
        places[labels == label] = place
    return places


def named_apart(parts: Iterable[FilePart]) -> list[FilePart]:
    """The parts, with a number after any name that an earlier one has."""
    seen: Counter[str] = Counter()
    found = []
    for part in parts:
        seen[part.name] += 1
        count = seen[part.name]
        found.append(replace(part, name=f"{part.name} ({count})") if count > 1 else part)
    return found


class _Remembered:
    """A conversion that keeps its last result for as long as those candidates are in use."""

    def __init__(self, convert: Callable[[Candidates], Candidates]) -> None:
        self._convert = convert
        self._last: list[tuple[weakref.ref[Candidates], Candidates]] = []

    def __call__(self, candidates: Candidates) -> Candidates:
        last = self._last
        if not (last and last[0][0]() is candidates):
            converted = replace(self._convert(candidates))
            last[:] = [(weakref.ref(candidates, lambda _: last.clear()), converted)]
        return last[0][1]

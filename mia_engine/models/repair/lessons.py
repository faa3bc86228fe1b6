"""The parts of a repaired model's file, for an attacker who knows the repair.

What was stripped from the file earns nothing: its sums are attacked as they were before. So a file
never passes because it has become harder to read.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.file.forest.averaged import Draw, count_batch
from mia_engine.models.file.made_up import MadeUp, Reading
from mia_engine.models.file.parts import FilePart, after, on_rows
from mia_engine.models.file.quietly import quietly
from mia_engine.models.file.sums import Batch, Candidates, Choice, Replay, UnreadError
from mia_engine.models.repair.portable.rows import as_given, mixed, snapped
from mia_engine.models.repair.settings import Method

_STRIPPED = "Sums that were removed from the file were attacked as if they were still there."
_OVER_MADE_UP_ROWS = (
    "Sums over made-up rows, which lie in each leaf and in any fitted step. Those rows took their "
    "cells from the members."
)


@dataclass(frozen=True)
class Lessons:
    """The `rows` that a repaired model learnt from, each once, and the `model` as it was trained.

    A rare category became `pool`.
    """

    rows: pd.DataFrame
    model: Adapter
    pool: str | None

    def coarsened(self, given: Any) -> pd.DataFrame:
        """Other rows, with only such values as these have."""
        rows = pd.DataFrame(given).reset_index(drop=True)
        for name, known in self.rows.items():
            cells, values = rows[name], known.dropna().unique()
            if known.dtype.kind in "iuf" and len(values):
                rows[name] = snapped(cells, np.sort(np.asarray(values, float)))
            elif known.dtype.kind not in "biufM":
                kept = cells.astype(object).where(cells.isna() | cells.isin(values), self.pool)
                rows[name] = kept.astype(known.dtype)
        return rows

    def leaves(self, rows: pd.DataFrame) -> np.ndarray:
        return self._trees.leaves(as_given(rows.copy())).astype(np.int32)

    def read(self, rows: pd.DataFrame) -> Reading:
        numbers = rows.select_dtypes("number").to_numpy(float, na_value=0)
        return Reading(self.leaves(rows), np.hstack([numbers, numbers**2]))

    @cached_property
    def _trees(self) -> Any:
        if not (self.model.trees and (trees := self.model.trees())):
            raise UnreadError("Its trees could not be read.")
        return trees

    @property
    def nodes(self) -> list[int]:
        return [len(one) for one in self._trees.sizes]


def repaired_parts(released: Adapter, lessons: Lessons, method: Method) -> list[FilePart]:
    """The parts of the `released` file, which take rows in the model's own form."""
    assert released.parts and lessons.model.parts
    held = {}
    # If the stripped file cannot be read, its values too are taken to be as they were.
    with suppress(UnreadError):
        held = {one.name: one.held for one in quietly("It is stripped", released.parts)}
    parts = [replace(one, held=held.get(one.name, one.held)) for one in lessons.model.parts()]
    if method in ("student", "private"):
        parts = [replace(one, sums=None) for one in parts]
    if method in ("same", "tighter"):
        return _noted(parts)
    if method == "out-of-fold":
        # Its labels are not the members' own, so of its trees' sums only the counts can be solved.
        trees = max((at for at, one in enumerate(parts) if one.sums), default=-1)
        parts[trees] = replace(parts[trees], sums=None)
        holds = "How many members reach each leaf."
        parts += [FilePart("Counts in its leaves", holds, sums=partial(_counts, lessons))]
    parts = after(_noted(parts), on_rows(lambda rows: as_given(lessons.coarsened(rows))))
    if method in ("student", "private"):
        made_up = partial(_made_up, lessons)
        parts += [FilePart("Sums over made-up rows", _OVER_MADE_UP_ROWS, made_up=made_up)]
    return parts


def _noted(parts: Sequence[FilePart]) -> list[FilePart]:
    def with_note(sums: Callable[[Candidates], Replay], candidates: Candidates) -> Replay:
        replay = sums(candidates)
        return replace(replay, notes=(*replay.notes, _STRIPPED))

    return [replace(one, sums=one.sums and partial(with_note, one.sums)) for one in parts]


def _counts(lessons: Lessons, candidates: Candidates) -> Replay:
    reached, trained = lessons.leaves(pd.DataFrame(candidates.rows)), lessons.leaves(lessons.rows)

    def batches(_: Choice) -> Iterator[Batch]:
        for at, nodes in enumerate(lessons.nodes):
            counts = np.bincount(trained[:, at], minlength=nodes).astype(float)
            yield count_batch(reached[:, at].astype(np.intp), counts, Draw())

    return Replay(batches, len(lessons.nodes), trained_on=len(lessons.rows))


def _made_up(lessons: Lessons, candidates: Candidates) -> MadeUp:
    rows = lessons.coarsened(candidates.rows)

    def read(first: np.ndarray, second: np.ndarray, rng: np.random.Generator) -> Reading:
        return lessons.read(mixed(rows, first, second, rng))

    def trained(places: slice) -> Reading:
        return lessons.read(lessons.rows.iloc[places])

    return MadeUp(lessons.nodes, len(lessons.rows), trained, read)

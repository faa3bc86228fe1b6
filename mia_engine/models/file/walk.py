"""Every fitted part of a scikit-learn model, with the way from the model's rows to that part's."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.pipeline import Pipeline

from mia_engine.models.file import unknown
from mia_engine.models.file.inner import Inner, is_fitted, spare_copies
from mia_engine.models.file.parts import FilePart, Held, after
from mia_engine.models.file.quietly import quietly
from mia_engine.models.file.readers import read_whole
from mia_engine.models.file.sums import Candidates, Replay, Sums, UnreadError
from mia_engine.models.file.values.steps import step_part
from mia_engine.models.file.values.stored_rows import stored_rows_part
from mia_engine.models.file.wrappers import opened

# With more classes than this, some may be as rare as a category is.
_FEW_CLASSES = 10
_MOST_COLUMNS_NAMED = 3


def parts_of(model: Any) -> list[FilePart]:
    """The model's parts. They take its own rows, with each label as a place among its classes."""
    names = frozenset(map(str, getattr(model, "feature_names_in_", ())))
    parts = _walk(model, _Place(names))
    classes = getattr(model, "classes_", None)
    if classes is not None and len(classes) > _FEW_CLASSES:
        held = Held("classes", classes, lambda candidates: candidates.labels, complete=True)
        parts.append(FilePart("Classes", "Every class that its members have.", held=(held,)))
    return parts


@dataclass(frozen=True)
class _Place:
    """Where a model lies: below this `path`, as a `step` that takes some `columns`.

    Only the `users` own columns are ever named, since one that a step made may spell a cell.
    The models around it are `within`, so that one which holds itself is not walked for ever.
    """

    users: frozenset[str]
    path: tuple[str, ...] = ()
    step: str = ""
    columns: tuple[str, ...] = ()
    within: frozenset[int] = frozenset()

    def name(self, own: str) -> str:
        name, shown = " › ".join((*self.path, own)), self.columns[:_MOST_COLUMNS_NAMED]
        if more := len(self.columns) - len(shown):
            shown += (f"{more:,} more",)
        return f"{name} ({', '.join(shown)})" if shown else name

    def of(self, inner: Inner, model: Any) -> Self:
        own = self.step or ("" if isinstance(model, Pipeline) else type(model).__name__)
        path = tuple(filter(None, (*self.path, own, inner.role)))
        columns = inner.columns if set(inner.columns) <= self.users else ()
        return type(self)(
            self.users, path, inner.step, columns or self.columns, self.within | {id(model)}
        )


def _walk(model: Any, place: _Place) -> list[FilePart]:
    if id(model) in place.within:
        return []
    kind = type(model).__name__
    try:
        own, inside = quietly("It could not be read", _read, model, place.users)
    except UnreadError as error:
        own, inside = [FilePart(kind, "Not known.", unread=str(error))], []
    parts = [replace(part, name=place.name(part.name)) for part in own]
    below: list[FilePart] = []
    for inner in reversed(inside):
        found = [_as_trained(part, inner) for part in _walk(inner.model, place.of(inner, model))]
        later = after(below, inner.hands_on) if inner.hands_on else below
        below = [*after(found, inner.takes), *later]
    return [*below, *parts]


def _read(model: Any, columns: frozenset[str]) -> tuple[list[FilePart], list[Inner]]:
    """A model's own parts, and the models inside it."""
    if not unknown.is_of_a_library(model):
        known = _known(model) if unknown.has_library_base(model) else None
        own, inside = known or ([], list(unknown.models_in(model)))
        return [*own, unknown.unknown_part(model, columns)], inside
    own, inside = _known(model) or ([unknown.unknown_part(model, columns)], [])
    return [*own, *unknown.attached_parts(model, columns)], [*inside, *spare_copies(model, inside)]


def _known(model: Any) -> tuple[list[FilePart], list[Inner]] | None:
    if is_fitted(model) and (whole := read_whole(model)):
        return whole, []
    if found := opened(model):
        return found
    part = stored_rows_part(model) or step_part(model)
    return ([part], []) if part else None


def _as_trained(part: FilePart, inner: Inner) -> FilePart:
    """The part, given that its model may have seen only some members, or other rows as well."""
    if inner.share < 1 or inner.of_some_classes or inner.inexact:
        part = replace(part, sums=part.sums and partial(_replayed, part.sums, inner))
        part = part if inner.saw_all else part.of_some_members()
    return inner.change(part) if inner.change else part


def _replayed(sums: Sums, inner: Inner, candidates: Candidates) -> Replay:
    replay = sums(candidates)
    # A model of some classes is given -1 for the others' labels.
    share = inner.share * (np.mean(candidates.labels >= 0) if inner.of_some_classes else 1)
    return replace(replay, share=replay.share * share, inexact=replay.inexact or inner.inexact)

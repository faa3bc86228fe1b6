"""What the readers of wrappers share: how the rows and labels reach an inner model."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mia_engine.models.file.inner import Convert, Inner
from mia_engine.models.file.parts import FilePart, on_rows, renumbered

# A wrapper's own parts, and the models inside it.
Opened = tuple[list[FilePart], list[Inner]]


def own_part(model: Any, holds: str, **more: Any) -> list[FilePart]:
    return [FilePart(type(model).__name__, holds, **more)]


def transforming(step: Any) -> Convert:
    # A step may write over its input, which other parts share.
    return on_rows(lambda rows: step.transform(rows.copy()))


def relabelling(change: Callable[[np.ndarray], np.ndarray]) -> Convert:
    return lambda candidates: replace(candidates, labels=change(candidates.labels))


def with_its_classes(outer: Any, inner: Any, *, numbered: bool = False) -> Convert:
    """An inner model may lack a rare class. A `numbered` one was taught the classes' places."""
    every, own = (getattr(one, "classes_", None) for one in (outer, inner))
    if every is None or own is None or len(own) == len(every):
        return lambda candidates: candidates
    numbered = numbered or not set(own) <= set(every)
    kept = own if numbered else [list(every).index(one) for one in own]
    return relabelling(partial(renumbered, kept=kept))

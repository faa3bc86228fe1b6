"""A fitted model inside another, and what it was trained on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mia_engine.models.adapters import anatomy
from mia_engine.models.adapters.boosted import library_of
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.sums import Candidates

Convert = Callable[[Candidates], Candidates]

FITTED_APART = "It was fitted apart from the rest of the model, and perhaps on other rows."


@dataclass(frozen=True)
class Inner:
    """A fitted model inside a wrapper.

    `takes` turns the outer model's candidates into its own. A step `hands_on` to later ones.
    Its parts are named by its `role`, such as a fold, its name as a `step`, and its `columns`.
    It was trained on a `share` of the members. `inexact` says why its training rows may differ from
    those in some other way, and then it `saw_all` only if that is set.
    """

    model: Any
    takes: Convert = lambda candidates: candidates
    hands_on: Convert | None = None
    role: str = ""
    step: str = ""
    columns: tuple[str, ...] = ()
    share: float = 1.0
    of_some_classes: bool = False
    inexact: str = ""
    saw_all: bool = False
    change: Callable[[FilePart], FilePart] | None = None


def is_fitted(model: Any) -> bool:
    """Whether it has learnt anything. A step that needs no fitting has not."""
    if library := library_of(model, inherited=True):
        return bool(library.is_fitted(model))
    names = getattr(model, "__dict__", ())
    return any(name == "_Booster" or (name.endswith("_") and name[0] != "_") for name in names)


def spare_copies(model: Any, inside: Sequence[Inner]) -> Iterator[Inner]:
    """Models that were already fitted when they were handed to this one, which refits clones.

    They stay among its settings, and so are in its file.
    """
    given = list(_estimators(list(model.get_params(deep=False).values())))
    given = [(step, one) for step, one in given if not any(one is used.model for used in inside)]
    fitted = [[part for part in anatomy.parts(one) if _has_learnt(part)] for _, one in given]
    if not any(fitted):
        return
    in_use = {id(part) for part in anatomy.parts([one.model for one in inside])}
    for (step, spare), learnt in zip(given, fitted, strict=True):
        if any(id(part) not in in_use for part in learnt):
            like = next((one for one in inside if step and one.step == step), Inner(None))
            yield replace(like, model=spare, role="unused copy", inexact=FITTED_APART)


def _has_learnt(part: Any) -> bool:
    return anatomy.is_estimator(part) and is_fitted(part)


def _estimators(value: Any, step: str = "") -> Iterator[tuple[str, Any]]:
    """The estimators in a setting, each with the name that it is paired with, if any."""
    if anatomy.is_estimator(value):
        yield step, value
    elif isinstance(value, list | tuple):
        named = isinstance(value, tuple) and value and isinstance(value[0], str)
        for one in value:
            yield from _estimators(one, value[0] if named else "")

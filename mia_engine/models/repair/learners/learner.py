"""How to train a model in its owner's library, at the sizes that the repairs call for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mia_engine.models.adapters.features import Features
from mia_engine.models.repair.settings import Method


@dataclass(frozen=True)
class Size:
    """Boosted trees of so many `leaves`, each with at least `rows`. Others scale from this."""

    leaves: int
    rows: int
    rounds: int
    rate: float
    # How many times as strong a penalty becomes, in a model that has no trees.
    penalty: float = 1.0

    @classmethod
    def tight(cls, strength: int, members: int) -> "Size":
        leaves, one_in, penalty = ((6, 200, 10.0), (4, 60, 100.0))[strength - 1]
        return cls(leaves, max(10 * strength, members // one_in), 200, 0.08, penalty)


# A student sees no member, and is just large enough to follow its teacher.
STUDENT = Size(8, 40, 200, 0.15)


@dataclass(frozen=True)
class Learner:
    """`library` names a file in `portable`, whose `fit` takes the settings that are given here.

    The model is saved as `file`, and takes its records as `features` say. It has the owner's `own`
    settings if those are known, is made `smaller`, or is a `student`. Its classes are `numbered`
    from 0, or else spelt as in `labels`. A rare category becomes `pool`, and a `soft` student can
    learn from weighted rows. `missing` says why the owner's own training cannot be repeated.
    """

    library: str
    file: str
    features: Features
    own: Any
    smaller: Callable[[Size], Any]
    student: Any
    methods: Sequence[Method]
    labels: np.ndarray | None = None
    numbered: bool = True
    pool: str | None = None
    soft: bool = True
    missing: str = ""


STUDENTS: tuple[Method, ...] = ("student", "out-of-fold", "private")
RETRAINED: tuple[Method, ...] = ("tighter", "coarse", *STUDENTS)
EVERY: tuple[Method, ...] = ("same", *RETRAINED)

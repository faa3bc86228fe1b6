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
    # The leaves of a forest's tree, which does alone what boosted ones do together.
    averaged_leaves: int
    # How many times as strong a penalty becomes, in a model that has no trees.
    penalty: float = 1.0

    @classmethod
    def tight(cls, strength: int, members: int) -> "Size":
        """The size of a teacher, or of a model with tighter settings. The last is of stumps."""
        leaves, one_in, averaged = {1: (6, 200, 120), 2: (4, 60, 48), 3: (2, 60, 12)}[strength]
        rows = max(10 * strength, members // one_in)
        return cls(leaves, rows, 200, 0.08, averaged, penalty=10.0**strength)

    @classmethod
    def of_student(cls, strength: int) -> "Size":
        """It sees no member, and is just large enough to follow its teacher."""
        leaves, averaged = {1: (8, 160), 2: (6, 96), 3: (3, 48)}[strength]
        return cls(leaves, 40, 200, 0.15, averaged)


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
    student: Callable[[Size], Any]
    methods: Sequence[Method]
    labels: np.ndarray | None = None
    numbered: bool = True
    pool: str | None = None
    soft: bool = True
    missing: str = ""


STUDENTS: tuple[Method, ...] = ("student", "out-of-fold", "private")
RETRAINED: tuple[Method, ...] = ("tighter", "coarse", *STUDENTS)
EVERY: tuple[Method, ...] = ("same", *RETRAINED)

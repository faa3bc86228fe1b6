"""How many members have a copy, beside how many would have one by chance."""

from dataclasses import dataclass

import numpy as np

from mia_engine.core.seeds import stream
from mia_engine.metrics.intervals import Interval, difference_interval
from mia_engine.metrics.people import design_effect, of_rows
from mia_engine.synthesis.copies.chance import ALPHA, p_value
from mia_engine.synthesis.copies.matching import Matching

# Real records match each other in pairs, and equal records have their copies together.
_PAIRED = 2.0


@dataclass(frozen=True)
class Counted:
    """The `members` and `non_members` with a copy, and the synthetic `rows` that copy a member."""

    members: int
    non_members: int
    rows: int
    chance: float
    excess: float
    interval: Interval
    p_value: float
    beyond_chance: bool


def counted(
    matching: Matching, member: np.ndarray, person: np.ndarray | None, seed: int, *, near: bool
) -> Counted:
    """For the exact copies, or for those that are exact or `near`."""
    times = matching.by_synthetic[near].times
    has_copy = times[matching.row] > 0

    def independent(marks: np.ndarray, side: np.ndarray) -> tuple[float, float]:
        effect = design_effect(marks, of_rows(person, side)) * (_PAIRED if member.all() else 1)
        return min(marks.sum(), len(marks)) / effect, len(marks) / effect

    own = independent(has_copy[member], member)
    if member.all():
        control = independent(_chances(matching, near=near), member)
    else:
        control = independent(has_copy[~member], ~member)
    chance = float(control[0] / control[1])
    p = p_value(matching, member, person, stream(seed, "copies"), near=near)
    return Counted(
        members=int(has_copy[member].sum()),
        non_members=int(has_copy[~member].sum()),
        rows=int(times[np.unique(matching.row[member])].sum()),
        chance=chance,
        excess=float(has_copy[member].mean() - chance),
        interval=difference_interval(*own, *control),
        p_value=p,
        beyond_chance=p <= ALPHA,
    )


def _chances(matching: Matching, *, near: bool) -> np.ndarray:
    """Each record's part in the matches that as many real rows as synthetic ones would make.

    Further rows find new records no faster than the last real ones did, as in Good and Turing's
    estimate, so the total errs on the high side for a table that is larger than the real one.
    """
    times = matching.by_each_other[near].times[matching.row]
    ratio = len(matching.synthetic) / len(times)
    return np.asarray(1 - (1 - min(ratio, 1)) ** times + max(ratio - 1, 0) * (times == 1))

"""Rows that share a person are not independent. `person` has a code from 0 for each row."""

import numpy as np
from scipy.special import ndtri, stdtrit

_QUANTILES = (0.1, 0.5, 0.9, 0.99)


def of_rows(person: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    """The people of some rows, if there are people."""
    return None if person is None else person[rows]


def repeated(person: np.ndarray | None) -> np.ndarray | None:
    """The codes with no gaps between them, or None if nobody has more than one row."""
    if person is None or not len(person) or (sizes := np.bincount(person)).max() < 2:
        return None
    return np.asarray((np.cumsum(sizes > 0) - 1)[person])


def means(values: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Each person's mean, for codes with no gaps."""
    return np.asarray(np.bincount(person, values) / np.bincount(person))


def on_both_sides(member: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Whether each row's person has both members and non-members among their rows."""
    inside = np.bincount(person, member)[person]
    return np.asarray((inside > 0) & (inside < np.bincount(person)[person]))


def shuffled_together(person: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An order of the rows in which the people come at random, each with all of their rows."""
    return np.argsort(rng.permutation(person.max(initial=-1) + 1)[person], kind="stable")


def shuffled_rows(
    rows: np.ndarray, person: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """Some of the rows in a random order that keeps each person's together, if there are people."""
    own = repeated(of_rows(person, rows))
    return rng.permutation(rows) if own is None else rows[shuffled_together(own, rng)]


def random_folds(person: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """One of this many folds for each row, which all of a person's rows share."""
    return np.asarray(rng.permutation(person.max() + 1)[person] % count)


def design_effect(values: np.ndarray, person: np.ndarray | None) -> float:
    """How many rows tell as much about the mean of `values` as one independent row would.

    The values lie between 0 and 1. Their mean's variance comes from leaving out one person at a
    time. Values that hardly vary say little of that, so the estimate leans toward the worst case,
    in which all of a person's rows agree. Few people widen it, as in Korn and Graubard (1998).
    """
    if (person := repeated(person)) is None:
        return 1.0
    rows, sizes = len(values), np.bincount(person)
    if len(sizes) == 1:
        return float(rows)
    worst = float(sizes @ sizes / rows)
    residuals = values - values.mean()
    left_out = np.bincount(person, residuals) / (1 - sizes / rows)
    effect = (left_out @ left_out + worst) / (residuals @ residuals + 1)
    widening = (stdtrit(max(1, rows / worst - 1), 0.975) / ndtri(0.975)) ** 2
    return float(min(rows, np.clip(effect, 1, worst) * widening))


def design_effects(
    member: np.ndarray, scores: np.ndarray, person: np.ndarray | None
) -> tuple[float, float]:
    """The largest design effect along the ROC curve, for the members and for the non-members."""

    def largest(side: np.ndarray) -> float:
        own, people = scores[side], of_rows(person, side)
        cuts = np.quantile(own, _QUANTILES, method="lower")
        # Each cut must divide the rows, even where it falls in a tie at the very top.
        above = [own > cut if cut < own.max() else own >= cut for cut in cuts]
        return max(design_effect(one, people) for one in above)

    return (1.0, 1.0) if repeated(person) is None else (largest(member), largest(~member))

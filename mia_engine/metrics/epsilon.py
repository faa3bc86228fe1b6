"""An empirical lower bound on ε from one training run (Steinke, Nasr and Jagielski, 2023).

It holds only where each record's membership was an independent, fair coin flip.
"""

import numpy as np
from scipy.special import bdtrc, expit

_SHARES_GUESSED = (0.01, 0.03, 0.1, 0.3)
_HIGHEST = 20.0


def bound_from_guesses(right: int, guesses: int, records: int, delta: float, alpha: float) -> float:
    """The largest ε under which so many right guesses have a chance of at most `alpha`."""

    def chance(epsilon: float) -> float:
        # tails[i] is the chance of at least `right` − i.
        tails = np.append(bdtrc(np.arange(right - 1, -1, -1), guesses, expit(epsilon)), 1.0)
        slope = np.max((tails[1:] - tails[0]) / np.arange(1, right + 1), initial=0.0)
        return float(tails[0] + 2 * records * delta * slope)

    low, high = 0.0, _HIGHEST
    for _ in range(24):
        middle = (low + high) / 2
        low, high = (middle, high) if chance(middle) <= alpha else (low, middle)
    return low


def epsilon_lower_bound(
    member: np.ndarray, scores: np.ndarray, delta: float, alpha: float, rng: np.random.Generator
) -> float:
    """Guess "member" at the top, or "non-member" at the bottom, sharing `alpha` among the tries."""
    ranked = member[np.lexsort((rng.random(len(member)), -scores))]
    counts = [max(1, round(share * len(member))) for share in _SHARES_GUESSED]
    tries = [right[:count] for right in (ranked, ~ranked[::-1]) for count in counts]
    return max(
        bound_from_guesses(int(one.sum()), len(one), len(member), delta, alpha / len(tries))
        for one in tries
    )

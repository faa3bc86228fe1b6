"""What an attacker finds whose list of candidates lacks some of the members."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mia_engine.attacks.equations.solver import solve
from mia_engine.models.file.sums import Batch, Choice, Replay

SHARES = (0.9, 0.5, 0.1)
# Later rounds add little once members are missing.
_ROUNDS = 2


def on_list(replay: Replay, kept: np.ndarray) -> Replay:
    """The same sums, with only the candidates that are `kept`."""

    def batches(choice: Choice) -> Iterator[Batch]:
        for one in replay.batches(choice):
            yield replace(one, leaf=one.leaf[kept], terms=one.terms[kept])

    return replace(replay, batches=batches)


def shorter_list(member: np.ndarray, draws: np.ndarray, share: float) -> np.ndarray:
    """Marks every non-member, and this share of the members: those with the lowest `draws`."""
    return ~member | (draws <= np.quantile(draws[member], share))


def with_list(replay: Replay, choice: Choice, member: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The log-odds of the candidates that are `kept`. The attacker knows how many are missing."""
    listed, unlisted = int(member[kept].sum()), int(member[~kept].sum())
    shorter = on_list(replay, np.flatnonzero(kept))
    return solve(
        shorter, listed, unlisted=unlisted, choice=choice, most_rounds=_ROUNDS, quickly=True
    ).log_odds

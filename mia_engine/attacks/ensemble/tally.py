"""The running totals of a search, which are all that it keeps and all that a resume needs."""

import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mia_engine.attacks.ensemble.search import Outcome
from mia_engine.core.home import atomic_write
from mia_engine.metrics.curve import unit_ranks

FORMAT = 1


@dataclass
class Tally:
    """For each experiment: every pair's winner so far, and each record's votes.

    The three rows of `votes` are the number of voters, the sum of their ranks, and how many of
    them said "member".
    """

    winners: dict[str, list[dict[str, Any] | None]] = field(default_factory=dict)
    votes: dict[str, np.ndarray] = field(default_factory=dict)
    fits: int = 0
    skipped: int = 0
    missing: dict[str, str] = field(default_factory=dict)

    @property
    def done(self) -> int:
        return sum(map(len, self.winners.values()))

    def add(self, experiment: str, outcome: Outcome, electorate: np.ndarray) -> None:
        self.winners.setdefault(experiment, []).append(outcome.winner)
        self.fits += outcome.fits
        self.skipped += outcome.skipped
        self.missing |= outcome.missing
        votes = self.votes.setdefault(experiment, np.zeros((3, len(electorate))))
        margins = outcome.margins
        if margins is not None and np.isfinite(margins).all():
            votes[:, electorate] += [np.ones(len(margins)), unit_ranks(margins), margins > 0]

    def save(self, path: Path) -> None:
        state = {key: value for key, value in vars(self).items() if key != "votes"}
        votes: dict[str, Any] = {f"votes {name}": array for name, array in self.votes.items()}
        with atomic_write(path) as file:
            np.savez(file, format=FORMAT, state=json.dumps(state).encode(), **votes)

    @classmethod
    def resume(cls, path: Path | None) -> "Tally":
        """What was saved; or a fresh start, if that is missing, damaged or of another format."""
        if path is None:
            return cls()
        try:
            with np.load(path) as saved:
                if saved["format"] != FORMAT:
                    return cls()
                state = json.loads(saved["state"].item())
                votes = {name: saved[f"votes {name}"] for name in state["winners"]}
                return cls(votes=votes, **state)
        except (OSError, ValueError, KeyError, EOFError, zipfile.error):
            return cls()

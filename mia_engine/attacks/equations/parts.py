"""Solving each part of a model's file, and saying how far that went."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from mia_engine.attacks.equations.fit import Fit
from mia_engine.attacks.equations.solver import NOT_SETTLED, Solution, solve
from mia_engine.attacks.evidence import Evidence
from mia_engine.data.records import Records
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.quietly import quietly
from mia_engine.models.file.sums import Candidates, Replay, UnreadError

# So many equations for each candidate may be left out of a part that counts as read.
_FEW_UNSOLVED = 0.05
# At this strength nearly every candidate is decided, and more sums would add nothing.
_DECIDED = 0.9


@dataclass(frozen=True)
class Solved:
    """One part whose sums were solved, and how well those `fit` the members."""

    name: str
    replay: Replay
    solution: Solution
    fit: Fit

    @classmethod
    def of(cls, part: FilePart, candidates: Candidates, member: np.ndarray) -> Self:
        """Solve the part. The solver is told only how many members there are."""
        assert part.sums is not None
        replay = part.sums(part.feed(candidates))
        members = int(member.sum())
        # Its settings say that it held rows back, but it was given others to validate on.
        if replay.trained_on == members:
            replay = replace(replay, share=1.0)
        solution = solve(replay, members)
        return cls(part.name, replay, solution, Fit.of(replay, solution, member))

    @property
    def why_unread(self) -> str:
        if why := self.fit.shortfall or ("" if self.solution.settled else NOT_SETTLED):
            return self.replay.inexact or why
        if self._takes_noise_for_sampling:
            return (
                "Its leaves' values hold only roughly. Row sampling would explain that, but so "
                "would a setting that is not replayed, and an attacker who knows it finds more."
            )
        if self._leaves_much_unsolved:
            return (
                "It is too large to solve whole, and an attacker with more time may find far more."
            )
        return ""

    @property
    def _leaves_much_unsolved(self) -> bool:
        """Each exact equation gives away about one record, so leaving out a few loses little."""
        solution = self.solution
        left = solution.equations * (self.replay.count / solution.trees - 1)
        many = left > max(solution.equations, _FEW_UNSOLVED * len(solution.log_odds))
        return many and self.strength < _DECIDED

    @property
    def _takes_noise_for_sampling(self) -> bool:
        """Only counts or weights can show that the rows were sampled."""
        sampled = self.solution.choice.get("row_share", 1) != 1
        return sampled and set(self.fit.kinds) == {"value"}

    @property
    def strength(self) -> float:
        """How far it moves the candidates' odds."""
        return float(np.mean(np.tanh(self.solution.log_odds / 2) ** 2))

    def evidence(self, log_odds: np.ndarray) -> np.ndarray:
        """From "trained this part" to "is a member", where it saw only some of the members."""
        share = self.replay.share
        return np.logaddexp(np.log(share) + log_odds, np.log1p(-share)) if share < 1 else log_odds

    def notes(self) -> Iterator[str]:
        solution, count = self.solution, self.replay.count
        yield from self.replay.notes
        if solution.trees < count:
            more = " The rest may give more." if self.strength < _DECIDED else ""
            yield f"To save time, {solution.trees / count:.0%} of its sums were solved.{more}"
        if solution.iterated:
            yield "Its equations were solved by iteration, with each record's doubt estimated."


def listed_in(records: Records) -> np.ndarray:
    """The attacker's candidates: the audited records first, and then any other members."""
    return np.flatnonzero(records.trained | (np.arange(len(records.rows)) < records.audited))


def solve_parts(
    evidence: Evidence, parts: Sequence[FilePart], listed: np.ndarray
) -> tuple[list[Solved], dict[str, str]]:
    """Those that could be solved, and why each part is unread, or "" where it is read."""
    records, solved, why = evidence.records, list[Solved](), {}
    candidates = Candidates(records.inputs.take(listed), records.labels_of(listed))
    solve_one = partial(quietly, "Its sums could not be read", Solved.of)
    for at, part in enumerate(parts):
        evidence.progress.report(0.6 * at / len(parts), "Solving the model's equations")
        try:
            solved.append(solve_one(part, candidates, records.trained[listed]))
            why[part.name] = solved[-1].why_unread
        except UnreadError as error:
            why[part.name] = str(error)
    return solved, why

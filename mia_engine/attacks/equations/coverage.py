"""What an attacker finds whose list of candidates lacks some of the members."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from mia_engine.attacks.equations.combining import combined
from mia_engine.attacks.equations.parts import Solved, listed_in
from mia_engine.attacks.equations.solver import Solution, solve
from mia_engine.attacks.evidence import Evidence
from mia_engine.core.seeds import stream, subseed
from mia_engine.metrics.summary import curves, read_off
from mia_engine.models.file.sums import Batch, Choice, Replay, UnreadError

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


def with_list(replay: Replay, choice: Choice, member: np.ndarray, kept: np.ndarray) -> Solution:
    """Solve for the candidates that are `kept`. The attacker knows how many are missing."""
    listed, unlisted = int(member[kept].sum()), int(member[~kept].sum())
    shorter = on_list(replay, np.flatnonzero(kept))
    return solve(
        shorter, listed, unlisted=unlisted, choice=choice, most_rounds=_ROUNDS, quickly=True
    )


def shares_found(
    evidence: Evidence, part: Solved, whole: np.ndarray, answers: np.ndarray
) -> tuple[list[dict[str, Any]], int]:
    """The figure with the `whole` list's odds, and as the list lacks more and more members.

    Also gives the fewest trees that any of them was solved with.
    """
    records, listed = evidence.records, listed_in(evidence.records)
    member, person = records.trained[listed], records.people_of(listed)
    rate = 0.01 if (~member).sum() >= 100 else 0.1
    draws = stream(evidence.seed, "lists").random(len(member))
    draws = draws if person is None else draws[person]

    def row(share: float, kept: np.ndarray, odds: np.ndarray | None) -> dict[str, Any]:
        judged, tpr, interval = np.flatnonzero(kept[: records.audited]), None, None
        if odds is not None and member[judged].any():
            seed, whose = subseed(evidence.seed, "metrics"), records.people_of(judged)
            found = curves(member[judged], odds[: len(judged)], None, seed, whose)
            tpr, interval = read_off(found, "tpr", rate)
        return {"listed": share, "fpr": rate, "tpr": tpr, "tpr_interval": interval}

    rows, trees = [row(1.0, np.ones(len(member), bool), whole)], part.solution.trees
    for at, share in enumerate(SHARES):
        evidence.progress.report(0.6 + 0.13 * at, "Solving with members missing from the list")
        kept, odds = shorter_list(member, draws, share), None
        with suppress(UnreadError):
            found = with_list(part.replay, part.solution.choice, member, kept)
            odds = combined(part.evidence(found.log_odds), answers[kept], member[kept].mean())
            trees = min(trees, found.trees)
        rows.append(row(share, kept, odds))
    return rows, trees

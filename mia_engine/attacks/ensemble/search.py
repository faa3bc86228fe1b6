"""The search within one pair (Shachor et al., section 3.1)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mia_engine.attacks.ensemble.candidates import Halving, score_candidates, why_missing
from mia_engine.attacks.ensemble.settings import EnsembleSettings
from mia_engine.metrics.people import shuffled_rows

METRICS = ("auc", "accuracy", "tpr")
LOW_FPR = 0.01

Scorer = Callable[[Sequence[Halving], Sequence[str], Sequence[str]], np.ndarray]


@dataclass(frozen=True)
class Outcome:
    """`winner` is None if no candidate could be fitted. `margins` are its votes, if asked for.

    `missing` gives the reason for each classifier that could not be loaded where the search ran.
    """

    winner: dict[str, Any] | None
    fits: int
    skipped: int
    margins: np.ndarray | None = None
    missing: dict[str, str] = field(default_factory=dict)


def search_pair(
    names: Sequence[str],
    pair: np.ndarray,
    electorate: np.ndarray | None,
    settings: EnsembleSettings,
    seed: int,
    person: np.ndarray | None = None,
    scorer: Scorer = score_candidates,
) -> Outcome:
    """Find the best candidate on `pair`: the named features of members, then of non-members."""
    rng = np.random.default_rng(seed)
    size = len(pair) // 2
    member = np.arange(len(pair)) < size
    splits = []
    for _ in range(settings.runs):
        sides = np.array(
            [shuffled_rows(np.flatnonzero(one), person, rng) for one in (member, ~member)]
        )
        fit, judged = sides[:, : size // 2].ravel(), sides[:, size // 2 :].ravel()
        # Fitting rows are shuffled, or kNN would break its ties in favour of members.
        splits.append((rng.permutation(fit), judged, int(rng.integers(2**31 - 1))))
    sets = settings.feature_sets(names)
    columns = [np.isin(names, chosen) for chosen in sets]

    def halving(chosen: int, run: int, query: np.ndarray | None = None) -> Halving:
        fit, judged, fit_seed = splits[run]
        query = pair[judged] if query is None else query
        return Halving(
            pair[fit][:, columns[chosen]], member[fit], query[:, columns[chosen]], fit_seed
        )

    def scored(chosen: int) -> np.ndarray:
        halvings = [halving(chosen, run) for run in range(settings.runs)]
        return scorer(halvings, settings.classifiers, settings.scalers)

    margins = np.array([scored(chosen) for chosen in range(len(sets))])
    fitted = np.isfinite(margins).all(axis=-1)
    unused = [name for at, name in enumerate(settings.classifiers) if not fitted[:, :, at].any()]
    missing = {name: reason for name in unused if (reason := why_missing(name))}
    if not fitted.any():
        return Outcome(None, fitted.size, fitted.size, missing=missing)
    figures = judge(np.nan_to_num(margins))
    merit = np.where(fitted, figures[settings.select_by], -np.inf)
    # Ties are broken at random, so that no classifier wins for standing first in the list.
    best = tuple(rng.choice(np.argwhere(merit == merit.max())))
    chosen, run, classifier, scaler = best
    winner: dict[str, Any] = {name: float(figures[name][best]) for name in METRICS} | {
        "classifier": settings.classifiers[classifier],
        "scaler": settings.scalers[scaler],
        "features": ", ".join(sets[chosen]),
    }
    votes = None
    if electorate is not None:
        refit = [halving(chosen, run, electorate)]
        votes = scorer(refit, [winner["classifier"]], [winner["scaler"]])[0, 0, 0]
    return Outcome(winner, fitted.size, int((~fitted).sum()), votes, missing)


def judge(margins: np.ndarray) -> dict[str, np.ndarray]:
    """Each candidate's figures. The last axis has members, then as many non-members."""
    from scipy.stats import rankdata

    size = margins.shape[-1] // 2
    members, others = margins[..., :size], margins[..., size:]
    ranks = rankdata(margins, axis=-1)[..., :size].sum(axis=-1)
    bar = np.sort(others, axis=-1)[..., [size - 1 - int(LOW_FPR * size)]]
    return {
        "auc": (ranks - size * (size + 1) / 2) / size**2,
        "accuracy": ((members > 0).sum(axis=-1) + (others <= 0).sum(axis=-1)) / (2 * size),
        "tpr": (members > bar).mean(axis=-1),
    }

"""Could chance alone have given these scores? The three tests that every attack gets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammaln, ndtr

from mia_engine.metrics.curve import Roc
from mia_engine.metrics.intervals import Interval, auc_interval, share_interval

TOP_SHARES = {"top-1%": 0.01, "top-5%": 0.05}

_SHUFFLES = 20_000
_SHUFFLED_BLOCKS = 48
# With fewer of the smaller group than this outside the largest tie, the normal tail is too thin.
# Groups of unlike size need more, because their rank sum is skewed.
_NORMAL_FROM, _NORMAL_FROM_IF_UNEVEN = 15, 100


@dataclass(frozen=True)
class Finding:
    """One test: a statistic, its 95% interval, and the one-sided p-value against chance."""

    value: float
    interval: Interval
    p_value: float

    def to_json(self) -> dict[str, Any]:
        return {"value": self.value, "interval": list(self.interval), "p_value": self.p_value}


def auc_test(
    member: np.ndarray, scores: np.ndarray, parts: Sequence[np.ndarray], seed: int
) -> Finding:
    """Mann–Whitney's test. `parts` are masks of the records that must be tested apart."""
    rng = np.random.default_rng(seed)
    rocs = [Roc.of(member[part], scores[part]) for part in parts]
    return _combined(
        [
            Finding(roc.auc, auc_interval(roc, 0.05 / len(parts)), mann_whitney(roc, rng))
            for roc in rocs
        ]
    )


def three_tests(
    member: np.ndarray, scores: np.ndarray, parts: Sequence[np.ndarray], seed: int
) -> dict[str, Finding]:
    """The AUC's test, and a hypergeometric test of the members among the top 1% and top 5%."""
    from scipy.stats import hypergeom

    rng = np.random.default_rng(seed)
    # Files list members first, so a stable sort of tied scores would always find a leak.
    ranked = [
        member[part][np.lexsort((rng.random(int(part.sum())), -scores[part]))] for part in parts
    ]
    findings = {"auc": auc_test(member, scores, parts, seed)}
    for name, share in TOP_SHARES.items():
        each = []
        for flags in ranked:
            top = max(1, round(share * len(flags)))
            hits = int(flags[:top].sum())
            p_value = float(hypergeom.sf(hits - 1, len(flags), flags.sum(), top))
            each.append(Finding(hits / top, share_interval(hits, top, 0.05 / len(parts)), p_value))
        findings[name] = _combined(each)
    return findings


def mann_whitney(roc: Roc, rng: np.random.Generator) -> float:
    """The one-sided p-value of the AUC, given the ties."""
    m, n = roc.members, roc.non_members
    total = m + n
    ties = np.diff(roc.true_positives + roc.false_positives).astype(float)
    if len(ties) == 1:
        return 1.0
    variance = m * n / 12 * (total + 1 - (ties**3 - ties).sum() / total / (total - 1))
    p_value = float(ndtr(-((roc.auc - 0.5) * m * n - 0.5) / np.sqrt(variance)))
    enough = _NORMAL_FROM if max(m, n) < 1.2 * min(m, n) else _NORMAL_FROM_IF_UNEVEN
    if p_value < 0.25 and min(m, n) * (1 - ties.max() / total) < enough:
        return _shuffled(roc, rng)
    return p_value


def margin_of_lead(first: Mapping[str, Any], second: Mapping[str, Any]) -> float:
    """How far the 95% interval of first − second reaches below it. Both are tests, as JSON."""
    below, above = first["value"] - first["interval"][0], second["interval"][1] - second["value"]
    return float(np.hypot(below, above))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down correction, in the order given."""
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty(len(order))
    scaled = np.asarray(p_values, dtype=float)[order] * np.arange(len(order), 0, -1)
    corrected[order] = np.minimum(1, np.maximum.accumulate(scaled))
    return corrected.tolist()


def _shuffled(roc: Roc, rng: np.random.Generator) -> float:
    """A permutation test of the rank sum. Merging neighbouring scores keeps it exact, and quick."""
    steps = len(roc.thresholds) - 1
    edges = np.unique(np.linspace(0, steps, _SHUFFLED_BLOCKS + 1).round().astype(int))
    records = (roc.true_positives + roc.false_positives)[edges]
    places = records[1:] + records[:-1]
    observed = np.diff(roc.true_positives[edges]) @ places
    shuffled = rng.multivariate_hypergeometric(np.diff(records), roc.members, size=_SHUFFLES)
    if reached := int((shuffled @ places <= observed).sum()):
        return (1 + reached) / (1 + _SHUFFLES)
    # Shuffling can show nothing smaller, which a correction for hundreds of groups would swallow.
    bound = _tail_bound(np.diff(records), places - observed / roc.members, roc.members)
    return min(1 / (1 + _SHUFFLES), bound)


def _tail_bound(sizes: np.ndarray, values: np.ndarray, drawn: int) -> float:
    """Chernoff's bound on the chance that `drawn` records, from blocks of equal value, sum to ≤ 0.

    It holds at any tilt and odds, so a search that stops short only makes it cautious.
    """
    from scipy.optimize import minimize

    total, values = sizes.sum(), values / np.ptp(values)

    def log_draws(point: np.ndarray) -> float:
        tilt, odds = point
        return float(sizes @ np.logaddexp(0, odds - tilt * values) - odds * drawn)

    least = minimize(log_draws, (1, 0), method="Powell", bounds=((0, 200), (-50, 50))).fun
    log_all = gammaln(total + 1) - gammaln(drawn + 1) - gammaln(total - drawn + 1)
    return float(np.exp(min(0, least - log_all)))


def _combined(findings: Sequence[Finding]) -> Finding:
    """Cross-fitted halves depend on each other: Bonferroni for the test, averages for the rest."""
    low, high = np.mean([finding.interval for finding in findings], axis=0)
    return Finding(
        float(np.mean([finding.value for finding in findings])),
        (float(low), float(high)),
        min(1.0, len(findings) * min(finding.p_value for finding in findings)),
    )

"""Could chance alone have given these scores? The three tests that every attack gets.

Given each row's `person`, the tests permute people, and the intervals count people.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammaln, ndtr

from mia_engine.metrics.by_group import weighted_holm
from mia_engine.metrics.curve import Roc, unit_ranks
from mia_engine.metrics.intervals import Interval, auc_interval, share_interval
from mia_engine.metrics.people import design_effect, of_rows, on_both_sides, repeated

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
    member: np.ndarray,
    scores: np.ndarray,
    parts: Sequence[np.ndarray],
    seed: int,
    person: np.ndarray | None = None,
) -> Finding:
    """Mann–Whitney's test. `parts` are masks of the records that must be tested apart."""
    rng = np.random.default_rng(seed)
    alpha = 0.05 / len(parts)
    return _combined(
        [_auc(member[part], scores[part], of_rows(person, part), alpha, rng) for part in parts]
    )


def three_tests(
    member: np.ndarray,
    scores: np.ndarray,
    parts: Sequence[np.ndarray],
    seed: int,
    person: np.ndarray | None = None,
) -> dict[str, Finding]:
    """The AUC's test, and a hypergeometric test of the members among the top 1% and top 5%."""
    rng = np.random.default_rng(seed)
    ranked = [np.flatnonzero(part)[_ranking(member[part], scores[part], rng)] for part in parts]
    findings = {"auc": auc_test(member, scores, parts, seed, person)}
    alpha = 0.05 / len(parts)
    for name, share in TOP_SHARES.items():
        findings[name] = _combined(
            [_top(member[rows], of_rows(person, rows), share, alpha, rng) for rows in ranked]
        )
    return findings


def _ranking(member: np.ndarray, scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The highest scores first, as far down as any test looks, and then the rest.

    Within a tie, the two sides are dealt in proportion, so its top never holds more than its share
    of members. In a file's own order it would hold only members, and in a random order a lucky
    draw could pass for a leak.
    """
    lots, top = rng.random(len(member)), _size_of_top(max(TOP_SHARES.values()), len(member))
    is_high = scores >= np.partition(scores, -top)[-top]
    high = np.flatnonzero(is_high)
    order = high[np.lexsort((lots[high], member[high], -scores[high]))]
    inside, ranked = member[order], scores[order]
    is_first = np.append(True, (ranked[1:] != ranked[:-1]) | (inside[1:] != inside[:-1]))
    starts, block = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    sizes = np.diff(starts, append=len(order))
    turn = (np.arange(len(order)) - starts[block] + inside) / sizes[block]
    return np.append(order[np.lexsort((inside, turn, -ranked))], np.flatnonzero(~is_high))


def _size_of_top(share: float, rows: int) -> int:
    return max(1, round(share * rows))


def by_person(
    member: np.ndarray, values: np.ndarray, person: np.ndarray, rng: np.random.Generator
) -> float:
    """The one-sided p-value of the members' excess in `values`, where rows share people.

    It is the larger of two. A permutation of people is exact if they were drawn at random; someone
    on both sides was not drawn whole, so their rows move one by one. A test that takes its variance
    from each person's part of the excess still holds where one side has more rows a person.
    """
    centred = values - values.mean()
    parts = np.bincount(person, (member - member.mean()) * centred)
    if (spread := np.sqrt(parts @ parts)) < 1e-12:
        return 1.0
    studentised = float(ndtr(-parts.sum() / spread))
    if studentised > 0.25:
        return studentised
    apart = person.max() + 1 + np.arange(len(person))
    unit = np.where(on_both_sides(member, person), apart, person)
    used = np.bincount(unit) > 0
    sums, inside = np.bincount(unit, centred)[used], np.bincount(unit, member)[used] > 0
    return max(studentised, _permuted(sums, inside, rng))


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


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down correction, in the order given."""
    return weighted_holm(np.asarray(p_values, dtype=float), np.ones(len(p_values))).tolist()


def _auc(
    member: np.ndarray,
    scores: np.ndarray,
    person: np.ndarray | None,
    alpha: float,
    rng: np.random.Generator,
) -> Finding:
    roc = Roc.of(member, scores)
    if (person := repeated(person)) is None:
        return Finding(roc.auc, auc_interval(roc, alpha), mann_whitney(roc, rng))

    def effect(side: np.ndarray) -> float:
        others = np.sort(scores[~side])
        below = sum(np.searchsorted(others, scores[side], end) for end in ("left", "right"))
        return design_effect(np.asarray(below / 2 / len(others)), person[side])

    interval = auc_interval(roc, alpha, (effect(member), effect(~member)))
    return Finding(roc.auc, interval, by_person(member, unit_ranks(scores), person, rng))


def _top(
    member: np.ndarray,
    person: np.ndarray | None,
    share: float,
    alpha: float,
    rng: np.random.Generator,
) -> Finding:
    """The members among the first `share` of the rows."""
    from scipy.stats import hypergeom

    top = _size_of_top(share, len(member))
    hits = int(member[:top].sum())
    if (person := repeated(person)) is None:
        effect, p_value = 1.0, float(hypergeom.sf(hits - 1, len(member), member.sum(), top))
    else:
        effect = design_effect(member[:top], person[:top])
        p_value = by_person(member, np.arange(len(member)) < top, person, rng)
    return Finding(hits / top, share_interval(hits / effect, top / effect, alpha), p_value)


def _permuted(sums: np.ndarray, inside: np.ndarray, rng: np.random.Generator) -> float:
    """The chance that as many units, drawn at random, have as high a total. `sums` add up to 0."""
    total, drawn = len(sums), int(inside.sum())
    if np.ptp(sums) < 1e-12:
        return 1.0
    squares, fewer = sums**2, min(drawn, total - drawn)
    variance = drawn * (total - drawn) / total / (total - 1) * squares.sum()
    p_value = float(ndtr(-sums[inside].sum() / np.sqrt(variance)))
    # A few large people, or a few at the top, can hold most of the variance.
    holding = squares.sum() ** 2 / (squares @ squares)
    enough = _NORMAL_FROM if total - fewer < 1.2 * fewer else _NORMAL_FROM_IF_UNEVEN
    if p_value >= 0.25 or holding * fewer / total >= enough:
        return p_value
    levels = np.round((sums.max() - sums) / np.ptp(sums) * _SHUFFLED_BLOCKS)
    places, sizes = np.unique(levels, return_counts=True)
    return _chance_of_at_most(levels[inside].sum(), places, sizes, drawn, rng)


def _shuffled(roc: Roc, rng: np.random.Generator) -> float:
    """A permutation test of the rank sum. Merging neighbouring scores keeps it exact, and quick."""
    steps = len(roc.thresholds) - 1
    edges = np.unique(np.linspace(0, steps, _SHUFFLED_BLOCKS + 1).round().astype(int))
    records = (roc.true_positives + roc.false_positives)[edges]
    places = records[1:] + records[:-1]
    observed = np.diff(roc.true_positives[edges]) @ places
    return _chance_of_at_most(observed, places, np.diff(records), roc.members, rng)


def _chance_of_at_most(
    observed: float, places: np.ndarray, sizes: np.ndarray, drawn: int, rng: np.random.Generator
) -> float:
    """The chance that `drawn` units, from blocks of these `sizes`, have so low a sum of places."""
    shuffled = rng.multivariate_hypergeometric(sizes, drawn, size=_SHUFFLES)
    if reached := int((shuffled @ places <= observed).sum()):
        return (1 + reached) / (1 + _SHUFFLES)
    # Shuffling can show nothing smaller, which a correction for hundreds of groups would swallow.
    bound = _tail_bound(sizes, places - observed / drawn, drawn)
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

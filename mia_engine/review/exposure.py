"""Whom a leak hurts: every group's AUC, and how many of it stand above the overall threshold."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from mia_engine.data.groupings import Grouping, Groupings
from mia_engine.metrics import by_group
from mia_engine.metrics.by_group import RankSums, excess_interval, weighted_holm
from mia_engine.metrics.summary import REPORTED_RATES, parts_of
from mia_engine.metrics.threshold import above_threshold
from mia_engine.review.release import ON_THE_FILE
from mia_engine.review.result.groups import Group, Groups, NotTested, Picked

# An attack's scores, with its halves if it is cross-fitted.
Scored = tuple[np.ndarray, np.ndarray | None]

# The fewest people a side for an AUC, and for a bound on the share picked out.
SMALLEST_GROUP = 30
_SMALLEST_BOUNDED = 5
# The 5% of audits that may flag a group by chance, shared between the two tests.
_AUC_LEVEL, _PICKED_LEVEL = 0.04, 0.01
# That of the test which only keeps a group from passing, and flags nothing.
_LIKELY_LEVEL = 0.05
FLAGGING_RATE = 0.01
# Past this many rows, only the groups that show something get one.
_MOST_ROWS = 600


@dataclass(frozen=True)
class _AllGroups:
    """The groups of all groupings, end to end."""

    each: Sequence[Grouping]
    member: np.ndarray
    person: np.ndarray | None

    @cached_property
    def codes(self) -> list[tuple[np.ndarray, int]]:
        return [(one.groups.codes, len(one.groups.names)) for one in self.each]

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.count(np.arange(len(self.member)))

    @cached_property
    def inflation(self) -> np.ndarray:
        member, person = self.member, self.person
        return np.hstack([by_group.inflation_by_group(*one, member, person) for one in self.codes])

    @cached_property
    def people(self) -> np.ndarray:
        """How many people each group's smaller side is worth."""
        return (self.sizes / self.inflation).min(axis=0)

    def count(self, records: np.ndarray) -> np.ndarray:
        member = self.member[records]
        each = [by_group.sizes_by_group(codes[records], n, member) for codes, n in self.codes]
        return np.hstack(each)

    def rank_sums(self, scores: np.ndarray, part: np.ndarray) -> RankSums:
        order = np.flatnonzero(part)[np.argsort(scores[part])]
        member, scores = self.member[order], scores[order]
        each = [RankSums.of(codes[order], n, member, scores) for codes, n in self.codes]
        return RankSums.joined(each)

    def weights(self, tested: np.ndarray) -> np.ndarray:
        """Each group's share of the level: alike for columns, and then for a column's groups.

        The classes and the named columns share at least half, however wide the table is.
        """
        owner = np.repeat(np.arange(len(self.each)), [count for _, count in self.codes])
        counts = np.bincount(owner, tested)
        first, shares = np.array([one.first for one in self.each]), (counts > 0) * 1.0
        shares[first] *= max(1, shares[~first].sum() / max(1, shares[first].sum()))
        return tested * (shares / np.maximum(1, counts))[owner] / max(1, shares.sum())


@dataclass(frozen=True)
class _Picks:
    """Whom one attack picks out of each group at one rate, and bounds on the excess."""

    attack: str
    counts: np.ndarray
    excess: np.ndarray
    bounds: np.ndarray
    rest_at_most: np.ndarray
    likely_lead: np.ndarray

    @cached_property
    def strength(self) -> np.ndarray:
        """What is proven comes before what is only seen."""
        return np.where(self.bounds[0] > 0, 1 + self.bounds[0], self.excess)


def compare_groups(
    groupings: Groupings,
    member: np.ndarray,
    person: np.ndarray | None,
    scores: Mapping[str, Scored],
    *,
    shown: str,
    with_shadows: Collection[str] = (),
    valid: bool,
    ease: np.ndarray | None = None,
) -> Groups:
    """Test every group under every attack, and give its AUC under the attack `shown`.

    A group is `flagged` if any attack finds a leak in it, after correction for all groups and
    attacks, and is `above_rest` if it leaks more than the other records. Unless the comparison is
    `valid`, nothing is flagged. A flagged group `differs` if `ease`, a score that never saw the
    model, finds its members too.
    """
    not_tested = [NotTested(column=name, reason=why) for name, why in groupings.not_tested.items()]
    found = Groups(attack=shown, rows=[], not_tested=not_tested, asked=groupings.asked)
    if not groupings.each:
        return found
    every = _AllGroups(groupings.each, member, person)
    judged, bounded = every.people >= SMALLEST_GROUP, every.people >= _SMALLEST_BOUNDED
    weights = every.weights(judged)
    of_each = len(scores) * np.array([_p_values(every, *one) for one in scores.values()])
    p_values = np.minimum(1, weighted_holm(of_each.min(axis=0), weights) * 0.05 / _AUC_LEVEL)
    auc, interval, p_of_lead = _auc_and_lead(every, *scores[shown])
    flagged = p_values < 0.05
    above_rest = flagged & (weighted_holm(p_of_lead, weights) < 0.05)
    flagged_by = {
        name: flagged & ((own == of_each.min(axis=0)) | (weighted_holm(own, weights) < _AUC_LEVEL))
        for name, own in zip(scores, of_each, strict=True)
    }

    tail = _PICKED_LEVEL * every.weights(bounded) / len(scores)
    picks = {
        rate: [_picks(every, name, *one, rate, tail, len(scores)) for name, one in scores.items()]
        for rate in REPORTED_RATES
        if rate * (~member).sum() > 1 - 1e-9
    }
    for one in picks.get(FLAGGING_RATE, []):
        flagged |= one.bounds[0] > 0
        flagged_by[one.attack] |= one.bounds[0] > 0
        above_rest |= one.bounds[0] > np.maximum(0, one.rest_at_most)
    differs = np.zeros_like(flagged)
    if ease is not None and valid and flagged.any():
        differs = _found_blindly(every, ease)
    notable = flagged.copy()
    for one in (one for each in picks.values() for one in each):
        notable |= (one.bounds[0] > 0) | (one.likely_lead > 0)
    for one in picks.get(FLAGGING_RATE, []):
        notable |= ~judged & (one.counts[1] >= np.maximum(3, every.sizes[1] / 4))

    rows, unlisted = [], Counter[str]()
    named = [(one, name) for one in every.each for name in one.groups.names]
    for at, ((grouping, name), listed) in enumerate(zip(named, _listed(every.each), strict=True)):
        if not (listed or notable[at]):
            unlisted[grouping.column] += 1
            continue
        row: dict[str, Any] = {
            "column": grouping.column,
            "group": name,
            "members": int(every.sizes[1, at]),
            "non_members": int(every.sizes[0, at]),
            "flagged": bool(valid and flagged[at]),
            "above_rest": bool(valid and above_rest[at]),
            "small": not judged[at],
        }
        if judged[at]:
            row |= {"auc": auc[at], "auc_interval": tuple(interval[:, at]), "p_value": p_values[at]}
        if row["flagged"]:
            row["flagged_by"] = [attack for attack, flags in flagged_by.items() if flags[at]]
            if differs[at]:
                row["differs"] = True
        rows.append(Group(**row, **_stored_picks(picks, at, bounded[at], with_shadows)))
    return found.replace(rows=rows, unlisted=dict(unlisted))


def _found_blindly(every: _AllGroups, ease: np.ndarray) -> np.ndarray:
    """The two tests of each group, uncorrected, as they only take a finding back."""
    counts = every.count(np.flatnonzero(above_threshold(every.member, ease, FLAGGING_RATE)))
    least, _ = excess_interval(counts, every.sizes, every.inflation, _PICKED_LEVEL)
    return np.asarray((_p_values(every, ease, None) < _AUC_LEVEL) | (least > 0))


def _stored_picks(
    picks: Mapping[float, Sequence[_Picks]], at: int, bounded: bool, with_shadows: Collection[str]
) -> dict[str, Any]:
    """One group's strongest picks, for an attacker with or without shadows and the model's file."""

    def strongest(without: Collection[str]) -> dict[str, Picked]:
        kept = {rate: [p for p in each if p.attack not in without] for rate, each in picks.items()}
        return {str(rate): _strongest(each, at, bounded) for rate, each in kept.items() if each}

    best = {"picked": strongest(())}
    if with_shadows:
        best["picked_from_answers"] = strongest(with_shadows)
    runners_up: dict[str, list[Picked]] = {}
    for found, without in zip(best.values(), ((), with_shadows), strict=False):
        displacing = [rate for rate, one in found.items() if one.attack in ON_THE_FILE]
        others = strongest({*without, *ON_THE_FILE}) if displacing else {}
        for rate in (rate for rate in displacing if rate in others):
            runners_up.setdefault(rate, []).append(others[rate])
    return {**best, "runners_up": runners_up} if runners_up else best


def _listed(groupings: Sequence[Grouping]) -> list[bool]:
    """Which groups get a row even if they show nothing: whole columns, while there is room."""
    listed, room = [], _MOST_ROWS
    for one in groupings:
        count = len(one.groups.names)
        fits = not one.spare and count <= room
        room -= count if fits else 0
        listed += [fits or one.first] * count
    return listed


def _p_values(every: _AllGroups, scores: np.ndarray, half: np.ndarray | None) -> np.ndarray:
    parts = parts_of(len(scores), half)
    each = [every.rank_sums(scores, part).p_value(every.inflation) for part in parts]
    return len(parts) * np.min(each, axis=0)


def _auc_and_lead(
    every: _AllGroups, scores: np.ndarray, half: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each group's AUC, its interval, and the one-sided p-value of its lead over the rest."""
    parts = parts_of(len(scores), half)
    alpha, each = 0.05 / len(parts), []
    whole = by_group.inflation_by_group(np.zeros(len(scores), int), 1, every.member, every.person)
    for part in parts:
        sums, member = every.rank_sums(scores, part), every.member[part]
        placed = by_group.placements(member, scores[part])
        inside = np.concatenate([np.bincount(codes[part], placed, n) for codes, n in every.codes])
        rest, variances = by_group.auc_outside(sums, placed, member, inside)
        rest_margin = ndtri(1 - alpha / 2) * np.sqrt((whole * variances).sum(axis=0))
        each.append([sums.auc, *sums.auc_interval(every.inflation, alpha), rest, rest_margin])
    auc, low, high, rest, rest_margin = np.mean(each, axis=0)
    p_value = ndtr((rest - auc) / (np.hypot(auc - low, rest_margin) / 1.96 + 1e-12))
    outside = (_totals(every.member) - every.sizes) / whole
    return auc, np.stack([low, high]), np.where(outside.min(axis=0) < SMALLEST_GROUP, 1, p_value)


def _picks(
    every: _AllGroups,
    attack: str,
    scores: np.ndarray,
    half: np.ndarray | None,
    rate: float,
    tail: np.ndarray,
    attacks: int,
) -> _Picks:
    """The halves of a cross-fitted attack are bounded apart, and their bounds averaged."""
    member, sizes, inflation = every.member, every.sizes, every.inflation
    above = above_threshold(member, scores, rate)
    counts = every.count(np.flatnonzero(above))
    parts = [(counts, sizes)]
    if half is not None:
        first = [every.count(np.flatnonzero(one)) for one in (above & (half == 0), half == 0)]
        parts = [(first[0], first[1]), (counts - first[0], sizes - first[1])]
    each = [excess_interval(*part, inflation, tail / len(parts)) for part in parts]
    shares = counts / np.maximum(1, sizes)
    rest = _totals(member[above]) - counts, _totals(member) - sizes
    return _Picks(
        attack,
        counts,
        shares[1] - shares[0],
        np.where(tail > 0, np.clip(np.mean(each, axis=0), -1, 1), [[-1], [1]]),
        excess_interval(*rest, inflation, 0.025)[1],
        _likely_leads(every, counts, rate, _LIKELY_LEVEL / attacks),
    )


def _likely_leads(every: _AllGroups, counts: np.ndarray, rate: float, level: float) -> np.ndarray:
    """How far each group's members lead, if its non-members are typical of it, and else 0.

    A few non-members cannot bound the excess, yet Fisher's test can show that there is one. It is
    corrected only for the groups whose members surely stand out.
    """
    sizes, inflation = every.sizes, every.inflation
    least = by_group.least_share(counts[1], sizes[1], inflation[1], level / sizes.shape[1])
    tested = np.flatnonzero((least > rate) & (sizes[1] >= _SMALLEST_BOUNDED * inflation[1]))
    p_values = by_group.fisher_p_values(*(one[:, tested] for one in (counts, sizes, inflation)))
    shown = tested[p_values * len(tested) < level]
    leads = np.zeros(len(least))
    leads[shown] = least[shown] - np.maximum(rate, counts[0, shown] / sizes[0, shown])
    return np.maximum(0, leads)


def _totals(member: np.ndarray) -> np.ndarray:
    return np.bincount(member, minlength=2)[:, None]


def _strongest(each: Sequence[_Picks], at: int, bounded: bool) -> Picked:
    best = max(each, key=lambda one: one.strength[at])
    picked = Picked(
        attack=best.attack,
        members=int(best.counts[1, at]),
        non_members=int(best.counts[0, at]),
        excess=best.excess[at] if bounded else None,
        interval=tuple(best.bounds[:, at]) if bounded else None,
    )
    return picked.replace(likely_lead=best.likely_lead[at]) if best.likely_lead[at] else picked

"""Reading a file of outputs whose rows may belong to people that nothing names.

Rows of one person rise and fall together, so chance among a few people can pass for a leak.
Features would show such people, and a person column would name them. With neither, the figures
are read a second time, as if each person had the most rows that we allow for. So are those of a
file whose rows come in bunches, since a few features may show nobody.
"""

import math
from statistics import NormalDist

from scipy.special import betaincinv, ndtr, ndtri

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.data.people import MOST_ROWS
from mia_engine.review.choice import stretched
from mia_engine.review.result import Result
from mia_engine.review.result.attacks import Estimate, Measured, Sample, Significance
from mia_engine.review.result.groups import Group, Picked
from mia_engine.review.result.part import Interval
from mia_engine.review.result.target import TargetFacts

QUESTION = "Is each row a different person, split at random?"
ANSWERS = (
    f"{QUESTION} If so, say so (data.drawn=random). If not, add a column that names the person."
)
# These learn from the membership of half of the rows, and so may only have recognised a person.
_CROSS_FITTED = {name for name, attack in ATTACKS.items() if attack.cross_fitted}
_WIDER = math.sqrt(MOST_ROWS)

Shares = dict[str, float | None]
Intervals = dict[str, Interval | None]


def may_hide_people(result: Result) -> bool:
    """Whether the rows may share people, whom nothing names, and are not said to be random."""
    data = result.spec.data
    if not data.predictions or data.drawn == "random" or result.people or not result.working:
        return False
    if result.drift:
        return result.drift.bunched or not result.drift.checked
    # The first release did not say whether a file had features, but its groups show them.
    return not (result.groups and any(row.column != "class" for row in result.groups.rows))


def as_read(result: Result) -> Result:
    """The result with the tests and intervals that can be relied on, whoever its rows belong to."""
    if not may_hide_people(result):
        return result
    attacks = {
        name: _attack(one, name in _CROSS_FITTED, one.sample or result.facts)
        for name, one in result.working.items()
    }
    result = result.replace(attacks=result.attacks | attacks)
    if groups := result.groups:
        rows, of_sample = (list(map(_group, one)) for one in (groups.rows, groups.of_sample))
        result = result.replace(groups=groups.replace(rows=rows, of_sample=of_sample))
    if found := result.extraction:
        p_value = _p_value("exact", found.p_value)
        result = result.replace(extraction=found.replace(p_value=p_value))
    return result


def _p_value(test: str, p_value: float) -> float:
    """At worst, a person's rows are copies of one.

    That multiplies a rank sum's variance by their number. For a count of members, whose tail is
    not normal, it divides the exponent of Chernoff's bound by it.
    """
    return float(ndtr(ndtri(p_value) / _WIDER) if test == "auc" else p_value ** (1 / MOST_ROWS))


def _by_the_threshold(found: float, rate: float, sides: Sample | TargetFacts) -> Interval:
    """Where the share found may lie, given how few people set the threshold for this rate.

    Their order statistic bounds its true rate, and the share moves with that as on a normal ROC.
    """
    people = max(1, sides.non_members // MOST_ROWS)
    above = math.floor(rate * people)
    shifts = ndtri(betaincinv(above + 1, people - above, [0.975, 0.025])) - ndtri(rate)
    # The members are few as well, which adds a margin of its own.
    members = max(1, sides.members // MOST_ROWS)
    found = min(max(found, 0.5 / members), 1 - 0.5 / members)
    middle = float(ndtri(found))
    margin = 1.96 * math.sqrt(found * (1 - found) / members) / NormalDist().pdf(middle)
    below, beyond = (math.hypot(shift, margin) for shift in shifts)
    return float(ndtr(middle - below)), float(ndtr(middle + beyond))


def _attack(attack: Measured, cross_fitted: bool, sides: Sample | TargetFacts) -> Measured:
    def widened(value: float | None, interval: Interval | None) -> Interval | None:
        if value is None or interval is None:
            return None
        found = stretched(Estimate(value, *interval), _WIDER)
        return 0.0 if cross_fitted else found.low, found.high

    def of_rates(shares: Shares, intervals: Intervals) -> Intervals:
        each = {rate: widened(shares.get(rate), one) for rate, one in intervals.items()}
        for rate, one in each.items():
            if one and (found := shares[rate]) is not None:
                low, high = _by_the_threshold(found, float(rate), sides)
                each[rate] = min(low, one[0]), max(high, one[1])
        return each

    tests = {
        test: Significance(
            value=one.value,
            interval=widened(one.value, one.interval) or (0, 1),
            p_value=1.0 if cross_fitted else _p_value(test, one.p_value),
        )
        for test, one in attack.tests.items()
    }
    intervals = of_rates(attack.tpr_at_fpr, attack.tpr_at_fpr_interval)
    attack = attack.replace(tests=tests, tpr_at_fpr_interval=intervals)
    if not (adjusted := attack.adjusted):
        return attack
    left = {
        test: one.replace(
            p_value=_p_value(test, one.p_value), p_value_hidden=_p_value(test, one.p_value_hidden)
        )
        for test, one in adjusted.tests.items()
    }
    intervals = of_rates(adjusted.tpr_at_fpr, adjusted.tpr_at_fpr_interval)
    return attack.replace(adjusted=adjusted.replace(tests=left, tpr_at_fpr_interval=intervals))


def _group(row: Group) -> Group:
    """A group's flag may rest on any attack, so none is kept. Its bounds are widened."""

    def widened(picked: Picked) -> Picked:
        if picked.excess is None or picked.interval is None:
            return picked
        low, high = (picked.excess + _WIDER * (end - picked.excess) for end in picked.interval)
        low = -1 if picked.attack in _CROSS_FITTED else max(-1, low)
        return picked.replace(interval=(low, min(1, high)))

    # No model's file is opened, so there are no runners-up.
    from_answers = row.picked_from_answers or {}
    return row.replace(
        flagged=False,
        above_rest=False,
        picked={rate: widened(one) for rate, one in row.picked.items()},
        picked_from_answers={rate: widened(one) for rate, one in from_answers.items()},
    )

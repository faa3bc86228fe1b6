"""Comparing the groups of records, from the attacks' scores and never from the verdict."""

from collections.abc import Mapping

import numpy as np

from mia_engine.data.groupings import Groupings, all_groupings
from mia_engine.data.records import Records
from mia_engine.review.blind import SplitCheck
from mia_engine.review.choice import best_of
from mia_engine.review.exposure import Scored, compare_groups
from mia_engine.review.result.attacks import Measured
from mia_engine.review.result.groups import Groups, NotTested
from mia_engine.spec.spec import Spec

_LEVEL = 0.05
_RATES = (0.01, 0.1)


def groups(
    spec: Spec,
    records: Records,
    attacks: Mapping[str, Measured],
    scores: Mapping[str, Scored],
    check: SplitCheck | None,
    *,
    alike: bool,
) -> Groups:
    """Test every group under every attack. None is flagged unless the two sides are `alike`."""
    every = all_groupings(records, spec.data, spec.groups.columns)
    ease = check.comparison.ease if check and spec.data.drawn != "random" else None

    def compare(
        groupings: Groupings,
        among: Records,
        scored: Mapping[str, Scored],
        shown: str,
        ease: np.ndarray | None,
    ) -> Groups:
        return compare_groups(
            groupings,
            among.member,
            among.person,
            scored,
            shown=shown,
            with_shadows=[name for name in scored if spec.on_shadows(name)],
            valid=alike,
            ease=ease,
        )

    if whole := {name: one for name, one in attacks.items() if one.sample is None}:
        scored = {name: scores[name] for name in whole}
        found = compare(every, records, scored, strongest(whole), ease)
    else:
        reason = "No attack scored every record. Add one that does, such as loss."
        left = [NotTested(column=one.column, reason=reason) for one in every.each]
        found = Groups(attack=strongest(attacks), rows=[], not_tested=left)
    if sampled := [name for name in attacks if name not in whole]:
        # These attacks share one sample, and are often far stronger than the others.
        places = np.flatnonzero(np.isfinite(scores[sampled[0]][0]))
        scored = {name: (scores[name][0][places], None) for name in sampled}
        ease = None if ease is None else ease[places]
        within = compare(every.among(places), records.take(places), scored, sampled[0], ease)
        found = found.replace(of_sample=within.rows)
    return found


def strongest(attacks: Mapping[str, Measured]) -> str:
    """The attack that finds most members, at the lowest rate at which one clearly beats guessing.

    Failing that, it is the surest of those that show a leak, or else has the highest AUC.
    """
    count = len(attacks)
    significant = {name: one for name, one in attacks.items() if one.p_value * count < _LEVEL}
    for rate in _RATES:
        clear = {
            name: found.value
            for name, one in significant.items()
            if (found := one.tpr_at(rate)) and best_of(count, found).low > rate
        }
        if clear:
            return max(clear, key=lambda name: clear[name])
    if significant:
        return min(significant, key=lambda name: attacks[name].p_value)
    return max(attacks, key=lambda name: attacks[name].auc)

"""A synthetic table's copies and risks, with no count of few people, nor a share that gives one."""

import math
from typing import TypeVar

from mia_engine.core.masked import Masked, MaskedShare
from mia_engine.present.shareable.crowd import Crowd
from mia_engine.review.result import Result
from mia_engine.review.result.table_measures import Copies, Risk, Risks

AnyRisk = TypeVar("AnyRisk", bound=Risk)


def masked_parts(crowd: Crowd, result: Result) -> dict[str, object]:
    """By their keys in the result. A table is often as large as its members, so that goes too."""
    table = result.synthetic
    return {
        "synthetic": table and table.replace(rows=crowd.masked(table.rows)),
        "copies": result.copies and _copies(crowd, result.copies),
        "risks": result.risks and _risks(crowd, result.risks),
    }


def _copies(crowd: Crowd, found: Copies) -> Copies:
    # Where a few people may have many rows, a bound on the rows still says more than "some".
    bound = crowd.min_cell * math.ceil(crowd.rows / crowd.min_cell)

    def masked(count: int, *totals: int) -> int:
        if totals and crowd.min_cell <= count < crowd.rows and totals[0] >= 2 * bound:
            return Masked(count, f"fewer than {bound:,}")
        return crowd.masked(count, *totals)

    near, kinds = found.near, {}
    for kind, one in (("exact", found.exact), ("near", near)):
        # The exact copies are among the near ones.
        members = masked(one.members, found.members, near.members)
        counts = {
            "members": members,
            "non_members": masked(one.non_members, found.non_members, near.non_members),
            "rows": Masked(one.rows) if isinstance(members, Masked) else one.rows,
        }
        chance = _share(one.chance, found.non_members or found.members, crowd.rows)
        kinds[kind] = one.model_copy(update=counts | {"chance": chance})
    return found.replace(
        members=masked(found.members), non_members=masked(found.non_members), **kinds
    )


def _risks(crowd: Crowd, found: Risks) -> Risks:
    single = {key: getattr(found, key) for key in ("univariate", "multivariate", "linkability")}
    return found.replace(
        members=crowd.masked(found.members),
        records=crowd.masked(found.records),
        inference=[_risk(crowd, one) for one in found.inference],
        **{key: _risk(crowd, one) for key, one in single.items() if one},
    )


def _risk(crowd: Crowd, one: AnyRisk) -> AnyRisk:
    """Like the attacks' own rates, these describe no group, so people are not guessed at here."""
    needed = crowd.rows if crowd.result.people else crowd.min_cell
    changes = {
        "attacks": crowd.masked(one.attacks),
        "control_attacks": crowd.masked(one.control_attacks),
        "members_rate": _share(one.members_rate, one.attacks, needed),
        "control_rate": _share(one.control_rate, one.control_attacks, needed),
    }
    return one.model_copy(update=changes)


def _share(share: float, total: int, needed: int) -> float:
    """A share of a total, masked if it or the rest is of fewer rows than are `needed`."""
    count = round(share * total)
    if not any(0 < one < needed for one in (count, total - count)):
        return share
    return MaskedShare(share, min(100, math.ceil(100 * needed / total)) / 100)

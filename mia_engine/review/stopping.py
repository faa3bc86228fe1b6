"""When more shadows could no longer change the standing, so that an audit may stop training them.

More shadows only make an attack stronger. So `beyond` can be settled early, and `within` cannot.
"""

from mia_engine.review.assessment import assess
from mia_engine.review.choice import best_of
from mia_engine.review.proof import STOPPING_LEVEL
from mia_engine.review.result import Result
from mia_engine.review.result.attacks import Estimate
from mia_engine.review.result.own_risk import FEWEST_FOR_OWN_RISK
from mia_engine.spec.review import Review
from mia_engine.spec.spec import Spec

# With fewer, the audit could not go on to say who is most exposed.
FIRST_LOOK = FEWEST_FOR_OWN_RISK


def may_stop(spec: Spec, shadows: int) -> bool:
    """Whether the audit is to look at its standing once it has so many shadows."""
    limit = spec.tolerance
    counts = bool(limit.tpr) and limit.attacker != "answers"
    # A bound on own risk is measured on every shadow that there is.
    return spec.shadows.stop_early and counts and not limit.own_share and shadows >= FIRST_LOOK


def is_surely_above(found: Estimate, bar: float, shadows: int) -> bool:
    """Whether a share is above the bar, by a test so strict that all looks share STOPPING_LEVEL.

    The shadows double from one look to the next, and each look gets half of what is left.
    """
    level = STOPPING_LEVEL * FIRST_LOOK / (2 * shadows)
    return best_of(round(0.025 / level), found).low > bar


def is_settled(result: Result, attack: str, shadows: int) -> bool:
    """Whether this attack, with so many shadows, has put the model beyond the spec's tolerance."""
    limit = result.spec.tolerance
    found = result.working[attack].tpr_at(limit.fpr)
    if not (found and is_surely_above(found, max(limit.tpr, limit.fpr), shadows)):
        return False
    # The leak must also hold by this attack alone, and stand every other check of the verdict.
    assessment = assess(result, Review(tolerance=limit, release="served"))
    own = assessment.counted.records.get(attack)
    return assessment.standing == "beyond" and bool(own and own.low > limit.tpr)

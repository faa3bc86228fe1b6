"""Whether a model ranks records far worse than the shadows that were guessed to be like it.

So does a weak model. But a guess follows that one closely, and it does not overfit.
"""

import numpy as np

from mia_engine.attacks.evidence import Evidence
from mia_engine.core.wording import number
from mia_engine.review.checks import warning
from mia_engine.review.guards.ranking import error_of, skill
from mia_engine.review.result import Caution
from mia_engine.shadows.bank import Shadows

_POOR_MATCH, _STANDARD_ERRORS, _SHADOWS = 0.35, 3, 4
# Differences in skill, which is 0 by chance and at most 1.
_CLEAR, _FAR = 0.1, 0.15


def ranks_poorly(shadows: Shadows, evidence: Evidence, match: float) -> list[Caution]:
    """`match` is how well the guess follows the model's answers."""
    records = evidence.records
    outputs, labels = evidence.target.undefended().outputs(slice(records.audited)), records.labels
    # Bare labels rank poorly by their nature.
    if evidence.target.facts.check or len(np.unique(outputs.array)) <= 2:
        return []
    own, others = (
        skill(outputs.take(side), labels[side]) for side in (records.member, ~records.member)
    )
    each = [
        skill(shadows.signals(at).outputs.take(side), labels[side]).mean()
        for at, inside in enumerate(shadows.member[:_SHADOWS])
        for side in (inside, ~inside)
    ]
    on_members, on_others = np.reshape(each, (-1, 2)).mean(axis=0)
    error = _STANDARD_ERRORS * np.hypot(error_of(own), error_of(others))
    behind = min(on_others - others.mean(), on_members - own.mean())
    if own.mean() - others.mean() > max(_CLEAR, error):
        is_poor = behind > max(_CLEAR, error)
    else:
        is_poor = behind > max(_FAR, error) and match < _POOR_MATCH
    explanation = (
        f"On unseen records the model scores {number(others.mean())}, and shadows that are as "
        f"like it as could be found score {number(on_others)}, where 0 is chance and 1 a perfect "
        "ranking. It may be misread, and that would hide a leak."
    )
    remedy = "Check that it got its columns in the order, the units and the codes of its training."
    if evidence.target.load:
        remedy += " Some of its own outputs in target.check would settle that."
    return [warning("ranks-poorly", explanation, remedy)] if is_poor else []

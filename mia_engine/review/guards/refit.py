"""Whether a model does far worse on its members than one trained like it does on its own."""

import numpy as np

from mia_engine.core.outputs import ClassScores, Outputs
from mia_engine.core.wording import number
from mia_engine.review.guards.ranking import error_of, skill

_STANDARD_ERRORS = 3
# Far worse is this much less skill, or twice the shortfall from perfect and a little more.
_FAR, _LITTLE = 0.15, 0.02
# A student may have this much less skill than its teacher.
_STUDENTS_LOSS = 0.04


def misread(own: Outputs, refit: Outputs, labels: np.ndarray, member: np.ndarray) -> str:
    """The evidence in words, or "" if there is none. `refit` was trained on the same members.

    Two kinds of model that are read rightly also fit these members less closely. One that was
    trained on more records does better than the refit on the non-members. A student, which was
    taught on other records, does about as well as the refit there, and no better on the members.
    """
    ours, theirs = (_skill(one.take(member), labels[member]) for one in (own, refit))
    behind = theirs - ours
    if behind.mean() < max(
        min(_FAR, 1 - theirs.mean() + _LITTLE), _STANDARD_ERRORS * error_of(behind)
    ):
        return ""
    others, their_others = (_skill(one.take(~member), labels[~member]) for one in (own, refit))
    ahead = others - their_others
    has_no_gap = ours.mean() - others.mean() < 2.5 * np.hypot(error_of(ours), error_of(others))
    if ahead.mean() > (-_STUDENTS_LOSS - error_of(ahead) if has_no_gap else error_of(ahead)):
        return ""
    if isinstance(own, ClassScores):
        return f"an AUC of {(1 + ours.mean()) / 2:.2f} against {(1 + theirs.mean()) / 2:.2f}"
    return f"an R² of {number(ours.mean())} against {number(theirs.mean())}"


def _skill(outputs: Outputs, labels: np.ndarray) -> np.ndarray:
    """A refit shares the model's scale, so a regressor is judged by each record's part of R²."""
    if isinstance(outputs, ClassScores):
        return skill(outputs, labels)
    return 1 - (outputs.array - labels) ** 2 / (labels.var() or 1)

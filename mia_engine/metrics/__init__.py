"""How well scores pick out members. A higher score means "member"."""

from numpy.typing import ArrayLike

from mia_engine.metrics.curve import Roc

__all__ = ["auc", "rta", "tpr_at_fpr"]


def auc(member: ArrayLike, scores: ArrayLike) -> float:
    """The area under the ROC curve. Ties count a half, and a value below 0.5 is not flipped."""
    return Roc.of(member, scores).auc


def tpr_at_fpr(member: ArrayLike, scores: ArrayLike, fpr: float) -> float | None:
    """The best TPR among thresholds whose FPR is at most `fpr`.

    None if there are fewer than 1/`fpr` non-members, which cannot show so low a rate.
    """
    return Roc.of(member, scores).tpr_at(fpr)


def rta(member: ArrayLike, scores: ArrayLike, fpr: float) -> float | None:
    """The running TPR average (Ali et al., equation 27) up to `fpr`.

    With n non-members, it is the mean TPR at FPR 0, 1/n, … up to `fpr`. None as for `tpr_at_fpr`.
    """
    return Roc.of(member, scores).rta_at(fpr)

"""The share of members that some scores find, among a part of the records."""

import numpy as np

from mia_engine.metrics.summary import REPORTED_RATES, curves, read_off
from mia_engine.review.result.repair import Found


def found_by_rate(
    member: np.ndarray,
    scores: np.ndarray,
    half: np.ndarray | None,
    person: np.ndarray | None,
    seed: int,
) -> dict[str, Found]:
    """At each reported rate of false alarms that so many records can measure."""
    curve = curves(member, scores, half, seed, person)
    read = {str(rate): read_off(curve, "tpr", rate) for rate in REPORTED_RATES}
    return {
        rate: Found(value=value, interval=(ends[0], ends[1]))
        for rate, (value, ends) in read.items()
        if value is not None and ends
    }

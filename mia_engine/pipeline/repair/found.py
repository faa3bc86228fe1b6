"""The share of members that some scores find, among a part of the records."""

from collections.abc import Mapping

import numpy as np

from mia_engine.data.records import Records
from mia_engine.metrics.people import of_rows
from mia_engine.metrics.summary import REPORTED_RATES, curves, read_off
from mia_engine.pipeline.repair.choosing import is_for_choosing
from mia_engine.review.exposure import Scored
from mia_engine.review.result.repair import Found
from mia_engine.spec.spec import Spec


def confirmed_on(
    records: Records, scores: Mapping[str, Scored], spec: Spec
) -> tuple[np.ndarray, dict[str, dict[str, Found]]]:
    """Marks the records that a fix was not chosen on, and gives what each attack finds there.

    In a trial, those are instead the ones that it is chosen on.
    """
    own = is_for_choosing(records) == (spec.fix.records == "choosing")
    member, person = records.member[own], records.people_of(np.flatnonzero(own))
    return own, {
        name: found_by_rate(member, values[own], of_rows(half, own), person, spec.seed)
        for name, (values, half) in scores.items()
        if np.isfinite(values).all()
    }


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

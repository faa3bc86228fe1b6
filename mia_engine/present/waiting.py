"""What is said of a run that has no result yet."""

from collections.abc import Sequence

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.wording import duration, percent_with
from mia_engine.review.result import Result
from mia_engine.runs.store import Run


def place_in_queue(ahead: Sequence[Run]) -> str:
    if not ahead:
        return "Next in the queue: starting"
    place = f"Number {len(ahead) + 1} in the queue, with {len(ahead)} ahead"
    if any(run.seconds_left is None for run in ahead):
        return place
    return f"{place}: about {duration(sum(run.seconds_left or 0 for run in ahead))} to wait"


def first_reading(result: Result) -> tuple[str, str] | None:
    """A headline and a sentence for the provisional figure, if there is one."""
    if not (reading := result.provisional):
        return None
    found = percent_with(reading.tpr, reading.tpr_interval)
    return (
        f"{ATTACKS[reading.attack].title} picks out {found} of the members",
        f"That is at {reading.fpr:.0%} false alarms, from {reading.shadows} of "
        f"{reading.planned} {result.spec.subject.words.shadows}, with an AUC of {reading.auc:.2f}. "
        "It will change as the rest arrive, and decides nothing.",
    )

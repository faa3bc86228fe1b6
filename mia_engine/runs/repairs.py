"""Starting and following a search among defences or repairs, for the command and for Python."""

from collections.abc import Iterator

from mia_engine.core.errors import InputError
from mia_engine.review.assessment import Assessment, assess
from mia_engine.review.usefulness import measures_of
from mia_engine.runs.family import defended_run
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import Run
from mia_engine.spec.review import Review
from mia_engine.spec.sections import ToleranceSettings


def policy_for(runs: Runs, run: str, tpr: float | None, measure: str | None) -> ToleranceSettings:
    """The tolerance that the trials are held to. A `measure` is stored in the run's review."""
    if tpr is not None and not (isinstance(tpr, int | float) and 0 < tpr <= 1):
        raise InputError("The tolerance is a share: above 0, and at most 1.")
    stored = runs.review(run)
    found = stored.assess({"measure": measure} if measure else {})
    taken = [one.key for one in measures_of(found.stored)] if found.stored.target else []
    if taken and found.review.measure not in ("auto", *taken):
        raise InputError(
            f"The measure {found.review.measure} does not suit this "
            f"{found.stored.spec.subject.words.thing}. Choose one of {', '.join(taken)}."
        )
    if measure:
        stored.change({"measure": measure})
    return found.review.policy(tpr)


def each_active(runs: Runs, batch: str) -> Iterator[Run]:
    """The batch's next run to wait for, until none is left. Its confirmations join it late."""
    while waiting := [one for one in runs.store.in_batch(batch) if one.state.active]:
        yield waiting[0]


def original_of(runs: Runs, repaired: Run, review: Review) -> Assessment | None:
    """The audit that a repair set out from, under this review, unless it was deleted."""
    origin = defended_run(repaired.batch or "")
    return assess(runs.folder(origin).result(), review) if runs.store.has(origin) else None

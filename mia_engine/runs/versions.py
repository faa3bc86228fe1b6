"""Two runs as two versions of one model."""

from dataclasses import replace

from mia_engine.review.assessment import Outcome, assess
from mia_engine.review.change import MARGIN, Change, compare
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State
from mia_engine.spec.sections import ToleranceSettings


def compare_versions(runs: Runs, old: str, new: str, margin: float = MARGIN) -> Change:
    """Compare under the new run's review or, for what that leaves unsaid, the old one's."""
    earlier, later = runs.review(old).read(), runs.review(new).read()
    is_set = (
        later.tolerance != ToleranceSettings() or "tolerance.fpr" in runs.review(new).log().values
    )
    unsaid = {} if is_set else {"tolerance": earlier.tolerance}
    release = earlier.release if later.release == "unstated" else later.release
    groups = later.groups if later.groups.columns else earlier.groups
    review = later.model_copy(update={"release": release, "groups": groups, **unsaid})
    before, after = (assess(runs.folder(run).result(), review) for run in (old, new))
    change = compare(before, after, margin, may_be_within=later.tolerance.is_set)
    for run in map(runs.get, (old, new)):
        if run.state != State.FINISHED:
            why = f"Run {run.id} has not finished: it is {run.state}."
            return replace(change, outcome=Outcome.OPEN, why=why, comparable=False, old=None)
    return change

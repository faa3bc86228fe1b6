"""Two runs as two versions of one model."""

from dataclasses import replace
from functools import partial

from mia_engine.review.assessment import Outcome, assess
from mia_engine.review.change import MARGIN, Change, compare
from mia_engine.review.result import Result
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State
from mia_engine.spec.sections import ToleranceSettings

_WHATEVER_THE_MARGIN = {
    Outcome.FAIL: "A rise that is shown fails, whatever the margin.",
    Outcome.OPEN: "No margin would settle this.",
}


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
    judge = partial(compare, before, after, may_be_within=later.tolerance.is_set)
    change = judge(margin)
    for run in map(runs.get, (old, new)):
        if run.state != State.FINISHED:
            why = f"Run {run.id} has not finished: it is {run.state}."
            return replace(change, outcome=Outcome.OPEN, why=why, comparable=False, old=None)
    said = [_on_other_data(before.result, after.result), change.why]
    if margin != MARGIN and change.comparable and judge(1.0).outcome is change.outcome:
        said.append(_WHATEVER_THE_MARGIN.get(change.outcome, ""))
    return replace(change, why=" ".join(filter(None, said)))


def _on_other_data(old: Result, new: Result) -> str:
    (was, before), (now, after) = _data_of(old), _data_of(new)
    if not (was and now) or before == after:
        return ""
    names = f"two files named {was}" if was == now else f"{was}; {now}"
    return f"They were audited on different data ({names}), which may explain any difference."


def _data_of(result: Result) -> tuple[str, str]:
    """The name of its dataset or of its members' file, if it has one, and what identifies that."""
    for key in ("data.train", "data.file"):
        if key in result.files and key in result.checksums:
            return result.files[key], result.checksums[key]
    return result.spec.data.dataset, result.spec.data.dataset

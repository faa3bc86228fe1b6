"""All that a result must be read with besides its answer, to be folded into one line."""

from typing import NamedTuple

from mia_engine.present import answer, recitation
from mia_engine.present.brief.doubts import in_short
from mia_engine.present.changes import choice_sentence
from mia_engine.present.drift import AS_MEASURED, drift_lines
from mia_engine.present.groups import small_groups_line
from mia_engine.present.tables import skipped_lines
from mia_engine.review.assessment import Assessment
from mia_engine.review.result import Result
from mia_engine.runs.choices import Choice
from mia_engine.runs.store import Run, State


class Thing(NamedTuple):
    """Something to know. One that could change a decision has a `warning`, in a few words."""

    text: str
    warning: str = ""


def things_of(run: Run, found: Assessment) -> list[Thing]:
    """The worst come first."""
    result, things = found.result, []
    if run.state == State.FAILED and run.error:
        things.append(Thing(run.error, "Why it failed"))
    unsaid = dict(answer.things_to_know(found))
    for one in found.findings:
        # One that the full answer spells out is listed too, if it rules anything out.
        if one.code != "unfinished" and (one.rules_out or one in unsaid):
            things.append(Thing(one.message, in_short(one) if one.rules_out else ""))
    if not run.state.active and (drift := drift_lines(result)):
        said = [f"{title}: {line}" for title, line in drift.items()]
        things.append(Thing("\n".join([*said, AS_MEASURED])))
    notes = [small_groups_line(result), *skipped_lines(result)]
    if result.spec.data.generates:
        notes.append(recitation.NOT_PRETRAINING)
    return worst_first([*things, *map(Thing, filter(None, notes))])


def on_choice(choice: Choice, result: Result) -> Thing:
    """For a step that was kept: what it was chosen from, and whether that held."""
    warnings = {"confirmed": "", "not borne out": "A fresh audit did not bear it out."}
    unconfirmed = f"It was picked from {choice.tried} that were tried, and is not confirmed."
    return Thing(choice_sentence(choice, result), warnings.get(choice.outcome, unconfirmed))


def worst_first(things: list[Thing]) -> list[Thing]:
    return sorted(things, key=lambda one: not one.warning)

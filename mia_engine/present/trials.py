"""A batch of audits under defences or repairs, in words."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.pipeline.defences import UNDEFENDED
from mia_engine.pipeline.repair.candidates import TooFewRecordsError
from mia_engine.present.answer import only_for, to_json
from mia_engine.present.repair import price
from mia_engine.present.synthetic.mend import on_close_rows
from mia_engine.present.tables import found_cell, share_cell
from mia_engine.review.assessment import Outcome
from mia_engine.review.repair import MAKE_IT_AGAIN
from mia_engine.review.result import Result
from mia_engine.runs.trials import (
    Delivered,
    Trial,
    are_repairs,
    best_trade_offs,
    candidates,
    confirmed,
    next_to_confirm,
    outcome_of,
    was_stopped,
)
from mia_engine.spec.words import Words

OWN_BASELINE = "Each change is from the original’s score on the same records as that row."


def recommendation(trials: Sequence[Trial], whose: str = "your") -> tuple[str, str]:
    """A headline and a sentence: the most useful setting within `whose` tolerance."""
    if are_repairs(trials):
        return _of_repairs(trials, whose)
    if any(one.run.state.active for one in trials):
        return "Trying defences", "Each appears below as soon as its audit ends."
    plain = next((one for one in trials if one.judged), None)
    if plain is None or not (limit := plain.assessment.tolerance):
        return "No setting is recommended", "That takes finished audits, and a tolerance."
    if (check := confirmed(trials)) and (held := check.assessment.tolerance):
        within = f"confirmed within {whose} tolerance of {limit.rule}"
        within += "" if held.attacker == "answers" else only_for(held)
        chosen = next(one for one in trials if one.run.id == check.run.confirms)
        again = again_in_words(check.result).capitalize()
        found = f"{again}, the strongest attack found {share_cell(check.leakage)}."
        if chosen.run.note == UNDEFENDED:
            return "No defence is needed", f"The model as it is was {within}. {found}"
        after, before = (plain.measure.text(one.score) for one in (chosen, plain))
        return str(chosen.run.note), (
            f"This is the most useful setting {within}. Its test {plain.measure.name} is "
            f"{after}, against {before} with {str(plain.run.note).lower()}. {found}"
        )
    why = f"none held {again_in_words(plain.result)}."
    checks = [one.assessment.tolerance for one in trials if one.run.confirms and one.judged]
    if checks and (first := checks[0]):
        why += f" The first that was checked is {first.standing}. {first.summary}"
    if not candidates(trials):
        why = f"none was shown to be within it. {_nearest_miss(trials)}"
    said = f"{whose.capitalize()} tolerance is {limit.rule}, and of the settings tried, {why}"
    return "No setting is recommended", said.strip()


def words_of(trials: Sequence[Trial]) -> Words:
    """Whether these are repairs of a model, or mends of a table."""
    return trials[0].result.spec.subject.words


def _of_repairs(trials: Sequence[Trial], whose: str) -> tuple[str, str]:
    words = words_of(trials)
    if any(one.run.state.active for one in trials):
        return f"Trying {words.fix}s", "Each appears below as soon as its audit ends."
    if (check := confirmed(trials)) and (held := check.assessment.tolerance):
        if check.result.spec.mend.unchanged:
            said = f"The tolerance is {held.rule}. {held.summary}"
            return f"The table is within {whose} tolerance as it is", said
        return f"A {words.fixed} {words.thing} is within {whose} tolerance", (
            f"{check.run.note}. The tolerance is {held.rule}. {held.summary} "
            f"{price(check.assessment)}"
        )
    if is_open(trials):
        return "The search is not finished", "It can be carried on from where it stopped."
    judged = [one for one in trials if one.judged]
    if not judged:
        return f"No {words.fix} could be tried", trials[0].run.error or ""
    checks = [one for one in judged if one.run.confirms]
    is_table = judged[0].result.spec.data.synthesises
    nearest = checks[-1] if checks else min(judged, key=lambda one: one.strongest_auc)
    limit = nearest.assessment.tolerance
    assert limit is not None
    said = f"That is {limit.rule}. The nearest is “{nearest.run.note}”. {why_not(nearest)}"
    if is_table:
        said += f" {MAKE_IT_AGAIN}"
    return f"No {words.fix} is within {whose} tolerance", said


def is_open(trials: Sequence[Trial]) -> bool:
    """Whether a search among repairs was stopped, or has one left to confirm."""
    return was_stopped(trials) or next_to_confirm(trials) is not None


def why_not(trial: Trial) -> str:
    """Why a trial gives no model to release, or nothing if it may."""
    if not trial.judged:
        ended = f"It is {trial.run.state}. {trial.run.error or ''}"
        return "" if trial.run.state.active else ended.strip()
    if trial.result.spec.mend.to_compare:
        return "It leaves copies of members’ rows, and was tried only for comparison."
    if trial.is_useless:
        is_table = trial.result.spec.data.synthesises
        worth = "the table's likeness" if is_table else "the model's lead over guessing"
        return f"It keeps under half of {worth}, so it is not offered."
    limit = trial.assessment.tolerance
    if limit is None or limit.standing == "within":
        return ""
    # The remedies are for an audit of one model, and a search has its own way on.
    is_last = trial.run.confirms and limit.standing == "undecided"
    said = limit.summary if is_last else limit.summary.removesuffix(limit.remedy)
    return f"It is {limit.standing}. {said}".strip()


def reasons(trials: Sequence[Trial]) -> list[tuple[str, str]]:
    """The name of each trial that gives no model to release, and why."""
    return [(_name(one), why) for one in trials if (why := why_not(one))]


def _name(trial: Trial) -> str:
    return str(trial.run.note) + (f", {again_in_words(trial.result)}" if trial.run.confirms else "")


def _nearest_miss(trials: Sequence[Trial]) -> str:
    """Why the setting that leaks least is not within the tolerance."""
    judged = (one for one in trials if one.judged)
    best = min(judged, key=lambda one: one.leakage.high if one.leakage else 2)
    limit = best.assessment.tolerance
    return (
        f"“{best.run.note}” leaks least, and is {limit.standing}. {limit.summary}" if limit else ""
    )


def trial_rows(trials: Sequence[Trial]) -> list[dict[str, str]]:
    """Defences are marked by their trade-off. Of repairs, only the one that is handed over is."""
    best, chosen = best_trade_offs(trials), confirmed(trials)

    def row(one: Trial) -> dict[str, str]:
        measure, standing = one.measure, one.standing or "none set"
        score = {measure.title[0].upper() + measure.title[1:]: measure.text(one.score)}
        found = {"Members found": found_cell(one.assessment.counted)}
        if not (repair := one.result.repair):
            marks = {"Tolerance": standing, "Best trade-off": "yes" if one.run.id in best else ""}
            return {"Defence": _name(one), **score, **found, **marks}
        before = measure.text(repair.before[measure.key])
        return {
            words_of(trials).fix.capitalize(): _name(one),
            **score,
            "Change": f"{measure.change(one.change)} (from {before})",
            **found,
            "Tolerance": f"{standing} (chosen)" if one is chosen else standing,
        }

    return [row(one) for one in trials if one.judged]


def numbered_rows(trials: Sequence[Trial]) -> list[dict[str, str]]:
    """The same rows, numbered as the chart's points are."""
    return [{"": str(number)} | row for number, row in enumerate(trial_rows(trials), 1)]


def on_left_out(audit: Result, trials: Sequence[Trial]) -> str:
    """Name the audit's attacks that its trials did without."""
    ran = trials[-1].result.spec.attacks if trials else audit.working
    if not (titles := [ATTACKS[name].title for name in audit.working if name not in ran]):
        return ""
    return f"To save time the trials leave out {', '.join(titles)}, which might have found more."


def again_in_words(result: Result) -> str:
    """What another seed changes: the split too, only if we draw it."""
    if result.spec.fix.is_set:
        return "audited afresh"
    own = result.spec.data.own_split
    return "with a fresh seed on the supplied split" if own else "on a fresh split"


def batch_json(trials: Sequence[Trial], delivered: Delivered | None) -> dict[str, Any]:
    """What `mia defend --json` prints."""
    listed = [
        {
            "defence": one.run.note,
            "confirms": one.run.confirms,
            "why_not": why_not(one) or None,
            "result": to_json(one.assessment),
        }
        for one in trials
    ]
    limits = (one.assessment.tolerance for one in trials if one.run.confirms and one.judged)
    needed = [one.records_needed for one in limits if one and one.records_needed]
    return {
        "batch": trials[0].run.batch,
        "recommendation": "{}. {} {}".format(
            *recommendation(trials), on_close_rows(trials)
        ).strip(),
        "trials": listed,
        "outcome": outcome_of(trials).name.lower(),
        "chosen": delivered and asdict(delivered) | {"file": str(delivered.file)},
        "records_needed": None if confirmed(trials) else min(needed, default=None),
    }


def too_few_json(error: TooFewRecordsError) -> dict[str, Any]:
    """The same, where the records are too few for any repair to be tried."""
    return {
        "batch": None,
        "recommendation": error.answer,
        "trials": [],
        "outcome": Outcome.OPEN.name.lower(),
        "chosen": None,
        "records_needed": error.needed,
    }

"""A batch of audits under defences, in words."""

from collections.abc import Sequence

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.pipeline.defences import UNDEFENDED
from mia_engine.present.answer import only_for
from mia_engine.present.tables import score_name, score_text, share_cell
from mia_engine.review.result import Result
from mia_engine.runs.trials import Trial, best_trade_offs, candidates, confirmed


def recommendation(trials: Sequence[Trial], whose: str = "your") -> tuple[str, str]:
    """A headline and a sentence: the most accurate setting within `whose` tolerance."""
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
        after, before = (score_text(plain.result, one.score) for one in (chosen, plain))
        return str(chosen.run.note), (
            f"This is the most accurate setting {within}. Its test {score_name(plain.result)} is "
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


def _nearest_miss(trials: Sequence[Trial]) -> str:
    """Why the setting that leaks least is not within the tolerance."""
    judged = (one for one in trials if one.judged)
    best = min(judged, key=lambda one: one.leakage.high if one.leakage else 2)
    limit = best.assessment.tolerance
    return (
        f"“{best.run.note}” leaks least, and is {limit.standing}. {limit.summary}" if limit else ""
    )


def trial_rows(trials: Sequence[Trial]) -> list[dict[str, str]]:
    best = best_trade_offs(trials)
    return [
        {
            "Defence": str(one.run.note)
            + (f", {again_in_words(one.result)}" if one.run.confirms else ""),
            f"Test {score_name(one.result)}": score_text(one.result, one.score),
            "Members found": share_cell(one.leakage),
            "Tolerance": one.standing or "none set",
            "Best trade-off": "yes" if one.run.id in best else "",
        }
        for one in trials
        if one.judged
    ]


def numbered_rows(trials: Sequence[Trial]) -> list[dict[str, str]]:
    """The same rows, numbered as the chart's points are."""
    return [{"": str(number)} | row for number, row in enumerate(trial_rows(trials), 1)]


def on_left_out(audit: Result, trials: Sequence[Trial]) -> str:
    """Name the audit's attacks that its trials did without."""
    ran = trials[0].result.spec.attacks if trials else audit.working
    if not (titles := [ATTACKS[name].title for name in audit.working if name not in ran]):
        return ""
    return f"To save time the trials leave out {', '.join(titles)}, which might have found more."


def again_in_words(result: Result) -> str:
    """What another seed changes: the split too, only if we draw it."""
    own = result.spec.data.own_split
    return "with a fresh seed on the supplied split" if own else "on a fresh split"

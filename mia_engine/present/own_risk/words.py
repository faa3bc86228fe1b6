"""Own risk in aggregate, for the screen, the terminal and the report. Nothing here names anyone."""

from mia_engine.core.wording import number_with, percent_with
from mia_engine.present.tables import Rows
from mia_engine.review.assessment import Assessment
from mia_engine.review.findings import Out
from mia_engine.review.result import Result
from mia_engine.review.result.own_risk import WORST, OwnRisk, Spread
from mia_engine.shadows.settings import ShadowSettings

TITLE = "Each person’s own risk"
MEANING = (
    "A record’s own AUC is how surely an attacker could tell whether a model like this was "
    "trained on it: 0.5 is a coin toss, and 1 is certain."
)
LIMITS = (
    "Own risk is the risk of being trained on by this recipe. It does not say that an attack "
    "picked the record out of this one model. The attacker is taken to hold the audited records. "
    "One with only similar data does worse, and one who reads other records’ answers, or the "
    "model’s file, may do better."
)
# Intervals wider than this are worth more shadows.
WIDE = 0.1
_TABLED = (0.6, 0.7, 0.8, 0.9, 0.99)
# A claim may pass the other half's interval by this much before that is called a doubt.
_FLATTERED = 0.03
_SOURCES = {
    "own": "by the model’s recipe",
    "given": "of your own",
    "guess": "by a guess at the recipe",
}


def spreads(found: OwnRisk) -> dict[str, Spread]:
    """Under what they count: whole people first, where there are any."""
    each = {"people": found.people, "records": found.records}
    return {unit: one for unit, one in each.items() if one}


def headline(found: OwnRisk) -> str:
    unit, spread = next(iter(spreads(found).items()))
    guessed = "By a guess at the recipe, the" if found.source == "guess" else "The"
    return (
        f"{guessed} {min(WORST, spread.count)} most exposed of {spread.count:,} {unit} have an "
        f"own AUC of {spread.worst_auc:.2f}, where the average is {spread.mean_auc:.2f}."
    )


def under_what(found: OwnRisk) -> str:
    return "the guessed recipe" if found.source == "guess" else "this recipe"


def basis(result: Result) -> list[str]:
    """What the figures were measured on, and whatever was guessed or left out."""
    found = result.own_risk
    assert found is not None
    assert found.records is not None
    lines = [f"Measured on {found.shadows} shadow models {_SOURCES[found.source]}."]
    if found.source == "guess":
        lines.append("The true recipe may expose other people, or expose them more or less.")
    if (count := found.records.count) < result.facts.records:
        lines.append(f"The guess uses a sample: {count:,} of {result.facts.records:,} records.")
    if found.people:
        lines.append("A person’s figure is for an attacker who adds up the answers on their rows.")
    elif result.people_with_rows:
        lines.append("The shadows divide people’s rows, so each person has their worst record’s.")
    if check := found.check:
        lines.append(
            f"As a check, half of the shadows put their {WORST} worst records at "
            f"{check.claimed:.2f}, and the other half measured those at "
            f"{number_with(check.measured, check.interval)}."
        )
    return lines


def cautions(assessment: Assessment) -> list[str]:
    """Reasons to doubt the figures."""
    found, lines = assessment.result.own_risk, []
    if doubt := assessment.against(Out.FIGURES):
        lines.append(f"These figures may not hold for this model. {doubt.brief or doubt.sentence}")
    if any(map(assessment.result.warns_of, ("shadow-mismatch", "ranks-poorly"))):
        lines.append("The shadows do not behave like the model, so its own risks may differ.")
    if found and found.check and found.check.claimed - found.check.interval[1] > _FLATTERED:
        lines.append("The check on fresh shadows came out low, so the worst may be overstated.")
    return lines


def notes(assessment: Assessment) -> list[str]:
    """All that a table of the figures must be read with."""
    return [*cautions(assessment), *basis(assessment.result), MEANING, LIMITS]


def is_wide(found: OwnRisk) -> bool:
    """Whether to offer more shadows. With fewer than usual, only the very worst can be sure."""
    few = found.shadows < ShadowSettings().count
    return few or any(one.worst_width > WIDE for one in spreads(found).values())


def share_rows(found: OwnRisk) -> Rows:
    return [
        {"Own AUC above": f"{level:g}"}
        | {
            f"Share of {unit}": percent_with(above.share, above.interval)
            for unit, spread in spreads(found).items()
            if (above := spread.at(level))
        }
        for level in _TABLED
    ]

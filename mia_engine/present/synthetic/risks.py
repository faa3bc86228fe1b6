"""A synthetic table's three risks, each beside its control group, in sentences and tables."""

import math

from mia_engine.core.masked import MaskedShare
from mia_engine.core.wording import percent, percent_with
from mia_engine.present.synthetic.making import on_whose
from mia_engine.present.tables import Rows
from mia_engine.review.result import Result
from mia_engine.review.result.table_measures import Risk, Risks

TITLE = "Singling out, linkability and inference"
BY_COLUMN = "Inference, column by column"
NAMES = {
    "univariate": "Singling out, univariate",
    "multivariate": "Singling out, multivariate",
    "linkability": "Linkability",
    "inference": "Inference",
}
MEANINGS = {
    "Singling out": "A description of one synthetic row, by one column (univariate) or by three "
    "(multivariate), fits exactly one real person.",
    "Linkability": "Two halves of a person’s columns lead to the same synthetic row, which joins "
    "them.",
    "Inference": "The synthetic row that is nearest in all other columns gives a person’s value "
    "in one. A number must be right to within 5%.",
}


def measured(found: Risks) -> dict[str, Risk]:
    """The risks by name. Inference is that of the column where it is surest."""
    each = {NAMES[key]: getattr(found, key) for key in NAMES if key != "inference"}
    if worst := found.worst_inference:
        each[f"Inference of “{worst.column}”"] = worst
    return {name: one for name, one in each.items() if one}


def sentences(result: Result) -> list[str]:
    """Which risks are higher for members than for others. Empty until they are measured."""
    if not (found := result.risks):
        return []
    each = measured(found)
    shown = [
        f"{name}: {risk_cell(one)}."
        for name, one in sorted(each.items(), key=lambda pair: -pair[1].risk)
        if one.is_shown
    ]
    said = []
    if shown:
        said.append(" ".join(["Members run more risk than the control group.", *shown]))
    elif each:
        said.append("No risk was shown to be higher for members than for the control group.")
    if each and not shown and result.verdict.level == "leak":
        said.append("That does not clear the table, since other attacks found a leak.")
    return said + _skipped(found)


def rows(result: Result) -> Rows:
    each = measured(result.risks) if result.risks else {}
    return [{"Attack": name} | _cells(one) for name, one in each.items()]


def inference_rows(result: Result) -> Rows:
    """Every column, the surest risk first."""
    each = result.risks.inference if result.risks else []
    return [{"Column": one.column} | _cells(one) for one in each]


def caption(result: Result) -> str:
    """How to read those rows, and what was sampled."""
    if not (found := result.risks) or not measured(found):
        return ""
    said = [
        "Each attack is tried on members, and on non-members as the control. Risk is the share of "
        "the control’s failures that succeed on members, as in Anonymeter, with its 95% interval."
    ]
    if len(found.inference) > 1:
        said.append(f"Inference is for the surest of {len(found.inference)} columns.")
    if (found.univariate or found.multivariate) and found.records < found.members:
        said.append(
            f"Singling out needs equal groups, so it was tried among {found.records:,} of the "
            f"{found.members:,} members, and its risk is too low by about that ratio."
        )
    if (linked := found.linkability) and linked.attacks < found.members:
        said.append(f"Linkability and inference were tried on a sample of {linked.attacks:,}.")
    if any(map(_step, (*measured(found).values(), *found.inference))):
        said.append("Where few succeed or fail, only bounds are given.")
    if not result.groups_are_alike:
        said.append("These risks do not allow for the two groups’ difference.")
    return " ".join(said + on_whose(result))


def on_halves(result: Result) -> str:
    """Which columns linkability tries to join."""
    if not (result.risks and result.risks.halves and all(result.risks.halves)):
        return ""
    first, second = (
        f"“{half[0]}”" + (f" to “{half[-1]}”" if len(half) > 1 else "")
        for half in result.risks.halves
    )
    return f"The halves to be linked are the columns {first}, and {second}."


def risk_cell(one: Risk) -> str:
    """The risk with its interval. Beside a masked rate, only a wider interval is told."""
    if not (step := _step(one)):
        return percent_with(one.risk, one.interval)
    low = step * math.floor(one.interval[0] / step)
    high = min(1, step * (math.floor(one.interval[1] / step) + 1))
    return f"{percent(low)[:-1]}–{percent(high)}"


def _cells(one: Risk) -> dict[str, str]:
    return {
        "Success on members": _rate(one.members_rate, one.attacks),
        "On the control": _rate(one.control_rate, one.control_attacks),
        "Risk": risk_cell(one),
        "Above the control": "yes" if one.is_shown else "not shown",
    }


def _rate(share: float, attacks: int) -> str:
    if not isinstance(share, MaskedShare):
        return f"{percent(share)} of {attacks:,}"
    return share.words if share.words == "withheld" else f"{share.words} of {attacks:,}"


def _step(one: Risk) -> float:
    rates = (one.members_rate, one.control_rate)
    return max((rate.step for rate in rates if isinstance(rate, MaskedShare)), default=0)


def _skipped(found: Risks) -> list[str]:
    if len(reasons := set(found.skipped.values())) == 1 and len(found.skipped) == len(NAMES):
        return [f"The three risks were not measured. {reasons.pop()}"]
    return [f"{NAMES.get(key, key)}: not measured. {why}" for key, why in found.skipped.items()]

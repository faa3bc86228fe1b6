"""Policy, kept apart from evidence: is the leak within what the reviewer will tolerate?"""

import math
from operator import itemgetter
from typing import Any

from mia_engine.review.tables import working
from mia_engine.review.wording import percent, percent_with

Json = dict[str, Any]

STANDINGS = {
    "within": "Within your tolerance",
    "beyond": "Beyond your tolerance",
    "undecided": "Undecided against your tolerance",
}
_HOPELESS = 100
_ALARMS_SPARED = 0.1
# Where guessing would find this many members, finding none means that the top scores are tied.
_FOUND_BY_GUESSING = 5


def standing(result: Json, tpr: float, fpr: float) -> Json:
    """`beyond` if one attack's interval lies above the tolerance, `within` if all lie below."""
    rule = f"at most {percent(tpr)} of members found at {percent(fpr)} false alarms"
    answer: Json = {
        "tpr": tpr,
        "fpr": fpr,
        "rule": rule,
        "standing": "undecided",
        "records_needed": None,
    }
    rate, level = f"{fpr:g}", result["verdict"]["level"]
    found = {
        name: (one["tpr_at_fpr"][rate], *one["tpr_at_fpr_interval"][rate])
        for name, one in working(result).items()
        if one["tpr_at_fpr"][rate] is not None
    }
    if not found:
        needed = f"Measuring it takes at least {math.ceil(3 / fpr):,} non-members."
        return answer | {"summary": needed if working(result) else "No attack has given a result."}
    strongest, surest, widest = (max(found.values(), key=itemgetter(at)) for at in range(3))
    value, _, high = widest
    shifted = any(one["code"] == "distribution-shift" for one in result["warnings"])
    summary = f"The strongest attack finds {percent_with(strongest[0], strongest[1:])}."
    if level == "leak" and surest[1] > tpr and not shifted:
        if strongest[1] <= tpr:
            summary += f" Another surely finds more than {percent(tpr)}."
        return answer | {"standing": "beyond", "summary": summary}
    if strongest[2] <= tpr < high:
        summary += f" Another may find up to {percent(high)}."
    if (
        level == "inconclusive"
        or shifted
        or len(result["attacks"]) < len(result["spec"]["attacks"])
    ):
        return answer | {"summary": f"{summary} The audit itself must be settled first."}
    twins = sum(one.get("share", 0) for one in result["warnings"] if one["code"] == "duplicates")
    # An attack accuses these as often as it does members, which uses up its false alarms.
    if twins * tpr > _ALARMS_SPARED * fpr:
        return answer | {"summary": f"{summary} Records in both groups may hide more. Remove them."}
    if high <= tpr:
        return answer | {"standing": "within", "summary": summary}
    if value == 0 and fpr * result["target"]["members"] >= _FOUND_BY_GUESSING:
        return answer | {
            "summary": f"{summary} Its highest scores are tied, and an attacker who picks among "
            "them by lot may find more. Judge it at a higher rate of false alarms."
        }
    needed_records, remedy = _to_settle(result, strongest if strongest[0] > tpr else widest, tpr)
    return answer | {"summary": f"{summary} {remedy}", "records_needed": needed_records}


def _to_settle(result: Json, figure: tuple[float, ...], tpr: float) -> tuple[int | None, str]:
    """An interval shrinks as the square root of the records, if the figure itself stays put."""
    value, low, high = figure
    margin = value - low if value > tpr else high - value
    factor = max(1.2, (margin / max(abs(value - tpr), 1e-9)) ** 2)
    records = result["target"]["members"] + result["target"]["non_members"]
    remedy = "That is too near the tolerance for more records to settle it."
    needed = None
    if factor <= _HOPELESS:
        needed = int(float(f"{records * factor:.2g}"))
        remedy = f"About {needed:,} records, in place of {records:,}, should settle it."
    if 0 < (shadows := sum(result["shadows"].values())) < 64:
        remedy += f" With 64 shadows in place of {shadows}, a stronger attack may settle it too."
    return needed, remedy

"""From every attack's tests to one of three answers, in plain words."""

from collections.abc import Mapping, Sequence
from typing import Any

from mia_engine.metrics.significance import TOP_SHARES, holm, margin_of_lead
from mia_engine.review.wording import is_rough, percent, percent_with

Json = dict[str, Any]

LEVEL = 0.05
HEADLINES = {
    "leak": "This model leaks who it was trained on",
    "no-evidence": "These attacks found no evidence of a leak",
    "inconclusive": "The audit is inconclusive",
}

_TESTS = ("auc", *TOP_SHARES)
# The warnings under which finding nothing shows nothing.
_DOUBTS = {
    "few-records": "No leak showed, but there are too few records to rule one out.",
    "swapped": "The model does better on the non-members, so the two groups may be swapped.",
    "model-at-chance": "The model cannot predict its own training records, so it may be misread.",
    "no-true-members": "The model was not trained on these members, so no leak could have shown.",
}
# The warnings that a finding of no evidence must be read with.
_RESERVATIONS = {
    "duplicates": " Records in both groups may hide more.",
    "outputs-at-chance": " The outputs are no better than guesses: check that they fit the labels.",
}


def verdict(
    attacks: Mapping[str, Json],
    baselines: Mapping[str, Json],
    warnings: Sequence[Json],
    *,
    non_members: int,
    own_split: bool,
    pending: int = 0,
) -> Json:
    """`pending` attacks have not finished. They count in the correction all the same."""
    working = {name: one for name, one in attacks.items() if one["status"] == "ok"}
    tests = [(name, test) for name in working for test in _TESTS]
    p_values = [working[name]["tests"][test]["p_value"] for name, test in tests]
    corrected = dict(zip(tests, holm(p_values + [1.0] * len(_TESTS) * pending), strict=False))
    shifted = any(one["fired"] for one in baselines.values())
    significant = [key for key, p_value in corrected.items() if p_value < LEVEL]
    proven = [
        (name, test)
        for name, test in significant
        if groups_are_alike(baselines) or _beats(working[name], baselines, test)
    ]
    answer: Json = {"p_value": min(corrected.values(), default=None), "attack": None}
    if proven:
        answer["attack"], summary = _leak(working, proven, non_members)
        if shifted:
            summary += " The two groups differ, but the attack beats what that difference gives."
        level = "leak"
    elif doubt := _doubt(working, shifted, bool(significant), warnings, pending):
        return {"level": "inconclusive", "summary": doubt} | answer
    else:
        level, summary = "no-evidence", _bound(working, non_members)
        summary += "".join(_RESERVATIONS.get(warning["code"], "") for warning in warnings)
    if any(warning["code"] == "stores-rows" for warning in warnings):
        summary += " That is from its answers alone: the model's file holds training rows outright."
    if own_split:
        summary += " This holds assuming that the two groups are alike."
    return {"level": level, "summary": summary} | answer


def groups_are_alike(baselines: Mapping[str, Json]) -> bool:
    """Whether no blind baseline fired, before matching or after it."""
    return not any(one["fired"] or "left" in one for one in baselines.values())


def _beats(attack: Json, baselines: Mapping[str, Json], test: str) -> bool:
    found = attack["tests"][test]
    return all(
        _is_above(found, one["tests"][test])
        and found["interval"][0] > one.get("left", {}).get(test, 0)
        for one in baselines.values()
    )


def _is_above(first: Json, second: Json) -> bool:
    return bool(first["value"] - second["value"] > margin_of_lead(first, second))


def _leak(
    working: Mapping[str, Json], proven: list[tuple[str, str]], non_members: int
) -> tuple[str, str]:
    """Quote the lowest rate of false alarms at which an attack clearly beats guessing."""
    names = list(dict.fromkeys(name for name, _ in proven))
    for rate, one_in in ((0.01, 100), (0.1, 10)):
        bounds = {name: working[name]["tpr_at_fpr_interval"][str(rate)] for name in names}
        if clear := [name for name in names if bounds[name] and bounds[name][0] > rate]:
            best = max(clear, key=lambda name: working[name]["tpr_at_fpr"][str(rate)])
            found = percent_with(working[best]["tpr_at_fpr"][str(rate)], bounds[best])
            return best, (
                f"An attacker who accepts 1 false alarm in {one_in} picks out {found} of the "
                f"training records. Guessing picks out {percent(rate)}.{_caveat(rate, non_members)}"
            )
    name, test = min(proven, key=lambda key: working[key[0]]["tests"][key[1]]["p_value"])
    finding = working[name]["tests"][test]
    share = percent_with(finding["value"], finding["interval"])
    if test == "auc":
        return name, (
            "Shown one training record and one other, an attacker tells which is which "
            f"{share} of the time. Guessing is right half of the time."
        )
    return name, (
        f"Of the {percent(TOP_SHARES[test])} of records that an attacker is surest about, {share} "
        "are training records, which is more than chance explains."
    )


def _doubt(
    working: Mapping[str, Json],
    shifted: bool,
    significant: bool,
    warnings: Sequence[Json],
    pending: int,
) -> str:
    if shifted:
        return (
            "Members and non-members differ even without the model, and no attack clearly beats "
            "that difference. Audit two groups that were drawn alike."
        )
    if significant:
        return (
            "An attack does better than guessing, but no better than what matching may have left "
            "of the difference between the groups. Audit two groups that were drawn alike."
        )
    if pending:
        return "No leak has shown so far, but not every attack has finished."
    if not working:
        return "No attack gave a result, which says nothing about the model either way."
    return next((_DOUBTS[one["code"]] for one in warnings if one["code"] in _DOUBTS), "")


def _bound(working: Mapping[str, Json], non_members: int) -> str:
    most = max(one["tpr_at_fpr_interval"]["0.01"][1] for one in working.values())
    return (
        f"At 1 false alarm in 100, these attacks find at most {percent(most)} of the training "
        f"records. Guessing finds 1%.{_caveat(0.01, non_members)} "
        "A stronger attack might find more."
    )


def _caveat(rate: float, non_members: int) -> str:
    rough = is_rough(rate, non_members)
    return f" With only {non_members} non-members, that figure is rough." if rough else ""

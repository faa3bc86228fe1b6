"""From every attack's tests to one of three answers, in plain words."""

from mia_engine.core.wording import is_rough, percent, percent_with
from mia_engine.metrics.significance import TOP_SHARES, holm
from mia_engine.review import notes
from mia_engine.review.choice import best_of
from mia_engine.review.doubts import first_doubt
from mia_engine.review.drift.rule import hidden_sizes, p_value_of_both
from mia_engine.review.people_verdict import people_leak, tested_people
from mia_engine.review.result import Result, Verdict
from mia_engine.review.result.attacks import TESTS, Estimate

# An attack's name, and one of its tests.
Key = tuple[str, str]

LEVEL = 0.05
_EXTRACTION: Key = ("extraction", "exact")
HEADLINES = {
    "leak": "This model leaks who it was trained on",
    "no-evidence": "These attacks found no evidence of a leak",
    "inconclusive": "The audit is inconclusive",
}

# The warnings that a finding of no evidence must be read with.
_RESERVATIONS = {
    "duplicates": " Records in both groups may hide more.",
    "dependent-records": " If rows share people, the true figure may be higher.",
    "people-on-both-sides": " People with rows on both sides may hide more.",
    "outputs-at-chance": " The outputs are no better than guesses: check that they fit the labels.",
}


def verdict(result: Result) -> Verdict:
    """Judge a result's figures. Attacks that have not ended count in the correction too."""
    keys = [(name, test) for name in result.working for test in TESTS]
    plain, plain_of_people = _corrected(result, adjusted=False)
    both, of_people = _corrected(result, adjusted=True)
    p_value = min([*plain.values(), *plain_of_people.values()], default=None)
    found = Verdict(level="inconclusive", summary="", p_value=p_value, attack=None)
    if note := notes.on_small_groups(result):
        found = found.replace(note=note)
    if result.drift:
        found = found.replace(
            adjusted_p_value=min([*both.values(), *of_people.values()], default=None)
        )
    if result.extraction:
        found = found.replace(recited=both[_EXTRACTION] < LEVEL)
    if proven := [key for key in keys if both[key] < LEVEL]:
        attack, summary = _leak(result, proven)
        found = found.replace(level="leak", attack=attack, **_robustness(result, attack))
    elif result.people and (proven := proven_of_people(result)):
        shown = people_leak(result.people, proven)
        summary = f"{shown.summary} Single records do not show it clearly."
        found = found.replace(level="leak", attack=shown.attack, of_people=True)
    elif found.recited:
        summary = "No attack picks single texts out clearly, but the model recites some."
        found = found.replace(level="leak")
    elif doubt := _doubt(result, p_value is not None and p_value < LEVEL):
        summary = f"{doubt} {notes.on_leaking_groups(result)}".strip()
        return found.replace(summary=summary + _stand_in(result))
    else:
        found, summary = found.replace(level="no-evidence"), _bound(result)
        summary += "".join(_RESERVATIONS.get(warning.code, "") for warning in result.warnings)
        gaps = notes.on_missing(result, result.missing), notes.on_leaking_groups(result)
        summary = " ".join(filter(None, (summary, *gaps)))
    summary += notes.on_recital(result, found)
    if result.warns_of("stores-rows"):
        summary += " That is from its answers alone: the model's file holds training rows outright."
    return found.replace(summary=summary + _assumption(result, found) + _stand_in(result))


def proven_of_people(result: Result) -> list[Key]:
    """The tests of whole people that show a leak, corrected together with those of the records."""
    return [key for key, one in _corrected(result, adjusted=True)[1].items() if one < LEVEL]


def figure_at_rate(result: Result, name: str, rate: float) -> Estimate | None:
    """The share of members found that a verdict may quote: weighted, where the groups differ."""
    attack = result.working[name]
    found = attack.weighted_tpr_at(rate) if _differ(result) else attack.tpr_at(rate)
    return found and _as_chosen(result, found)


def quoted_test(result: Result, name: str, test: str) -> Estimate:
    """A test's figure, as a verdict quotes it."""
    return _as_chosen(result, figure_of_test(result, name, test))


def _as_chosen(result: Result, found: Estimate) -> Estimate:
    """Allow for the choice of attack. The first rules did not, and their verdicts stand."""
    attacks = len(result.working) + len(result.pending)
    return best_of(attacks, found) if result.rules > 1 else found


def figure_of_test(result: Result, name: str, test: str, *, adjusted: bool = False) -> Estimate:
    """A test's figure: the AUC, or the share of members at the top.

    It is `adjusted` on request, and always where the groups differ.
    """
    attack = result.working[name]
    if attack.adjusted is None or not (adjusted or _differ(result)):
        return Estimate(attack.tests[test].value, *attack.tests[test].interval)
    chance, scale = 0.5, 1.0
    if test in TOP_SHARES:
        scored = attack.sample or result.facts
        chance = scored.members / scored.records
        scale = chance * (1 - chance) / TOP_SHARES[test]
    left = attack.adjusted.tests[test]
    return Estimate(
        *(min(1, max(0, chance + scale * one)) for one in (left.excess, *left.interval))
    )


def _differ(result: Result) -> bool:
    return bool(result.drift and result.drift.differ)


def _p_value(result: Result, name: str, test: str, plain: float | None = None) -> float:
    """A test's p-value, or `plain` in its place, with whatever the split makes us allow for."""
    attack = result.working[name]
    if plain is None:
        plain = max(attack.tests[test].p_value, attack.if_people.get(test, 0))
    if result.drift is None:
        return plain
    if attack.adjusted is None:
        return 1.0
    return p_value_of_both(plain, attack.adjusted.tests[test], result.drift)


def _corrected(result: Result, *, adjusted: bool) -> tuple[dict[Key, float], dict[Key, float]]:
    """The p-values for records, and those for whole people, after one correction over both."""
    people = tested_people(result)
    of_records, of_people = (
        {(name, test): one.tests[test].p_value for name, one in level.items() for test in TESTS}
        for level in (result.working, people.attacks if people else {})
    )
    if adjusted:
        of_records = {key: _p_value(result, *key) for key in of_records}
        of_people = {key: _p_value(result, *key, plain) for key, plain in of_people.items()}
    if extraction := result.extraction:
        of_records[_EXTRACTION] = extraction.p_value
        if adjusted and result.drift and extraction.adjusted:
            both = p_value_of_both(extraction.p_value, extraction.adjusted, result.drift)
            of_records[_EXTRACTION] = both
    pending = [1.0] * len(TESTS) * len(result.pending) * (2 if people else 1)
    corrected = holm([*of_records.values(), *of_people.values(), *pending])
    return (
        dict(zip(of_records, corrected, strict=False)),
        dict(zip(of_people, corrected[len(of_records) :], strict=False)),
    )


def _stand_in(result: Result) -> str:
    if changed := result.spec.defence.retrain:
        return f" This measured your model trained again with {changed}, and not the model itself."
    if not result.target or not (own := result.target.resplit_of):
        return ""
    return (
        f" This measured a model trained like yours, on {result.target.trained_on:,} of its "
        f"{own:,} training records, and not your model itself."
    )


def _robustness(result: Result, name: str) -> dict[str, object]:
    """On a split that we did not draw: the attack's surest test, and what would undo it."""
    adjusted = result.working[name].adjusted
    if result.drift is None or result.drift.is_trusted or adjusted is None:
        return {}
    test = min(TESTS, key=lambda one: _p_value(result, name, one))
    alpha = LEVEL / len(TESTS) / (len(result.working) + len(result.pending))
    return {"test": test, "hidden": hidden_sizes(adjusted.tests[test], result.drift, alpha)}


def _assumption(result: Result, found: Verdict) -> str:
    drift = result.drift
    if drift is None:
        return ""
    if drift.is_trusted:
        return " This holds assuming that the two groups were drawn at random, as stated."
    if not drift.differ:
        return " This holds assuming that the two groups are alike."
    if found.level == "leak":
        return " The two groups differ, and this is what is left once that is allowed for."
    return " This holds for the matched records, assuming that the two groups are alike."


def _leak(result: Result, proven: list[Key]) -> tuple[str, str]:
    """Quote the lowest rate of false alarms at which an attack clearly beats guessing."""
    names = dict.fromkeys(name for name, _ in proven)
    for rate, one_in in ((0.01, 100), (0.1, 10)):
        each = {name: figure_at_rate(result, name, rate) for name in names}
        if clear := {name: one for name, one in each.items() if one and one.low > rate}:
            best = max(clear, key=lambda name: clear[name].value)
            tie = notes.on_tie(result, best, rate)
            return best, (
                f"An attacker who accepts 1 false alarm in {one_in} picks out "
                f"{percent_with(clear[best].value, clear[best].interval)} of the training records. "
                f"Guessing picks out {percent(rate)}.{_caveat(rate, result, best)} {tie}"
            ).strip()
    name, test = min(proven, key=lambda key: _p_value(result, *key))
    figure = quoted_test(result, name, test)
    share = percent_with(figure.value, figure.interval)
    if test == "auc":
        return name, (
            "Shown one training record and one other, an attacker tells which is which "
            f"{share} of the time. Guessing is right half of the time."
        )
    return name, (
        f"Of the {percent(TOP_SHARES[test])} of records that an attacker is surest about, {share} "
        "are training records, which is more than chance explains."
    )


def _doubt_of_the_split(result: Result, significant: bool) -> str:
    drift = result.drift
    if drift is None:
        return ""
    if drift.is_unknowable:
        return (
            "The two groups come from different times, and the records have no columns to show "
            "what changed, so a leak cannot be told from that change."
        )
    if drift.barely_overlap:
        return (
            "Members and non-members differ so much, even without the model, that they cannot be "
            "compared."
        )
    if any(one.fired for one in result.baselines.values()):
        return (
            "Members and non-members differ even without the model. Once that is allowed for, no "
            "attack clearly beats guessing, but the difference may hide a leak."
        )
    if not significant:
        return ""
    if drift.differ:
        return (
            "An attack does better than guessing, but no better than what matching may have left "
            "of the difference between the groups."
        )
    return (
        "An attack does better than guessing, but not clearly, once slight differences between the "
        "two groups' records are allowed for."
    )


def _people_could_explain(result: Result) -> bool:
    p_values = [p for one in result.working.values() for p in one.if_people.values()]
    return bool(p_values) and min(holm(p_values)) >= LEVEL


def _doubt(result: Result, significant: bool) -> str:
    if significant and _people_could_explain(result):
        return (
            "An attack does better than guessing, but the rows seem to share people, and chance "
            "among so few people could explain that. Name their column, and audit again."
        )
    if of_the_split := _doubt_of_the_split(result, significant):
        return f"{of_the_split} Audit two groups that were drawn alike."
    if result.pending:
        return "No leak has shown so far, but not every attack has finished."
    if not result.working:
        return "No attack gave a result, which says nothing about the model either way."
    return first_doubt(result)


def _bound(result: Result) -> str:
    most = max(one.high for one in result.members_found(0.01).values())
    return (
        f"At 1 false alarm in 100, these attacks find at most {percent(most)} of the training "
        f"records. Guessing finds 1%.{_caveat(0.01, result)} "
        "A stronger attack might find more."
    )


def _caveat(rate: float, result: Result, name: str | None = None) -> str:
    non_members, kind = result.facts.non_members, "non-members"
    if name and _differ(result) and (adjusted := result.working[name].adjusted):
        non_members, kind = adjusted.effective_non_members, "comparable non-members"
    rough = is_rough(rate, non_members)
    return f" With only {non_members} {kind}, that figure is rough." if rough else ""

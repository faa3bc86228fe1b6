"""The gate between two versions: an honest retraining passes, and no worsening does."""

import re

import numpy as np
import pytest

from mia_engine.metrics.summary import summarise
from mia_engine.review.change import compare
from tests.results import COMPARED, assessed, group, judged, make_result, people, surely

FAILED = {"status": "failed", "reason": "It ran out of memory."}
TOLERANCE = {"tolerance.tpr": 0.1}
TEXTS = {"data": {"dataset": "rotten-tomatoes"}, "model": {"name": "causal-lm"}}


def run(loss=0.03, stacked=0.04, margin=0.01, more=None, target=None, **parts):
    attacks = {"loss": surely(loss, margin), "stacked": surely(stacked, margin)} | (more or {})
    attacks = {name: one for name, one in attacks.items() if one is not None}
    return judged(make_result(attacks, COMPARED | (target or {}), **parts))


def reciting(share):
    tally = {"tested": 500, "completed": round(500 * share)}
    found = {"members": share, "non_members": 0, "base": None, "too_short": 0}
    found |= {"members_interval": [0.8 * share, share + 0.01], "non_members_interval": [0, 0.01]}
    found |= {"counts": {"members": tally, "non_members": tally, "base": None}}
    found |= {"sampled": {"tries": 100, "members": 0, "non_members": 0, "base": None}}
    extraction = found | {"p_value": 1e-9 if share else 1}
    return run(target={"task": "generation"}, spec=TEXTS, extraction=extraction)


def using_others(share, **more):
    return run(more={"stacked": surely(share) | {"others": {"kernel": "forest"}}}, **more)


def of_people(share, margin=0.03):
    return run(people=people({"loss": surely(share, margin), "stacked": surely(share, margin)}))


def of_wards(*leads, **more):
    """Wards whose names are withheld. Those that lead by much stand out."""
    rows = [
        group("loss", lead, group=f"ward is withheld value {at}", above_rest=lead > 0.5)["rows"][0]
        for at, lead in enumerate(leads, 1)
    ]
    return run(groups={"attack": "loss", "rows": rows, "not_tested": [], **more})


EXPOSED = {"flagged": True, "p_value": 1e-9, "auc": 0.95, "auc_interval": [0.92, 0.97]}
CASES = {
    "the same again": (run(), run(), {}, 0, "ruled out"),
    "a rise": (run(), run(stacked=0.3), {}, 3, "members found rose"),
    "a rise, by a stronger attack": (run(), using_others(0.3), {}, 4, "other records"),
    "a rise, also by an equal one": (run(), using_others(0.3, loss=0.2), {}, 3, "rose"),
    "no rise, by a stronger attack": (run(), using_others(0.04), {}, 0, "ruled out"),
    "no rise, by a weaker attack": (using_others(0.04), run(), {}, 4, "other records"),
    "only people leak more": (of_people(0.05), of_people(0.5), {}, 3, "whole people found rose"),
    "people too few to tell": (of_people(0.1, 0.1), of_people(0.1, 0.1), {}, 4, "points in people"),
    "a group rose": (
        run(groups=group("loss", 0.02)),
        run(groups=group("loss", 0.5)),
        {},
        3,
        "east",
    ),
    "a group's AUC rose": (
        *(run(groups=group("loss", 0.02, **row)) for row in ({}, EXPOSED)),
        *({}, 3, "east"),
    ),
    "a group is newly beyond": (
        *(run(groups=group("loss", lead)) for lead in (0.11, 0.16)),
        *(TOLERANCE, 3, "newly beyond"),
    ),
    "one more withheld group is beyond": (
        of_wards(0.9, 0),
        of_wards(0.9, 0.9),
        TOLERANCE,
        3,
        "newly",
    ),
    "a withheld group rose": (of_wards(0, 0.02), of_wards(0.6, 0), {}, 3, "withheld value 1"),
    "it may be another withheld group": (of_wards(0.9, 0), of_wards(0, 0.9), {}, 4, "be matched"),
    "withheld groups that show nothing": (of_wards(0, 0.02), of_wards(0.02, 0), {}, 0, "ruled out"),
    "a protected column is left out": (of_wards(0, asked=["ward"]), run(), TOLERANCE, 4, "by ward"),
    "texts are newly recited": (reciting(0), reciting(0.2), {}, 3, "Only the new one recites"),
    "more texts are recited": (reciting(0.05), reciting(0.4), {}, 3, "recites more"),
    "an attack that passed finds much": (
        *(run(0.01, 0.4), run(0.3, 0.4)),
        *({}, 3, "found nothing before"),
    ),
    "rows would be published": (
        *(run(), run(target={"stores_rows": True})),
        *({"release": "published"}, 3, "holds training rows"),
    ),
    "a rise, though an attack crashed": (run(), run(0.5, more={"rmia": FAILED}), {}, 3, "rose"),
    "an attack crashed": (run(), run(more={"stacked": FAILED}), TOLERANCE, 4, "out of|failed"),
    "one crashed before": (run(more={"stacked": FAILED}), run(), TOLERANCE, 4, "failed"),
    "a new attack finds more": (
        run(more={"stacked": None}),
        run(stacked=0.07),
        {},
        4,
        "old version",
    ),
    "a new attack finds no more": (run(), run(more={"rmia": surely(0.02)}), {}, 0, "ruled out"),
    "the strongest is left out": (run(), run(more={"stacked": None}), {}, 4, "strongest attack"),
    "no evidence became a leak": (run(0.01, 0.01), run(0.02, 0.02), {}, 4, "sets a tolerance"),
    "but within its tolerance": (run(0.01, 0.01), run(0.02, 0.02), TOLERANCE, 0, "within"),
    "too few records": (run(0.2, 0.2, 0.15), run(0.2, 0.2, 0.15), {}, 4, "23% would pass.*5,000"),
    "everyone was found already": (run(0.97, 0.97, 0.04), run(0.97, 0.97, 0.1), {}, 0, "ruled out"),
    "a file that is not released": (
        *(run(more={"white-box": surely(share)}) for share in (0.03, 0.6)),
        *({"release": "served"}, 0, "ruled out"),
    ),
    "a rise, half measured": (run(), run(0.5, pending=["rmia"]), {}, 4, "not every attack"),
    "unfinished": (run(), run(pending=["rmia"]), TOLERANCE, 4, "not every attack has finished"),
    "no attack in common": (
        run(more={"loss": None}),
        run(more={"stacked": None}),
        {},
        4,
        "share no",
    ),
    "another task": (run(), run(target={"task": "regression"}), {}, 4, "different tasks"),
    "a rate too low": (run(), run(), {"tolerance.fpr": 0.001}, 4, "at least 1,000 non-members"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_first_row_that_applies_decides(name):
    old, new, review, status, words = CASES[name]
    change = compare(assessed(old, review), assessed(new, review))
    assert change.outcome == status and re.search(words, change.why), change.why
    assert (change.direction == "worse") == (status == 3)


def test_the_margin_that_is_named_would_pass():
    old, new, *_ = CASES["too few records"]
    assert [compare(assessed(old), assessed(new), one).outcome for one in (0.22, 0.23)] == [4, 0]


def test_the_same_recipe_passes_and_a_larger_leak_is_worse():
    rng, member = np.random.default_rng(0), np.arange(4000) < 2000

    def audit_of(lift):
        attacks = {"loss": summarise(member, rng.normal(size=4000) + lift * member, None, 0)[0]}
        return assessed(judged(make_result(attacks, {"members": 2000, "non_members": 2000})))

    same = [audit_of(0.8 + 0.04 * rng.normal()) for _ in range(8)]
    outcomes = [compare(old, new).outcome for old in same for new in same if old is not new]
    assert outcomes.count(3) <= 0.05 * len(outcomes) and outcomes.count(0) >= 0.8 * len(outcomes)
    larger = audit_of(2)
    assert {compare(old, larger).direction for old in same} == {"worse"}
    assert compare(larger, same[0]).direction == "better"

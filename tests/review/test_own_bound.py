"""The review's bound on own risk, and the test of what the most exposed share."""

import numpy as np
import pandas as pd
import pytest

from mia_engine.core.errors import InputError
from mia_engine.review.own_aucs import Figures, OwnFigures
from mia_engine.review.result import Result
from mia_engine.review.traits import in_common, of_rare_values
from tests.results import COMPARED, LEAK, assessed, make_result, people, surely, warned

BOUND = {"tolerance.own_share": "5%"}


def spread(low, high, count=1000):
    above = [{"level": 0.9, "share": (low + high) / 2, "interval": [low, high]}]
    return {"count": count, "mean_auc": 0.6, "worst_auc": 0.9, "worst_width": 0.2, "above": above}


def result(low, high, found=0.03, own=None, attack=None, **parts):
    own = {"shadows": 16, "source": "own", "records": spread(low, high)} | (own or {})
    attacks = {"lira-online": surely(found) | (attack or {})}
    return make_result(attacks, COMPARED, own_risk=own, **{"verdict": LEAK} | parts)


@pytest.mark.parametrize(
    ("ends", "standing", "step"),
    [
        ((0, 0.04), "within", "Record"),
        ((0.01, 0.2), "undecided", "mia risk run --shadows 64"),
        ((0.06, 0.2), "beyond", "Repair the model"),
    ],
)
def test_only_the_interval_decides(ends, standing, step):
    found = assessed(result(*ends), BOUND)
    assert found.standing == standing and step in found.next_step
    assert found.tolerance.rule == "at most 5% of people with an own AUC above 0.9"
    assert not found.groups_beyond and assessed(result(*ends)).standing is None


@pytest.mark.parametrize(
    ("found", "ends", "standing"),
    [
        (0.03, (0, 0.04), "within"),
        (0.03, (0, 0.2), "undecided"),
        (0.03, (0.1, 0.2), "beyond"),
        (0.5, (0, 0.2), "beyond"),
    ],
)
def test_with_a_tolerance_on_members_found_the_worse_of_the_two_stands(found, ends, standing):
    limit = assessed(result(*ends, found), BOUND | {"tolerance.tpr": "10%"}).tolerance
    assert limit.standing == standing
    assert "members found" in limit.rule and "own AUC" in limit.rule
    assert ("--shadows" in limit.summary) == (standing == "undecided")


@pytest.mark.parametrize(
    ("stored", "keys", "why"),
    [
        (make_result({"loss": {}}), {}, "has none"),
        (make_result({"lira-online": {}}, shadows={"trained": 16, "reused": 0}), {}, "earlier"),
        (result(0, 0, own={"shadows": 4, "records": None}), {}, "at least 8"),
        (result(0, 0.01, warnings=warned("shadow-mismatch")), {}, "unlike this model"),
        (result(0.1, 0.2, warnings=warned("shadow-mismatch")), {}, "unlike this model"),
        (result(0, 0.01, people=people({})), {}, "divide their rows"),
        (result(0, 0.01, own={"people": spread(0, 0.2)}, people=people({})), {}, "64 shadows"),
        (result(0, 0.01, attack={"auc_interval": [0.97, 0.99]}), {}, "average record"),
        (result(0, 0.01), {"tolerance.own_share": "0.1%"}, "10,000 people"),
    ],
)
def test_what_was_not_measured_is_never_within(stored, keys, why):
    limit = assessed(stored, BOUND | keys).tolerance
    assert limit.standing == "undecided" and why in limit.summary and limit.remedy


def test_a_level_must_be_one_that_is_stored():
    with pytest.raises(InputError, match=r"tolerance\.own_auc"):
        assessed(result(0, 0), {"tolerance.own_auc": 0.83})


def traits(auc, later_gap, candidates, person=None):
    stored = OwnFigures(Figures(auc, auc, auc, auc), np.zeros(len(auc), bool), later_gap)
    return [one.trait for one in in_common(stored, candidates, person)]


def test_a_trait_must_show_in_other_shadows_too():
    rng = np.random.default_rng(0)
    towns = pd.Series(rng.choice(["a", "b", "Tiny"], 2000, p=[0.5, 0.493, 0.007]), name="town")
    tiny, noise = (towns == "Tiny").to_numpy(), rng.normal(size=(2, 2000))
    candidates = [*of_rare_values(towns), *((f"{at}", rng.random(2000) < 0.1) for at in range(200))]
    auc = noise[0] + 5 * tiny
    assert traits(auc, noise[1] + 5 * tiny, candidates) == ["a rare value of town"]
    assert traits(auc, noise[1], candidates) == []
    # All of them are one person's rows.
    person = np.where(tiny, 0, 1 + np.arange(2000) // tiny.sum())
    assert traits(auc, noise[1] + 5 * tiny, candidates, person) == []


@pytest.mark.parametrize("release", ["unstated", "published"])
@pytest.mark.parametrize("more", [{}, {"tolerance.tpr": 0.1}])
def test_a_run_that_has_not_started_is_undecided(release, more):
    waiting = Result.empty("run", make_result().draft, {})
    assert assessed(waiting, BOUND | more | {"release": release}).standing == "undecided"

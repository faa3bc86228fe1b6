"""An audit stops training shadows once the model is surely beyond its tolerance, and only then."""

import numpy as np
import pytest

from mia_engine.core.parallel import Workers
from mia_engine.core.progress import Progress
from mia_engine.metrics.summary import curves, read_off
from mia_engine.pipeline.audit import run_audit
from mia_engine.review.change import compare
from mia_engine.review.result.attacks import Estimate
from mia_engine.review.stopping import is_surely_above, may_stop
from mia_engine.runs.more_shadows import with_more_shadows
from tests.results import COMPARED, assessed, judged, make_result, surely

ATTACKS = ["loss", "lira-online", "stacked"]
LEAKY = {"model.trees": 15, "data.records": 800, "shadows.count": 32, "tolerance.tpr": 0.03}


def test_it_stops_with_the_figures_of_that_many_shadows_and_resumes_with_them(audited):
    folder = audited("digits", "random-forest", ATTACKS, LEAKY)
    result = folder.result()
    assert (result.shadows_stopped_at, result.shadows.total, result.own_risk.shadows) == (8, 8, 8)
    assert assessed(result, {"tolerance.tpr": 0.03}).standing == "beyond"
    eight = audited("digits", "random-forest", ATTACKS, LEAKY | {"shadows.count": 8}).result()
    assert eight.shadows_stopped_at is None
    assert eight.attacks == result.attacks

    lenient = {"tolerance.tpr": 0.9}
    assert assessed(eight, lenient).standing == "within"
    assert assessed(result, lenient).standing == "undecided"
    assert "stopped at 8 of 32" in assessed(result, lenient).tolerance.summary
    assert not with_more_shadows(result.spec, result, 32).shadows.stop_early

    folder.save_result(result.replace(attacks={"stacked": result.attacks["stacked"]}))
    run_audit(folder, Workers(1), Progress())
    assert folder.result().attacks == result.attacks


def test_a_model_that_may_be_within_gets_every_shadow(audited):
    keys = {"model.c": 0.01, "shadows.count": 16, "tolerance.tpr": 0.03}
    result = audited("breast-cancer", "logistic-regression", ["stacked"], keys).result()
    assert (result.shadows_stopped_at, result.shadows.total) == (None, 16)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"tolerance": {"tpr": 0.05}}, True),
        ({}, False),
        ({"tolerance": {"tpr": 0.05}, "shadows": {"stop_early": False}}, False),
        ({"tolerance": {"tpr": 0.05, "attacker": "answers"}}, False),
        ({"tolerance": {"tpr": 0.05, "own_share": 0.01}}, False),
    ],
)
def test_it_looks_only_where_the_standing_is_all_that_shadows_decide(spec, expected):
    assert may_stop(make_result(spec=spec).spec, 8) == expected


def test_an_attack_that_is_just_at_the_tolerance_does_not_stop_it():
    member, rng = np.arange(2000) < 1000, np.random.default_rng(0)

    def stops(lift):
        scores = rng.normal(size=2000) + lift * member
        tpr, interval = read_off(curves(member, scores, None, 0, None), "tpr", 0.01)
        return is_surely_above(Estimate(tpr, *interval), 0.05, 8)

    # A lift of 0.681 finds 5% at 1% false alarms, and one of 2.33 finds half.
    assert not any(stops(0.681) for _ in range(20))
    assert all(stops(2.33) for _ in range(5))


@pytest.mark.parametrize(
    ("old", "new", "outcome"),
    [
        ((0.3, None), (0.3, 8), 4),
        ((0.3, 8), (0.3, 8), 0),
        ((0.3, 8), (0.04, None), 0),
        ((0.3, 8), (0.5, None), 4),
        ((0.3, None), (0.5, 8), 3),
    ],
)
def test_fewer_shadows_never_decide_a_comparison(old, new, outcome):
    def run(found, stopped):
        attacks = {"stacked": surely(found)}
        return assessed(judged(make_result(attacks, COMPARED, shadows_stopped_at=stopped)))

    assert compare(run(*old), run(*new)).outcome == outcome

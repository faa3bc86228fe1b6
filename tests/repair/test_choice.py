"""Which repair is confirmed and chosen, and what rules one out."""

from types import SimpleNamespace

import numpy as np
import pytest

from mia_engine.pipeline.repair.candidates import TooFewRecordsError, repaired_specs
from mia_engine.pipeline.repair.choosing import is_for_choosing
from mia_engine.present.trials import recommendation, why_not
from mia_engine.runs import trials
from mia_engine.runs.store import State
from mia_engine.spec.review import Review
from tests.results import COMPARED, LEAK, assessed, finds, make_result, warned

BEFORE = {"auc": 0.9, "log-loss": 0.3, "calibration": 0.03, "accuracy": 0.95}


def share(value, margin=0.01):
    return {"0.01": {"value": value, "interval": [max(0, value - margin), value + margin]}}


def trial(name, found=0.02, *, confirms=None, held=0.02, canaries=0.03, keys=None, **more):
    margin, leak_auc = more.pop("margin", 0.01), more.pop("leak_auc", 0.55)
    warnings = warned(*more.pop("warnings", ()))
    repair = {"file": "model.txt", "sha256": "", "members": 300, "non_members": 300, "groups": []}
    repair |= {"before": BEFORE, "after": BEFORE | more, "change": {}}
    repair |= {"found": {"stacked": share(held)}}
    repair |= {
        "canaries": [{"kind": "duplicated", "count": 99, "auc": 0.6, "found": share(canaries)}]
    }
    result = make_result(
        {"stacked": finds(found, max(0, found - margin), found + margin) | {"auc": leak_auc}},
        COMPARED,
        spec={"repair": {"method": "student", "records": "all" if confirms else "choosing"}},
        repair=repair,
        verdict=LEAK,
        warnings=warnings,
    )
    run = SimpleNamespace(
        id=f"{name} again" if confirms else name,
        note=name,
        confirms=name if confirms else None,
        state=State.FINISHED,
        bad_input=False,
    )
    review = {"tolerance.tpr": 0.05, "release": "served"} | (keys or {})
    return trials.Trial(run, assessed(result, review))


def next_one(*tried):
    return (best := trials.next_to_confirm(tried)) and best.run.note


@pytest.mark.parametrize(
    ("measure", "best"), [("auto", "sharp"), ("log-loss", "sure"), ("accuracy", "lazy")]
)
def test_the_review_says_which_is_most_useful(measure, best):
    each = {
        "sharp": {"auc": 0.91},
        "sure": {"log-loss": 0.2},
        "lazy": {"accuracy": 0.96, "auc": 0.8},
    }
    tried = [trial(name, keys={"measure": measure}, **after) for name, after in each.items()]
    assert next_one(*tried) == best


def test_a_model_that_only_guesses_never_wins():
    keys = {"measure": "calibration"}
    constant = trial("constant", auc=0.5, calibration=0.0, keys=keys)
    assert next_one(constant, trial("student", keys=keys)) == "student"
    assert next_one(constant) is None and "guessing" in why_not(constant)


def test_only_a_fresh_audit_that_is_within_gives_a_model():
    first = trial("a", 0.04, margin=0.02)
    assert first.standing == "undecided" and next_one(first) == "a"
    assert trials.confirmed([first]) is None
    assert trials.confirmed([first, check := trial("a", confirms=True)]) is check
    assert next_one(first, check) is None
    assert next_one(trial("b", 0.06, margin=0.02)) is None


def test_it_must_hold_on_the_records_that_it_was_not_chosen_on():
    check = trial("a", confirms=True, held=0.045)
    assert check.standing == "undecided" and check.assessment.tolerance.records_needed == 4000
    assert "4,000 records" in recommendation([trial("a"), check])[1]


def test_canaries_that_are_surely_found_rule_a_repair_out():
    assert trial("a", canaries=0.055).standing == "within"
    failed = trial("a", canaries=0.3)
    assert failed.standing == "undecided" and "30%" in why_not(failed)
    assert next_one(failed) is None


def test_after_a_failure_only_a_repair_that_leaks_less_is_tried():
    each = [
        trial("a", auc=0.9),
        trial("b", auc=0.89, leak_auc=0.58),
        trial("c", auc=0.8, leak_auc=0.52),
    ]
    assert next_one(*each, trial("a", 0.2, confirms=True)) == "c"
    assert (
        next_one(*each, trial("a", confirms=True, warnings=["duplicates-use-the-alarms"])) is None
    )


def specs_for(members, tpr, **review):
    result = make_result({"loss": {}}, {"members": members, "non_members": members})
    review = Review.of({}, review.items())
    return repaired_specs(result.spec, result, review.policy(tpr), review)


def test_the_private_repairs_epsilon_proves_the_tolerance():
    [private] = (
        one.repair for one in specs_for(5000, 0.05).values() if one.repair.method == "private"
    )
    assert 0.045 < np.exp(private.epsilon) * 0.01 <= 0.05


def test_a_file_that_is_kept_is_neither_attacked_nor_stripped():
    kept, published = (
        specs_for(5000, 0.05, release=one).values() for one in ("served", "published")
    )
    assert not any(one.repair.strip or "equations" in one.attacks for one in kept)
    assert all(one.repair.strip and "equations" in one.attacks for one in published)


def test_too_few_records_say_how_many_would_do():
    with pytest.raises(TooFewRecordsError) as error:
        specs_for(200, 0.05)
    assert specs_for(error.value.needed // 2, 0.05)


def test_a_third_of_the_people_are_for_choosing_in_any_order():
    def chosen(rows):
        person = np.unique(rows // 4, return_inverse=True)[1]
        records = SimpleNamespace(rows=rows, audited=len(rows), person=person)
        return set(rows[is_for_choosing(records)])

    rows = chosen(np.arange(6000))
    assert rows == chosen(np.random.default_rng(0).permutation(6000))
    assert len(rows) == 4 * len({row // 4 for row in rows}) == pytest.approx(2000, rel=0.1)

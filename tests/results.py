"""Results that are made up, for the tests of what is concluded from one."""

import pytest

from mia_engine.present.answer import to_json
from mia_engine.review.assessment import assess
from mia_engine.review.result import Result
from mia_engine.review.result.attacks import TESTS
from mia_engine.review.verdict import verdict
from mia_engine.runs.reviews import StoredReview
from mia_engine.spec.drafts import merged
from mia_engine.spec.review import Review

RANDOM = {"data.drawn": "random"}
# What a file of outputs alone needs before it can be within a tolerance.
ANSWERS = RANDOM | {"tolerance.attacker": "answers"}
LEAK = {"level": "leak", "summary": ""}
COMPARED = {"shadow_train_score": 1.0, "shadow_test_score": 0.9}


def printed(folder):
    """What `mia show --json` prints for this run."""
    return to_json(StoredReview(folder).assess())


def assessed(result, keys=None):
    changes = [one for one in (keys or {}).items() if not one[0].startswith("data.")]
    return assess(result, Review.of({}, changes))


def judged(result):
    return result.replace(verdict=verdict(result))


def finds(value, low, high):
    """An attack's figures, for one that finds this share at 1% false alarms."""
    return {"tpr_at_fpr": {"0.01": value}, "tpr_at_fpr_interval": {"0.01": [low, high]}}


def surely(value, margin=0.01):
    """The same, with a test that shows a leak unless it finds no more than guessing."""
    test = {"value": 0.7, "interval": [0.6, 0.8], "p_value": 1e-9}
    shown = {"tests": {"auc": test}, "p_value": 1e-9} if value > 0.01 else {}
    return finds(value, max(0, value - margin), min(1, value + margin)) | shown


def warned(*codes):
    return [{"code": one, "message": f"{one}. Mend it.", "remedy": "Mend it."} for one in codes]


def group(attack, lead, margin=0.05, **more):
    """A ward of 200 a side, in which this attack's members lead its non-members by so much."""
    picked = {"attack": attack, "members": round(200 * lead), "non_members": 0, "excess": lead}
    picked |= {"interval": [lead - margin, lead + margin]}
    row = {"column": "ward", "group": "ward is east", "members": 200, "non_members": 200}
    row |= {"flagged": lead > margin, "above_rest": False, "small": False, "p_value": 1.0}
    row |= {"auc": 0.5, "auc_interval": [0.44, 0.56], "picked": {"0.01": picked}}
    return {"attack": attack, "rows": [row | more], "not_tested": []}


def people(attacks, each=200):
    counts = {"members": each, "non_members": each, "on_both_sides": 0, "rows_differ": False}
    return {"column": "patient", **counts, "attacks": dict(make_result(attacks).attacks)}


def make_result(attacks=None, target=None, pending=(), **parts):
    """A result that holds the given parts, and figures that show no leak wherever none is given."""
    quiet = {"value": 0.5, "interval": [0.4, 0.6], "p_value": 1.0}
    attack = {"status": "ok", "p_value": 1.0, "tests": dict.fromkeys(TESTS, quiet)}
    attack |= {"decision": {"tolerated_fpr": 0.01, "tpr": 0.01, "fpr": 0.01}}
    for key in ("auc", "advantage", "accuracy"):
        attack |= {key: 0.5, f"{key}_interval": [0.4, 0.6]}
    for key in ("tpr_at_fpr", "rta"):
        attack[key] = {"0.001": None, "0.01": 0.01, "0.1": 0.1}
        attack[f"{key}_interval"] = {"0.001": None, "0.01": [0, 0.03], "0.1": [0, 0.3]}
    attacks = {
        name: one if "reason" in one else merged(attack, one)
        for name, one in (attacks or {}).items()
    }
    facts = {"members": 500, "non_members": 500, "trained_on": 500, "repeats_removed": 0}
    facts |= {"task": "classification", "train_score": 1.0, "test_score": 0.9}
    spec = {"attacks": [*attacks, *pending] or ["loss"], "data": {"dataset": "digits"}}
    spec = spec | {"model": {"name": "random-forest"}} | parts.pop("spec", {})
    if attacks and not pending:
        parts.setdefault("groups", {"attack": next(iter(attacks)), "rows": [], "not_tested": []})
    empty = Result.empty("run", spec, {})
    return empty.replace(attacks=attacks, target=facts | (target or {}), **parts)


@pytest.fixture
def result_with():
    return make_result

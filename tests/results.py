"""Results that are made up, for the tests of what is concluded from one."""

import pytest

from mia_engine.review.result import Result
from mia_engine.review.result.attacks import TESTS
from mia_engine.spec.drafts import merged


@pytest.fixture
def result_with():
    """A result that holds the given parts, and figures that show no leak wherever none is given."""

    def make(attacks=None, target=None, pending=(), **parts):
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
        empty = Result.empty("run", spec, {})
        return empty.replace(attacks=attacks, target=facts | (target or {}), **parts)

    return make

"""A group whose two sides differ without the model proves nothing, and passes nothing."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from mia_engine import audit_predictions
from mia_engine.present.groups import group_rows, standing_out
from mia_engine.review.assessment import Outcome, assess
from mia_engine.review.change import compare
from mia_engine.review.result import Result
from mia_engine.spec.review import Review

ROWS = np.arange(4000)
MEMBER, SMALL = ROWS < 2000, ROWS % 40 == 0
LIMIT = Review.of({}, [("tolerance.tpr", 0.1), ("tolerance.attacker", "answers")])


def audited(*, harder=False, leaking=False, seed=0, **settings):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(4000, 3))
    features[harder & SMALL & ~MEMBER] *= 0.15
    chance = expit(1.7 * features.sum(axis=1))
    label = (rng.random(4000) < chance).astype(int)
    chance = np.where(leaking & MEMBER, np.clip(label, 1e-6, 1 - 1e-6), chance)
    table = pd.DataFrame(features, columns=list("abc")).assign(
        ward=np.where(SMALL, "small", "main"), member=MEMBER, label=label, prob=chance
    )
    found = audit_predictions(table, ["loss"], settings=settings, save=False)
    return Result.model_validate(found.to_dict())


def small_ward(result):
    return next(row for row in result.groups.rows if row.group == "ward is small")


def test_harder_non_members_in_one_ward_are_no_leak_and_no_pass():
    result = audited(harder=True)
    assert not result.drift.differ
    assert small_ward(result).flagged and small_ward(result).differs
    assert result.verdict.level == "inconclusive"
    assert "ward is small" in result.verdict.summary
    assert assess(result, LIMIT).standing == "undecided"
    assert small_ward(result) not in standing_out(result)[1]
    assert group_rows([small_ward(result)])[0]["Finding"] == "inconclusive"


def test_a_declared_split_is_believed():
    assert audited(harder=True, **{"data.drawn": "random"}).verdict.level == "leak"


@pytest.mark.parametrize("elsewhere", [0, 0.04])
def test_a_leaking_ward_is_beyond_unless_it_differs(elsewhere):
    result = audited(leaking=SMALL | (np.random.default_rng(1).random(4000) < elsewhere))
    found = assess(result, LIMIT)
    assert (found.level, found.standing) == ("leak", "beyond")
    assert found.tolerance.group == "ward is small"

    rows = [row.replace(differs=row.flagged) for row in result.groups.rows]
    doubted = assess(result.replace(groups=result.groups.replace(rows=rows)), LIMIT)
    assert doubted.standing == "undecided"
    assert "even without the model" in doubted.tolerance.summary
    assert [one.code for one in doubted.findings].count("group-differs") == 1
    assert compare(doubted, doubted).outcome is Outcome.OPEN


def test_a_ward_beyond_that_differs_is_no_pass_behind_another_flagged_group():
    result = audited(seed=1)
    ward, other = small_ward(result), result.groups.rows[0]
    picked = ward.picked["0.01"].replace(members=15, excess=0.3, interval=(0.06, 0.5))
    rows = [
        other.replace(flagged=True, p_value=0.01),
        ward.replace(flagged=True, differs=True, p_value=0.04, picked={"0.01": picked}),
    ]
    limit = Review.of({}, [("tolerance.tpr", 0.05), ("tolerance.attacker", "answers")])
    assert assess(result, limit).standing == "within"
    doubted = assess(result.replace(groups=result.groups.replace(rows=rows)), limit)
    assert doubted.standing == "undecided"
    assert compare(doubted, doubted).outcome is Outcome.OPEN

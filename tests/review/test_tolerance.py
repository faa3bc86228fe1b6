import numpy as np
import pandas as pd
import pytest

from tests.results import ANSWERS, assessed

TOLERANCE = {"tolerance.tpr": 0.05} | ANSWERS


@pytest.mark.parametrize(
    ("each", "exposed", "standing"),
    [(1000, 0, "within"), (1000, 0.2, "beyond"), (1000, 0.028, "undecided"), (60, 0, "undecided")],
)
def test_the_interval_decides(outputs_audited, predictions, each, exposed, standing):
    found = outputs_audited(predictions(each, exposed=exposed), keys=TOLERANCE)["tolerance"]
    assert found["standing"] == standing
    assert ((found["records_needed"] or 0) > 2 * each) == (exposed == 0.028)


def test_a_leak_hidden_in_one_large_tie_is_not_within(outputs_audited):
    rows = np.arange(4000)
    table = pd.DataFrame({"member": rows < 2000, "loss": (rows >= 2100) * 1.0})
    result = outputs_audited(table, keys=TOLERANCE)
    assert result["attacks"]["loss"]["tpr_at_fpr"]["0.01"] == 0
    assert result["tolerance"]["standing"] == "undecided"
    assert result["tolerance"]["records_needed"] is None


def test_a_leak_hidden_by_records_in_both_groups_is_not_within(outputs_audited):
    rng = np.random.default_rng(0)
    members = pd.DataFrame({"member": 1, "id": np.arange(2000), "loss": rng.random(2000)})
    others = members.assign(member=0, id=members["id"] + 2000, loss=members["loss"] + 1)
    table = pd.concat([members, members[:1000].assign(member=0), others[:1000]], ignore_index=True)
    result = outputs_audited(table, keys=TOLERANCE)
    assert result["attacks"]["loss"]["tpr_at_fpr_interval"]["0.01"][1] < 0.05
    assert result["tolerance"]["standing"] == "undecided"


def test_groups_that_differ_settle_nothing(outputs_audited, predictions):
    table = predictions(1000)
    result = outputs_audited(table.assign(year=2020 + table["member"]), keys=TOLERANCE)
    assert result["tolerance"]["standing"] == "undecided"


def test_the_figure_quoted_is_the_highest_whichever_attack_decides(result_with):
    def attack(value, low, high):
        return {"tpr_at_fpr": {"0.01": value}, "tpr_at_fpr_interval": {"0.01": [low, high]}}

    attacks = {"loss": attack(0.4, 0.1, 0.5), "learned": attack(0.3, 0.25, 0.6)}
    groups = {"attack": "loss", "rows": [], "not_tested": []}
    result = result_with(attacks, verdict={"level": "leak", "summary": ""}, groups=groups)
    for tpr, expected, other in ((0.2, "beyond", "more than 20%"), (0.55, "undecided", "to 60%")):
        found = assessed(result, {"tolerance.tpr": tpr, "tolerance.attacker": "answers"}).tolerance
        assert found.standing == expected
        assert "finds 40% (7.1–50%)" in found.summary and other in found.summary

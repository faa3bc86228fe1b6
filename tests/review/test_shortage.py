"""An answer that stays open says what is really short, and what would mend that."""

import pytest

from mia_engine.present.groups import small_groups_line
from mia_engine.present.tables import attack_rows, found_cell
from mia_engine.review.shortage import on_doubt_at_a_rate
from tests.results import assessed, finds, group, judged, make_result, people, surely, warned

LIMIT = {"tolerance.tpr": 0.05, "tolerance.attacker": "answers"}
TIED = {"tie_stops_at": {"0.01": 0.001}}
SAMPLED = {"sample": {"members": 500, "non_members": 500}}
FAILED = {"status": "failed", "reason": "It crashed."}
# A total leak, as 100 to 300 non-members show it.
TOTAL = surely(1.0) | {
    "tpr_at_fpr": {"0.01": 1.0, "0.1": 1.0},
    "tpr_at_fpr_interval": {"0.01": [0, 1], "0.1": [0.98, 1]},
}


def audit(attack, members=500, non_members=500, **parts):
    sizes = {"members": members, "non_members": non_members}
    return judged(make_result({"loss": attack}, sizes, **parts))


@pytest.mark.parametrize(
    ("attack", "sizes", "rate", "reason", "remedy"),
    [
        ({}, (9000, 500), 0.001, "1,000 non-members, and there are 500", "Audit more non-members"),
        (SAMPLED, (9000, 9000), 0.001, "scored only a sample", "Add an attack that scores them"),
        (FAILED, (500, 500), 0.01, "No attack gave a result", "Mend what stopped"),
        (TOTAL, (100, 100), 0.01, "must start at 0", "at least 400 non-members, in place of 100"),
        (finds(0.02, 0, 0.9) | TIED, (500, 500), 0.01, "Tied scores", "Ties keep the interval"),
        (finds(0.02, 0, 0.1) | TIED, (500, 500), 0.01, "Tied scores", "unless tied scores"),
        (finds(0.02, 0, 0.5), (500, 120), 0.01, "is rough", "at least 400 non-members"),
        (finds(0.049, 0.03, 0.07), (500, 500), 0.01, "4.9%", "too near the tolerance"),
        (finds(0.03, 0.01, 0.07), (3000, 500), 0.01, "3%", "Add non-members first"),
        (finds(0.03, 0.01, 0.07), (500, 500), 0.01, "3%", "About 4,000 records, in place of 1,000"),
    ],
)
def test_an_undecided_standing_gives_its_true_reason(attack, sizes, rate, reason, remedy):
    found = assessed(audit(attack, *sizes), LIMIT | {"tolerance.fpr": rate}).tolerance
    assert found.standing == "undecided"
    assert reason in found.summary
    assert remedy in found.remedy
    assert "too few records" not in found.summary


def test_the_records_needed_bring_the_non_members_that_the_remedy_asks_for():
    found = assessed(audit(TOTAL, 100, 100), LIMIT).tolerance
    assert "at least 400 non-members" in found.remedy and found.records_needed == 800


@pytest.mark.parametrize(
    ("sizes", "parts", "short"),
    [
        ((5000, 60), {}, "non-members"),
        ((60, 5000), {}, "members"),
        ((60, 60), {}, "records"),
        ((500, 500), {"people": people({"loss": {}}, each=20)}, "people"),
    ],
)
def test_an_inconclusive_verdict_names_what_is_short(sizes, parts, short):
    verdict = audit({}, *sizes, warnings=warned("few-records"), **parts).verdict
    assert verdict.level == "inconclusive"
    assert f"There are too few {short} to rule a leak out." in verdict.summary


def test_a_cell_without_a_figure_says_why():
    def cell(result):
        return found_cell(assessed(result).counted.at(0.001))

    assert cell(audit({})) == "too few non-members"
    assert cell(audit(FAILED)) == "no attack gave a result"
    assert cell(make_result(pending=["loss"])) == "not measured yet"


def test_a_total_leak_among_300_non_members_is_not_called_guessing():
    def beside(result):
        counted = assessed(result).counted
        return on_doubt_at_a_rate(counted, counted.strongest())

    total = audit(TOTAL, 300, 300)
    assert "guessing" not in beside(total)
    assert "300 non-members are too few for this rate" in beside(total)
    assert "At 10% false alarms, at least 98% are found" in beside(total)
    assert attack_rows(total)[0]["TPR at 1% FPR"] == "100% (0–100%), rough"
    assert "no more than guessing" in beside(audit(finds(0.02, 0, 0.06), 300, 300))
    assert beside(audit(surely(0.5))) == ""


def test_a_group_beyond_the_tolerance_is_told_as_a_share_and_a_lead():
    found = assessed(audit({}, groups=group("loss", 0.47, margin=0.38)), LIMIT).tolerance
    assert (
        "the attack finds 47% of the members. Allowing for chance, that is at least 9 points more "
        "than it accuses wrongly."
    ) in found.summary


def test_small_groups_are_counted_and_named_only_where_that_could_change_a_decision():
    def row(age, above):
        picked = {"attack": "loss", "members": above, "non_members": 0}
        return {
            **{"column": "age", "group": f"age is {age}", "members": 17, "non_members": 9},
            **{"flagged": False, "above_rest": False, "small": True},
            "picked": {"0.01": picked | {"excess": None, "interval": None}},
        }

    groups = {"attack": "loss", "rows": [row(age, 17 if age == 55 else 1) for age in range(82)]}
    count = "82 groups are too small to test."
    assert small_groups_line(audit(surely(0.9), groups=groups)) == count
    assert small_groups_line(audit({}, groups=groups)) == (
        f"{count} Most members are picked out in: age is 55 (17 of 17)."
    )

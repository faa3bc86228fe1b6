from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from mia_engine.core.errors import InputError
from mia_engine.data.groupings import Groupings, column_groupings
from mia_engine.review.exposure import compare_groups

MEMBER = np.arange(3000) < 1500


def compared(table, scores, person=None, valid=True):
    each = [one for name in table for one in column_groupings(table[name], MEMBER, person)]
    scores = {f"attack {at}": (one, None) for at, one in enumerate(scores)}
    groupings = Groupings(each, [], {})
    return compare_groups(groupings, MEMBER, person, scores, shown="attack 0", valid=valid)


def towns(seed, lift, valid=True):
    rng = np.random.default_rng(seed)
    town = rng.choice(list("abcde"), 3000, p=[0.25, 0.25, 0.25, 0.24, 0.01])
    scores = rng.normal(size=(2, 3000)) + lift * MEMBER * (town == "a")
    return compared(pd.DataFrame({"town": town}), scores, valid=valid).rows


def flagged(result):
    return [row["group"] for row in result["groups"]["rows"] if row["flagged"]]


def test_a_planted_group_is_flagged_and_a_small_one_only_marked():
    rows = towns(0, 0.6)
    for key, name in (("flagged", "a"), ("above_rest", "a"), ("small", "e")):
        assert [row.group for row in rows if getattr(row, key)] == [f"town is {name}"]
    assert all(towns(seed, 0.6)[0].flagged for seed in range(10))
    assert not towns(0, 0.6, valid=False)[0].flagged


@pytest.mark.parametrize("lifts", list(permutations([0, 1.5, 3])))
def test_picks_and_flags_are_exact_for_each_kind_of_attacker(lifts):
    rng = np.random.default_rng(0)
    town = pd.Series(rng.choice(list("ab"), 3000), name="town")
    names = ["white-box", "lira-online", "loss"]
    scores = {
        name: (rng.normal(size=3000) + lift * MEMBER * (town == "a").to_numpy(), None)
        for name, lift in zip(names, lifts, strict=True)
    }
    groupings = Groupings(column_groupings(town, MEMBER, None), [], {})
    found = compare_groups(
        groupings, MEMBER, None, scores, shown="loss", with_shadows=["lira-online"], valid=True
    )
    row, lift_of = found.rows[0], dict(zip(names, lifts, strict=True))
    for among in (names, names[1:], names[::2], names[2:]):
        assert row.picked_at(0.01, among).attack == max(among, key=lift_of.get)
        assert row.is_flagged_by(among) == any(map(lift_of.get, among))
    assert row.picked_at(0.01) == row.picked_at(0.01, names)
    assert row.picked_at(0.01, ["rmia"]) is None


def test_with_none_planted_few_audits_flag_any():
    assert sum(any(row.flagged for row in towns(seed, 0)) for seed in range(150)) <= 10


def test_people_are_the_unit():
    """Each person's ten rows score nearly alike, and nothing leaks."""
    person, by_people, by_rows = np.arange(3000) // 10, 0, 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame({"town": rng.choice(list("abc"), 300)[person]})
        scores = [rng.normal(size=300)[person] + rng.normal(0, 0.2, 3000)]
        by_people += any(row.flagged for row in compared(table, scores, person).rows)
        by_rows += any(row.flagged for row in compared(table, scores).rows)
    assert by_people <= 4 and by_rows >= 15


@pytest.mark.parametrize("names", [[f"H{at}" for at in range(26)], range(100, 126)])
def test_one_hospital_of_26_is_found_in_a_wide_table(outputs_audited, predictions, names):
    rng, table = np.random.default_rng(0), predictions(1300)
    noise = pd.DataFrame(rng.integers(3, size=(2600, 25))).add_prefix("x")
    table = pd.concat([table, noise], axis=1).assign(hospital=np.tile(names, 100))
    exposed = (table["hospital"] == names[25]) & (table["member"] == 1)
    table.loc[exposed, "prob"] = table["label"] * 1.0
    result = outputs_audited(table, keys={"tolerance.tpr": 0.1, "data.drawn": "random"})
    [row] = (row for row in result["groups"]["rows"] if row["group"] == f"hospital is {names[25]}")
    assert (row["auc"], row["flagged"], row["above_rest"]) == (1, True, True)
    assert result["tolerance"]["standing"] == "beyond"
    assert result["tolerance"]["group"] == row["group"]


def test_a_long_list_keeps_the_groups_that_show_something():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(10, size=(3000, 80))).add_prefix("x")
    scores = [rng.normal(size=3000) + 1.0 * MEMBER * (table["x79"] == 7).to_numpy()]
    found = compared(table, scores)
    assert "x79 is 7" in [row.group for row in found.rows if row.above_rest]
    assert (len(found.rows), sum(found.unlisted.values())) == (601, 199)


def test_what_is_not_tested_is_listed(outputs_audited, predictions):
    table = predictions(300).assign(country="DK", name=[f"n{at}" for at in range(600)])
    found = outputs_audited(table.assign(batch=table["member"] + 5))["groups"]
    reasons = {one["column"]: one["reason"] for one in found["not_tested"]}
    assert "single value" in reasons["country"] and "under 5 people" in reasons["name"]
    assert "both members and non-members" in reasons["batch"]


def test_a_named_column_is_shown_unless_it_is_ignored(audited, people, tmp_path):
    table = people()
    table.to_csv(tmp_path / "people.csv", index=False)
    keys = {"data.file": str(tmp_path / "people.csv"), "data.label": "risk", "data.ignore": "loan"}
    folder = audited(None, "decision-tree", keys=keys | {"groups.columns": "Town, age"})
    found, saved = folder.result().groups, folder.records()
    assert found.asked == ["town", "age"]
    [bern] = (row for row in found.rows if row.group == "town is Bern")
    assert bern.members == (table["town"][saved["row"][saved["member"]]] == "Bern").sum()
    assert "loan" not in [*folder.features(), *(row.column for row in found.rows)]
    assert [one.column for one in found.not_tested] == ["loan"]
    for column, cause in (("race", "There is no column 'race'"), ("Loan", "never analysed")):
        with pytest.raises(InputError, match=rf"groups\.columns.*{cause}"):
            audited(None, "decision-tree", keys=keys | {"groups.columns": column})


@pytest.mark.parametrize(
    ("exposed", "others", "easy", "standing"),
    [
        (86, 3, False, "undecided"),
        (43, 10, False, "undecided"),
        (86, 14, False, "beyond"),
        (86, 10, True, "within"),
        (3, 10, False, "within"),
    ],
)
def test_too_few_non_members_do_not_let_an_exposed_group_pass(
    outputs_audited, predictions, exposed, others, easy, standing
):
    """The ward has 86 members. In an `easy` one, its non-members score as highly as they do."""
    table = predictions(10_000)[:11_200].assign(ward=(np.arange(11_200) % 3).astype(str))
    members, non_members = np.arange(86), 10_000 + np.arange(others)
    table.loc[[*members, *non_members], "ward"] = "rare"
    table.loc[[*members[:exposed], *(non_members if easy else [])], "prob"] = table["label"] * 1.0
    keys = {"tolerance.tpr": 0.05, "tolerance.attacker": "answers", "data.drawn": "random"}
    result = outputs_audited(table, keys=keys)
    found = result["tolerance"]
    assert found["standing"] == standing
    assert (result["verdict"]["level"] == "no-evidence") == (standing == "within")
    if standing == "undecided":
        assert "(ward is rare)" in found["summary"] and "more non-members" in found["remedy"]


def test_groups_that_score_highly_on_both_sides_seldom_get_a_likely_lead():
    def has_one(seed):
        rng = np.random.default_rng(seed)
        town, member = pd.Series(rng.integers(40, size=3000).astype(str)), np.arange(3000) < 2700
        scores = {"loss": (rng.normal(size=3000) + 3 * (town == "3").to_numpy(), None)}
        groupings = Groupings(column_groupings(town, member, None), [], {})
        rows = compare_groups(groupings, member, None, scores, shown="loss", valid=True).rows
        return any(row.picked_at(0.01).likely_lead for row in rows)

    assert sum(map(has_one, range(60))) <= 6


def test_one_persons_many_rows_are_not_an_exposed_group():
    row = np.arange(3000)
    town = pd.DataFrame({"town": np.where((row < 86) | (row >= 2994), "rare", row % 3)})
    scores = [np.random.default_rng(0).normal(size=3000) + 10 * (row < 86)]

    def likely_lead(person):
        rows = compared(town, scores, person).rows
        return max(row.picked_at(0.01).likely_lead for row in rows)

    assert likely_lead(None) > 0.8
    assert likely_lead(np.maximum(85, row) - 85) == 0


def test_a_group_too_small_to_judge_is_named_under_the_verdict(outputs_audited, predictions):
    table = predictions(2000).assign(ward="large")
    table.loc[[0, 1, 2, 3, 2000, 2001], "ward"] = "tiny"
    table.loc[:2, "prob"] = table["label"] * 1.0
    result = outputs_audited(table, keys={"tolerance.tpr": 0.05, "tolerance.attacker": "answers"})
    assert "ward is tiny (3 of 4)" in result["verdict"]["note"]
    assert "not settled for one group (ward is tiny)" in result["tolerance"]["summary"]
    assert flagged(result) == []

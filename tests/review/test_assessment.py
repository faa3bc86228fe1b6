"""What a result means under a review: nothing that can hide a leak is ever a pass."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from mia_engine import audit, audit_predictions
from mia_engine.present import answer
from mia_engine.review.assessment import Outcome
from mia_engine.review.change import compare
from mia_engine.review.findings import RULES_OUT
from tests.conftest import ROOT
from tests.results import (
    ANSWERS,
    COMPARED,
    RANDOM,
    assessed,
    group,
    judged,
    make_result,
    people,
    surely,
    warned,
)

TOLERANCE = {"tolerance.tpr": 0.1}
STRONG = {"loss": {}, "stacked": {}}
HIDING = [
    *("swapped", "model-at-chance", "outputs-at-chance", "model-misread", "no-true-members"),
    *("distribution-shift", "few-records", "no-reference", "dependent-records", "unscored-texts"),
    *("missing-guessed", "classes-guessed", "shadow-mismatch", "missing-candidates"),
    *("class-order", "off-scale", "other-units", "ranks-poorly", "unknown-values"),
    "a-code-of-a-later-release",
]


def under(keys, attacks=STRONG, target=None, **parts):
    return assessed(judged(make_result(attacks, COMPARED | (target or {}), **parts)), keys)


def test_a_clean_audit_passes_every_gate():
    clean = under(TOLERANCE)
    assert (clean.level, clean.standing, clean.findings) == ("no-evidence", "within", ())
    assert compare(clean, clean).outcome is Outcome.PASS


@pytest.mark.parametrize("code", HIDING)
def test_what_can_hide_a_leak_rules_out_every_pass(code):
    found, leaky = under(TOLERANCE, warnings=warned(code)), under({}, {"stacked": surely(0.5)})
    assert (found.level, found.standing, found.next_step) == (
        "inconclusive",
        "undecided",
        "Mend it.",
    )
    for change in (compare(leaky, found), compare(found, under(TOLERANCE))):
        assert (change.outcome, change.direction) == (Outcome.OPEN, "unclear")


@pytest.mark.parametrize(("share", "level"), [(0.004, "no-evidence"), (0.3, "inconclusive")])
def test_a_finding_that_touches_few_records_is_said_and_passes(share, level):
    twins = under({}, warnings=[warned("duplicates")[0] | {"share": share}])
    texts = under({}, target={"unscored_texts": 1000 * share}, warnings=warned("unscored-texts"))
    for found in (twins, texts):
        assert found.level == level and len(found.findings) == 1


def test_every_code_is_in_the_table_and_in_the_manual():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "mia_engine").rglob("*.py"))
    makers = r"warning\(|Finding\(|Caution\(\s*code=|add_note\(\w+, |notes.append\(\s*\("
    made = rf'(?:{makers})\s*"([a-z-]+)"'
    assert len(codes := set(re.findall(made, source))) > 30 and codes <= set(RULES_OUT)
    manual = (ROOT / "docs/reference/findings.md").read_text("utf-8")
    assert [code for code in RULES_OUT if f"`{code}`" not in manual] == []


def test_an_old_run_keeps_its_verdict_and_gets_todays_standing():
    then = {"level": "no-evidence", "summary": "Nothing showed."}
    old = make_result(STRONG, COMPARED, verdict=then, rules=2, warnings=warned("outputs-at-chance"))
    found = assessed(old, TOLERANCE)
    assert (found.level, found.standing) == ("no-evidence", "undecided")
    assert {card.tone for card in answer.cards(found)} == {"open"}
    assert answer.to_json(found)["verdict"] == then and found.verdict_outcome is Outcome.OPEN
    doubted = make_result(STRONG, COMPARED, verdict=then | {"level": "inconclusive"}, rules=1)
    assert assessed(doubted, TOLERANCE).standing == "undecided"


@pytest.mark.parametrize(
    ("release", "of_file", "of_rows"),
    [
        ("unstated", "beyond", "undecided"),
        ("internal", "within", "within"),
        ("served", "within", "within"),
        ("published", "beyond", "beyond"),
    ],
)
def test_the_standing_is_for_the_stated_release(release, of_file, of_rows):
    keys = TOLERANCE | {"release": release}
    assert under(keys, STRONG | {"white-box": surely(0.5)}).standing == of_file
    picks = group(
        "white-box", 0.5, runners_up={"0.01": [group("loss", 0)["rows"][0]["picked"]["0.01"]]}
    )
    assert under(keys, STRONG | {"white-box": {}}, groups=picks).standing == of_file
    own = {"data": {"python": "KNeighborsClassifier"}, "model": {}}
    rows = under(keys, target={"stores_rows": True}, warnings=warned("stores-rows"), spec=own)
    assert (rows.level, rows.standing) == ("inconclusive", of_rows)


def test_a_published_model_is_held_to_its_true_recipe():
    keys = TOLERANCE | {"tolerance.attacker": "answers"}
    for release, standing in (("served", "within"), ("published", "undecided")):
        assert under(keys | {"release": release}, {"loss": {}}).standing == standing


def test_people_are_held_to_the_tolerance_and_give_the_larger_figure():
    def of(share, margin=0.02):
        return under(TOLERANCE, people=people({"loss": surely(share, margin), "stacked": {}}))

    beyond = of(0.4)
    assert (beyond.standing, beyond.figure.of_people) == ("beyond", True)
    assert "40% (38–42%) of whole people" in beyond.tolerance.summary
    assert "people, in place of 400" in of(0.06, 0.06).next_step and of(0.03).standing == "within"
    few = under(TOLERANCE, people=people({}, each=30))
    assert few.standing == "undecided" and "100 people who are not members" in few.next_step


@pytest.mark.parametrize(
    ("row", "level"),
    [
        ({"flagged": True, "p_value": 1e-6, "auc": 0.9, "auc_interval": [0.8, 0.95]}, "leak"),
        ({"flagged": True, "p_value": 0.02}, "inconclusive"),
    ],
)
def test_a_group_that_leaks_never_stands_beside_no_evidence(row, level):
    found = under({}, groups=group("loss", 0.01, **row))
    assert found.level == level and "ward is east" in found.result.verdict.summary


def test_a_ward_that_is_wholly_exposed_is_a_leak():
    rng = np.random.default_rng(3)
    ward, member = np.arange(12_000) < 80, np.arange(12_000) % 2 == 0
    loss = np.where(
        ward, np.where(member, 0.3, 1.2) + rng.random(12_000) / 9, rng.exponential(1, 12_000)
    )
    table = pd.DataFrame({"member": member, "loss": loss, "ward": np.where(ward, "small", "main")})
    found = audit_predictions(table, ["loss"], settings=RANDOM, save=False).to_dict()
    assert found["verdict"]["p_value"] > 0.05 and found["verdict"]["level"] == "leak"
    assert found["assessment"]["figure"]["group"] == "ward is small"


def test_outputs_in_the_wrong_order_have_no_answer(outputs_audited, predictions):
    table = predictions(1000, exposed=0.3)
    table["prob"] = table["prob"].sample(frac=1, random_state=0).to_numpy()
    found = outputs_audited(table, keys=ANSWERS | TOLERANCE)["assessment"]
    assert (found["level"], found["standing"], found["figure"]) == (
        "inconclusive",
        "undecided",
        None,
    )


def test_within_needs_a_shadow_attack_or_a_base_model_or_the_reviewers_word():
    alone = under(TOLERANCE, {"loss": {}, "learned": {}})
    assert alone.standing == "undecided" and "such as stacked" in alone.next_step
    assert under(TOLERANCE | ANSWERS, {"loss": {}}).tolerance.holds_for == "answers"
    assert under(TOLERANCE, warnings=warned("guessed-recipe")).standing == "within"
    texts = {"data": {"dataset": "rotten-tomatoes"}, "model": {"name": "causal-lm"}}
    for attack, standing in (("zlib", "undecided"), ("reference", "within")):
        found = under(TOLERANCE, {"loss": {}, attack: {}}, {"task": "generation"}, spec=texts)
        assert found.standing == standing


def test_a_weak_attack_that_seems_beyond_asks_for_records_first():
    found = under(TOLERANCE, {"loss": surely(0.13, 0.06)})
    assert found.standing == "undecided" and "records, in place of 1,000" in found.next_step


def test_outputs_alone_name_the_two_ways_on_and_each_leads_to_an_answer():
    rng = np.random.default_rng(1)
    x = pd.DataFrame(rng.normal(size=(2400, 3)), columns=list("abc"))
    y, member = (x["a"] + rng.normal(size=2400) > 0) * 1, np.arange(2400) < 1200
    model = LogisticRegression().fit(x[member], y[member])
    table = pd.DataFrame({"member": member, "label": y, "prob": model.predict_proba(x)[:, 1]})

    def standing(table, keys):
        quick = {"ensemble.runs": 1, "ensemble.classifiers": "logistic-regression"}
        keys = RANDOM | TOLERANCE | {"shadows.count": 4} | quick | keys
        return audit_predictions(table, settings=keys, save=False).to_dict()["tolerance"]

    alone = standing(table, {})
    assert alone["standing"] == "undecided"
    assert "features" in alone["summary"] and "tolerance.attacker=answers" in alone["summary"]
    assert (
        standing(table, ANSWERS)["standing"] == standing(table.join(x), {})["standing"] == "within"
    )


def test_the_next_step_is_never_what_has_just_run():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 4))
    y = (x[:, 0] + rng.normal(size=3000) > 1) * 1
    model, keys = LogisticRegression().fit(x[:2700], y[:2700]), RANDOM | TOLERANCE

    def standing(shadows):
        sides, more = ((x[:2700], y[:2700]), (x[2700:], y[2700:])), {"shadows.count": shadows}
        found = audit(model, *sides, ["loss", "lira-online"], settings=keys | more, save=False)
        return found.to_dict()["tolerance"]

    assert "16 shadows would match its size" in (few := standing(8))["summary"]
    assert "lira-online" not in few["summary"] and standing(16)["standing"] == "within"


def test_too_few_to_judge_is_one_over_the_rate(outputs_audited, predictions):
    keys = ANSWERS | TOLERANCE | {"tolerance.fpr": 0.001}
    few, enough = (outputs_audited(predictions(each), keys=keys) for each in (999, 1000))
    assert "at least 1,000 non-members" in few["tolerance"]["summary"]
    assert enough["assessment"]["figure"]["chance"] == 0.001

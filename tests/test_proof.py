"""target.check stops a misread model and names the cause. Without it, a warning may."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge

from mia_engine import audit
from mia_engine.core.errors import InputError
from mia_engine.present.remarks import on_check
from mia_engine.review.result import Result
from tests.models.adapters.asking import TRAINED, from_file
from tests.results import assessed

pytestmark = pytest.mark.filterwarnings("ignore")

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "age": RNG.normal(50, 10, 600),
        "dose": RNG.exponential(3, 600),
        "weight": np.where(RNG.random(600) < 0.2, np.nan, RNG.normal(70, 10, 600)),
        "ward": RNG.integers(0, 4, 600),
    }
)
VALUE = (ROWS.age - 50) / 10 + ROWS.dose / 3 + ROWS.weight.isna() + (ROWS.ward == 2)
VALUE += (ROWS.weight.fillna(70) - 70) / 10 + RNG.normal(size=600) / 2
LABELS = (VALUE > 1.4).astype(int).to_numpy()
SOME = np.arange(0, 600, 4)


def checked(tmp_path, trained_on, given=ROWS, change=lambda own: own, labels=LABELS):
    model = lightgbm.LGBMClassifier(n_estimators=20, verbosity=-1, n_jobs=1, min_child_samples=5)
    model.fit(trained_on.to_numpy()[:TRAINED], LABELS[:TRAINED])
    model.booster_.save_model(tmp_path / "model.txt")
    own = pd.DataFrame({"row": SOME, "prob": model.predict_proba(trained_on.to_numpy())[SOME, 1]})
    change(own).to_csv(tmp_path / "check.csv", index=False)
    asked = from_file(tmp_path / "model.txt", given, labels, check=str(tmp_path / "check.csv"))
    return asked.adapter.check


def test_equal_outputs_pass_by_row_or_id_and_when_rounded(tmp_path):
    assert checked(tmp_path, ROWS).largest_difference < 1e-12
    assert checked(tmp_path, ROWS, change=lambda own: own.round(3)).records == 150
    named = ROWS.assign(id=[f"p{at}" for at in range(600)])

    def by_id(own):
        return pd.DataFrame({"ID": named.id[SOME].to_numpy(), "prediction": (own.prob > 0.5) * 1})

    assert checked(tmp_path, ROWS, named, by_id).compared == "labels"


MEMBERS = ROWS[:TRAINED]


@pytest.mark.parametrize(
    ("trained_on", "cause"),
    [
        (ROWS[["dose", "age", "weight", "ward"]], "column order.*'dose', 'age'"),
        (ROWS[["weight", "age", "dose", "ward"]], "column order"),
        ((ROWS - MEMBERS.mean()) / MEMBERS.std(), "scaling.*standardised"),
        (ROWS.assign(dose=ROWS.dose * 1000), "scaling.*'dose' times 1000"),
        (ROWS.fillna(-999), "missing values.*in the empty cells"),
        (ROWS.fillna(85), "missing values.*'weight'"),
        (ROWS.assign(ward=ROWS.ward.replace({2: 3, 3: 2})), "categories.*'ward'"),
    ],
)
def test_a_mismatch_stops_the_audit_and_names_its_cause(trained_on, cause, tmp_path):
    with pytest.raises(
        InputError, match=f"differ from those in check.csv.*cause is (the )?{cause}"
    ):
        checked(tmp_path, trained_on)


def test_a_moved_column_is_found_among_many(tmp_path):
    noise = np.random.default_rng(1).normal(size=(600, 4)) * [1, 10, 100, 1000]
    rows = ROWS.join(pd.DataFrame(noise, columns=[*"wxyz"]))
    with pytest.raises(InputError, match="cause is the column order"):
        checked(tmp_path, rows.iloc[:, [7, *range(7)]], rows)


def test_a_column_that_explains_few_of_the_records_that_agree_is_not_blamed(tmp_path):
    differs = (np.random.default_rng(1).random(150) < 0.65) & (ROWS.age[SOME].to_numpy() > 40)
    rows = ROWS.assign(age=ROWS.age // 10)

    def noisy(own):
        return own.assign(prob=own.prob.mask(differs, 0.5))

    with pytest.raises(InputError, match="No one cause stands out"):
        checked(tmp_path, rows, rows, noisy)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda own: own.assign(prob=1 - own.prob), "order of the classes"),
        (lambda own: own.assign(row=own.row + 1), "Count the rows from 0"),
        (lambda own: own.assign(prob=own.prob * 0.999), "raise target.check_within"),
        (lambda own: own.assign(row=own.row + 100), "numbered from 0 to 599"),
        (lambda own: own.drop(columns="row"), "which record each output is for"),
        (lambda own: own.head(3), "at least 10"),
    ],
)
def test_a_faulty_check_file_is_explained(change, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        checked(tmp_path, ROWS, change=change)


def audited(model, rows, labels, members=TRAINED, **settings):
    sides = (rows[:members], labels[:members]), (rows[TRAINED:], labels[TRAINED:])
    settings = {"tolerance.tpr": 0.5, "data.drawn": "random"} | settings
    return Result.model_validate(audit(model, *sides, ["loss"], settings=settings).to_dict())


def test_the_result_says_whether_it_was_checked(tmp_path):
    rows, values = ROWS.fillna(0), VALUE.to_numpy()
    model = Ridge().fit(rows[:TRAINED], values[:TRAINED])
    own = pd.DataFrame({"row": SOME, "prediction": model.predict(rows)[SOME]})
    own.to_csv(tmp_path / "check.csv", index=False)
    result = audited(model, rows, values, **{"target.check": str(tmp_path / "check.csv")})
    assert result.facts.checked and "target.check" in result.checksums
    assert on_check(result).startswith("Checked: the model’s values here equal its owner’s own on")
    result = audited(model, rows, values)
    assert on_check(result).startswith("Not checked") and not result.warns_of("model-misread")


def test_an_unchecked_misread_model_never_passes():
    rows = ROWS.fillna(0).to_numpy()
    model = RandomForestClassifier(20, max_depth=4, random_state=0)
    model.fit(rows[:TRAINED], LABELS[:TRAINED])
    assert not audited(model, rows, LABELS).warns_of("model-misread")
    result = audited(model, rows[:, [1, 0, 2, 3]], LABELS)
    assert result.warns_of("model-misread")
    assert (result.verdict.level, assessed(result, {"tolerance.tpr": 0.5}).standing) == (
        "inconclusive",
        "undecided",
    )

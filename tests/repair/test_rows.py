"""What the repairs do to the training rows, and the measures that they are ranked by."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from mia_engine.metrics.usefulness import change_intervals, usefulness
from mia_engine.models.repair.portable import rows as steps
from mia_engine.models.repair.portable.private import noisy_shares, private_teacher
from tests.repair.owners import RARE_NUMBER, RARE_WORD, table, with_categories

few_examples = settings(max_examples=15)
seeds = st.integers(0, 10**6)


@few_examples
@given(seeds, st.integers(1, 12))
def test_no_value_of_few_people_is_left_as_it_was(seed, rows_a_person):
    rows = with_categories(table(360, seed=seed).drop(columns="outcome"))
    people = np.arange(len(rows)) // rows_a_person
    rows.loc[people == 0, ["job", "weekly pay"]] = RARE_WORD, RARE_NUMBER
    coarse = steps.coarsened(rows, people, "other")
    assert RARE_WORD not in coarse["job"].cat.categories
    assert (coarse["job"][people == 0] == "other").all()
    assert RARE_NUMBER not in set(coarse["weekly pay"])
    assert coarse.dtypes.drop("job").equals(rows.dtypes.drop("job"))
    assert coarse.isna().equals(rows.isna())


def test_categories_keep_their_codes_if_none_is_pooled():
    rows = pd.DataFrame({"ward": [1, 2, 3, 10, 20] * 10, "city": [*"baCde"] * 10}).astype(
        "category"
    )
    coarse = steps.coarsened(rows, np.arange(50), None)
    assert all(coarse[name].cat.codes.equals(rows[name].cat.codes) for name in rows)


def test_common_numbers_stay_and_rare_ones_stay_near():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"year": rng.integers(1995, 2000, 600), "lat": rng.normal(51.5, 0.01, 600)})
    coarse = steps.coarsened(rows, np.arange(600), None)
    assert coarse["year"].equals(rows["year"])
    assert coarse["lat"].nunique() <= steps.RANGES
    assert np.corrcoef(coarse["lat"], rows["lat"])[0, 1] > 0.98


@few_examples
@given(seeds)
def test_the_order_of_the_rows_changes_nothing(seed):
    rows = table(50, seed=seed)
    other = rows.sample(frac=1, random_state=seed)
    each = [
        steps.in_order(one.drop(columns="outcome"), one["outcome"], None) for one in (rows, other)
    ]
    assert each[0][0].equals(each[1][0]) and (each[0][1] == each[1][1]).all()


def test_a_made_up_row_has_the_cells_of_two_members():
    rows = pd.DataFrame(np.arange(200)[:, None].repeat(30, axis=1))
    made = steps.made_up(rows, np.random.default_rng(0))
    assert len(made) == steps.ROWS_A_MEMBER * len(rows)
    assert made.nunique(axis=1).max() == 2
    lent = pd.Series(np.concatenate([np.unique(one) for one in made.to_numpy()])).value_counts()
    assert lent.max() == 2 * steps.ROWS_A_MEMBER


@few_examples
@given(seeds)
def test_a_fold_keeps_a_person_and_equal_rows_together(seed):
    rng = np.random.default_rng(seed)
    rows, people = pd.DataFrame({"a": rng.integers(900, size=300)}), np.arange(300) // 2
    folds = pd.Series(steps.folds_of(rows, people, rng))
    assert folds.nunique() == steps.FOLDS
    assert folds.groupby(people).nunique().max() == folds.groupby(rows["a"]).nunique().max() == 1


@pytest.mark.parametrize("soft", [True, False])
def test_a_student_is_taught_its_teachers_probabilities_and_every_class(soft):
    said, rows = np.tile([0.8, 0.2, 0.0], (4000, 1)), pd.DataFrame({"a": range(4000)})
    _, labels, weights = steps.taught(
        rows, said, np.array([*"cab"]), soft, np.random.default_rng(0)
    )
    assert set(labels) == {*"abc"}
    assert np.average(labels == "b", weights=weights) == pytest.approx(0.2, abs=0.02)


def test_the_private_teachers_counts_are_noisy():
    """The made-up rows are drawn by them, so exact ones would lie outside the proof."""
    places = np.arange(2000) % 4
    listed = [(places, pd.Index([*"abcd"])), (places, pd.Index([1, 2, 3, 4]))]
    plan = {"classifies": True, "epsilon": 1.0, "delta": 1e-6}
    teacher = private_teacher(listed, places % 2, plan, 0)
    for column in range(2):
        shares = noisy_shares(teacher, column, 4)
        assert 1e-4 < np.abs(shares - 0.25).max() < 0.2


@pytest.mark.parametrize("classes", [2, 4])
def test_usefulness_agrees_with_scikit_learn(classes):
    rng = np.random.default_rng(0)
    said = rng.dirichlet(np.ones(classes), 20_000)
    labels = (said.cumsum(axis=1) < rng.random((len(said), 1))).sum(axis=1)
    found, scores = usefulness(said, labels), said[:, 1] if classes == 2 else said
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(labels, scores, multi_class="ovr"))
    assert found["log-loss"] == pytest.approx(metrics.log_loss(labels, said), abs=1e-4)
    too_sure = said**3 / (said**3).sum(axis=1, keepdims=True)
    assert found["calibration"] < 0.012 < 0.05 < usefulness(too_sure, labels)["calibration"]
    numbers, noisy = labels.astype(float), labels + rng.normal(size=len(labels))
    assert usefulness(noisy, numbers) == {"r2": pytest.approx(metrics.r2_score(numbers, noisy))}


def test_a_change_is_less_sure_where_rows_repeat_people():
    rng = np.random.default_rng(0)
    labels, before, after = (one.repeat(9) for one in rng.normal(size=(3, 100)))
    each = (change_intervals(before, after, labels, one) for one in (None, np.arange(900) // 9))
    of_rows, of_people = (np.ptp(one["r2"]) for one in each)
    assert 2 < of_people / of_rows < 4.5

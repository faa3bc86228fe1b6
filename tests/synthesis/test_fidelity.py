"""Usefulness: known likenesses, what real rows reach, and what a worse table costs."""

import numpy as np
import pytest

from mia_engine.pipeline.synthetic.measures import copies, fidelity, risks
from mia_engine.review.result import Result
from mia_engine.synthesis import fidelity as likeness
from mia_engine.synthesis.generators import Generator
from tests.synthesis.measured import release, rows

REAL, FRESH = rows(600, 4, seed=0, values=4), rows(300, 4, seed=1, values=4)
SHUFFLED = np.random.default_rng(0).permuted(REAL[:300], axis=0)


def measured(made, label="", real=REAL, members=300, numbers=()):
    return fidelity(*release(real, made, members, numbers), label, 0)


def test_likeness_by_hand():
    real = np.array([[0, 0], [0, 0], [1, 1], [1, np.nan]])
    made = np.array([[0, 0], [0, 1], [0, 1], [1, np.nan]])
    found = measured(made, real=real, members=4, numbers=(1,))
    assert [one.synthetic for one in found.columns] == [0.75, 0.75]
    assert (found.margins, found.pairs, found.pairs_compared) == (0.75, 0.5, 1)


def test_shuffled_columns_keep_their_margins_and_lose_their_pairs():
    found = measured(SHUFFLED)
    assert found.margins == 1 and found.pairs < found.real_pairs - 0.15
    assert found.worst_pairs[0].columns in (["c0", "c1"], ["c1", "c2"], ["c2", "c3"])
    assert measured(REAL[:300]).pairs == 1


@pytest.mark.parametrize("size, members", [(300, 300), (60, 300), (3000, 500), (600, 600)])
def test_fresh_real_rows_reach_what_is_said_of_real_rows(size, members):
    found = measured(rows(size, 12, seed=1), real=rows(600, 12, seed=0), members=members)
    assert 1 - found.pairs == pytest.approx(1 - found.real_pairs, rel=0.15)


def test_larger_leaves_cost_usefulness():
    members = release(REAL, FRESH, 300)[0].real.take(slice(300))
    small, large = (Generator("trees", leaf=leaf).sample(members, 300, 0) for leaf in (1, 200))
    assert measured(small.values).pairs > measured(large.values).pairs + 0.1


def test_coarser_rounding_costs_more_and_dropping_costs_most():
    real = REAL.copy()
    real[:, 0] += np.random.default_rng(0).random(600)
    steps = (0.01, 0.5, 2, np.nan)
    tables = [np.c_[np.round(real[:300, 0] / step) * step, real[:300, 1:]] for step in steps]
    found = [measured(one, real=real, numbers=(0,)) for one in tables]
    assert found[0].pairs > 0.99 and np.all(np.diff([one.pairs for one in found]) < -0.03)
    assert [one.absent for one in found] == [[], [], [], ["c0"]]
    assert (found[-1].margins, found[-1].columns[0].columns) == (0.75, ["c0"])


def test_many_pairs_are_sampled_and_one_column_has_none(monkeypatch):
    monkeypatch.setattr(likeness, "MOST_PAIRS", 4)
    assert measured(FRESH).pairs_compared == 4
    alone = measured(FRESH[:, :1], real=REAL[:, :1])
    assert alone.pairs == alone.margins > 0.9 and alone.worst_pairs == []


@pytest.mark.parametrize("measure, chance", [("auc", 0.58), ("r2", 0.02)])
def test_a_model_learns_from_a_good_table_and_not_from_a_shuffled_one(measure, chance):
    def labelled(cells):
        cells = cells.copy()
        cells[:, 3] = cells[:, 3] > 1 if measure == "auc" else cells[:, 2] + cells[:, 3] / 7
        return cells

    shuffled = np.random.default_rng(0).permuted(labelled(FRESH), axis=0)
    good, bad = (
        measured(one, "c3", labelled(REAL), numbers=(3,)).prediction
        for one in (labelled(FRESH), shuffled)
    )
    assert (good.measure, good.tested, good.real) == (measure, 300, bad.real)
    assert good.synthetic == pytest.approx(good.real, abs=0.06)
    assert bad.synthetic < chance < good.real - 0.1


def test_a_table_with_one_class_teaches_nothing():
    assert measured(np.c_[FRESH[:, :3], np.ones(300)], "c3").prediction.synthetic == 0.5


@pytest.mark.parametrize(
    "given, why",
    [
        ({"label": "other"}, "not among"),
        ({"members": 600}, "held back"),
        ({"members": 590}, "20 non-members"),
        ({"made": np.c_[FRESH[:, :3], -np.ones(300)]}, "20 synthetic rows"),
        ({"real": rows(600, 4, seed=0, values=99)}, "classes"),
        ({"real": np.c_[REAL[:, :3], np.ones(600)]}, "same label"),
        ({"real": REAL[:, :1], "made": FRESH[:, :1], "label": "c0"}, "no other column"),
    ],
)
def test_a_label_that_cannot_be_predicted_says_why(given, why):
    found = measured(**{"made": FRESH, "label": "c3"} | given)
    assert found.prediction is None and why in found.no_prediction


def test_awkward_columns_are_measured_and_stored_without_their_values():
    cells = rows(240, 5, seed=0, values=3)
    cells[:, 0] = 987_654 + np.arange(240)
    cells[:, 1], cells[::3, 2], cells[:, 3] = np.nan, -1, 987_654
    table, member = release(cells[:160], cells[60:], 80, numbers=(1, 3))
    result = Result.empty("run", {}, {}).replace(
        copies=copies(table, member, 0),
        risks=risks(table, member, 0),
        fidelity=fidelity(table, member, "c4", 0),
    )
    assert result.fidelity.prediction and result.fidelity.absent == []
    assert Result.model_validate(result.to_json()).to_json() == result.to_json()
    assert "98765" not in str(result.to_json())
